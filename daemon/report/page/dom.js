// Builds elements, and brings those in the page up to date. A string always becomes a text node, never markup.

/** @typedef {Node | string | number | boolean | null | undefined} Leaf */
/** @typedef {Leaf | Children} Child Booleans, null and undefined draw nothing, so that `has && html(...)` works. */
/** @typedef {Child[]} Children */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes False and null set nothing. */

/**
 * Spells out the characters that would be invisible, or would turn the text after them around.
 * @param {string} text
 */
const printable = (text) => text.replace(/(?![\t\n\r])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
  const code = character.charCodeAt(0).toString(16).padStart(2, "0");
  return code.length > 2 ? `\\u${code}` : `\\x${code}`;
});

/**
 * @param {Child} child
 * @returns {Node[]}
 */
function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child instanceof Node) return [child];
  if (typeof child === "boolean" || child === null || child === undefined || child === "") return [];
  return [document.createTextNode(printable(String(child)))];
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Child} children
 */
function fillElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null || value === undefined) continue;
    element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Children} children
 */
function html(tag, attributes = {}, ...children) {
  return fillElement(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Children} children
 */
function svg(tag, attributes = {}, ...children) {
  return fillElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @type {WeakMap<Element, () => Child>} What each fold will hold, until it is first opened. */
const foldContents = new WeakMap();

/**
 * The contents are drawn when the fold is first opened, since they may be thousands of lines.
 * @param {Child} summary
 * @param {() => Child} contents
 */
function fold(summary, contents, isOpen = false) {
  const details = html("details", { open: isOpen }, html("summary", {}, summary));
  foldContents.set(details, contents);
  if (isOpen) fillFold(details);
  details.addEventListener("toggle", () => fillFold(details));
  return details;
}

/** @param {Element} details */
function fillFold(details) {
  fillElement(details, {}, foldContents.get(details)?.());
  foldContents.delete(details);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function updateElement(old, fresh) {
  // Whether a fold is open is the reader's choice.
  if (old instanceof HTMLDetailsElement) {
    fresh.toggleAttribute("open", old.open);
    if (old.open) fillFold(fresh);
    const contents = foldContents.get(fresh);
    if (contents) foldContents.set(old, contents);
    else foldContents.delete(old);
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const value = fresh instanceof HTMLInputElement || fresh instanceof HTMLSelectElement ? fresh.value : null;
  updateChildren(old, Array.from(fresh.childNodes));
  // The field with the focus may be ahead of the page, by what was typed while the answer was on its way.
  if (value !== null && old !== document.activeElement) Object.assign(old, { value });
}

/**
 * Makes the children of `parent` equal to `children`, and keeps each node that can stay. So the focus, the selection,
 * scrolled boxes and open folds survive. A kept element keeps its old listeners, and gets none of the new one's.
 * Elements that differ in `data-key` are never taken for each other, so give one to the rows of a list that changes.
 * @param {Element} parent
 * @param {Child} children
 */
function updateChildren(parent, children) {
  /** @param {Node} node */
  const kindOf = (node) => `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") ?? "" : ""}`;
  /** @type {Map<string, ChildNode[]>} The old nodes of each kind, last first. */
  const unused = new Map();
  for (const node of Array.from(parent.childNodes).reverse()) {
    const ofKind = unused.get(kindOf(node)) ?? [];
    ofKind.push(node);
    unused.set(kindOf(node), ofKind);
  }
  const nodes = nodesOf(children).map((fresh) => {
    const old = unused.get(kindOf(fresh))?.pop();
    if (old instanceof Element && fresh instanceof Element) updateElement(old, fresh);
    else if (old instanceof Text) updateText(old, fresh.nodeValue ?? "");
    return old ?? fresh;
  });
  for (const ofKind of unused.values()) ofKind.forEach((node) => node.remove());
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * Output that has only grown is appended to, which leaves a selection in it alone.
 * @param {Text} node
 * @param {string} text
 */
function updateText(node, text) {
  if (!text.startsWith(node.data)) node.data = text;
  else if (text.length > node.length) node.appendData(text.slice(node.length));
}
