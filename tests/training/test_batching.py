"""Tests of `checkthat.training.batching`."""

import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from checkthat.core.tasks import SPANS
from checkthat.inference.windows import round_up_length
from checkthat.models.registry import load_recipe
from checkthat.training.batching import plan_window_batches, sample_epoch_windows


@given(st.integers(0, 2000), st.integers(8, 256))
def test_sample_epoch_windows_any_length_covers_every_token_once(length, window_size):
    breaks = np.random.default_rng(length).integers(0, 4, length + 1)
    windows = sample_epoch_windows([breaks], window_size, random.Random(length))
    assert [token for window in windows for token in range(*window[1:])] == list(range(length))
    assert all(window.size <= window_size for window in windows)


def test_plan_window_batches_uses_few_shapes():
    recipe = load_recipe("gpu", SPANS, {"epochs": 5, "tokens": 0, "window": 256})
    lengths = random.Random(0).choices(range(50, 5000), k=1000)
    breaks = [np.zeros(length + 1) for length in lengths]
    batches = plan_window_batches(lambda rng: sample_epoch_windows(breaks, 256, rng), recipe)
    shapes = [
        (len(batch), round_up_length(max(window.size for window in batch), 256))
        for batch in batches
    ]
    assert len(set(shapes)) <= 256 // 16 + 5
    assert max(row_count * length for row_count, length in shapes) == recipe.batch_tokens
    assert sum(window.size for batch in batches for window in batch) == 5 * sum(lengths)
