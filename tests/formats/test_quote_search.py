"""Tests of `checkthat.formats.quote_search`."""

from hypothesis import given
from hypothesis import strategies as st

from checkthat.formats import quote_search


@given(st.text("ab", max_size=60), st.sets(st.text("ab", min_size=1, max_size=20)))
def test_find_occurrences_many_patterns_returns_all_offsets(text, patterns):
    all_patterns = patterns | {f"x{number}" for number in range(400)}
    occurrences = quote_search.find_occurrences(text, all_patterns)
    for pattern in patterns:
        assert occurrences[pattern] == [
            offset for offset in range(len(text)) if text.startswith(pattern, offset)
        ]
