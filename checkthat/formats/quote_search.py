"""Search for quotes in a text, ignoring case, accents and punctuation, in linear time."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import accumulate, chain, islice
from operator import itemgetter
from typing import NamedTuple
from unicodedata import category, combining, normalize

from checkthat.core.offsets import Offsets
from checkthat.core.text import UNSPACED_CHARACTER

LETTERS_PER_EDIT = 8
MAX_ELLIPSIS_LETTERS = 1000

_ELLIPSIS = re.compile(r"\.\s?\.\s?\.|…")
_TATWEEL = "\u0640"
_CANONICAL_MARKS = str.maketrans(dict.fromkeys("'`«»‘’‚‛“”„‟‹›", '"') | dict.fromkeys("‐‒–—―", "-"))
_MIN_PATTERNS_FOR_SCAN = 300  # for fewer, one search per pattern is faster than a scan for all
_MAX_PREFIX_LENGTH = 16
_SEED_LENGTH = 8
_MAX_CANDIDATES = 64  # positions at which one quote is compared with the text


@cache
def _fold_character(character: str) -> str:
    """Return `character` without case or accents; punctuation as a space; a joiner as nothing."""
    if category(character) == "Cf" or character == _TATWEEL:
        return ""
    folded = "".join(
        " " if category(part)[0] in "PZC" or part == "`" else part
        for part in normalize("NFKD", character.casefold()).lower()
        if not combining(part)
    )
    is_whole_word = re.match(UNSPACED_CHARACTER, character) or category(character)[0] == "S"
    return f" {folded} " if is_whole_word else folded


@cache
def _count_letters(character: str) -> int:
    return len(_fold_character(character).replace(" ", ""))


def extract_letters(text: str) -> str:
    """Return `text` without case, accents, whitespace and punctuation."""
    return "".join(map(_fold_character, text)).replace(" ", "")


def is_word_boundary(text: str, offset: int) -> bool:
    """Return whether `offset` is at an end of `text`, or beside a separator of words."""
    if offset in (0, len(text)):
        return True
    return _fold_character(text[offset - 1])[-1:] == " " or _fold_character(text[offset])[:1] == " "


@lru_cache(maxsize=1024)
def _normalize_marks(text: str) -> str:
    return "".join(normalize("NFKC", text).translate(_CANONICAL_MARKS).split())


@lru_cache(maxsize=1024)
def _get_leading_marks(text: str) -> str:
    """Return the punctuation before the first letter of `text`."""
    letter_offsets = (offset for offset, character in enumerate(text) if _count_letters(character))
    return _normalize_marks(text[: next(letter_offsets, 0)])


def find_occurrences(text: str, patterns: Collection[str]) -> dict[str, list[int]]:
    """Return the ascending offsets in `text` of each of `patterns`, including overlapping ones."""
    occurrences: dict[str, list[int]] = {pattern: [] for pattern in patterns}
    if len(occurrences) < _MIN_PATTERNS_FOR_SCAN:
        for pattern, offsets in occurrences.items():
            offset = -1
            while pattern and (offset := text.find(pattern, offset + 1)) >= 0:
                offsets.append(offset)
        return occurrences
    lengths_by_prefix: dict[str, set[int]] = {}
    for pattern in filter(None, occurrences):
        prefix_length = min(2 ** (len(pattern).bit_length() - 1), _MAX_PREFIX_LENGTH)
        lengths_by_prefix.setdefault(pattern[:prefix_length], set()).add(len(pattern))
    for prefix_length in set(map(len, lengths_by_prefix)):
        for offset in range(len(text) - prefix_length + 1):
            for length in lengths_by_prefix.get(text[offset : offset + prefix_length], ()):
                candidate = text[offset : offset + length]
                if len(candidate) == length and candidate in occurrences:
                    occurrences[candidate].append(offset)
    return occurrences


class QuoteMatches(NamedTuple):
    """The ascending `offsets` of a quote, which is `approximate` if it has edits or an ellipsis."""

    offsets: list[Offsets]
    approximate: bool = False


class QuoteIndex:
    """A text that is searched by its letters. An index counts letters, an offset all characters."""

    def __init__(self, text: str):
        self.text = text
        words = "".join(map(_fold_character, text)).split()
        self.letters = "".join(words)
        self.boundaries = array("q", accumulate(map(len, words), initial=0))  # indices of words
        self.is_boundary = bytearray(len(self.letters) + 1)
        for index in self.boundaries:
            self.is_boundary[index] = 1
        self.index_by_offset = array("q", accumulate(map(_count_letters, text), initial=0))

    def find_quotes(
        self, quotes: Collection[str], *, approximate: bool = True
    ) -> dict[str, QuoteMatches]:
        """Return the matches of each quote's letters or, with `approximate`, else the closest."""
        letters = {quote: extract_letters(quote) for quote in quotes}
        exact_ranges = self._find_ranges(set(letters.values()))
        unmatched = {
            quote: pattern
            for quote, pattern in letters.items()
            if approximate and pattern and not exact_ranges[pattern]
        }
        near_ranges = self._find_abridged(unmatched)
        near_ranges |= self._find_misspelt(
            {quote: pattern for quote, pattern in unmatched.items() if not near_ranges.get(quote)}
        )
        matches = {}
        for quote, pattern in letters.items():
            ranges = near_ranges.get(quote) or exact_ranges[pattern]
            offsets = [self._to_offsets(start, end, quote) for start, end in ranges]
            matches[quote] = QuoteMatches(offsets, quote in near_ranges)
        punctuation = {quote: "".join(quote.split()) for quote in quotes if not letters[quote]}
        starts = find_occurrences(self.text, set(punctuation.values()))
        for quote, marks in punctuation.items():
            matches[quote] = QuoteMatches([(start, start + len(marks)) for start in starts[marks]])
        return matches

    def _find_ranges(self, patterns: Collection[str]) -> dict[str, list[Offsets]]:
        """Return the index ranges of each pattern that have the most ends on word boundaries."""
        ranges = {}
        for pattern, starts in find_occurrences(self.letters, patterns).items():
            length = len(pattern)
            counts = [
                self.is_boundary[start] + self.is_boundary[start + length] for start in starts
            ]
            minimum = 1 if length < 2 * _SEED_LENGTH else 0  # a short match in a word is chance
            best_count = max([*counts, minimum])
            ranges[pattern] = [
                (start, start + length)
                for start, count in zip(starts, counts, strict=True)
                if count == best_count
            ]
        return ranges

    def _to_offsets(self, start_index: int, end_index: int, quote: str) -> Offsets:
        """Return the offsets of a range of letters, extended over the outer marks of `quote`."""
        start = bisect_right(self.index_by_offset, start_index) - 1
        end = bisect_left(self.index_by_offset, end_index)
        while end < len(self.text) and combining(self.text[end]):
            end += 1
        start = self._skip_marks(start - 1, -1, _get_leading_marks(quote)) + 1
        return start, self._skip_marks(end, 1, _get_leading_marks(quote[::-1]))

    def _skip_marks(self, offset: int, step: int, marks: str) -> int:
        """Return the first offset past those of `marks` that the text has, moving by `step`."""
        remaining_marks, cursor = list(marks), offset
        while remaining_marks and 0 <= cursor < len(self.text):
            mark = _normalize_marks(self.text[cursor])[:1]
            if mark and mark not in remaining_marks:
                break
            cursor += step
            if mark:
                offset = cursor
                remaining_marks.remove(mark)
        return offset

    def locate_words(self, offset: int, words: Sequence[str]) -> Iterator[Offsets]:
        """Yield the offsets of each of `words`, which match at `offset`; empty if it is absent."""
        index = self.index_by_offset[offset]
        for word in words:
            if letter_count := len(extract_letters(word)):
                start, offset = self._to_offsets(index, index + letter_count, word)
                index += letter_count
                yield start, offset
                continue
            start = self.text.find(word, offset, bisect_right(self.index_by_offset, index))
            if start < 0:
                yield offset, offset
            else:
                offset = start + len(word)
                yield start, offset

    def _find_abridged(self, quotes: Collection[str]) -> dict[str, list[Offsets]]:
        """Return the ranges from the first to the last fragment of each quote with an ellipsis."""
        fragments_by_quote = {}
        for quote in quotes:
            fragments = list(filter(None, map(extract_letters, _ELLIPSIS.split(quote))))
            if len(fragments) > 1:
                fragments_by_quote[quote] = fragments
        ranges = self._find_ranges(set(chain.from_iterable(fragments_by_quote.values())))
        return {
            quote: _chain_fragments([ranges[fragment] for fragment in fragments])
            for quote, fragments in fragments_by_quote.items()
        }

    def _find_misspelt(self, patterns: Mapping[str, str]) -> dict[str, list[Offsets]]:
        """Return, by quote, the word ranges closest to its letters, around its rarest seeds."""
        seeds_by_pattern = {
            pattern: _list_seeds(pattern)
            for pattern in patterns.values()
            if len(pattern) >= LETTERS_PER_EDIT
        }
        all_seeds = {seed for seeds in seeds_by_pattern.values() for seed, _ in seeds}
        seed_starts = find_occurrences(self.letters, all_seeds)
        ranges = {}
        for pattern, seeds in seeds_by_pattern.items():
            seeds.sort(key=lambda seed: len(seed_starts[seed[0]]))
            starts = (start - index for seed, index in seeds for start in seed_starts[seed])
            candidates = [
                self._align(pattern, start) for start in set(islice(starts, _MAX_CANDIDATES))
            ]
            min_distance = min([len(pattern) // LETTERS_PER_EDIT, *map(itemgetter(0), candidates)])
            ranges[pattern] = sorted(
                {span for distance, span in candidates if distance == min_distance}
            )
        return {quote: ranges.get(pattern, []) for quote, pattern in patterns.items()}

    def _align(self, pattern: str, start: int) -> tuple[int, Offsets]:
        """Return the edit distance and range of the words near `start` closest to `pattern`."""
        from rapidfuzz.distance import OSA

        max_edits, end = len(pattern) // LETTERS_PER_EDIT, start + len(pattern)

        def compute_edit_distance(start_index: int, end_index: int) -> int:
            candidate = self.letters[max(start_index, 0) : end_index]
            return OSA.distance(pattern, candidate, score_cutoff=2 * max_edits)

        def list_boundaries_near(index: int) -> Sequence[int]:
            radius = min(max_edits, 5 * _SEED_LENGTH)
            first = bisect_left(self.boundaries, index - radius)
            return self.boundaries[first : bisect_right(self.boundaries, index + radius)]

        starts, ends = list_boundaries_near(start), list_boundaries_near(end)
        if not starts or not ends or compute_edit_distance(start, end) > 2 * max_edits:
            return len(pattern), (start, end)
        start = min(starts, key=lambda index: compute_edit_distance(index, end))
        end = min(ends, key=lambda index: compute_edit_distance(start, index))
        return compute_edit_distance(start, end), (start, end)


def _list_seeds(pattern: str) -> list[tuple[str, int]]:
    """Return substrings of `pattern` with their indices; a few edits leave one of them intact."""
    length = min(len(pattern) // 2 - 1, _SEED_LENGTH)
    indices = dict.fromkeys([*range(0, len(pattern) - length, length), len(pattern) - length])
    return [(pattern[index : index + length], index) for index in indices]


def _chain_fragments(fragment_ranges: Sequence[Sequence[Offsets]]) -> list[Offsets]:
    """Return the shortest ranges that contain one range of each fragment, in order."""
    rarest = min(range(len(fragment_ranges)), key=lambda index: len(fragment_ranges[index]))
    chains: list[Offsets] = []
    for start, end in fragment_ranges[rarest][:_MAX_CANDIDATES]:
        gaps = []
        for ranges in reversed(fragment_ranges[:rarest]):
            index = bisect_right(ranges, start, key=itemgetter(1)) - 1
            gaps.append(start - ranges[index][1] if index >= 0 else MAX_ELLIPSIS_LETTERS + 1)
            start = ranges[index][0]
        for ranges in fragment_ranges[rarest + 1 :]:
            index = min(bisect_left(ranges, (end, 0)), len(ranges) - 1)
            gaps.append(ranges[index][0] - end)
            end = ranges[index][1]
        if not all(0 <= gap <= MAX_ELLIPSIS_LETTERS for gap in gaps):
            continue
        if chains and chains[-1][1] == end:
            chains.pop()
        if not chains or chains[-1][0] != start:
            chains.append((start, end))
    return chains
