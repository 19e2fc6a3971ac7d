// Text layout. The browser wraps the text first; each line is then padded to fit its own marks.
// Offsets count UTF-16 code units, as in the DOM. User text is inserted only as text nodes and
// attribute values, never as markup.
const LANE_HEIGHT = 14;
const LINE_HEIGHT = 22;
const MAX_LINE_LENGTH = 400;
const CHUNK_LENGTH = 2000; // measuring a character takes time linear in the length of its text node
const labelContext = document.createElement("canvas").getContext("2d");
labelContext.font = "600 10px system-ui, sans-serif";
const range = document.createRange();

function createElement(tagName, properties, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

function measureRange(textNode, start, end) {
  range.setStart(textNode, start);
  range.setEnd(textNode, end);
  return [...range.getClientRects()];
}

// Return the offsets at which the browser wrapped `paragraph`, including 0 and its length.
function findLineBreaks({ element, text }) {
  const getBottom = (offset) => {
    const chunk = element.childNodes[Math.floor(offset / CHUNK_LENGTH)];
    return measureRange(chunk, offset % CHUNK_LENGTH, (offset % CHUNK_LENGTH) + 1).at(-1)?.bottom ?? 0;
  };
  const breaks = [0];
  for (let low = 0; low < text.length; breaks.push(low)) {
    const lineLimit = getBottom(low) + LINE_HEIGHT / 2;
    let high = Math.min(low + MAX_LINE_LENGTH, text.length);
    for (low += 1; low < high; ) {
      const middle = (low + high) >> 1;
      if (getBottom(middle) > lineLimit) high = middle;
      else low = middle + 1;
    }
  }
  return breaks;
}

// Return the horizontal extents of `span` in `line`; bidirectional text may give several.
function measureSpan(line, span) {
  const [start, end] = [Math.max(span.start, line.start), Math.min(span.end, line.end)];
  const rectangles = measureRange(line.element.firstChild, start - line.start, end - line.start);
  const extents = [];
  for (const rectangle of rectangles.sort((a, b) => a.left - b.left)) {
    const [left, right] = [rectangle.left, rectangle.right].map((x) => Math.min(Math.max(x - line.left, 0), line.width));
    if (extents.length && left <= extents.at(-1).right + 1) extents.at(-1).right = right;
    else extents.push({ left, right });
  }
  return extents;
}

// Append each of `spans`, with its extents, to `line[property]` of every line that it overlaps.
function assignSpansToLines(lines, spans, property) {
  let firstIndex = 0;
  for (const span of spans.toSorted((a, b) => a.start - b.start)) {
    while (firstIndex < lines.length && lines[firstIndex].end <= span.start) firstIndex += 1;
    for (let index = firstIndex; lines[index]?.start < span.end; index += 1) {
      const extents = measureSpan(lines[index], span);
      if (extents.length) lines[index][property].push({ ...span, extents });
    }
  }
}

// Return `mark` with its label positioned inside `line`. An ellipsis shows that it continues.
function positionLabel(mark, line, isRightToLeft) {
  const [startsEarlier, endsLater] = [mark.start < line.start, mark.end > line.end && !line.isLast];
  const [continuesLeft, continuesRight] = isRightToLeft ? [endsLater, startsEarlier] : [startsEarlier, endsLater];
  const label = `${continuesLeft ? "…" : ""}${mark.label}${continuesRight ? "…" : ""}`;
  const labelWidth = labelContext.measureText(label).width + 4;
  const [left, right] = [mark.extents[0].left, mark.extents.at(-1).right];
  const labelLeft = Math.max(Math.min(isRightToLeft ? right - labelWidth : left, line.width - labelWidth), 0);
  return { ...mark, label, labelLeft, left: Math.min(labelLeft, left), right: Math.max(labelLeft + labelWidth, right) };
}

// Set `mark.lane` to the free lane nearest to the text, track by track. Return the lane count.
function assignLanes(marks) {
  let laneCount = 0;
  const marksByTrack = Map.groupBy(marks.toSorted((a, b) => a.trackIndex - b.trackIndex || a.left - b.left), (mark) => mark.trackIndex);
  for (const trackMarks of marksByTrack.values()) {
    const laneEnds = [];
    for (const mark of trackMarks) {
      const freeLane = laneEnds.findIndex((end) => end + 3 <= mark.left);
      const lane = freeLane < 0 ? laneEnds.length : freeLane;
      laneEnds[lane] = mark.right;
      mark.lane = laneCount + lane;
    }
    laneCount += laneEnds.length;
  }
  return laneCount;
}

function appendBox(line, className, span, { left, right }, top) {
  const box = line.element.appendChild(createElement("span", { className, title: span.title }));
  box.style.cssText = `left:${left}px;width:${Math.max(right - left, 3)}px;top:${top}px`;
  box.dataset.index = span.index;
  return box;
}

function drawLine(line, isRightToLeft) {
  const marks = line.marks.map((mark) => positionLabel(mark, line, isRightToLeft));
  const heightAbove = LANE_HEIGHT * assignLanes(marks.filter((mark) => mark.isAbove));
  const heightBelow = LANE_HEIGHT * assignLanes(marks.filter((mark) => !mark.isAbove));
  line.element.style.padding = `${heightAbove}px 0 ${heightBelow + (marks.length ? 8 : 2)}px`;
  for (const mark of marks) {
    const laneOffset = LANE_HEIGHT * mark.lane;
    const top = heightAbove + (mark.isAbove ? 1 - LANE_HEIGHT - laneOffset : LINE_HEIGHT + laneOffset);
    for (const [extentIndex, extent] of mark.extents.entries()) {
      const box = appendBox(line, `mark ${mark.isAbove ? "above" : "below"}`, mark, extent, top);
      box.style.setProperty("--color", mark.color);
      box.style.setProperty("--label-left", `${mark.labelLeft - extent.left + 2}px`);
      box.style.setProperty("--text-top", `${heightAbove - top - (mark.isAbove ? 0 : 2)}px`);
      if (extentIndex === 0) Object.assign(box, { role: "img", ariaLabel: mark.title }).dataset.label = mark.label;
    }
  }
  for (const hit of line.hits) for (const extent of hit.extents) appendBox(line, "hit", hit, extent, heightAbove);
}

// Fill `container`, which must be in the document. DOM reads and writes run in separate passes,
// because every read after a write forces a reflow.
function layOutText(container, text, marks, hits) {
  const chunkPattern = new RegExp(`.{1,${CHUNK_LENGTH}}`, "gs");
  const paragraphs = [...text.matchAll(/[^\n]+/g)]
    .filter((match) => match[0].trim())
    .map((match) => ({ start: match.index, text: match[0], element: createElement("p", {}, ...match[0].match(chunkPattern)) }));
  for (const { element } of paragraphs) container.append(element);
  for (const paragraph of paragraphs) paragraph.breaks = findLineBreaks(paragraph);
  const lines = paragraphs.flatMap((paragraph) => {
    paragraph.element.replaceChildren();
    return paragraph.breaks.slice(1).map((lineEnd, index) => {
      const [start, end] = [paragraph.start + paragraph.breaks[index], paragraph.start + lineEnd];
      const element = paragraph.element.appendChild(createElement("span", { className: "line" }, text.slice(start, end)));
      element.dataset.start = start;
      return { element, start, end, marks: [], hits: [] };
    });
  });
  const { left, width } = container.getBoundingClientRect();
  for (const line of lines) Object.assign(line, { left, width, isLast: line === lines.at(-1) });
  assignSpansToLines(lines, marks, "marks");
  assignSpansToLines(lines, hits, "hits");
  for (const line of lines) drawLine(line, container.dir === "rtl");
}
