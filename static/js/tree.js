// The sidebar's topics and sessions: their menus, dragging, and what stays folded.
import { confirmed, onChoice, openMenu, post } from "./frame.js";

const LONG_PRESS_MS = 500;
const tree = document.getElementById("tree");
const groupOf = (element) => element.closest("[data-topic]");
const rowOf = (element) => element.closest("[data-session]");
const sessionUrl = (element) => `/dashboard/sessions/${rowOf(element).dataset.session}`;
const topicUrl = (element) => `/dashboard/topics/${groupOf(element).dataset.topic}`;

/** Sends only what was changed, and stays open if that is refused. */
function edit(dialogId, url, values, focused) {
  const form = document.querySelector(`#${dialogId} form`);
  for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
  form.onsubmit = (event) => {
    event.preventDefault();
    const changes = [...new FormData(form)].filter(([name, value]) => value !== values[name]);
    if (!changes.length) return form.parentElement.close();
    htmx.ajax("POST", url, { source: form.parentElement, values: Object.fromEntries(changes), swap: "none" });
  };
  form.parentElement.showModal();
  form.elements[focused].focus();
  form.elements[focused].select?.();
}

export function editSession(element, focused = "title") {
  const option = ({ dataset: group }) =>
    new Option(group.title + ("shared" in group ? " (shared with the organisation)" : ""), group.topic);
  document.getElementById("session-topic").replaceChildren(...[...tree.querySelectorAll("[data-topic]")].map(option));
  const values = { title: rowOf(element).querySelector(".clip").textContent, topic_id: groupOf(element).dataset.topic };
  edit("session-dialog", sessionUrl(element), values, focused);
}

function editTopic(element) {
  const { title, description } = groupOf(element).dataset;
  edit("topic-dialog", topicUrl(element), { title, description }, "title");
}

onChoice("session-menu", {
  rename: editSession,
  move: (button) => editSession(button, "topic_id"),
  trash: (button) => post(sessionUrl(button), { archived: true }),
});

const topicMenu = onChoice("topic-menu", {
  add: (button) => post("/dashboard/sessions", { topic_id: groupOf(button).dataset.topic }),
  rename: editTopic,
  unshare: (button) => post(topicUrl(button), { shared: false }),
  trash: (button) => post(topicUrl(button), { archived: true }),
  async share(button) {
    const detail = "Its members and admins can read every session in it, including those added later.";
    const confirm = `Share “${groupOf(button).dataset.title}” with the organisation?`;
    if (await confirmed({ confirm, detail, yes: "Share" })) post(topicUrl(button), { shared: true });
  },
});
topicMenu.addEventListener("prepare", () => {
  const isShared = "shared" in groupOf(topicMenu.opener).dataset;
  topicMenu.querySelector("[data-action=share]").hidden = isShared;
  topicMenu.querySelector("[data-action=unshare]").hidden = !isShared;
});

const menuButtonAt = (target) => (rowOf(target) ?? groupOf(target))?.querySelector(":scope > .dots");

// A menu opened while a button or finger is down would be dismissed when it lifts.
let press = null;
tree.addEventListener("pointerdown", ({ pointerType, timeStamp }) => {
  press = { timeStamp, isTouch: pointerType !== "mouse", wantsMenu: false };
});
tree.addEventListener("contextmenu", (event) => {
  const button = menuButtonAt(event.target);
  if (!button) return;
  event.preventDefault();
  if (press) press.wantsMenu = true;
  else openMenu(button, event.clientX > 0 ? { x: event.clientX, y: event.clientY } : undefined);
});
let lastLongPress = -Infinity;
document.addEventListener("pointerup", ({ target, clientX: x, clientY: y, timeStamp }) => {
  const isLong = press?.isTouch && timeStamp - press.timeStamp >= LONG_PRESS_MS;
  const button = (isLong || press?.wantsMenu) && menuButtonAt(target);
  press = null;
  if (!button) return;
  if (isLong) lastLongPress = timeStamp;
  setTimeout(() => openMenu(button, { x, y }));
});
document.addEventListener("pointercancel", () => (press = null));
tree.addEventListener("touchend", (event) => event.timeStamp - lastLongPress < 100 && event.preventDefault());

let dragged = null;
const markTarget = (group) => {
  tree.querySelector(".drop-here")?.classList.remove("drop-here");
  group?.classList.add("drop-here");
};
const dropTarget = ({ target }) => (dragged && groupOf(target) !== groupOf(dragged) ? groupOf(target) : null);
tree.addEventListener("dragstart", (event) => {
  if (press?.isTouch) return event.preventDefault(); // There, a long press opens the menu.
  dragged = event.target.closest?.("[data-session]");
  event.dataTransfer.effectAllowed = "move";
});
tree.addEventListener("dragover", (event) => {
  markTarget(dropTarget(event));
  if (dropTarget(event)) event.preventDefault();
});
tree.addEventListener("dragend", () => markTarget((dragged = null)));
tree.addEventListener("drop", async (event) => {
  const group = dropTarget(event)?.dataset;
  if (!group) return;
  event.preventDefault();
  const url = sessionUrl(dragged);
  const question = { confirm: `Move it to “${group.title}”?`, detail: "That topic is shared with the organisation.", yes: "Move" };
  if (!("shared" in group) || (await confirmed(question))) post(url, { topic_id: group.topic });
});

const folded = new Set(JSON.parse(localStorage.foldedTopics ?? "[]"));
for (const group of tree.querySelectorAll(".group")) {
  const id = group.dataset.topic ?? group.dataset.foreign;
  const details = group.firstElementChild;
  if (folded.has(id) && !group.querySelector("[aria-current]")) details.open = false;
  details.firstElementChild.addEventListener("click", () => {
    folded[details.open ? "add" : "delete"](id);
    localStorage.foldedTopics = JSON.stringify([...folded]);
  });
}
tree.scrollTop = sessionStorage.treeScroll ?? 0;
tree.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
addEventListener("pagehide", () => (sessionStorage.treeScroll = tree.scrollTop));

// In a long list, a new topic would be out of sight.
if (sessionStorage.madeTopic) [...tree.querySelectorAll("[data-topic]:has(> .dots) summary")].at(-1)?.focus();
delete sessionStorage.madeTopic;
document.querySelector("[formaction='/dashboard/topics']").addEventListener("click", () => (sessionStorage.madeTopic = 1));
