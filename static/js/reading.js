// Keeps the reader's place while messages load above and below it.
export const scroller = document.getElementById("scroller");
export const messages = document.getElementById("messages");

export const distanceToEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
export const scrollToEnd = () => (scroller.scrollTop = scroller.scrollHeight);

const wanted = messages.dataset.wanted && document.getElementById(messages.dataset.wanted);
if (wanted) {
  wanted.classList.add("wanted");
  wanted.scrollIntoView();
} else if (!scroller.matches(".public")) {
  scrollToEnd();
}

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target.dataset.direction !== "earlier") return;
  const distance = distanceToEnd();
  // htmx swaps as soon as this handler returns.
  queueMicrotask(() => (scroller.scrollTop = scroller.scrollHeight - scroller.clientHeight - distance));
});
