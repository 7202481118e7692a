// Takes the author to the line that a problem names.
const editor = document.querySelector('textarea[name="text"]');

for (const button of document.querySelectorAll("[data-line]")) {
  button.addEventListener("click", () => {
    const lines = editor.value.split("\n");
    const index = Math.min(Number(button.dataset.line), lines.length) - 1;
    const start = lines.slice(0, index).reduce((sum, line) => sum + line.length + 1, 0);
    editor.setSelectionRange(start, start + lines[index].length);
    editor.focus();
  });
}
