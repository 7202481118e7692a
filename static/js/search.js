// Ctrl-K opens the search box, and the arrow keys move through results.
const box = document.getElementById("search-box");
const field = box.querySelector("input");

function open(event) {
  event.preventDefault();
  if (!box.open) box.showModal();
  field.select();
}

document.addEventListener("keydown", (event) => {
  const { ctrlKey, metaKey, altKey, shiftKey, key } = event;
  if ((ctrlKey || metaKey) && !altKey && !shiftKey && key?.toLowerCase() === "k") open(event);
});

document.addEventListener("click", (event) => {
  const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey);
  if (isPlain && event.target.closest("[data-open-search]")) open(event);
  if (event.target.closest("[data-close-search]")) box.close();
});

box.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.key === "Escape") return box.close(); // A search field would only clear itself.
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const stops = [field, ...box.querySelectorAll("[data-result]")];
  stops.at((stops.indexOf(event.target) + step) % stops.length).focus();
});

const filters = document.querySelector("#search-form details");
filters?.addEventListener("change", ({ target }) => target.matches("select") && target.form.requestSubmit());
