// "How I am now" and the profile editor.

const board = document.getElementById("board");
const editor = document.getElementById("editor");

if (board) {
  const isUnsent = (field) => field.value !== field.defaultValue;
  let unfolded, drafts, focused;

  document.getElementById("poller").addEventListener("htmx:beforeRequest", (event) => {
    const isBusy = document.activeElement.matches("select, [type=text]") || document.querySelector("dialog[open]");
    if (document.hidden || isBusy) event.preventDefault();
  });

  board.addEventListener("change", ({ target }) => {
    if (!target.matches("[data-exclusive]:checked")) return;
    for (const box of target.form.querySelectorAll("[data-exclusive]")) box.checked = box === target;
  });

  // Each answer replaces the board, so what the person opened, typed or focused is carried over.
  board.addEventListener("htmx:beforeSwap", ({ detail }) => {
    const sender = detail.requestConfig.elt;
    unfolded = [...board.querySelectorAll("details[open]")].map(({ id }) => id);
    drafts = [...board.querySelectorAll("[type=text]")].filter((it) => isUnsent(it) && it.form !== sender);
    focused = board.contains(document.activeElement) && document.activeElement;
  });
  board.addEventListener("htmx:afterSwap", () => {
    for (const id of unfolded) document.getElementById(id)?.setAttribute("open", "");
    for (const { id, value } of drafts) Object.assign(document.getElementById(id) ?? {}, { value });
    if (focused) {
      const sameForm = board.querySelector(`form[aria-label="${focused.form?.ariaLabel}"] [name=value]`);
      (document.getElementById(focused.id) ?? sameForm ?? board.querySelector(".statements button")).focus({ preventScroll: true });
    }
    const [spoken, news] = [document.getElementById("spoken"), `Protection level: ${document.getElementById("level").textContent}`];
    if (spoken.textContent !== news) spoken.textContent = news;
  });
  // A refused choice must not stay ticked.
  board.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.successful) return;
    for (const box of detail.elt.querySelectorAll("[type=radio], [type=checkbox]")) box.checked = box.defaultChecked;
  });
}

if (editor) {
  const unsaved = document.getElementById("unsaved");
  const offerConditions = (within) => {
    for (const select of within.querySelectorAll("[name=rule]:is(select)")) {
      select.append(document.getElementById("conditions").content.cloneNode(true));
    }
  };
  offerConditions(editor);

  editor.addEventListener("click", ({ target }) => {
    const list = target.closest("[data-list]");
    if (target.closest("[data-add]")) {
      const template = list.querySelector("template");
      const row = template.content.firstElementChild.cloneNode(true);
      offerConditions(row);
      row.querySelector("[type=date]")?.setAttribute("value", new Date().toLocaleDateString("sv"));
      template.before(row);
      row.querySelector("select, [type=text], textarea").focus();
    } else if (target.closest("[data-remove]")) {
      target.closest("[data-row]").remove();
      list.querySelector("[data-add]").focus();
      list.dispatchEvent(new Event("input", { bubbles: true }));
    }
  });

  editor.addEventListener("change", ({ target }) => {
    if (!target.matches("[data-spare]") || !target.value) return;
    const spare = target.cloneNode(true);
    spare.options[0].text = "And…";
    target.options[0].text = "Remove this";
    target.ariaLabel = "Condition";
    delete target.dataset.spare;
    target.after(spare);
  });

  editor.addEventListener("input", () => (unsaved.hidden = false));
  editor.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
    if (detail.xhr.getResponseHeader("HX-Redirect") === editor.getAttribute("action")) unsaved.hidden = true;
  });
  addEventListener("beforeunload", (event) => unsaved.hidden || event.preventDefault());
}
