"""Splitting long token sequences into windows, and windows into batches."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import ceil

import numpy as np

from checkthat.inference.logits import Floats
from checkthat.inference.tokens import Indices

_LENGTH_MULTIPLE = 16


def round_up_length(length: int, window_size: int) -> int:
    """Return the padded length of a window. Few distinct shapes let kernels be reused."""
    return min(ceil(max(length, 1) / _LENGTH_MULTIPLE) * _LENGTH_MULTIPLE, window_size)


def split_overlapping(length: int, window_size: int, overlap: float) -> list[tuple[int, int]]:
    """Return the `(start, stop)` of equal windows that overlap by at least `overlap`."""
    if length <= window_size:
        return [(0, length)]
    stride_count = ceil((length - window_size) / int(window_size * (1 - overlap)))
    starts = [index * (length - window_size) // stride_count for index in range(stride_count + 1)]
    return [(start, start + window_size) for start in starts]


def split_at_breaks(
    breaks: Indices, window_size: int, first_window_size: int = 0
) -> list[tuple[int, int]]:
    """Return the `(start, stop)` of windows that end at the strongest break in their second half.

    The last of equally strong `breaks` is used. If the text needs several windows, the first has
    at most `first_window_size` tokens.
    """
    boundaries, length = [0], len(breaks) - 1
    max_size = first_window_size or window_size
    while length - boundaries[-1] > window_size:
        limit = boundaries[-1] + max_size
        second_half_reversed = breaks[limit : limit - (max_size + 1) // 2 : -1]
        boundaries.append(limit - int(second_half_reversed.argmax()))
        max_size = window_size
    return list(pairwise([*boundaries, length]))


def average_overlaps(
    shape: tuple[int, int], windows: Iterable[tuple[Floats, Indices | slice, Indices | slice]]
) -> Floats:
    """Average `values[tokens]` into `rows` of an array, for each `(values, tokens, rows)`.

    A token's weight is its distance from the nearer end of its window. Other rows are zero.
    """
    sums, weight_sums = np.zeros(shape, np.float32), np.zeros((shape[0], 1), np.float32)
    for values, tokens, rows in windows:
        ramp = np.arange(1, len(values) + 1, dtype=np.float32)[:, None]
        weights = np.minimum(ramp, ramp[::-1])[tokens]
        sums[rows] += values[tokens] * weights
        weight_sums[rows] += weights
    return sums / weight_sums.clip(1)


def split_batches[T](items: Sequence[T], batch_size: int = 32) -> list[Sequence[T]]:
    """Return consecutive slices of `items`, each with at most `batch_size` elements."""
    return [items[start : start + batch_size] for start in range(0, len(items), batch_size)]
