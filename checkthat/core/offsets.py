"""Character offsets: overlaps between spans, and conversion from other counting conventions."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache

Offsets = tuple[int, int]
"""Half-open `(start, end)` code-point indices."""

_ASTRAL_CHARACTER = "[\U00010000-\U0010ffff]"


def find_overlaps(gold: Sequence[Offsets], run: Sequence[Offsets]) -> list[tuple[int, int, int]]:
    """Return `(run index, gold index, overlap length)` for each pair of overlapping spans.

    `gold` and `run` must be sorted. The time is linear in their lengths and that of the result.
    """
    overlaps = []
    gold_count, next_gold_index = len(gold), 0
    open_indices: list[int] = []  # gold spans that start before the current prediction
    for run_index, (start, end) in enumerate(run):
        while next_gold_index < gold_count and gold[next_gold_index][0] < start:
            if gold[next_gold_index][1] > start:
                open_indices.append(next_gold_index)
            next_gold_index += 1
        if open_indices:
            open_indices = [index for index in open_indices if gold[index][1] > start]
            for gold_index in open_indices:
                overlaps.append((run_index, gold_index, min(end, gold[gold_index][1]) - start))
        gold_index = next_gold_index
        while gold_index < gold_count and gold[gold_index][0] < end:
            gold_start, gold_end = gold[gold_index]
            overlaps.append((run_index, gold_index, min(end, gold_end) - gold_start))
            gold_index += 1
    return overlaps


def count_overlaps(gold: Sequence[Offsets], run: Sequence[Offsets]) -> int:
    """Return `len(find_overlaps(gold, run))` without enumerating the pairs."""
    starts, ends = sorted(start for start, _ in gold), sorted(end for _, end in gold)
    return sum(bisect_left(starts, end) - bisect_right(ends, start) for start, end in run)


def merge_overlaps(spans: Sequence[Offsets]) -> Sequence[Offsets]:
    """Return the sorted `spans` with overlapping ones merged. Adjacent spans stay separate."""
    if len(spans) < 2:
        return spans
    merged: list[Offsets] = []
    merged_end = -1
    for span in spans:
        if span[0] >= merged_end:
            merged.append(span)
            merged_end = span[1]
        elif span[1] > merged_end:
            merged_end = span[1]
            merged[-1] = merged[-1][0], merged_end
    return merged


@lru_cache(maxsize=8)
def _find_match_offsets(text: str, pattern: str, shift: int) -> list[int]:
    """Return the start of each match of `pattern`, plus `shift` for each preceding match."""
    matches = re.finditer(pattern, text)
    return [match.start() + shift * index for index, match in enumerate(matches)]


def convert_from_utf16(text: str, offset: int) -> int:
    """Return the code-point offset in `text` for an `offset` in UTF-16 code units."""
    return offset - bisect_left(_find_match_offsets(text, _ASTRAL_CHARACTER, 1), offset)


def convert_to_utf16(text: str, offset: int) -> int:
    """Return the code-point `offset` in UTF-16 code units, which browsers and Java count."""
    return offset + bisect_left(_find_match_offsets(text, _ASTRAL_CHARACTER, 0), offset)


def list_resaved_offsets(text: str, offset: int) -> list[int]:
    """Return the candidates for `offset` if an editor changed the line endings or added a BOM."""
    bom_length = int(text.startswith("\ufeff"))
    crlf_offset = offset + bisect_left(_find_match_offsets(text, "\r\n", -1), offset)
    lf_offset = offset - bisect_left(_find_match_offsets(text, "(?<!\r)\n", 1), offset)
    return [crlf_offset, lf_offset, offset + bom_length, crlf_offset + bom_length]
