"""Tests of `checkthat.inference.windows`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkthat.inference.windows import split_at_breaks, split_overlapping


@given(st.integers(0, 2000), st.integers(8, 256))
def test_split_overlapping_any_length_covers_every_token(length, window_size):
    windows = split_overlapping(length, window_size, 0.25)
    assert {token for window in windows for token in range(*window)} == set(range(length))


@pytest.mark.parametrize(
    ("first_window", "later_windows"),
    [
        ("the vote is lies the vote.", " the, vote is"),
        ("the vote is lies the vote\n", "the, vote is"),
        ("the. vote is lies the vote,", " the vote is"),
        ("the, vote is lies the vote", " is"),
    ],
)
def test_split_at_breaks_prefers_sentence_then_clause_then_word(
    tokenizer, first_window, later_windows
):
    text = first_window + later_windows
    tokens = tokenizer.tokenize(text, mark_lines=True)
    (_, stop), second_window = split_at_breaks(tokens.breaks, len(tokens.ids) - 1)
    assert text[: tokens.ends[tokens.last_tokens < stop][-1]] == first_window.strip()
    assert second_window == (stop, len(tokens.ids))
