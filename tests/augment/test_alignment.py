"""Tests of `checkthat.augment.alignment`."""

import pytest

from checkthat.augment.alignment import (
    SentencePair,
    compute_alignment_error_rate,
    compute_exact_match,
    project_word_range,
)


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        ({(0, 0), (30, 3)}, range(0)),  # no word of the span is linked
        ({(2, 4), (11, 13)}, range(4, 14)),  # only the first and last words are linked
        ({(2, 4), (3, 5), (4, 25)}, range(4, 6)),  # an outlier 20 words away
    ],
)
def test_project_word_range_returns_largest_linked_cluster(links, expected):
    assert project_word_range(links, range(2, 12)) == expected


def test_alignment_metrics_partial_links_match_definition():
    pair = SentencePair(("a", "b", "c"), ("X", "y", ",", "z"))
    gold, predicted = {(0, 0), (1, 1), (2, 3)}, {(0, 0), (1, 1), (1, 2), (2, 0)}
    assert compute_alignment_error_rate([gold], [predicted]) == pytest.approx(1 - 4 / 7)
    assert compute_exact_match([(pair, gold)], [predicted]) == pytest.approx(
        2 / 3
    )  # the comma is ignored
