"""Communication between the processes that `torchrun` or `accelerate launch` started.

With a single process, no function here imports torch.
"""

import atexit
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from checkthat.core.errors import CheckThatError

_RESULTS_PER_GATHER = 64
_CGROUP = Path("/sys/fs/cgroup")
_CGROUP_QUOTA_FILES = "cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"


def get_world_size() -> int:
    """Return the number of processes. Clusters set `WORLD_SIZE` without a launcher too."""
    return int(os.environ.get("WORLD_SIZE", 1)) if "LOCAL_RANK" in os.environ else 1


def get_rank() -> int:
    """Return this process's index, from 0."""
    return int(os.environ.get("RANK", 0)) if get_world_size() > 1 else 0


def count_cores() -> int:
    """Return this process's share of the usable cores, capped at `OMP_NUM_THREADS`."""
    core_count = math.ceil(min(os.process_cpu_count() or 1, _read_cpu_quota()))
    if get_world_size() > 1:
        core_count //= int(os.environ.get("LOCAL_WORLD_SIZE", get_world_size()))
    thread_limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    if thread_limit.isdecimal():
        core_count = min(core_count, int(thread_limit))
    return max(core_count, 1)


def _read_cpu_quota() -> float:
    """Return the container's CPU quota in cores, under cgroup v1 or v2; infinity without one."""
    paths = [_CGROUP / name for name in _CGROUP_QUOTA_FILES]
    fields = " ".join(path.read_text() for path in paths if os.access(path, os.R_OK)).split()
    if fields and fields[0].isdecimal():
        return int(fields[0]) / int(fields[1])
    return math.inf


def all_gather[T](value: T) -> list[T]:
    """Return every process's `value`, in rank order. All processes must call this together."""
    if get_world_size() == 1:
        return [value]
    from torch import cuda, distributed

    if not distributed.is_initialized():
        use_nccl = cuda.is_available() and distributed.is_nccl_available()
        distributed.init_process_group("cpu:gloo,cuda:nccl" if use_nccl else "gloo")
        # Otherwise a thread of the group may outlive Python, and abort a successful run.
        atexit.register(distributed.destroy_process_group)
    values: list[Any] = [None] * get_world_size()
    distributed.all_gather_object(values, value)
    return values


def run_on_main_process[T](function: Callable[[], T]) -> T:
    """Call `function` on rank 0 only. Every process returns its result or raises its error."""
    if get_world_size() == 1:
        return function()
    outcome: Any = None
    if get_rank() == 0:
        try:
            outcome = function()
        except (CheckThatError, OSError) as error:
            outcome = error
    result: T | Exception = all_gather(outcome)[0]
    if isinstance(result, Exception):
        raise result
    return result


def shard_items[T](items: Sequence[T]) -> Sequence[T]:
    """Return `items[rank::world_size]`."""
    return items[get_rank() :: get_world_size()]


def merge_shards[T](shard_results: Iterable[T], item_count: int) -> Iterator[T]:
    """Yield the results of all `item_count` items in order, given those of this shard."""
    if get_world_size() == 1:
        yield from shard_results
        return
    pending = iter(shard_results)
    for _ in range(0, item_count, _RESULTS_PER_GATHER * get_world_size()):
        shards = all_gather(list(islice(pending, _RESULTS_PER_GATHER)))
        yield from islice(chain.from_iterable(zip_longest(*shards)), sum(map(len, shards)))
