// The article list, with one open article, and the scroll position within it.
const PAGE_SIZE = 300;
const [viewer, controls, list] = ["viewer", "controls", "articles"].map(getElement);
let listedCount = PAGE_SIZE;
let openKey = "";

const formatCount = (count, plural) => `${formatNumber(count)} ${count === 1 ? plural.replace(/s$/, "") : plural}`;
const getRow = (key) => [...list.children].find((row) => key && row.dataset.key === key);
const getTop = (element) => element.getBoundingClientRect().top;
const getTextTop = (line) => getTop(line) + parseFloat(line.style.paddingTop);
const hasSidebar = () => getComputedStyle(viewer).display === "grid";
// On a narrow screen, the controls are a sticky toolbar that covers the top of the list.
const getToolbarHeight = () => (hasSidebar() ? 0 : controls.offsetHeight);

function createRow(article) {
  const { text, search } = article;
  const [hit] = locateHits(text, search.hits.slice(0, 1));
  const preview = createElement("span", { className: "preview", dir: article.direction });
  let counts = formatCount(article.visibleItems.length, data.itemPlural);
  if (hit) {
    preview.append(text.slice(Math.max(hit.start - 20, 0), hit.start), createElement("mark", {}, text.slice(hit.start, hit.end)));
    counts += `, ${formatCount(search.hits.length, "hits")}`;
  }
  const previewStart = hit?.end ?? 0;
  preview.append(text.slice(previewStart, previewStart + 120));
  const heading = [createElement("b", {}, article.name), createElement("span", {}, counts), preview];
  const row = createElement("article", {}, createElement("button", { ariaExpanded: String(article.key === openKey) }, ...heading));
  row.dataset.key = article.key;
  return row;
}

function drawArticle(article, row) {
  const { tracks } = data;
  const utf16Offsets = [0]; // the offsets of marks count code points
  for (const character of article.text) utf16Offsets.push(utf16Offsets.at(-1) + character.length);
  const marks = article.visibleItems.flatMap((item, index) =>
    item.marks.map(({ track, label, start, end, score }) => {
      const trackLabel = tracks.length > 1 ? `${track}: ${label}` : label;
      const details = [trackLabel, item.kind, `${start}–${end}`];
      if (score !== null) details.push(`score ${Number(score.toPrecision(4))}`);
      return {
        index,
        start: utf16Offsets[start],
        end: utf16Offsets[end],
        trackIndex: tracks.indexOf(track),
        isAbove: tracks.length > 1 && track === tracks[0],
        label: tracks.length > 2 ? trackLabel : label,
        color: kinds.get(item.kind).color,
        title: details.join(" · "),
      };
    }),
  );
  const hits = locateHits(article.text, article.search.hits).map((hit, index) => ({ ...hit, index, title: "" }));
  const container = createElement("div", { className: "text", dir: article.direction, lang: article.language, tabIndex: -1 });
  layOutText(row.appendChild(container), article.text, marks, hits);
}

// Rebuild the list for `parameters`. The article in `open` is listed even if it does not match.
function renderList(parameters) {
  applyFilters(parameters);
  const matches = articles.filter((article) => article.matches);
  const defaultArticle = matches.find((article) => article.search.equalsId) ?? matches[0];
  openKey = parameters.get("open") ?? defaultArticle?.key ?? "";
  const listed = articles.filter((article) => article.matches || article.key === openKey);
  const openIndex = listed.findIndex((article) => article.key === openKey);
  listedCount = Math.max(listedCount, openIndex + 20);
  const focusedKey = document.activeElement.closest("article")?.dataset.key;
  list.replaceChildren();
  for (const article of listed.slice(0, listedCount)) list.append(createRow(article));
  if (listed.length > listedCount) {
    list.append(createElement("button", { id: "more" }, `List more of the other ${formatNumber(listed.length - listedCount)}`));
  }
  if (openIndex >= 0) drawArticle(listed[openIndex], list.children[openIndex]);
  getRow(focusedKey)?.firstChild.focus({ preventScroll: true });
  const itemCount = matches.reduce((sum, article) => sum + article.visibleItems.length, 0);
  getElement("count").value = `${formatCount(itemCount, data.itemPlural)} in ${formatCount(matches.length, "articles")}`;
  getElement("selection").value = "";
  const targetName = searchBox.value ? "hit" : "mark";
  getElement("previous").ariaLabel = `Previous ${targetName}`;
  getElement("next").textContent = `Next ${targetName}`;
}

// Return the scroll position as the `y` of the first visible line (`key`, `lineStart`), or of the
// first visible row (`key`), or of the viewer. This survives a change of layout or filters.
function getPosition() {
  const toolbarHeight = getToolbarHeight();
  const row = getTop(viewer) < 1 && [...list.children].find((child) => child.dataset.key && child.getBoundingClientRect().bottom > toolbarHeight);
  if (!row) return { y: getTop(viewer) };
  const { key } = row.dataset;
  const line = getTop(row) < toolbarHeight && [...row.querySelectorAll(".line")].find((child) => getTextTop(child) > toolbarHeight + 30);
  return line ? { key, lineStart: Number(line.dataset.start), y: getTextTop(line) } : { key, y: getTop(row) };
}

// Restore a position of `getPosition`. If its article is no longer listed, use the next one.
function scrollToPosition({ key, lineStart, y }) {
  if (!key) return scrollBy(0, getTop(viewer) - y);
  const laterKeys = new Set(articles.slice(articles.findIndex((article) => article.key === key)).map((article) => article.key));
  const row = [...list.children].find((child) => laterKeys.has(child.dataset.key));
  if (!row) return scrollBy(0, getTop(viewer));
  const line = [...row.querySelectorAll(".line")].findLast((child) => Number(child.dataset.start) <= lineStart);
  scrollBy(0, (line ? getTextTop(line) : getTop(row)) - y);
}

// Scroll to the top of the open article, or further if its first hit would be out of view.
function scrollToOpenArticle() {
  const isFirstRow = !openKey || list.firstChild?.dataset.key === openKey;
  scrollToPosition(isFirstRow ? { y: 0 } : { key: openKey, y: getToolbarHeight() });
  if (list.querySelector(".hit")) selectTarget(getTargets()[0]);
}

// Return one box for each hit of the open article or, if it has none, for each item.
function getTargets() {
  const targets = [];
  for (const box of list.querySelectorAll(list.querySelector(".hit") ? ".hit" : ".mark")) targets[box.dataset.index] ??= box;
  return targets.filter(Boolean);
}

// Move `className` to all boxes of the hit or item that `box` belongs to, and return them.
function highlightBoxes(box, className) {
  for (const element of list.querySelectorAll(`.${className}`)) element.classList.remove(className);
  const boxes = box.matches(".mark, .hit") ? [...list.querySelectorAll(`.${box.classList[0]}[data-index="${box.dataset.index}"]`)] : [];
  for (const element of boxes) element.classList.add(className);
  return boxes;
}

const isInView = (box) => getTop(box) > getToolbarHeight() + 30 && getTop(box) < innerHeight - 80;

// Highlight a hit or mark, scroll it into view, and describe it in the status line.
function selectTarget(box) {
  const titles = new Set(highlightBoxes(box, "selected").map((element) => element.title));
  if (!isInView(box)) box.scrollIntoView({ block: "center" });
  const hitNumber = `Hit ${Number(box.dataset.index) + 1} of ${getTargets().length} in this article`;
  getElement("selection").value = box.matches(".hit") ? hitNumber : [...titles].join("\n");
}
