// The list of views, and the URL's fragment, which holds the whole state of one: #view=tests&campaign=3&words=addmm

/** @typedef {Record<string, string | undefined>} Route Its keys are `view`, `campaign`, and the view's own. */
/** @typedef {Record<string, string | number | null | undefined>} RouteChanges An empty value removes its key. */

/**
 * @typedef {object} Place What a view is drawn from.
 * @property {Source} source
 * @property {Route} route
 * @property {Campaign[]} campaigns
 * @property {Campaign} campaign The route's. A view that is not about one campaign must not use it.
 */

/**
 * @typedef {object} View
 * @property {string} name In the URL.
 * @property {string} title Of its tab and of the window.
 * @property {number} [order] The place of its tab. Without one it has no tab.
 * @property {string} [parent] The view whose tab is marked while this one shows.
 * @property {boolean} [isGlobal] It is not about one campaign.
 * @property {(place: Place) => boolean} [isOffered] Whether its tab shows. By default it does.
 * @property {(place: Place) => Promise<Child>} draw Returns the view's contents, with one h1.
 */

/** @type {Map<string, View>} */
const VIEWS = new Map();

/** @param {View} view */
function registerView(view) {
  VIEWS.set(view.name, view);
}

/** @returns {Route} */
const currentRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {RouteChanges} route */
function fragmentOf(route) {
  const pairs = Object.entries(route).filter(([, value]) => value !== undefined && value !== null && value !== "");
  return `#${new URLSearchParams(pairs.map(([key, value]) => [key, String(value)]))}`;
}

/**
 * The address of a view of the same campaign, unless `keys` names another.
 * @param {string} view
 * @param {RouteChanges} keys
 */
const hrefTo = (view, keys = {}) => fragmentOf({ view, campaign: currentRoute().campaign, ...keys });

/**
 * The address of the view that shows, with some keys changed. A list starts again at its first page.
 * @param {RouteChanges} changes
 */
const hrefWith = (changes) => fragmentOf({ ...currentRoute(), offset: null, ...changes });

/**
 * The position of a page's first row.
 * @param {Route} route
 */
const offsetOf = (route) => (/^\d{1,9}$/.test(route.offset ?? "") ? Number(route.offset) : 0);
