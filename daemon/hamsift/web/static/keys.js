// A key presses the control that names it. Every page also works without this.
addEventListener("keydown", (event) => {
  // A key held down must not answer messages that nobody has read.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select, textarea")) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (control) {
    event.preventDefault();
    control.click();
  }
});

// Nor must a double press. Its second half finds either the old page or one that has just come.
const shownAt = performance.now();
const DOUBLE_PRESS_MS = 500;
let sentAt = -Infinity;
addEventListener("submit", (event) => {
  const glance = event.target.dataset.glanceMs;
  if (glance === undefined) return;
  const now = performance.now();
  if (now - shownAt < Number(glance) || now - sentAt < DOUBLE_PRESS_MS) event.preventDefault();
  else sentAt = now;
});
