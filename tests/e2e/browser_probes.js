// What browser.py asks of a page. These go by what a reader sees, and know none of the page's classes.

const shown = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
const nameOf = (element) => element.getAttribute("aria-label") ?? element.innerText ?? element.textContent;
const isLoading = () => document.querySelector("[aria-busy=true]") !== null;
const nextFrame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

const rowWith = (text) => shown("main tr, main li").find((row) => row.innerText.includes(text))?.innerText;

/** The last heading before the first row that has the text. */
function headingOver(text) {
  const parts = shown("main :is(h2, h3, summary, tr, li)");
  const at = parts.findIndex((part) => part.matches("tr, li") && part.innerText.includes(text));
  return parts.slice(0, Math.max(at, 0)).findLast((part) => !part.matches("tr, li"))?.innerText;
}

function isOnTop(element, x, y) {
  return element.contains(document.elementFromPoint(x, y));
}

/** Scrolls to the link or button, and returns a point at which a click reaches it. An exact name is preferred. */
function pointAt(text) {
  const all = isLoading() ? [] : shown("a[href], button, summary");
  const target = all.find((one) => nameOf(one).trim() === text) ?? all.find((one) => nameOf(one).includes(text));
  target?.scrollIntoView({ block: "center", behavior: "instant" });
  return [...(target?.getClientRects() ?? [])]
    .map((box) => ({ x: box.x + box.width / 2, y: box.y + box.height / 2 }))
    .find(({ x, y }) => isOnTop(target, x, y));
}

function focusField(label) {
  const field = shown("input").find((one) => nameOf(one).includes(label));
  field?.focus();
  field?.select();
  return field !== undefined;
}

/** Headless Chromium draws no open menu to click in, so this does what the menu would. */
function choose(label, text) {
  const menu = shown("select").find((one) => nameOf(one).includes(label));
  menu.value = [...menu.options].find((option) => option.text.startsWith(text)).value;
  for (const kind of ["input", "change"]) menu.dispatchEvent(new Event(kind, { bubbles: true }));
}

function* textNodes() {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    if (walker.currentNode.data.trim() && walker.currentNode.parentElement.checkVisibility()) yield walker.currentNode;
  }
}

/** Whether both ends of the text can be seen somewhere without scrolling: not cut off, and not covered. */
function isInView(text) {
  return [...textNodes()].some((node) => {
    const start = node.data.indexOf(text);
    return start >= 0 && [start, start + text.length - 1].every((at) => {
      const range = new Range();
      range.setStart(node, at);
      range.setEnd(node, at + 1);
      const box = range.getBoundingClientRect();
      return isOnTop(node.parentElement, box.x + box.width / 2, box.y + box.height / 2);
    });
  });
}

/** Returns red, green and blue from 0 to 255, of colours that are painted one over the other. */
function paint(colors) {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  for (const color of colors) {
    pen.fillStyle = color;
    pen.fillRect(0, 0, 1, 1);
  }
  return [...pen.getImageData(0, 0, 1, 1).data.slice(0, 3)];
}

/** As WCAG 2 defines it. */
function luminance(color) {
  const linear = (share) => (share <= 0.04045 ? share / 12.92 : ((share + 0.055) / 1.055) ** 2.4);
  const [red, green, blue] = color.map((byte) => linear(byte / 255));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

const knownContrasts = new Map();

function contrastOf(element) {
  const backgrounds = [];
  let opacity = 1;
  for (let at = element; at; at = at.parentElement) {
    backgrounds.unshift(getComputedStyle(at).backgroundColor);
    opacity *= getComputedStyle(at).opacity;
  }
  const color = getComputedStyle(element)[element instanceof SVGElement ? "fill" : "color"];
  const layers = ["white", ...backgrounds, `color-mix(in srgb, ${color} ${100 * opacity}%, transparent)`];
  if (!knownContrasts.has(String(layers))) {
    const both = [layers, layers.slice(0, -1)].map((colors) => luminance(paint(colors)) + 0.05);
    knownContrasts.set(String(layers), Math.max(...both) / Math.min(...both));
  }
  return knownContrasts.get(String(layers));
}

/** In pixels on the screen, since a chart may be scaled. */
function fontSizeOf(element) {
  return parseFloat(getComputedStyle(element).fontSize) * (element.getScreenCTM?.().a ?? 1);
}

/** Lists what makes the view hard to read at its present width and colours. */
function flaws() {
  const found = [];
  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) found.push(`the page is ${root.scrollWidth} px wide`);
  for (const { parentElement: element, data } of textNodes()) {
    if (contrastOf(element) < 4.5) found.push(`"${data}" has a contrast of ${contrastOf(element).toFixed(1)}`);
    if (fontSizeOf(element) < 10) found.push(`"${data}" is ${fontSizeOf(element).toFixed(1)} px high`);
  }
  for (const heading of shown("h1, h2, h3")) {
    heading.scrollIntoView({ behavior: "instant" });
    const box = heading.getBoundingClientRect();
    if (!isOnTop(heading, box.x + 5, box.y + 5)) found.push(`the heading "${heading.innerText}" is covered`);
  }
  scrollTo(0, 0);
  return found;
}
