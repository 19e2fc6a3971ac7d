"""The word aligner interface, span projection through links, and alignment metrics."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from checkthat.core.errors import CheckThatError, quote_value
from checkthat.core.files import read_text

type Links = set[tuple[int, int]]
type SpanQuery = tuple[SentencePair, range]  # a range of source word indices
type AlignedPairs = Sequence[tuple[SentencePair, Links]]

# Bounds, in words, of the largest gap between linked target words of one span.
_MIN_GAP_LIMIT, _MAX_GAP_LIMIT = 6, 15
_LINK = re.compile(r"([0-9]{1,6})-([0-9]{1,6})")


class SentencePair(NamedTuple):
    """The words of a sentence and of its translation."""

    source: tuple[str, ...]
    target: tuple[str, ...]


class Aligner(Protocol):
    """A word aligner. Both methods return `None` for a pair that exceeds its window."""

    def align_words(self, pairs: Sequence[SentencePair]) -> list[Links | None]:
        """Return the `(source index, target index)` links of each pair."""

    def project_spans(self, queries: Sequence[SpanQuery]) -> list[range | None]:
        """Return the target word range of each query, empty if the span has no counterpart."""


def project_word_range(links: Links, source_range: range) -> range:
    """Return the range of the largest cluster of target words linked to `source_range`.

    The gap limit grows with the source span, so a span whose outer words alone are linked stays
    in one cluster.
    """
    gap_limit = max(_MIN_GAP_LIMIT, min(len(source_range), _MAX_GAP_LIMIT))
    clusters: list[list[int]] = []
    for target in sorted({target for source, target in links if source in source_range}):
        if not clusters or target - clusters[-1][-1] > gap_limit:
            clusters.append([])
        clusters[-1].append(target)
    largest = max(clusters, key=len, default=None)
    return range(largest[0], largest[-1] + 1) if largest else range(0)


def read_xlwa(path: Path) -> AlignedPairs:
    """Read an XL-WA file: source words, target words and `i-j` links, separated by tabs."""
    aligned_pairs = []
    for line_number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        source, target, link_cell, *extra_cells = [*line.split("\t"), "", ""]
        pair = SentencePair(tuple(source.split()), tuple(target.split()))
        matches = [_LINK.fullmatch(link) for link in link_cell.split()]
        links = {(int(match[1]), int(match[2])) for match in matches if match}
        in_bounds = all(i < len(pair.source) and j < len(pair.target) for i, j in links)
        if not (all(pair) and all(matches) and in_bounds) or "".join(extra_cells).strip():
            raise CheckThatError(
                f"{path}:{line_number}: expected source words, target words and i-j links between"
                f" them, separated by tabs; got {quote_value(line)}"
            )
        aligned_pairs.append((pair, links))
    if not any(links for _, links in aligned_pairs):
        raise CheckThatError(f"{path}: expected at least one i-j link; got none")
    return aligned_pairs


def compute_alignment_error_rate(gold: Iterable[Links], predicted: Iterable[Links | None]) -> float:
    """Return the alignment error rate, treating every gold link as a sure link."""
    shared_count = total_count = 0
    for gold_links, predicted_links in zip(gold, predicted, strict=True):
        shared_count += len(gold_links & (predicted_links or set()))
        total_count += len(gold_links) + len(predicted_links or ())
    return 1 - 2 * shared_count / total_count


def compute_exact_match(gold: AlignedPairs, predicted: Iterable[Links | None]) -> float:
    """Return the fraction of linked source words whose predicted target text equals the gold's."""
    matches = [
        _extract_target_words(pair, gold_links, index)
        == _extract_target_words(pair, predicted_links or set(), index)
        for (pair, gold_links), predicted_links in zip(gold, predicted, strict=True)
        for index in {source for source, _ in gold_links}
    ]
    return sum(matches) / len(matches)


def _extract_target_words(pair: SentencePair, links: Links, source_index: int) -> list[str] | None:
    """Return the target words that a source word spans, without case and punctuation."""
    targets = [target for source, target in links if source == source_index]
    if not targets:
        return None
    return re.findall(r"\w+", " ".join(pair.target[min(targets) : max(targets) + 1]).lower())
