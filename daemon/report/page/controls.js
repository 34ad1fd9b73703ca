// What typing, clicks and keys do. The listeners are on the document, so a view can be drawn again at any time.

const TYPING_PAUSE_MS = 120;
const COPIED_SHOWN_MS = 1500;
let typingTimer = 0;

/**
 * Typing changes the current entry of the history, so that Back does not undo it letter by letter.
 * @param {Event} event
 */
function onInput({ target }) {
  if (!(target instanceof HTMLInputElement || target instanceof HTMLSelectElement) || !target.dataset.route) return;
  const href = hrefWith({ [target.dataset.route]: target.value });
  if (target instanceof HTMLSelectElement) {
    location.hash = href;
    return;
  }
  history.replaceState(history.state, "", href);
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => show("typing"), TYPING_PAUSE_MS);
}

/**
 * A page that came over plain HTTP has no `navigator.clipboard`. There, the text is selected and copied the old way.
 * @param {HTMLElement} button
 */
async function copyText(button) {
  const source = button.previousElementSibling;
  if (!source) return;
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    getSelection()?.selectAllChildren(source);
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  }
  setTimeout(() => (button.textContent = "Copy"), COPIED_SHOWN_MS);
}

/** @param {MouseEvent} event */
function onClick({ target, ctrlKey, metaKey, shiftKey }) {
  if (!(target instanceof Element)) return;
  if (target instanceof HTMLElement && target.dataset.copy !== undefined) {
    copyText(target);
    return;
  }
  // All of a row leads where its link does, unless the click was to select some of its text.
  const isPlain = !(ctrlKey || metaKey || shiftKey || target.closest("a, button, summary") || String(getSelection()));
  const link = isPlain && target.closest(".rows > li")?.querySelector("a[data-row]");
  if (link instanceof HTMLElement) {
    link.focus({ preventScroll: true });
    link.click();
  }
}

/** @param {1 | -1} step */
function moveAmongRows(step) {
  const links = Array.from(document.querySelectorAll("main a[data-row]"))
    .filter((link) => link.getClientRects().length);
  const link = links[Math.max(0, links.findIndex((link) => link === document.activeElement) + step)];
  if (link instanceof HTMLElement) link.focus();
}

/** In a view without a search, this goes to the search among all tests. */
function focusSearch() {
  const search = document.querySelector("main input[type=search]");
  if (search instanceof HTMLInputElement) {
    search.focus();
    search.select();
  } else if (currentRoute().campaign) {
    history.pushState(null, "", hrefTo("tests"));
    show("navigation").then(() => document.querySelector("main input[type=search]") && focusSearch());
  }
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target instanceof HTMLInputElement) {
    if (key !== "Enter" && key !== "ArrowDown") return;
    clearTimeout(typingTimer);
    show("typing").then(() => moveAmongRows(1));
  } else if (target instanceof HTMLSelectElement) return;
  else if (key === "/") focusSearch();
  else if (key === "j" || key === "k") moveAmongRows(key === "j" ? 1 : -1);
  else return;
  event.preventDefault();
}

function listenToControls() {
  document.addEventListener("input", onInput);
  document.addEventListener("click", onClick);
  document.addEventListener("keydown", onKey);
}
