// A session in the dashboard: new messages as they come, and changing the ones that are there.
import { onChoice, sheet } from "./frame.js";
import { copy, toast } from "./page.js";
import { distanceToEnd, messages, scroller, scrollToEnd } from "./reading.js";
import { editSession } from "./tree.js";

const sessionUrl = document.querySelector(".session").dataset.url;
const poller = document.getElementById("poller");
const toEnd = document.getElementById("to-end");
const currentRow = () => document.querySelector("#tree [aria-current]");
const isAtEnd = () => distanceToEnd() < 120;
const lastMessageId = () => [...messages.querySelectorAll("article")].at(-1)?.id;

// The poller stays on the page when it stops, because other requests wait their turn on it.
let isGone = false;
poller.addEventListener("htmx:beforeRequest", (event) => (document.hidden || isGone) && event.preventDefault());
poller.addEventListener("htmx:configRequest", ({ detail }) => (detail.parameters.following = isAtEnd()));
poller.addEventListener("htmx:responseError", (event) => {
  if (event.detail.xhr.status !== 404) return;
  event.stopPropagation();
  isGone = true;
  toast("This session is no longer available.", "error");
});
poller.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.xhr.status !== 200) return;
  const [wasAtEnd, wasLast] = [isAtEnd(), lastMessageId()];
  queueMicrotask(() => {
    const title = document.getElementById("session-title").textContent;
    document.title = `${title} · Retinue`;
    currentRow()?.querySelector(".clip").replaceChildren(title);
    if (lastMessageId() === wasLast) return;
    document.getElementById("arrivals").textContent = document.getElementById("session-facts").textContent;
    if (wasAtEnd) scrollToEnd();
    else toEnd.hidden = false;
  });
});
// Unchanged compactions keep their place, with any older ones that were loaded.
document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  const state = (detail.fragment.firstElementChild ?? {}).dataset?.state;
  if (detail.target.id === "compactions" && state === detail.target.dataset.state) detail.shouldSwap = false;
});
toEnd.addEventListener("click", scrollToEnd);
scroller.addEventListener("scroll", () => distanceToEnd() < 40 && (toEnd.hidden = true));

document.addEventListener("click", ({ target }) => target.closest("[data-edit-session]") && editSession(currentRow()));

const selection = document.getElementById("selection");
const boxes = (state = "") => [...messages.querySelectorAll(`.pick${state}`)];

function showSelection() {
  if (!selection || selection.hidden) return;
  for (const message of messages.querySelectorAll("article:not(:has(> .pick))")) {
    const box = Object.assign(document.createElement("input"), { type: "checkbox", className: "input pick" });
    box.ariaLabel = `Select message ${message.dataset.ordinal}`;
    message.prepend(box);
  }
  const ids = boxes(":checked").map((box) => box.parentElement.id);
  selection.elements.ids.value = ids.join(" ");
  selection.querySelector("output").textContent = `${ids.length} selected`;
  selection.querySelector("button:not([type])").disabled = !ids.length;
}

function endSelection() {
  selection.hidden = true;
  boxes().forEach((box) => box.remove());
  scroller.focus();
}

messages.addEventListener("change", showSelection);
document.addEventListener("htmx:afterSettle", showSelection);
selection?.addEventListener("htmx:afterRequest", ({ detail }) => detail.successful && endSelection());
selection?.addEventListener("click", ({ target }) => {
  if (target.dataset.select === "none") endSelection();
  if (target.dataset.select === "all") boxes().forEach((box) => (box.checked = true));
  showSelection();
});

const openInSheet = (action) => (button) => {
  const { id } = button.parentElement;
  htmx.ajax("GET", `${sessionUrl}/messages/${id}/${action}`, { target: sheet, source: button });
  // Saving replaces the message, with the button that the focus would return to.
  const refocus = () => document.querySelector(`#${id} > .dots`)?.focus({ preventScroll: true });
  sheet.addEventListener("close", refocus, { once: true });
};

onChoice("message-menu", {
  edit: openInSheet("edit"),
  redact: openInSheet("redact"),
  async link(button) {
    await copy(button.parentElement.querySelector("header > a").href);
    toast("Link copied.");
  },
  select(button) {
    selection.hidden = false;
    showSelection();
    Object.assign(button.parentElement.querySelector(".pick"), { checked: true }).focus();
    showSelection();
  },
});

document.addEventListener("selectionchange", () => {
  const chosen = getSelection();
  const source = sheet.querySelector(".redacting");
  if (!chosen.isCollapsed && source?.contains(chosen.anchorNode) && source.contains(chosen.focusNode)) {
    document.getElementById("passage").value = chosen.toString();
  }
});
