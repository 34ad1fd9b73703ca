// The parts that several views are made of. None has a listener: controls.js acts on their data- attributes.

const FAILING_OUTCOMES = ["failed", "error", "timedout", "missed"];
/** Outcomes in the order in which they are listed. */
const OUTCOME_ORDER = [...FAILING_OUTCOMES, "passed", "xfailed", "skipped", "excluded", "not_run", "pending"];

/** @param {Children} parts Those that are empty get no separator. */
const separated = (parts, separator = " · ") => parts.filter(Boolean).map((part, at) => [at > 0 && separator, part]);

/**
 * Puts `side` in a column to the right of the other two. In a narrow window it comes between them.
 * @param {Child} first
 * @param {Child} side
 * @param {Child} rest
 */
function withSide(first, side, rest = null) {
  const aside = nodesOf(side);
  return html("div", { class: aside.length > 0 && "with-side", "data-key": "columns" },
    html("section", {}, first), aside.length > 0 && html("aside", {}, aside), html("section", {}, rest));
}

/** @param {string} color An outcome, or another class that sets --color. */
const swatch = (color) => html("span", { class: `swatch ${color}` });

/** @param {[color: string, text: Child][]} entries */
const legend = (entries) =>
  html("div", { class: "legend" }, entries.map(([color, text]) => html("span", {}, swatch(color), text)));

/** @param {string} outcome */
const outcomeLabel = (outcome) => html("span", { class: "outcome" }, swatch(outcome), outcomeInWords(outcome));

/**
 * @param {Child} text
 * @param {"" | "bad" | "good" | "warn"} tone
 */
const badge = (text, tone = "") => html("span", { class: `badge ${tone}` }, text);

/**
 * A bar that is divided among the outcomes. A single failure among 400,000 tests is still visible.
 * @param {Record<string, number | undefined>} counts
 */
function outcomeBar(counts) {
  const total = OUTCOME_ORDER.reduce((sum, outcome) => sum + (counts[outcome] ?? 0), 0);
  const shares = OUTCOME_ORDER.flatMap((outcome) => {
    const count = counts[outcome] ?? 0;
    const words = `${formatCount(count)} ${outcomeInWords(outcome)}`;
    return count ? [{ outcome, width: Math.max(count / total, 0.008), words }] : [];
  });
  let end = 0;
  const boxes = shares.map(({ outcome, width, words }) => {
    end += 1000 * width;
    return svg("rect", { class: outcome, x: end - 1000 * width, width: 1000 * width, height: 1 },
      svg("title", {}, words));
  });
  const label = shares.map(({ words }) => words).join(", ") || "no tests";
  return svg("svg",
    { class: "bar", viewBox: `0 0 ${end || 1} 1`, preserveAspectRatio: "none", role: "img", "aria-label": label },
    boxes);
}

/**
 * A test's id, with its name set off from its file and class. It wraps, so the name is never cut.
 * @param {string} id
 */
function testName(id) {
  const separator = id.split("[")[0]?.lastIndexOf("::") ?? -1;
  const start = separator < 0 ? 0 : separator + 2;
  return html("code", { class: "test-id" },
    start > 0 && html("span", { class: "faint" }, id.slice(0, start)), html("wbr"), id.slice(start));
}

/**
 * @param {string} id
 * @param {RouteChanges} keys Such as another `campaign`.
 */
const testLink = (id, keys = {}) =>
  html("a", { href: hrefTo("test", { test: id, ...keys }), "data-row": true }, testName(id));

/**
 * A signature of more than three lines is cut.
 * @param {string} signature
 * @param {RouteChanges} keys
 */
const clusterLink = (signature, keys = {}) =>
  html("a", { href: hrefTo("cluster", { signature, ...keys }), class: "clamp", title: signature },
    html("code", {}, signature));

/**
 * A link that a user gave. Any address but a web page's stays text.
 * @param {string} address
 * @param {Child} text
 */
const outsideLink = (address, text = address) =>
  /^(https?:\/\/|mailto:)/i.test(address)
    ? html("a", { href: address, rel: "noopener noreferrer", target: "_blank" }, text)
    : html("span", {}, text);

/** @param {Children} text Says why there is nothing, and what to try. */
const emptyState = (...text) => html("p", { class: "empty" }, text);

/**
 * Text as a program printed it, with a button that copies it.
 * @param {Child} text
 * @param {string} what For those who hear the page: "the repro command".
 */
const copyable = (text, what = "this text") =>
  html("div", { class: "copyable" }, html("pre", { tabindex: 0 }, text),
    html("button", { type: "button", "data-copy": true, "aria-label": `Copy ${what}` }, "Copy"));

/**
 * A table that scrolls sideways by itself if it must.
 * @param {string[]} columns A title starts with '#' if its column has numbers.
 * @param {Children[]} rows
 */
function dataTable(columns, rows) {
  /** @param {number} at */
  const classOf = (at) => (columns[at]?.startsWith("#") ? "number" : null);
  const head = html("tr", {}, columns.map((title, at) =>
    html("th", { class: classOf(at), scope: "col" }, title.replace(/^#/, ""))));
  const body = rows.map((cells) => html("tr", {}, cells.map((cell, at) => html("td", { class: classOf(at) }, cell))));
  return html("div", { class: "scroll" }, html("table", {}, html("thead", {}, head), html("tbody", {}, body)));
}

/**
 * Names and values. A pair without a value is left out.
 * @param {[name: string, value: Child][]} pairs
 */
const factList = (pairs) =>
  html("dl", { class: "facts" }, pairs.map(([name, value]) =>
    nodesOf(value).length > 0 && html("div", {}, html("dt", {}, name), html("dd", {}, value))));

/**
 * A field that keeps its text in the route, and so draws the view again as one types.
 * @param {string} label
 * @param {string} key
 */
const searchBox = (label, key = "words") => html("input", {
  type: "search", "data-route": key, "data-key": key, value: currentRoute()[key] ?? "",
  placeholder: label, "aria-label": label, autocomplete: "off", spellcheck: "false",
});

/**
 * A choice that is kept in the route. A value that the URL has and `choices` lacks is offered too.
 * @param {string} label
 * @param {string} key
 * @param {[value: string, text: string][]} choices The default has the value "".
 */
function choiceBox(label, key, choices) {
  const chosen = currentRoute()[key] ?? "";
  const all = choices.some(([value]) => value === chosen) ? choices : [...choices, [chosen, chosen]];
  return html("select", { "data-route": key, "data-key": key, "aria-label": label },
    all.map(([value, text]) => html("option", { value, selected: value === chosen }, text)));
}

/** @param {Children} controls */
const filterBar = (...controls) => html("div", { class: "filters", role: "search", "data-key": "filters" }, controls);

/**
 * Links to the pages before and after this one, which set the route's `offset`.
 * @param {number} offset
 * @param {number} size The most rows of a page.
 * @param {number} total
 */
function pager(offset, size, total) {
  if (!offset && total <= size) return null;
  const before = Math.max(0, Math.min(offset, total) - size);
  const end = Math.min(offset + size, total);
  /** @type {(rel: string, start: number, text: string) => Child} */
  const link = (rel, start, text) =>
    html("a", { href: hrefWith({ offset: start || null }), rel, "data-key": rel }, text);
  return html("nav", { class: "pager", "aria-label": "Pages" },
    offset > 0 && link("prev", before, "Previous"),
    offset < total && html("span", {}, `${formatCount(offset + 1)} to ${formatCount(end)} of ${formatCount(total)}`),
    end < total && link("next", end, "Next"));
}
