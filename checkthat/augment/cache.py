"""Batched computation with a disk cache, so that a killed job loses at most one batch."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from itertools import batched
from pathlib import Path
from typing import Any

from checkthat.core.progress import create_progress_bar
from checkthat.inference.result_cache import ResultCache


def compute_with_cache[Item](
    cache_path: Path,
    title: str,
    keys: Mapping[Item, object],
    compute: Callable[[Sequence[Item]], Sequence[Any]],
    batch_size: int,
) -> dict[Item, Any]:
    """Return the result of each item of `keys`, calling `compute` on batches of uncached items.

    `keys` maps an item to the JSON data that determines its result. Results are JSON data too.
    """
    results = {}
    with closing(ResultCache(cache_path)) as cache:
        for item, key in keys.items():
            with suppress(KeyError):
                results[item] = cache.get(key)
        uncached = [item for item in keys if item not in results]
        with create_progress_bar(title, len(keys), "item", len(results)) as progress_bar:
            for batch in batched(uncached, batch_size, strict=False):
                results |= dict(zip(batch, compute(batch), strict=True))
                cache.update((keys[item], results[item]) for item in batch)
                progress_bar.update(len(batch))
    return results
