"""Tests of `checkthat.scoring.bootstrap`."""

from itertools import product

import numpy as np
import pytest

from checkthat import CheckThatError, Row, Run, Task
from checkthat.scoring.bootstrap import (
    adjust_p_values,
    compute_interval,
    resample_sums,
    resample_systems,
    resolve_draws,
)
from checkthat.scoring.evaluation import evaluate


def make_runs(**article_counts):
    """Return runs with one span in each of the first articles of each language."""
    return {
        language: Run(
            Task.read("spans"), [Row(str(number), "Doubt", 0, 9) for number in range(count)]
        )
        for language, count in article_counts.items()
    }


def test_adjust_p_values_unsorted_input_returns_monotone_holm_adjustment():
    assert adjust_p_values([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_resample_sums_indicator_column_follows_binomial_distribution():
    counts = np.array([[[1, index < 50]] for index in range(100)])
    sums = resample_sums(counts, 4000, seed=0)
    assert sums.shape == (4000, 1, 2)
    assert set(sums[:, 0, 0]) == {100}
    assert compute_interval(sums[:, 0, 1]) == pytest.approx((40, 60), abs=1)


def test_compute_interval_ignores_nan():
    assert compute_interval(np.array([np.nan, *range(201)])) == pytest.approx((5, 195))
    assert np.isnan(compute_interval(np.array([np.nan]))).all()


@pytest.mark.parametrize("draws", [0, 100_001])
def test_resolve_draws_out_of_range_raises(draws):
    with pytest.raises(CheckThatError, match=f"{draws:,}"):
        resolve_draws(draws)


def test_resample_systems_mean_over_languages_matches_exact_permutation_test():
    gold = make_runs(en=6, fr=2)
    first, second = evaluate(gold, make_runs(en=5)), evaluate(gold, make_runs(en=1, fr=2))

    def compute_mean_f1(english_hits, french_hits):
        return (2 * english_hits / (6 + english_hits) + 2 * french_hits / (2 + french_hits)) / 2

    # Only `first` finds 4 English articles, and only `second` the 2 French ones.
    gaps = []
    for owners in product([0, 1], repeat=6):
        english, french = sum(owners[:4]), sum(owners[4:])
        gaps.append(compute_mean_f1(1 + english, french) - compute_mean_f1(5 - english, 2 - french))
    observed_gap = compute_mean_f1(5, 0) - compute_mean_f1(1, 2)
    expected_p = np.mean(np.abs(gaps) >= abs(observed_gap) - 1e-9)

    *_, mean = resample_systems([[first], [second]], [(0, 1)], ["en", "fr"], 10_000, seed=0)
    assert mean.scores[0] - mean.scores[1] == pytest.approx(observed_gap)
    assert mean.p_values == [pytest.approx(expected_p, abs=0.02)]
