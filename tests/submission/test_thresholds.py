"""Tests of `checkthat.submission.thresholds`."""

import pytest

from checkthat.core.records import Row, Thresholds
from checkthat.core.run import Run
from checkthat.core.tasks import SPANS
from checkthat.submission.thresholds import compute_rate_factor


@pytest.mark.parametrize(("row_count", "factor"), [(1, 1), (2, 0.75), (3, 0.25), (9, 0.25)])
def test_compute_rate_factor_keeps_expected_row_count(row_count, factor):
    run = Run(SPANS, tuple(Row("1", "Doubt", 0, 1, score=score) for score in (0.9, 0.3, 0.1)))
    assert compute_rate_factor(run, Thresholds(0.4), row_count) == pytest.approx(factor)


def test_compute_rate_factor_very_low_scores_stop_at_a_tenth():
    run = Run(SPANS, (Row("1", "Doubt", 0, 1, score=0.001),))
    assert compute_rate_factor(run, Thresholds(0.4), 1) == 0.1
