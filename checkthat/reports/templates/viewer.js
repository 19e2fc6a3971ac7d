// Navigation, history and keyboard focus. The URL fragment holds the filters and `open`, the key
// of the open article. The history entry holds the scroll position, list length and focused link.
const SCROLL_DEBOUNCE_MS = 150;
const TYPING_TIMEOUT_MS = 3000;
let typingDeadline = 0; // until then, a keystroke in the search box replaces the history entry
let lastListPosition = {};

const getParameters = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");

function saveHistoryState() {
  const position = getPosition();
  if (position.key) lastListPosition = position;
  history.replaceState({ position, listedCount, linkIndex: [...document.links].indexOf(document.activeElement) }, "");
}

function restoreHistoryState() {
  const { state } = history;
  typingDeadline = 0;
  listedCount = state?.listedCount ?? PAGE_SIZE;
  renderList(getParameters());
  if (state) scrollToPosition(state.position);
  else if (location.hash) scrollToOpenArticle();
  document.links[state?.linkIndex]?.focus({ preventScroll: true });
}

// Add a history entry for `parameters`, or replace the current one, and keep the scroll position.
function navigate(parameters, { replace = false } = {}) {
  if (!replace) saveHistoryState();
  const position = getPosition();
  history[replace ? "replaceState" : "pushState"](null, "", `#${parameters}`);
  queueMicrotask(saveHistoryState); // after the caller has scrolled
  typingDeadline = 0;
  renderList(parameters);
  scrollToPosition(position);
}

function setOpenArticle(key) {
  const parameters = getParameters();
  parameters.set("open", key);
  navigate(parameters);
}

function handleSearchInput() {
  const [parameters, previousQuery] = [readControls(), getParameters().get("find") ?? ""];
  const sharesPrefix = previousQuery.startsWith(searchBox.value) || searchBox.value.startsWith(previousQuery);
  if (!searchBox.value) parameters.set("open", openKey);
  navigate(parameters, { replace: sharesPrefix && Date.now() < typingDeadline });
  if (searchBox.value) scrollToOpenArticle();
  typingDeadline = Date.now() + TYPING_TIMEOUT_MS;
}

// The open article stays open while it is being read, unless a facet now excludes it.
function handleFilterInput(control) {
  const parameters = readControls();
  const isReading = getParameters().has("open") || "lineStart" in getPosition();
  applyFilters(parameters);
  const isExcluded = control.matches("select") && articles.some((article) => article.key === openKey && !article.matches);
  if (isReading && !isExcluded) parameters.set("open", openKey);
  navigate(parameters);
  if (isExcluded) scrollToOpenArticle();
}

function toggleArticle(row) {
  const [{ key }, y] = [row.dataset, getTop(row.firstChild)];
  setOpenArticle(key === openKey ? "" : key);
  if (openKey) scrollToOpenArticle();
  else scrollToPosition({ key, y });
}

function listMoreArticles() {
  const [position, firstNewIndex] = [getPosition(), listedCount];
  listedCount += PAGE_SIZE;
  renderList(getParameters());
  scrollToPosition(position);
  list.children[firstNewIndex].firstChild.focus({ preventScroll: true });
  saveHistoryState();
}

// Follow a link within the page, and move the focus so that the next Tab reaches the search box.
function followLink(link) {
  if (link.id === "clear") {
    navigate(new URLSearchParams({ open: openKey }));
  } else if (link.id === "skip") {
    navigate(getParameters());
    if (lastListPosition.key === openKey) scrollToPosition(lastListPosition);
    else scrollToOpenArticle();
  } else {
    navigate(new URLSearchParams(link.hash.slice(1)));
    scrollToOpenArticle();
  }
  controls.focus({ preventScroll: true });
}

// Select the next (`step` 1) or previous (-1) hit or mark, continuing into the adjacent article.
function selectAdjacentTarget(step) {
  const targets = getTargets();
  let index = targets.findIndex((box) => box.matches(".selected") && isInView(box));
  if (index >= 0) index += step;
  else if (step > 0) index = targets.findIndex((box) => getTop(box) > getToolbarHeight());
  else index = targets.findLastIndex((box) => getTop(box) < innerHeight);
  typingDeadline = 0;
  if (targets[index]) return selectTarget(targets[index]);
  const hasTargets = (article) => article.matches && (searchBox.value || article.visibleItems.length);
  const keys = articles.filter((article) => hasTargets(article) || article.key === openKey).map((article) => article.key);
  const key = keys.at(openKey ? (keys.indexOf(openKey) + step) % keys.length : Math.min(step, 0));
  if (key && key !== openKey) {
    setOpenArticle(key);
    scrollToOpenArticle();
  }
  const target = getTargets().at(Math.min(step, 0));
  if (target) selectTarget(target);
}

function handleKeyDown(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target.matches("#find, select")) {
    if (key === "Enter" && target === searchBox) selectAdjacentTarget(event.shiftKey ? -1 : 1);
  } else if (key === "n" || key === "p") {
    selectAdjacentTarget(key === "n" ? 1 : -1);
  } else if (key === "/") {
    event.preventDefault();
    searchBox.focus({ preventScroll: getTop(viewer) < 1 });
  } else if (key === " " && target.matches("article > [aria-expanded=true]")) {
    target.nextSibling.focus({ preventScroll: true }); // Space then scrolls instead of closing
  }
}

function handleClick(event) {
  const { target } = event;
  const [link, button] = [target.closest("a"), target.closest("button")];
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    followLink(link);
  } else if (target.matches(".mark")) selectTarget(target);
  else if (button?.id === "more") listMoreArticles();
  else if (button?.id === "next") selectAdjacentTarget(1);
  else if (button?.id === "previous") selectAdjacentTarget(-1);
  else if (button) toggleArticle(button.parentNode);
}

function startViewer() {
  let [scrollTimer, windowWidth] = [0, innerWidth];
  addEventListener("scroll", () => {
    clearTimeout(scrollTimer);
    scrollTimer = setTimeout(saveHistoryState, SCROLL_DEBOUNCE_MS);
  });
  addEventListener("resize", () => {
    if (windowWidth === innerWidth) return;
    windowWidth = innerWidth;
    getElement("filters").open = hasSidebar();
    restoreHistoryState();
  });
  addEventListener("beforeunload", saveHistoryState);
  addEventListener("popstate", restoreHistoryState);
  document.addEventListener("keydown", handleKeyDown);
  document.addEventListener("click", handleClick);
  controls.addEventListener("input", ({ target }) => (target === searchBox ? handleSearchInput() : handleFilterInput(target)));
  list.addEventListener("pointerover", ({ target }) => highlightBoxes(target, "hovered"));
  new ResizeObserver(() => document.documentElement.style.setProperty("--toolbar-height", `${getToolbarHeight()}px`)).observe(controls);
  history.scrollRestoration = "manual";
  getElement("filters").open = hasSidebar();
  createControls();
  restoreHistoryState();
}

startViewer();
