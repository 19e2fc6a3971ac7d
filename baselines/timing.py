"""Shared code of the benchmarks: measuring a whole process, and enlarging a corpus."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

CHECKTHAT = [sys.executable, "-m", "checkthat"]


def measure_process(command: Sequence[str | Path], repeats: int = 1) -> dict[str, float]:
    """Return the median wall and processor time of `repeats` runs of `command`, and its memory.

    Linux reports the caller's memory as a lower bound of a child's peak, so keep the caller small.
    """
    wall_times, cpu_times = [], []
    for _ in range(repeats):
        start_time = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall_times.append(time.perf_counter() - start_time)
        cpu_times.append(usage.ru_utime + usage.ru_stime)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{command} exited with code {process.returncode}")
    return {
        "seconds": statistics.median(wall_times),
        "CPU seconds": statistics.median(cpu_times),
        "MB": usage.ru_maxrss // 1024,
    }


def enlarge_corpus(corpus: Path, output: Path, copy_count: int) -> Path:
    """Write `copy_count` copies of the JSON Lines `corpus` to `output`, and return `output`.

    Each copy of an article has a distinct id and last line, so that none is a duplicate.
    """
    with output.open("w") as file:
        for copy in range(copy_count):
            with corpus.open(encoding="utf-8") as lines:
                for record in map(json.loads, lines):
                    record |= {"id": f"{record['id']}x{copy}", "text": f"{record['text']}\n{copy}"}
                    file.write(json.dumps(record) + "\n")
    return output
