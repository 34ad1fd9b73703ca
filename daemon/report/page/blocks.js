// Draws notes, and the blocks that daemon/report/blocks.h describes.

/** @param {string} text In it, the characters 1 and 2 enclose code. */
const inlineCode = (text) =>
  text.replaceAll("\x02", "\x01").split("\x01").map((part, at) => (at % 2 ? html("code", {}, part) : part));

/** @param {string} text A sentence of the daemon's, with commands between backticks. */
const withCommands = (text) => inlineCode(text.replaceAll("`", "\x01"));

/** @type {(keyof HTMLElementTagNameMap)[]} */
const NOTE_TAGS = ["p", "br", "hr", "em", "strong", "del", "code", "pre", "blockquote", "ul", "ol", "li",
  "table", "thead", "tbody", "tr", "th", "td"];

/**
 * The daemon has made a note's HTML safe. It is built anew all the same, from known elements and without their
 * attributes, so that a note can load nothing and cannot pass for a heading of the page.
 * @param {Node} node
 * @returns {Child}
 */
function copyOfMarkup(node) {
  if (!(node instanceof Element)) return node instanceof Text && node.data;
  const children = Array.from(node.childNodes, copyOfMarkup);
  const name = node.localName;
  if (name === "a") return outsideLink(node.getAttribute("href") ?? "", children);
  if (name === "img") return outsideLink(node.getAttribute("src") ?? "", node.getAttribute("alt") || "image");
  if (name === "input") return node.hasAttribute("checked") ? "☑" : "☐";
  if (/^h\d$/.test(name)) return html("p", { class: "strong" }, children);
  const tag = NOTE_TAGS.find((known) => known === name);
  const attributes = { class: node.getAttribute("align") === "right" && "number", start: node.getAttribute("start") };
  return tag ? html(tag, attributes, children) : children;
}

/** @param {string} markup */
const drawMarkup = (markup) => copyOfMarkup(new DOMParser().parseFromString(markup, "text/html").body);

/**
 * In another campaign the signature may have had another cause, so the owner that a note had there is not shown.
 * @param {Note} note
 */
function drawNote(note) {
  const about = [
    note.seen_before && `Seen before in campaign ${note.campaign}`,
    formatTime(note.time),
    note.run && `on run ${note.run}`,
    !note.seen_before && note.owner && `owner ${note.owner}`,
    !note.seen_before && note.confidence && `confidence ${note.confidence}`,
    note.link && outsideLink(note.link),
  ];
  return html("div", { class: "note" }, html("div", { class: "faint" }, separated(about)), drawMarkup(note.html));
}

/** @param {Block} block */
function drawTableBlock({ columns = [], rows = [], total }) {
  /** @type {(cell: string) => Child} */
  const drawCell = (cell) =>
    (/^(0|P1|P2)$/.test(cell) ? html("span", { class: cell === "0" ? "zero" : cell }, cell) : inlineCode(cell));
  const table = dataTable(columns, rows.map((cells) => cells.map(drawCell)));
  if (total) table.querySelector("tbody tr:last-child")?.classList.add("total");
  return table;
}

/**
 * A view has its own h1, so no heading of a block is above h2.
 * @param {Block} block
 * @returns {Element}
 */
function drawBlock(block) {
  switch (block.type) {
    case "heading": return html((block.level ?? 2) > 2 ? "h3" : "h2", {}, inlineCode(block.text));
    case "text": return html("p", { class: block.strong && "strong" }, inlineCode(block.text));
    case "item": return html("li", {}, inlineCode(block.text));
    case "code": return copyable(block.text);
    case "markdown": return html("div", { class: "note" }, drawMarkup(block.text));
    case "fold": return fold(inlineCode(block.text), () => drawBlocks(block.blocks ?? []));
    case "table": return drawTableBlock(block);
  }
}

/** @param {Block[]} blocks */
function drawBlocks(blocks) {
  /** @type {Element[]} */
  const elements = [];
  for (const block of blocks) {
    if (block.type === "item" && elements.at(-1)?.localName !== "ul") elements.push(html("ul"));
    if (block.type === "item") elements.at(-1)?.append(drawBlock(block));
    else elements.push(drawBlock(block));
  }
  return elements;
}
