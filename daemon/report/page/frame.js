// Draws the view that the URL names, under the page's header, and keeps the reader's place for Back.

/** @typedef {"navigation" | "typing" | "refresh"} Occasion Why a view is drawn. */

/** The daemon has answered that it has no such thing. Any other error of the live source means that no answer came. */
class Refusal extends Error {}

const pageFrame = {
  header: html("header"),
  main: html("main", { tabindex: -1, "aria-busy": "true" }),
  notice: html("div", { id: "notice", role: "alert" }),
  /** @type {Source | null} */
  source: null,
  /** @type {CampaignList | null} */
  list: null,
  /** Counts the draws, so that an answer is dropped if a later draw has begun. */
  draws: 0,
  isDrawing: false,
  /** The view that shows and what it is about, without its filters. */
  subject: "",
  /** Names the entry of the history that shows. */
  entry: "",
  /** @type {Map<string, {scroll: number, link: string | null}>} Where the reader was, for each entry. */
  positions: new Map(),
};

/** @param {string} text It shows until "" replaces it. */
function showNotice(text) {
  updateChildren(pageFrame.notice, text);
}

/** @param {Campaign} campaign */
const campaignTitle = ({ key, name }) => `Campaign ${key.replace(":", ", run ")}${name ? ` · ${name}` : ""}`;

/**
 * Fills in what a short URL leaves out: the view, and the campaign of a file that has only one.
 * @param {Source} source
 * @param {CampaignList} list
 * @returns {Route}
 */
function completeRoute(source, { campaigns, has_parity }) {
  const route = currentRoute();
  const campaign = route.campaign ?? (!source.isLive && campaigns.length === 1 ? campaigns[0].key : undefined);
  const view = route.view ?? (campaign ? "overview" : has_parity ? "parity" : "campaigns");
  if (campaign !== route.campaign) history.replaceState(history.state, "", fragmentOf({ view, campaign, ...route }));
  return { ...route, view, campaign };
}

/**
 * The daemon can answer for one run of a campaign, though it lists only the whole.
 * @param {Source} source
 * @param {Campaign[]} campaigns
 */
function findCampaign(source, campaigns, key = "") {
  const whole = source.isLive && campaigns.find(({ id }) => key.startsWith(`${id}:`));
  return whole ? { ...whole, key } : campaigns.find((campaign) => campaign.key === key);
}

/**
 * @param {Place} place
 * @param {View | undefined} shown
 * @param {boolean} isOfCampaign
 */
function drawHeader(place, shown, isOfCampaign) {
  /** @param {boolean} isGlobal */
  const links = (isGlobal) => Array.from(VIEWS.values())
    .filter((view) => view.order && Boolean(view.isGlobal) === isGlobal)
    .filter((view) => view === shown || (view.isOffered?.(place) ?? true))
    .sort((a, b) => (a.order ?? 0) - (b.order ?? 0))
    .map(({ name, title }) => html("a", {
      href: fragmentOf({ view: name, campaign: isGlobal ? null : place.campaign.key }),
      "aria-current": name === (shown?.parent ?? shown?.name) && "page",
      "data-key": name,
    }, title));
  const asOf = place.source.isLive ? "live" : pageFrame.list && `as of ${formatTime(pageFrame.list.written)}`;
  return [
    html("div", { class: "masthead" },
      html("strong", {}, isOfCampaign ? campaignTitle(place.campaign) : "campaignd"),
      html("span", { class: "faint" }, separated([isOfCampaign && place.campaign.state, asOf])),
      html("nav", { "aria-label": "All campaigns" }, links(true))),
    isOfCampaign && html("nav", { class: "tabs", "aria-label": "This campaign" }, links(false)),
  ];
}

/** @param {unknown} error */
const drawError = (error) => [
  html("h1", {}, "This cannot be shown"),
  emptyState(error instanceof Error ? error.message : String(error)),
  html("p", {}, html("a", { href: "#" }, "Go to the first page")),
];

/**
 * Asks for all that the view needs. A view that fails gives its error as its contents. On a refresh only a refusal does
 * so, as when the last test of a cluster has passed, because what shows is still worth reading while no answer comes.
 * @param {Source} source
 * @param {Occasion} occasion
 */
