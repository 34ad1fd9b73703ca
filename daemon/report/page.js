// Draws the report from the embedded JSON. All text goes in as text nodes, but for notes, which cmark-gfm has made safe.
"use strict";

const { opening, parts } = JSON.parse(document.getElementById("data").textContent);
const OUTCOMES = ["passed", "skipped", "xfailed", "failed", "error", "timedout", "missed", "pending", "excluded", "not_run"];
const CHART = { width: 1100, left: 80, right: 16 };

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) node.append(child);
  return node;
}
const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const inline = (text) => text.split(/[\x01\x02]/).map((part, index) => (index % 2 ? html("code", {}, part) : part));
const epoch = (time) => Date.parse(time) / 1000;
const swatch = (color) => html("span", { class: "swatch", style: `background: var(--${color})` });
const legend = (entries) => html("div", { class: "legend" }, entries.map(([color, text]) => html("span", {}, swatch(color), text)));

function duration(seconds) {
  if (seconds < 60) return `${+seconds.toFixed(2)}s`;
  if (seconds < 3600) return `${+(seconds / 60).toFixed(1)}m`;
  return seconds < 172800 ? `${+(seconds / 3600).toFixed(1)}h` : `${+(seconds / 86400).toFixed(1)}d`;
}

const present = (figures) => Object.entries({ ...figures.counts, pending: figures.pending }).filter(([, count]) => count);

function outcomeBar(figures, extra = "") {
  const parts = present(figures).map(([outcome, count]) =>
    html("span", { style: `flex: ${count}; background: var(--${outcome})`, title: `${count} ${outcome}` }));
  return html("div", { class: `bar ${extra}` }, parts);
}

function table(block, part) {
  const numeric = block.columns.map((title) => title.startsWith("#"));
  const head = html("tr", {}, block.columns.map((title, at) => html("th", { class: numeric[at] ? "number" : "" }, title.replace("#", ""))));
  const rows = block.rows.map((cells, index) => {
    const classOf = (cell, at) => (numeric[at] ? `number ${cell === "0" ? "zero" : ""}` : /^P[12]$/.test(cell) ? cell : "");
    const isTotal = block.total && index === block.rows.length - 1;
    const row = html("tr", { class: isTotal ? "total" : "" }, cells.map((cell, at) => html("td", { class: classOf(cell, at) }, inline(cell))));
    if (block.name === "suites") row.append(html("td", {}, outcomeBar(part.model.suites[index] ?? part.model)));
    if (block.name === "signatures") {
      const link = html("a", { href: `#nodes-${part.model.id}`, title: "Show its tests" }, ...row.cells[2].childNodes);
      link.addEventListener("click", () => part.showCluster(link.textContent));
      row.cells[2].append(link);
    }
    return row;
  });
  return html("div", { class: "scroll" }, html("table", {}, head, rows));
}

// A fold's contents are drawn when it is first opened: one cluster may list thousands of tests.
function fold(block, part) {
  const details = html("details", {}, html("summary", {}, inline(block.text)));
  details.addEventListener("toggle", () => drawBlocks(details, block.blocks, part), { once: true });
  return details;
}

function drawBlocks(parent, blocks, part) {
  for (const block of blocks ?? []) {
    if (block.type === "item") {
      if (parent.lastChild?.tagName !== "UL") parent.append(html("ul"));
      parent.lastChild.append(html("li", {}, inline(block.text)));
    } else if (block.type === "heading") parent.append(html(`h${block.level}`, {}, inline(block.text)));
    else if (block.type === "code") parent.append(html("pre", {}, block.text));
    else if (block.type === "fold") parent.append(fold(block, part));
    else if (block.type === "markdown") parent.append(Object.assign(html("div", { class: "note" }), { innerHTML: block.text }));
    else if (block.type === "text") parent.append(html("p", { class: block.strong ? "strong" : "" }, inline(block.text)));
    else parent.append(table(block, part));
  }
}

function timeAxis(from, to, height) {
  const x = (time) => CHART.left + ((time - from) / Math.max(to - from, 1e-3)) * (CHART.width - CHART.left - CHART.right);
  const chart = svg("svg", { viewBox: `0 0 ${CHART.width} ${height + 20}`, role: "img" });
  for (let step = 0; step <= 6; step++) {
    const at = x(from + (step * (to - from)) / 6);
    chart.append(svg("line", { class: "grid", x1: at, x2: at, y1: 0, y2: height }),
      svg("text", { x: at, y: height + 14, "text-anchor": step === 6 ? "end" : "middle" }, duration((step * (to - from)) / 6)));
  }
  return { chart, x };
}

