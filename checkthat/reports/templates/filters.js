// The articles and their filters. The filter state is in the URL fragment, as the parameters
// `find`, `kind` and `only.FACET`.
const getElement = (id) => document.getElementById(id);
const compareNaturally = new Intl.Collator("en", { numeric: true }).compare;
const formatNumber = (value) => value.toLocaleString("en");
const data = JSON.parse(getElement("data").textContent);
const kinds = new Map(data.kinds.map(([name, description, color]) => [name, { description, color }]));
const articles = data.articles.map(parseArticle).sort((a, b) => compareNaturally(a.language, b.language) || compareNaturally(a.id, b.id));
const searchBox = getElement("find");
const facetSelects = new Map();

function parseArticle(article) {
  const items = article.items.map(([kind, marks, facets]) => ({
    kind,
    marks: marks.map(([track, label, start, end, score]) => ({ track, label, start, end, score })),
    facets: new Map(facets),
  }));
  return {
    ...article,
    key: `${article.language}/${article.id}`,
    name: article.language === "und" ? article.id : `${article.language} ${article.id}`,
    facets: new Map(article.facets),
    items: items.sort((a, b) => a.marks[0].start - b.marks[0].start),
  };
}

function createControls() {
  const [valuesByFacet, facetOrder] = [new Map(), new Map(data.facetOrder)];
  for (const { facets } of [...articles.flatMap((article) => article.items), ...articles]) {
    for (const [name, value] of facets) valuesByFacet.set(name, (valuesByFacet.get(name) ?? new Set()).add(value));
  }
  for (const [name, values] of valuesByFacet) {
    if (name === "language" && values.size < 2) continue;
    const select = createElement("select", { ariaLabel: name }, new Option(`${name}: any`, ""));
    for (const value of facetOrder.get(name) ?? [...values].sort(compareNaturally)) select.append(new Option(value, value));
    facetSelects.set(name, getElement("filters").appendChild(select));
  }
  for (const [name, kind] of kinds) {
    kind.checkbox = createElement("input", { type: "checkbox", value: name });
    kind.countOutput = createElement("output", { ariaLive: "off" });
    const label = createElement("label", {}, kind.checkbox, createElement("b", {}, name), kind.countOutput);
    if (kind.description) label.append(createElement("small", {}, kind.description));
    label.style.setProperty("--color", kind.color);
    getElement("legend").append(label);
  }
  const [firstTrack, ...otherTracks] = data.tracks;
  if (otherTracks.length) getElement("tracks").append(`${firstTrack} above, ${otherTracks.join(", ")} below`);
}

// Return the URL parameters that the controls currently describe.
function readControls() {
  const entries = [["find", searchBox.value], ...[...facetSelects].map(([name, select]) => [`only.${name}`, select.value])];
  const parameters = new URLSearchParams(entries.filter(([, value]) => value));
  const checkedKinds = [...kinds.keys()].filter((name) => kinds.get(name).checkbox.checked);
  if (checkedKinds.length === 0) parameters.set("kind", "");
  else if (checkedKinds.length < kinds.size) for (const name of checkedKinds) parameters.append("kind", name);
  return parameters;
}

// Set `search`, `visibleItems` and `matches` of every article from `parameters`, and update the
// controls. The count of an option is the number of items that selecting it would show.
function applyFilters(parameters) {
  const selectedKinds = parameters.has("kind") ? parameters.getAll("kind") : [...kinds.keys()];
  const selectedFacets = [...facetSelects.keys()].map((name) => [name, parameters.get(`only.${name}`)]).filter(([, value]) => value);
  const query = parseQuery(parameters.get("find") ?? "");
  const kindCounts = new Map();
  const facetCounts = new Map([...facetSelects.keys()].map((name) => [name, new Map()]));
  const increment = (counts, key) => counts.set(key, (counts.get(key) ?? 0) + 1);
  const isItemFacet = (name) => !articles.some((article) => article.facets.has(name));
  const filtersItems = parameters.has("kind") || selectedFacets.some(([name]) => isItemFacet(name));
  for (const article of articles) {
    article.search = searchArticle(article, query);
    const matchesQuery = !query || article.search.hits.length > 0 || article.search.containsId;
    article.visibleItems = article.items.filter((item) => {
      const getValue = (name) => item.facets.get(name) ?? article.facets.get(name);
      const failedFacets = selectedFacets.filter(([name, value]) => getValue(name) !== value);
      if (matchesQuery && !failedFacets.length) increment(kindCounts, item.kind);
      if (!selectedKinds.includes(item.kind)) return false;
      for (const [name, counts] of facetCounts) {
        if (matchesQuery && failedFacets.every(([failedName]) => failedName === name)) increment(counts, getValue(name));
      }
      return !failedFacets.length;
    });
    const matchesFacets = selectedFacets.every(([name, value]) => article.facets.get(name) === value);
    article.matches = matchesQuery && (filtersItems ? article.visibleItems.length > 0 : matchesFacets);
  }
  const searchText = parameters.get("find") ?? "";
  if (searchBox.value !== searchText) searchBox.value = searchText; // an assignment moves the caret
  for (const [name, kind] of kinds) {
    kind.checkbox.checked = selectedKinds.includes(name);
    kind.countOutput.value = formatNumber(kindCounts.get(name) ?? 0);
  }
  for (const [name, select] of facetSelects) {
    select.value = parameters.get(`only.${name}`) ?? "";
    select.classList.toggle("active", select.value !== "");
    for (const option of [...select.options].slice(1)) option.text = `${option.value} (${formatNumber(facetCounts.get(name).get(option.value) ?? 0)})`;
  }
  getElement("clear").hidden = !query && !selectedFacets.length && !parameters.has("kind");
}
