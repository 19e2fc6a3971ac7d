"""Tests of `checkthat.core.errors`."""

import pytest

from checkthat.core.errors import find_nearest
from checkthat.core.tasks import SPANS


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Dout", "Doubt"),
        ("Name_Calling,Labeling", "Name_Calling-Labeling"),
        ("Ad hominem", None),
        ("Appeal to emotion", None),
    ],
)
def test_find_nearest_returns_only_close_match(value, expected):
    assert find_nearest(value, SPANS.labels) == expected
