"""Tests of `checkthat.core.offsets`."""

from hypothesis import given
from hypothesis import strategies as st
from strategies import span_offsets

from checkthat.core.offsets import count_overlaps, find_overlaps

sorted_spans = st.lists(span_offsets).map(sorted)


@given(sorted_spans, sorted_spans)
def test_find_overlaps_random_spans_match_brute_force(gold, run):
    expected = [
        (run_index, gold_index, overlap)
        for run_index, predicted in enumerate(run)
        for gold_index, gold_span in enumerate(gold)
        if (overlap := len(set(range(*predicted)) & set(range(*gold_span))))
    ]
    assert find_overlaps(gold, run) == expected
    assert count_overlaps(gold, run) == len(expected)
