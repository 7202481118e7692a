// The paste box. The server reads the text; this keeps the person's corrections and asks again.
const sessionUrl = document.querySelector(".session").dataset.url;
const box = document.getElementById("paste-text");
const picker = document.getElementById("paste-file");
const preview = document.getElementById("paste-preview");

let text, corrections, pause;

// Requests take turns, since htmx logs an aborted one as an error. Only the newest is shown.
let turn = Promise.resolve();
let newest, running;

function send(step) {
  const values = (newest = { ...corrections, speakers: JSON.stringify(corrections.speakers), text });
  return (turn = turn.then(() => {
    running = values;
    if (step === "preview" && running !== newest) return;
    return htmx.ajax("POST", `${sessionUrl}/${step}`, { source: preview, target: preview, values }).catch(() => {});
  }));
}

preview.addEventListener("htmx:beforeSwap", ({ detail }) => (detail.shouldSwap &&= running === newest));

function start(file) {
  clearTimeout(pause);
  text = file;
  corrections = { speakers: {}, split: false, first_row: 0 };
  newest = null;
  preview.replaceChildren(); // What was shown is no longer what would be added.
  if (!file?.size) return;
  const again = Object.assign(document.createElement("button"), { className: "btn", textContent: "Preview" });
  Object.assign(again.dataset, { variant: "outline", paste: "preview" }); // It stays if the request fails.
  preview.append(again);
  pause = setTimeout(() => send("preview"), 250);
}

box.addEventListener("input", () => {
  picker.value = "";
  start(new File([box.value], "paste.txt"));
});
picker.addEventListener("change", () => {
  box.value = "";
  start(picker.files[0]);
});

// Once the text is stored, leaving the page loses nothing.
preview.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  if (detail.xhr.getResponseHeader("HX-Redirect")?.startsWith("/dashboard")) box.value = "";
});

preview.addEventListener("change", async ({ target }) => {
  const turnsPage = target.id === "paste-page";
  if (turnsPage) corrections.first_row = target.value;
  else corrections.speakers[target.dataset.index] = target.value;
  const scrolled = turnsPage ? 0 : document.getElementById("paste-rows").scrollTop;
  await send("preview");
  document.getElementById("paste-rows")?.scrollTo(0, scrolled);
});

preview.addEventListener("click", async ({ target }) => {
  if (target.dataset.paste === "preview") {
    send("preview");
  } else if (target.dataset.paste === "split") {
    corrections = { ...corrections, speakers: {}, split: true };
    send("preview");
  } else if (target.dataset.paste === "add") {
    target.disabled = true;
    await send("paste");
    target.disabled = false;
  }
});
