// Menus, dialogs and htmx, for every page inside the frame.
import { toast, toasts } from "./page.js";

export const sheet = document.getElementById("sheet");
const csrfToken = () => document.querySelector("[name=csrfmiddlewaretoken]").value;

/** Submits a form that is not on the page. */
export function post(action, fields) {
  const form = Object.assign(document.createElement("form"), { method: "post", action, hidden: true });
  for (const [name, value] of Object.entries({ ...fields, csrfmiddlewaretoken: csrfToken() })) {
    form.append(Object.assign(document.createElement("input"), { name, value }));
  }
  document.body.append(form);
  form.submit();
}

export function confirmed({ confirm, detail, yes }) {
  const dialog = document.getElementById("confirm");
  document.getElementById("confirm-title").textContent = confirm;
  document.getElementById("confirm-text").textContent = detail;
  document.getElementById("confirm-yes").textContent = yes;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
}

let isConfirmed = false;
document.addEventListener(
  "submit",
  async (event) => {
    const { target: form, submitter } = event;
    const asker = [submitter, form].find((element) => element?.dataset.confirm);
    if (!asker || isConfirmed) return;
    event.preventDefault();
    event.stopPropagation();
    if (!(await confirmed(asker.dataset))) return;
    isConfirmed = true;
    form.requestSubmit(submitter);
    isConfirmed = false;
  },
  { capture: true },
);

const menuItems = (menu) => [...menu.querySelectorAll("[role^=menuitem]:not([hidden])")];

/** Opens the menu that a button names, beside it or at a point. */
export function openMenu(button, point) {
  const menu = document.getElementById(button.dataset.menu);
  menu.opener = button;
  menu.dispatchEvent(new Event("prepare"));
  button.focus({ preventScroll: true });
  menu.togglePopover(true);
  const box = button.getBoundingClientRect();
  const { x, y } = point ?? { x: box.right - menu.offsetWidth, y: box.bottom + 4 };
  const fitsBelow = y + menu.offsetHeight < innerHeight;
  menu.style.left = `${Math.max(8, Math.min(x, innerWidth - menu.offsetWidth - 8))}px`;
  menu.style.top = `${Math.max(8, fitsBelow ? y : (point?.y ?? box.top - 4) - menu.offsetHeight)}px`;
  menuItems(menu)[0].focus({ preventScroll: true });
}

/** Calls `actions[name](opener)` when the item with that `data-action` is chosen. */
export function onChoice(menuId, actions) {
  const menu = document.getElementById(menuId);
  menu.addEventListener("click", ({ target }) => {
    const action = actions[target.closest("[data-action]")?.dataset.action];
    if (!action) return;
    menu.hidePopover();
    action(menu.opener);
  });
  return menu;
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-menu]");
  if (button) openMenu(button);
});

document.addEventListener("keydown", (event) => {
  const menu = event.target.closest?.("[role=menu]");
  if (!menu) return;
  if (event.key === "Tab") return menu.hidePopover();
  const items = menuItems(menu);
  const at = items.indexOf(event.target);
  const next = { ArrowDown: (at + 1) % items.length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  items.at(next).focus();
});

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = csrfToken();
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target === sheet && detail.shouldSwap) document.body.append(toasts); // See page.js.
});

document.addEventListener("htmx:afterSwap", ({ detail }) => {
  if (detail.target !== sheet) return;
  if (!sheet.open) sheet.showModal();
  else if (!sheet.contains(document.activeElement)) sheet.querySelector("[autofocus], button").focus();
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful && detail.elt.matches("[data-close-when-done]")) sheet.close();
});

sheet.addEventListener("close", () => {
  if (sheet.open) return;
  if (sheet.querySelector("[data-reload-on-close]")) location.reload();
  sheet.replaceChildren(); // It may hold a token.
});

// Polling fails quietly and tries again; see session.js.
document.addEventListener("htmx:responseError", ({ detail: { xhr, elt } }) => {
  const isOurs = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  if (elt.id !== "poller") toast(isOurs ? xhr.responseText : "That did not work. Reload the page.", "error");
});
document.addEventListener("htmx:sendError", ({ detail: { elt } }) => {
  if (elt.id !== "poller") toast("The server cannot be reached. Try again in a moment.", "error");
});

for (const place of document.querySelectorAll(".places > a")) {
  if (location.pathname.startsWith(place.pathname)) place.setAttribute("aria-current", "page");
}
