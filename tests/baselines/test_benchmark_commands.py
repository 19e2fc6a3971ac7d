"""Tests of `baselines/benchmark_commands.py`."""

import re

from helpers import SAMPLE_PATH, run_baseline_script


def test_benchmark_commands_on_sample_times_each_command():
    table = run_baseline_script("benchmark_commands.py", SAMPLE_PATH, "--times", "2").stdout
    assert len(re.findall(r"(?m)^[a-z]+( +[\d.]+){5}", table)) == 22
