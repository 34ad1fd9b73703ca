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
 * The route names a section by its title, so that a link to it holds when other sections come and go.
 * @param {Place} place
 */
async function drawReport({ source, route, campaign }) {
  const { blocks } = await source.ask({ ask: "report", campaign: campaign.key });
  const sections = sectionsOfReport(blocks);
  const chosen = route.section ?? "";
  const shown = sections.filter(({ title }) => !chosen || title === chosen);
  const links = sections.map(({ title }) =>
    html("a", { href: hrefWith({ section: title }), "aria-current": title === chosen && "true" }, title || "All"));
  return [
    html("h1", {}, "Report"),
    html("div", { class: "chips small", role: "group", "aria-label": "Sections" }, links),
    shown.map((section) => html("section", { "data-key": section.title }, drawBlocks(section.blocks))),
    !shown.length && emptyState(`This report has no section "${chosen}".`),
  ];
}

registerView({ name: "report", title: "Report", order: 70, draw: drawReport });
