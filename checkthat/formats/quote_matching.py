"""Assignment of offsets to the quotes of one article, given the order in which they are listed."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from enum import Enum
from typing import NamedTuple
from unicodedata import normalize

from checkthat.core.offsets import Offsets
from checkthat.formats.quote_search import (
    QuoteIndex,
    QuoteMatches,
    find_occurrences,
    is_word_boundary,
)

# If a system copies this share of its quotes verbatim, its case and punctuation disambiguate.
_MIN_VERBATIM_SHARE = 0.8


class Quote(NamedTuple):
    """The text and label of a span, and any offsets given with it, which may be inexact."""

    text: str
    label: str
    start: int | None = None
    end: int | None = None


class MatchType(tuple[str, str], Enum):
    """How a quote was located. Each member is the code and the cause of a diagnostic."""

    EXACT = "quote", "a quote was located in the text"
    NORMALIZED = "quote-form", "a quote was located ignoring case, accents, spaces or punctuation"
    REPEATED = "quote-repeated", "a quote occurs several times, and was located by its order"
    APPROXIMATE = "quote-near", "a quote was located despite an ellipsis or small edits"
    MOVED = "quote-moved", "offsets did not match their quote, and were moved to it"


def is_same_text(first: str, second: str) -> bool:
    """Return whether two texts are equal, ignoring case, whitespace and Unicode normal form."""
    return _fold_text(first) == _fold_text(second)


def _fold_text(text: str) -> str:
    return "".join(normalize("NFKC", text).casefold().split())


def _verify_offsets(text: str, quote: Quote) -> Offsets | None:
    """Return the offsets given with `quote` if they select its text, else None."""
    quoted_text, _, start, end = quote
    if start is None:
        return None
    if end is None:
        end = start + len(quoted_text)
    elif quoted_text == text:  # the record holds the article's text, not a quote
        return start, end
    if end > len(text) or end - start > 4 * len(quoted_text) + 100:
        return None
    selected_text = text[start:end]
    if selected_text == quoted_text or is_same_text(selected_text, quoted_text):
        return start, end
    return None


def _search_quotes(
    text: str, quotes: Collection[str]
) -> tuple[dict[str, QuoteMatches], dict[str, list[Offsets]]]:
    """Return the matches of the `quotes` that need a loose search, and all verbatim matches."""
    starts = find_occurrences(text, {quote.strip() for quote in quotes})
    verbatim = {}
    for quote in quotes:
        length = len(quote.strip())
        verbatim[quote] = [
            (start, start + length)
            for start in starts[quote.strip()]
            if is_word_boundary(text, start) and is_word_boundary(text, start + length)
        ]
    min_verbatim_count = _MIN_VERBATIM_SHARE * len(quotes)
    unresolved = [quote for quote in quotes if not verbatim[quote]]
    if len(quotes) - len(unresolved) < min_verbatim_count:
        unresolved = list(quotes)
    # The index is costly, and is built only if whole-word verbatim matches do not suffice.
    matches = QuoteIndex(text).find_quotes(unresolved) if unresolved else {}
    for quote, (offsets, _) in matches.items():
        verbatim[quote] = [
            (start, end) for start, end in offsets if text[start:end] == quote.strip()
        ]
    if sum(map(bool, verbatim.values())) >= min_verbatim_count:
        matches = {quote: match for quote, match in matches.items() if not verbatim[quote]}
    return matches, verbatim


def locate_quotes(
    text: str, quotes: Sequence[Quote]
) -> list[tuple[Offsets, MatchType | None] | None]:
    """Return `(offsets, match type)` for each of `quotes`, or None for one that `text` lacks.

    The match type is None if the quote's given offsets are complete and correct.
    """
    verified = [_verify_offsets(text, quote) for quote in quotes]
    pairs = list(zip(quotes, verified, strict=True))
    matches, verbatim = _search_quotes(
        text, {quote.text for quote, offsets in pairs if not offsets}
    )
    offsets_by_quote = verbatim | {quote: match.offsets for quote, match in matches.items()}
    candidates = [
        [offsets] if offsets else offsets_by_quote[quote.text] for quote, offsets in pairs
    ]
    results: list[tuple[Offsets, MatchType | None] | None] = []
    for index, offsets in enumerate(assign_occurrences(quotes, candidates)):
        quote = quotes[index]
        match_type: MatchType | None
        if not offsets:
            results.append(None)
            continue
        if verified[index]:
            match_type = MatchType.EXACT if quote.end is None else None
        elif quote.start is not None:
            match_type = MatchType.MOVED
        elif quote.text in matches and matches[quote.text].approximate:
            match_type = MatchType.APPROXIMATE
        elif len(candidates[index]) > 1:
            match_type = MatchType.REPEATED
        else:
            match_type = (
                MatchType.EXACT if offsets in verbatim[quote.text] else MatchType.NORMALIZED
            )
        results.append((offsets, match_type))
    return results


def assign_occurrences(
    quotes: Sequence[Quote], candidates: Sequence[list[Offsets]]
) -> list[Offsets | None]:
    """Return one of each quote's ascending `candidates`, between its neighbours' if possible.

    A quote that is repeated with the same label takes another candidate, while there is one.
    """
    order = [index for index, offsets in enumerate(candidates) if offsets]
    if all(len(candidates[index]) == 1 for index in order):
        return [offsets[0] if offsets else None for offsets in candidates]
    if all(quotes[index].start is not None for index in order):
        order.sort(key=lambda index: quotes[index].start or 0)
    upper_bounds: dict[int, int | None] = {}  # the start of the next quote with one candidate
    upper_bound = None
    assigned_spans = set()
    for index in reversed(order):
        upper_bounds[index] = upper_bound
        if len(candidates[index]) == 1:
            upper_bound = candidates[index][0][0]
            assigned_spans.add((quotes[index].label, candidates[index][0]))
    unused_candidates: dict[tuple[str, str], list[Offsets]] = {}
    assignments: list[Offsets | None] = [None] * len(quotes)
    previous_start, previous_end, previous_label = 0, 0, None
    for index in order:
        text, label, start_hint, _ = quotes[index]
        offsets, upper_bound = candidates[index][0], upper_bounds[index]
        if len(candidates[index]) > 1:
            lower_bound = previous_start
            if label == previous_label and previous_end <= (upper_bound or previous_end):
                lower_bound = previous_end  # spans of one label seldom overlap
            unused = unused_candidates.get((text, label)) or list(candidates[index])
            unused_candidates[text, label] = unused
            while True:
                offsets = unused.pop(
                    _select_candidate(unused, lower_bound, upper_bound, start_hint)
                )
                if (label, offsets) not in assigned_spans or not unused:
                    break
            assigned_spans.add((label, offsets))
        assignments[index] = offsets
        (previous_start, previous_end), previous_label = offsets, label
    return assignments


def _select_candidate(
    candidates: Sequence[Offsets], lower_bound: int, upper_bound: int | None, start_hint: int | None
) -> int:
    """Return the index of the candidate that starts closest to the bounds, and to `start_hint`."""
    if upper_bound is None or upper_bound < lower_bound:
        if start_hint is None:  # the list may have restarted at the top, for another label
            index = bisect_left(candidates, (lower_bound, 0))
            return index if index < len(candidates) else 0
        lower_bound = upper_bound = start_hint
    elif start_hint is not None:
        lower_bound = upper_bound = min(max(start_hint, lower_bound), upper_bound)
    index = bisect_left(candidates, (lower_bound, 0))
    if index in (0, len(candidates)):
        return max(index - 1, 0)
    is_next_closer = candidates[index][0] - upper_bound <= lower_bound - candidates[index - 1][0]
    return index if is_next_closer else index - 1
