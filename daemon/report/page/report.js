// The view of the rest of the report: suites, skips, corrections, runs and the environment.

/**
 * Divides the blocks at each heading of level 2. What comes before the first one has the title "".
 * @param {Block[]} blocks
 */
function sectionsOfReport(blocks) {
  /** @type {{title: string, blocks: Block[]}[]} */
  const sections = [{ title: "", blocks: [] }];
  for (const block of blocks) {
    const level = block.type === "heading" ? block.level : 0;
    const title = level === 2 ? html("span", {}, inlineCode(block.text)).textContent : null;
    if (title) sections.push({ title, blocks: [] });
    if (level !== 1) sections[sections.length - 1].blocks.push(block);
  }
  return sections;
}

/**
 * Makes a link of each file and each test that a row or an item names.
 * @param {Element} section
 * @param {Set<string>} files
 */
function withLinksToTests(section, files) {
  for (const code of section.querySelectorAll(":is(td, li) > code:first-child")) {
    const name = code.textContent ?? "";
    if (files.has(name)) code.replaceWith(html("a", { href: hrefTo("tests", { file: name }) }, code.cloneNode(true)));
    else if (files.has(name.split("::", 1)[0])) code.replaceWith(testLink(name));
  }
  return section;
}

/**
 * The route names a section by its title, so that a link to it holds when other sections come and go.
 * @param {Place} place
 */
async function drawReport({ source, route, campaign }) {
  const [{ blocks }, { files }] = await Promise.all([
    source.ask({ ask: "report", campaign: campaign.key }),
    source.ask({ ask: "files", campaign: campaign.key }),
  ]);
  const names = new Set(files.map(({ file }) => file));
  const sections = sectionsOfReport(blocks);
  const chosen = route.section ?? "";
  const shown = sections.filter(({ title }) => !chosen || title === chosen);
  const links = sections.map(({ title }) =>
    html("a", { href: hrefWith({ section: title }), "aria-current": title === chosen && "true" }, title || "All"));
  return [
    html("h1", {}, "Report"),
    html("div", { class: "chips small", role: "group", "aria-label": "Sections" }, links),
    shown.map(({ title, blocks }) =>
      withLinksToTests(html("section", { "data-key": title }, drawBlocks(blocks)), names)),
    !shown.length && emptyState(`This report has no section "${chosen}".`),
  ];
}

registerView({ name: "report", title: "Report", order: 70, draw: drawReport });
