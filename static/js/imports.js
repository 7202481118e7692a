// Sends the file with XMLHttpRequest, which alone tells how far an upload is.

const form = document.getElementById("upload");
const { file } = form.elements;
const drop = form.querySelector(".drop");
const sending = document.getElementById("sending");
const bar = sending.querySelector("progress");
const words = sending.querySelector("output");
const error = document.getElementById("upload-error");
let request;

function show({ isSending = false, problem = "" }) {
  form.querySelector("fieldset").disabled = isSending;
  sending.hidden = !isSending;
  error.hidden = !problem;
  error.textContent = problem;
}

function answered() {
  const next = request.getResponseHeader("HX-Redirect");
  const isOurs = request.getResponseHeader("Content-Type")?.startsWith("text/plain");
  show({ problem: next ? "" : isOurs ? request.responseText : refusal(request.status) });
  if (next) location.assign(next);
}

const refusal = (status) =>
  status === 413
    ? "A proxy in front of the server refuses a file of this size. Tell the operator."
    : `The server did not take the file (${status}). Reload the page and try again.`;

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (file.files[0].size > form.dataset.limit) return show({ problem: form.dataset.tooLarge });
  request = new XMLHttpRequest();
  request.upload.onprogress = ({ loaded, total }) => {
    bar.value = loaded / total;
    words.value = `Uploading: ${Math.floor(100 * bar.value)}%`;
  };
  request.upload.onload = () => {
    bar.removeAttribute("value");
    words.value = "Looking for chats…";
    sending.querySelector("button").hidden = true;
  };
  request.onload = answered;
  request.onabort = () => show({});
  request.onerror = () => show({ problem: "The connection was lost. Try again." });
  request.open("POST", form.action);
  request.setRequestHeader("HX-Request", "true"); // So that a refusal comes as text.
  request.send(new FormData(form));
  bar.value = 0;
  words.value = "Uploading…";
  sending.querySelector("button").hidden = false;
  show({ isSending: true });
});

sending.querySelector("button").addEventListener("click", () => request.abort());
addEventListener("beforeunload", (event) => sending.hidden || event.preventDefault());

for (const name of ["dragover", "dragleave", "drop"]) {
  drop.addEventListener(name, (event) => {
    event.preventDefault();
    drop.toggleAttribute("data-over", name === "dragover");
    const dropped = event.dataTransfer.files;
    if (name !== "drop" || file.matches(":disabled") || !dropped.length) return;
    if (dropped.length === 1) file.files = dropped;
    show({ problem: dropped.length > 1 ? "Drop one file at a time, or a zip of them all." : "" });
  });
}