function timeline(run, from, to) {
  const slots = [...new Set(run.batches.map((batch) => batch.slot))].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const height = 20 * slots.length + 4;
  const { chart, x } = timeAxis(from, to, height);
  const box = (start, end, y, size, color, tip) =>
    svg("rect", { x: x(start), width: Math.max(x(end) - x(start) - 0.5, 1), y, height: size, fill: `var(--${color})` }, svg("title", {}, tip));
  run.stretches.forEach((stretch, index) => {
    const next = run.stretches[index + 1];
    if (next) chart.append(box(epoch(stretch.ended), epoch(next.began), 0, height, "pending", `stopped: ${stretch.ended_by}`));
  });
  slots.forEach((slot, lane) => chart.append(svg("text", { x: CHART.left - 8, y: 20 * lane + 15, "text-anchor": "end" }, slot)));
  for (const batch of run.batches) {
    const end = batch.ended ?? (run.finished ? batch.started : to);
    chart.append(box(batch.started, end, 20 * slots.indexOf(batch.slot) + 4, 14, "xfailed", `${batch.suite} on ${batch.host}`));
  }
  for (const fault of [...run.health.failed, ...run.trips]) {
    const mark = box(epoch(fault.time), epoch(fault.time), 0, height, "failed", fault.detail ?? fault.message);
    chart.append(build(mark, { width: 3 }, []));
  }
  return [chart, legend([["xfailed", "a batch"], ["pending", "paused or waiting"], ["failed", "a failed check, or a safety rule"]])];
}

// Each forecast is a bar at the height of the progress when it was made, spanning the finishes that it allowed.
function progressChart(run, from, to) {
  const height = 170;
  const finishes = run.forecasts.map((forecast) => epoch(forecast.finish.conservative));
  const end = Math.min(Math.max(to, ...finishes), to + (run.finished ? 0.5 : 5) * (to - from));
  const { chart, x } = timeAxis(from, end, height);
  const y = (done) => height - 4 - (done / Math.max(run.total, 1)) * (height - 14);
  const clipped = (time) => x(Math.min(epoch(time), end));
  for (const done of [0, run.total]) chart.append(svg("text", { x: CHART.left - 8, y: y(done) + 4, "text-anchor": "end" }, `${done} done`));
  for (const { finish, done } of run.forecasts) {
    chart.append(svg("line", { x1: clipped(finish.fast), x2: clipped(finish.conservative), y1: y(done), y2: y(done), stroke: "var(--skipped)", "stroke-width": 3 }),
      svg("circle", { cx: clipped(finish.point), cy: y(done), r: 3, fill: "var(--accent)" }, svg("title", {}, `at ${done} done: ${finish.point}`)));
  }
  const points = [[from, 0], ...run.progress.map((point) => [point.time, point.done])].map(([time, done]) => `${x(time)},${y(done)}`);
  chart.append(svg("polyline", { points: points.join(" "), fill: "none", stroke: "var(--passed)", "stroke-width": 2 }));
  if (run.finished) chart.append(svg("line", { x1: x(to), x2: x(to), y1: 0, y2: height, stroke: "var(--passed)", "stroke-dasharray": "3 3" }));
  return [chart, legend([["passed", "tests done"], ["accent", "the finish that was forecast at that point"], ["skipped", "its range"]])];
}

function timelines(model) {
  return model.runs.filter((run) => run.batches.length).flatMap((run) => {
    const from = epoch(run.stretches[0]?.began ?? run.created);
    const to = run.finished ? epoch(run.finished) : Math.max(from + 1, ...run.stretches.map((stretch) => epoch(stretch.ended)));
    return [html("h3", {}, `Run ${run.run}, from ${new Date(1000 * from).toISOString().slice(0, 19)}Z`), ...timeline(run, from, to), ...progressChart(run, from, to)];
  });
}

const outcomeCell = (digit, tip) =>
  html("span", { class: "cell", style: `background: var(--${OUTCOMES[digit] ?? "page"})`, title: `${tip}: ${OUTCOMES[digit] ?? "absent"}` });

// One cell for each earlier campaign, and last this one.
function historyStrip({ earlier }, past, outcome) {
  return [...earlier.map((campaign, at) => outcomeCell(past[at], `campaign ${campaign.id}`)), outcomeCell(outcome, "this campaign")];
}

function nightGrid({ model, nodes, gone }) {
  const MOST_ROWS = 200;
  const tested = model.earlier.map((night) => night.is_baseline);
  const wasTried = (digit) => OUTCOMES[digit] !== "not_run";
  const changes = ([, past, outcome]) =>
    new Set([...tested.flatMap((counts, at) => (counts ? [past[at] ?? " "] : [])), `${outcome}`].filter(wasTried)).size > 1;
  const rows = [...nodes.map(([id, outcome, , , , past]) => [id, past, outcome]), ...gone.map(([id, past]) => [id, past, " "])].filter(changes);
  if (!model.series || !rows.length) return [];
  const failures = ([, past, outcome]) => /[3-6]/.test(past + outcome);
  rows.sort((a, b) => failures(b) - failures(a));
  const head = html("tr", {}, html("th", {}, "Test"), [...model.earlier, model].map((night) => html("th", { class: "night" }, `${night.id}`)));
  const body = rows.slice(0, MOST_ROWS).map(([id, past, outcome]) =>
    html("tr", {}, html("td", {}, html("code", {}, id)), historyStrip(model, past, outcome).map((cell) => html("td", { class: "night" }, cell))));
  return [html("h2", {}, "Tests that changed, night by night"), html("div", { class: "scroll" }, html("table", { class: "nights" }, head, body)),
    html("p", {}, rows.length > MOST_ROWS ? `and ${rows.length - MOST_ROWS} more` : ""),
    legend(OUTCOMES.slice(0, 7).map((outcome) => [outcome, outcome]))];
}

