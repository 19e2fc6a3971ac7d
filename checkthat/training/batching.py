"""Planning the batch of every training step."""

import random
from bisect import bisect_right
from collections.abc import Callable, Container, Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from checkthat.inference.tokens import Indices
from checkthat.inference.windows import round_up_length, split_at_breaks, split_batches
from checkthat.training.config import EpochRecipe, TokenBudgetRecipe


class Window(NamedTuple):
    """The tokens `start` to `stop` of one text."""

    text_index: int
    start: int
    stop: int

    @property
    def size(self) -> int:
        """The number of tokens."""
        return self.stop - self.start


type EpochSampler = Callable[[random.Random], list[Window]]


def count_tokens(windows: Iterable[Window]) -> int:
    """Return the total size of `windows`."""
    return sum(window.size for window in windows)


def sample_epoch_windows(
    breaks: Sequence[Indices], window_size: int, rng: random.Random
) -> list[Window]:
    """Return windows that cover every text once. Each text's first window has a random size."""
    return [
        Window(text_index, start, stop)
        for text_index, text_breaks in enumerate(breaks)
        for start, stop in split_at_breaks(text_breaks, window_size, rng.randint(1, window_size))
        if start < stop
    ]


def sample_replay_windows(
    windows: list[Window], replay_indices: Container[int], ratio: float, rng: random.Random
) -> list[Window]:
    """Return all `windows` of new texts, and `ratio` times as many tokens of replayed texts."""
    new_windows = [window for window in windows if window.text_index not in replay_indices]
    replay_windows = [window for window in windows if window.text_index in replay_indices]
    rng.shuffle(replay_windows)
    cumulative_sizes = list(accumulate(window.size for window in replay_windows))
    replay_count = bisect_right(cumulative_sizes, ratio * count_tokens(new_windows))
    return new_windows + replay_windows[:replay_count]


def _batch_by_length(
    windows: list[Window], recipe: TokenBudgetRecipe, rng: random.Random
) -> list[list[Window]]:
    """Return shuffled batches of about `recipe.batch_tokens`, each of similar window sizes."""
    rng.shuffle(windows)
    windows.sort(key=lambda window: round_up_length(window.size, recipe.window), reverse=True)
    batches, start = [], 0
    while start < len(windows):
        padded_length = round_up_length(windows[start].size, recipe.window)
        row_count = max(recipe.batch_tokens // padded_length, 1)
        batches.append(windows[start : start + row_count])
        start += row_count
    rng.shuffle(batches)
    return batches


def plan_window_batches(
    sample_epoch: EpochSampler, recipe: TokenBudgetRecipe
) -> list[list[Window]]:
    """Return every batch of a run, up to `recipe.epochs` or `recipe.tokens`, whichever is less."""
    rng = random.Random(recipe.seed)
    batches, token_count = [], 0
    for _ in range(recipe.epochs):
        for batch in _batch_by_length(sample_epoch(rng), recipe, rng):
            batches.append(batch)
            token_count += count_tokens(batch)
            if 0 < recipe.tokens <= token_count:
                return batches
    return batches


def plan_item_batches[T](items: Sequence[T], recipe: EpochRecipe) -> list[Sequence[T]]:
    """Return every batch of a run, with `items` shuffled anew in each epoch."""
    rng = random.Random(recipe.seed)
    epochs = (rng.sample(items, len(items)) for _ in range(recipe.epochs))
    return [batch for epoch in epochs for batch in split_batches(epoch, recipe.batch_size)]
