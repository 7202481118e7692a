// What every page may use, by data attribute: the CSP allows no inline script.

const RESEND_AFTER_MS = 3000;

export const toasts = document.getElementById("toasts");

export function toast(text, level = "info") {
  if ([...toasts.children].some((shown) => shown.textContent === text)) return;
  const item = Object.assign(document.createElement("p"), { className: "note", textContent: text });
  item.dataset.level = level;
  toasts.append(item);
}

function fade(item) {
  item.addEventListener("click", () => item.remove());
  const toRead = 4000 + 50 * item.textContent.length;
  setTimeout(() => item.remove(), item.dataset.level === "error" ? 2 * toRead : toRead);
}

export async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Browsers offer the clipboard API only on HTTPS and localhost.
  const field = Object.assign(document.createElement("textarea"), { value: text });
  (document.querySelector("dialog[open]") ?? document.body).append(field);
  field.select();
  document.execCommand("copy");
  field.remove();
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (button) {
    const source = document.getElementById(button.dataset.copy);
    await copy(source.value ?? source.textContent);
    const label = button.querySelector("span") ?? button;
    const resting = (button.dataset.label ??= label.textContent);
    label.textContent = "Copied";
    setTimeout(() => (label.textContent = resting), 2000);
  }
  const opener = target.closest("[data-open]");
  if (opener) document.getElementById(opener.dataset.open).showModal();
  const dialog = target.closest("[data-close]")?.closest("dialog");
  if (dialog?.dispatchEvent(new Event("cancel", { cancelable: true }))) dialog.close(); // As Escape does.
});

// A double click is one press, and an impatient second press does not send a form again.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (event.timeStamp - form.sentAt < RESEND_AFTER_MS) event.preventDefault();
  else form.sentAt = event.timeStamp;
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit-on-change]")) target.form.requestSubmit();
});

// An open dialog makes the rest of the page inert, so a toast joins the one on top.
new MutationObserver((changes) => {
  const added = changes.flatMap((change) => [...change.addedNodes]);
  if (added.length) ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(toasts);
  added.forEach(fade);
}).observe(toasts, { childList: true });
document.addEventListener("close", () => document.body.append(toasts), { capture: true });
[...toasts.children].forEach(fade);
document.querySelector("form[data-submit-on-load]")?.requestSubmit();