// Only the rows in sight exist in the page, so the size of the campaign does not matter.
function nodeBrowser(part) {
  const { model, nodes } = part;
  const id = (name) => (part === parts[0] ? name : `${name}-${model.id}`);
  const ROW = 24;
  const TALLEST = 8e6; // Browsers limit an element's height.
  const haystacks = nodes.map(([id, , , , note]) => `${id} ${note}`.toLowerCase());
  const search = html("input", { id: id("search"), type: "search", placeholder: "Search ids, signatures and reasons", "aria-label": "Search" });
  const choices = ["all", "unresolved", "flaky", ...OUTCOMES];
  const kind = html("select", { id: id("kind"), "aria-label": "Outcome" }, choices.map((choice) => html("option", {}, choice)));
  const count = html("span", { id: id("matches") });
  const canvas = html("div");
  const list = html("div", { id: id("node-list"), class: "node-list", tabindex: 0 }, canvas);
  let shown = [];
  let cluster = null;

  function row([id, outcome, seconds, flaky, note, past, provisional], top) {
    return html("div", { class: "node", style: `top: ${top}px` },
      provisional
        ? html("span", { title: "It has failed, and has no verdict yet" }, swatch("failed"), "provisional")
        : html("span", {}, swatch(OUTCOMES[outcome]), OUTCOMES[outcome], flaky ? ", flaky" : ""),
      html("span", {}, model.earlier.length ? historyStrip(model, past, outcome) : []),
      html("span", { class: "number" }, seconds < 0 ? "" : duration(seconds)), html("code", { title: id }, id), html("span", { title: note }, note));
  }
  function draw() {
    const offset = list.scrollTop * Math.max(1, (shown.length * ROW - 420) / (TALLEST - 420));
    const first = Math.floor(offset / ROW);
    canvas.replaceChildren(...shown.slice(first, first + 20).map((node, at) => row(node, list.scrollTop - (offset % ROW) + at * ROW)));
  }
  function filter() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const tests = { all: () => true, unresolved: (node) => (node[1] >= 3 && node[1] <= 6) || node[6], flaky: (node) => node[3] };
    const isOfKind = tests[kind.value] ?? ((node) => OUTCOMES[node[1]] === kind.value);
    shown = nodes.filter((node, at) => isOfKind(node) && (cluster === null || node[4] === cluster) && words.every((word) => haystacks[at].includes(word)));
    count.textContent = `${shown.length} of ${nodes.length}`;
    canvas.style.height = `${Math.min(shown.length * ROW, TALLEST)}px`;
    list.scrollTop = 0;
    draw();
  }
  part.showCluster = (signature) => {
    [cluster, search.value, kind.value] = [signature, signature, "unresolved"];
    filter();
  };
  search.addEventListener("input", () => {
    cluster = null;
    filter();
  });
  kind.addEventListener("input", filter);
  list.addEventListener("scroll", draw);
  filter();
  return [html("div", { class: "filters" }, search, kind, count), list];
}

function drawPart(report, part) {
  const { model } = part;
  const section = html("section");
  drawBlocks(section, part.outline, part);
  const headings = [...section.querySelectorAll(":scope > h2")];
  const titled = (title) => headings.find((heading) => heading.textContent === title);
  titled("Overall result").after(outcomeBar(model, "whole"), legend(present(model).map(([outcome, count]) => [outcome, `${count} ${outcome}`])));
  titled("Suites").before(...nightGrid(part));
  headings[headings.indexOf(titled("Suites")) + 1].before(html("h2", { id: `nodes-${model.id}` }, "All tests"), ...nodeBrowser(part));
  const charts = timelines(model);
  titled("Runs").before(...(charts.length ? [html("h2", {}, "Timeline"), ...charts] : []));
  report.append(section);
}

function main() {
  const report = document.getElementById("report");
  drawBlocks(report, opening);
  parts.forEach((part) => drawPart(report, part));
  report.querySelectorAll(parts.length > 1 ? "section > h1" : "main > h2, section > h2").forEach((heading, index) => {
    heading.id ||= `section-${index}`;
    document.getElementById("contents").append(html("a", { href: `#${heading.id}` }, heading.textContent.split(/[:,]/)[0]));
  });
  document.title = report.querySelector("h1").textContent;
}

main();
