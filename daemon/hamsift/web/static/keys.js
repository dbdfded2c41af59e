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
