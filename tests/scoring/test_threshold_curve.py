"""Tests of `checkthat.scoring.threshold_curve`."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import build_run, span_metrics, span_rows

from checkthat import Run, Task
from checkthat.core.records import RowKey, Thresholds
from checkthat.scoring.metrics.registry import select_metric
from checkthat.scoring.threshold_curve import compute_threshold_curve
from checkthat.submission.thresholds import compute_f1_at_thresholds


def assert_curve_matches_direct_scoring(gold, scored, thresholds):
    arguments = {"en": gold}, {"en": scored}, gold.task
    expected = compute_f1_at_thresholds(*arguments, thresholds)
    f1 = compute_threshold_curve(*arguments).compute_f1(thresholds)
    assert f1 == pytest.approx(expected, abs=1e-9)


@given(span_rows, span_rows, span_metrics, st.integers(0, 11))
def test_compute_threshold_curve_spans_match_direct_scoring(gold, run, metric, tenths):
    thresholds = Thresholds(tenths / 10, {"Doubt": 0.5})
    scored = build_run(run, metric, scored=True)
    assert_curve_matches_direct_scoring(build_run(gold, metric), scored, thresholds)


@pytest.mark.parametrize(
    ("task_name", "metric"),
    [
        ("semeval2027-frames", None),
        ("slavic2025-techniques", None),
        ("semeval2024", None),
        ("frames", "exact-match"),
        ("frames", "document-f1"),
    ],
)
def test_compute_threshold_curve_labels_match_direct_scoring(task_name, metric):
    task, rng = select_metric(Task.read(task_name), metric), random.Random(0)
    offsets = (0, 9) if task.unit == "segment" else ()
    keys = [RowKey(str(index), *offsets) for index in range(12)]
    gold_rows = [
        key.make_row(label)
        for key in keys
        for label in rng.sample(task.labels[:4], rng.randint(0, 2))
    ]
    scored_rows = [
        key.make_row(label, rng.randint(1, 9) / 10)
        for key in keys[1:]
        for label in rng.sample(task.labels[:6], 3)
    ]
    gold = Run(task, gold_rows, frozenset(keys))
    scored = Run(task, scored_rows, frozenset(keys), scored=True)
    for tenths in range(1, 11):
        assert_curve_matches_direct_scoring(gold, scored, Thresholds(tenths / 10))