async function drawRoute(source, occasion) {
  let list = pageFrame.list;
  if (!list || occasion === "refresh" || !findCampaign(source, list.campaigns, currentRoute().campaign)) {
    list = pageFrame.list = await source.ask({ ask: "campaigns" });
  }
  const route = completeRoute(source, list);
  const view = VIEWS.get(route.view ?? "");
  const campaign = findCampaign(source, list.campaigns, route.campaign);
  const place = { source, route, campaigns: list.campaigns, campaign: campaign ?? list.campaigns[0] };
  const isOfCampaign = campaign !== undefined && !view?.isGlobal;
  let contents;
  if (!view) contents = drawError(`This page has no view named "${route.view}".`);
  else if (campaign || view.isGlobal) {
    contents = await view.draw(place).catch((error) => {
      if (occasion === "refresh" && !(error instanceof Refusal)) throw error;
      return drawError(error);
    });
  } else contents = drawError(route.campaign ? `There is no campaign ${route.campaign} here.` : "Choose a campaign.");
  const title = [route.test ?? route.signature ?? view?.title, isOfCampaign ? campaignTitle(campaign) : "campaignd"];
  return {
    header: drawHeader(place, view, isOfCampaign),
    contents,
    title: title.filter(Boolean).join(" · "),
    subject: JSON.stringify([route.view, route.campaign, route.test, view?.parent && route.signature]),
  };
}

/** Remembers the position in the entry of the history that the reader leaves, and names the new entry. */
function changeEntry() {
  const link = document.activeElement?.closest("main a")?.getAttribute("href") ?? null;
  if (history.state === null) history.replaceState(`${Date.now()} ${pageFrame.draws}`, "");
  if (pageFrame.entry) pageFrame.positions.set(pageFrame.entry, { scroll: scrollY, link });
  pageFrame.entry = "";
}

/**
 * Back returns to the row that was left. A new view starts at its top, and another page of a list at its first row.
 * @param {boolean} isNewSubject
 */
function restorePosition(isNewSubject) {
  const { main, positions } = pageFrame;
  const position = positions.get(history.state);
  const route = currentRoute();
  pageFrame.entry = history.state;
  for (const field of main.querySelectorAll("[data-route]")) {
    Object.assign(field, { value: route[field.getAttribute("data-route") ?? ""] ?? "" });
  }
  if (position) {
    const link = Array.from(main.querySelectorAll("a")).find((link) => link.getAttribute("href") === position.link);
    (link ?? (isNewSubject ? main : null))?.focus({ preventScroll: true });
    scrollTo(0, position.scroll);
  } else if (isNewSubject) {
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  } else {
    const filters = main.querySelector(".filters") ?? main;
    if (filters.getBoundingClientRect().top < 0) filters.scrollIntoView();
  }
}

/** @param {Occasion} occasion */
async function show(occasion) {
  const { source, header, main } = pageFrame;
  if (!source) return;
  const draw = ++pageFrame.draws;
  pageFrame.isDrawing = true;
  if (occasion === "navigation") changeEntry();
  if (occasion !== "refresh") main.setAttribute("aria-busy", "true");
  const drawn = await drawRoute(source, occasion).catch((error) =>
    (occasion === "refresh" ? null : { header: null, contents: drawError(error), title: "campaignd", subject: "" }));
  if (draw !== pageFrame.draws) return;
  pageFrame.isDrawing = false;
  if (!drawn) return;
  const isNewSubject = drawn.subject !== pageFrame.subject;
  pageFrame.subject = drawn.subject;
  document.title = drawn.title;
  if (drawn.header) updateChildren(header, drawn.header);
  if (isNewSubject) main.replaceChildren();
  updateChildren(main, drawn.contents);
  main.setAttribute("aria-busy", "false");
  if (!pageFrame.entry) restorePosition(isNewSubject);
}

/** Brings the view up to date, unless it is being drawn already. If no answer comes, it stays as it was. */
async function redraw() {
  if (!pageFrame.isDrawing) await show("refresh");
}

/** @param {Source | Promise<Source>} source */
async function startFrame(source) {
  /** @type {(keys: string[], action: string) => Child} */
  const hint = (keys, action) => [keys.map((key) => [html("kbd", {}, key), " "]), action];
  const hints = [hint(["/"], "search"), hint(["j", "k"], "next and previous row"), hint(["Enter"], "open")];
  document.body.prepend(pageFrame.header, pageFrame.main, html("footer", {}, separated(hints)), pageFrame.notice);
  history.scrollRestoration = "manual";
  addEventListener("hashchange", () => show("navigation"));
  try {
    pageFrame.source = await source;
  } catch (error) {
    updateChildren(pageFrame.main, drawError(error));
    pageFrame.main.setAttribute("aria-busy", "false");
  }
  await show("navigation");
}
