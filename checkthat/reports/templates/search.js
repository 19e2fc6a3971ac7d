// Search that ignores case, diacritics, Arabic vowel marks and hamza, whitespace and quote style.
// It runs on folded text; `locateHits` maps the offsets back to the original.

// Each replacement, with the characters that Unicode decomposition does not reduce to it.
const REPLACEMENTS = new Map(
  Object.entries({
    "'": "‘’‚ʼ", '"': "“”„«»", ae: "æ", d: "đ", i: "ı", l: "ł", o: "ø", oe: "œ", ss: "ß",
    "\u03c3": "\u03c2", // sigma: final sigma
    "\u0627": "\u0671", // alef: alef wasla
    "\u064a": "\u0649\u06cc", // yeh: alef maksura, Farsi yeh
    "\u0647": "\u0629", // heh: teh marbuta
    "": "\u0621\u0640", // hamza, tatweel
  }).flatMap(([replacement, characters]) => [...characters].map((character) => [character, replacement])),
);
const FOLD_PATTERN = new RegExp(`[\\p{Mn}\\p{Cf}${[...REPLACEMENTS.keys()].join("")}]`, "gu");
const foldedLengths = new Map();

function foldText(text) {
  return text.normalize("NFKD").toLowerCase().replace(FOLD_PATTERN, (character) => REPLACEMENTS.get(character) ?? "");
}

function getFoldedLength(character) {
  if (!foldedLengths.has(character)) foldedLengths.set(character, foldText(character).length);
  return foldedLengths.get(character);
}

// Return `{ pattern, id }` for the text of the search box, or null if it is blank.
// The id is the query without the prefix and suffix of a filename such as `article7.txt`.
function parseQuery(text) {
  const phrase = foldText(text).trim();
  if (!phrase) return null;
  const source = phrase.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
  return { pattern: new RegExp(source, "g"), id: phrase.replace(/^article(?=\d)|(?<=.)\.txt$/g, "") };
}

// Return the hits of `query` as offsets into the folded text, and how it matches the article's id.
function searchArticle(article, query) {
  if (!query) return { hits: [], containsId: false, equalsId: false };
  article.foldedText ??= foldText(article.text);
  const hits = [...article.foldedText.matchAll(query.pattern)].map((match) => ({ start: match.index, end: match.index + match[0].length }));
  const id = foldText(article.id);
  const equalsId = [id, id.replace(/\.txt$/, ""), foldText(article.name)].includes(query.id);
  return { hits, containsId: equalsId || id.includes(query.id), equalsId };
}

// Convert the ascending `hits` from folded offsets to offsets into `text`.
function locateHits(text, hits) {
  let [offset, foldedOffset] = [0, 0];
  const advanceTo = (foldedTarget) => {
    while (offset < text.length) {
      const character = String.fromCodePoint(text.codePointAt(offset));
      const foldedLength = getFoldedLength(character);
      if (foldedLength && foldedOffset >= foldedTarget) break; // combining marks stay with their base
      offset += character.length;
      foldedOffset += foldedLength;
    }
    return offset;
  };
  return hits.map((hit) => ({ start: advanceTo(hit.start), end: advanceTo(hit.end) }));
}
