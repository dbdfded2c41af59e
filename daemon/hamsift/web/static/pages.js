// Every page also works without this file.

// A key presses the control that names it.
addEventListener("keydown", (event) => {
  // A key held down must not answer messages that nobody has read.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select, textarea")) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  // The style sheet holds back the second half of a double click, and a key obeys it too.
  if (getComputedStyle(control).pointerEvents !== "none") control.click();
});

// A question or an error answers a form, so Back and reload would offer to send that form again.
// They lead to the page that the form was on instead.
if (document.body.dataset.cameFrom) history.replaceState(null, "", document.body.dataset.cameFrom);

// Back may restore a page from memory, with an old notice or with mail that access no longer covers.
addEventListener("pagehide", (event) => {
  if (event.persisted) document.body.replaceChildren();
});
addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload();
});
