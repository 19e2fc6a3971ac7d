"""Tests of `checkthat.inference.span_decoder`."""

import numpy as np
import pytest

from checkthat.inference.span_decoder import decode_spans
from checkthat.scoring.metrics.checkthat2024 import compute_credit


def test_decode_spans_uncertain_boundaries_sum_to_confident_span():
    # Half of the time there is a span; it starts at word 0 or 1, and ends at word 8 or 9.
    inside = [0.25, *[0.5] * 8, 0.25]
    probabilities = np.array([inside, [0.25, 0.25, *[0] * 8], [*[0] * 8, 0.25, 0.25]], np.float32)
    starts = np.arange(10) * 5
    ((start, end, score),) = decode_spans(probabilities, starts, starts + 4, compute_credit)
    assert start <= 5
    assert end >= 44
    assert score == pytest.approx(0.5, abs=0.01)
