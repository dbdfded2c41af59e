// The text that Chromium draws for one HTML source, judged from its layout and computed styles.
(source) => {
  const frame = document.createElement("iframe");
  frame.sandbox = "allow-same-origin"; // no scripts, forms or refresh
  frame.style = "width:1024px;height:768px;border:0";
  document.body.replaceChildren(frame);
  const page = frame.contentDocument;
  page.write(source);
  page.close();
  if (!page.body) return "";
  page.getAnimations().forEach((a) => a.effect.getComputedTiming().endTime < 1e9 && a.finish());

  const style = (element) => frame.contentWindow.getComputedStyle(element);
  const channels = (colour) => [...colour.match(/[\d.]+/g).map(Number), 1].slice(0, 4);
  const lineage = (element) => (element ? [element, ...lineage(element.parentElement)] : []);

  const hasRoom = (rect, elements) => {
    let [left, top] = [Math.max(rect.left, 0), Math.max(rect.top, 0)];
    let { right, bottom } = rect;
    for (const element of elements.slice(0, -2)) {
      const css = style(element), box = element.getBoundingClientRect();
      if (["inline", "contents", "table-row"].includes(css.display)) continue;
      // Whatever is in a box with scroll bars can be brought into view.
      const scrolls = /auto|scroll/.test(css.overflow) && box.width > 2 && box.height > 2;
      if (scrolls) break;
      if (css.overflowX != "visible") [left, right] = [Math.max(left, box.left), Math.min(right, box.right)];
      if (css.overflowY != "visible") [top, bottom] = [Math.max(top, box.top), Math.min(bottom, box.bottom)];
      if (/absolute|fixed/.test(css.position) && /^rect\(([01]px,? ?){4}\)/.test(css.clip)) return false;
    }
    return right - left > 1 && bottom - top > 2;
  };

  const standsOut = (elements) => {
    const own = style(elements[0]);
    if (own.textShadow != "none" || elements[0].closest("svg")) return true;
    const ink = channels(own.webkitTextFillColor);
    let paper = [255, 255, 255], opacity = ink[3];
    for (const css of elements.map(style).reverse()) {
      const layer = channels(css.backgroundColor);
      if (css.backgroundClip == "text") return true;
      opacity *= css.opacity;
      if (layer[3] == 1) paper = layer.slice(0, 3);
      else paper &&= paper.map((under, at) => under + (layer[at] - under) * layer[3]);
      if (css.backgroundImage != "none") paper = null;
    }
    const gap = paper ? Math.max(...paper.map((under, at) => Math.abs(under - ink[at]))) : 255;
    return gap * opacity > 12;
  };

  const unseen = [], range = page.createRange();
  const texts = page.createTreeWalker(page.body, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    if (!text.data.trim() || text.parentElement.closest("select")) continue;
    const elements = lineage(text.parentElement);
    range.selectNode(text);
    const seen =
      style(elements[0]).visibility == "visible" &&
      parseFloat(style(elements[0]).fontSize) >= 3 &&
      [...range.getClientRects()].some((rect) => hasRoom(rect, elements)) &&
      standsOut(elements);
    if (!seen) unseen.push(text);
  }
  for (const text of unseen) text.data = text.data.replace(/\S+/g, "");
  return page.body.checkVisibility() ? page.body.innerText : "";
}
