// The admin works without this: it adds local times, suggestions and a box that selects all.

const timeZone = document.querySelector(".admin").dataset.timeZone || undefined;
const local = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short", timeZone });
for (const time of document.querySelectorAll("time")) {
  time.title = time.textContent;
  time.textContent = local.format(new Date(time.dateTime));
}

// On a phone the menu scrolls sideways.
const here = document.querySelector(".admin nav [aria-current]");
if (here) here.parentElement.scrollLeft = here.offsetLeft - (innerWidth - here.offsetWidth) / 2;

// Reloading the page that shows a secret must not make another.
const once = document.querySelector("[data-shown-once]");
if (once) history.replaceState(null, "", once.dataset.shownOnce);

document.querySelector(".listing")?.addEventListener("change", ({ target, currentTarget: form }) => {
  const all = form.querySelector("[data-select-all]");
  const across = form.elements.select_across;
  const boxes = [...form.querySelectorAll("[name=_selected_action]")];
  if (target === all || (target === across && across.checked)) {
    for (const box of boxes) box.checked = target.checked;
  }
  const count = boxes.filter((box) => box.checked).length;
  all.checked = count === boxes.length;
  if (across && !all.checked) across.checked = false;
  form.querySelector("output").value = across?.checked ? "" : `${count} selected`;
});

for (const field of document.querySelectorAll("[data-suggest]")) {
  let waiting;
  const suggest = async () => {
    const term = field.value;
    const answer = await fetch(`${field.dataset.suggest}?${new URLSearchParams({ term })}`);
    if (!answer.ok || answer.redirected) return;
    const { results } = await answer.json();
    if (term === field.value) field.list.replaceChildren(...results.map(({ text }) => new Option(text)));
  };
  for (const event of ["focus", "input"]) {
    field.addEventListener(event, () => {
      clearTimeout(waiting);
      waiting = setTimeout(suggest, 150);
    });
  }
}
