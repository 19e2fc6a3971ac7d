"""Tests of `baselines/benchmark_detector.py`."""

import re

from helpers import run_baseline_script, write_semeval_corpus


def test_benchmark_detector_tiny_model_prints_speed_and_memory(tmp_path, tiny_model):
    arguments = "benchmark_detector.py", tiny_model, write_semeval_corpus(tmp_path / "bundle")
    table = run_baseline_script(*arguments, "--every", "1", "--steps", "2", "--peak", "1").stdout
    assert re.search(r"Of the peak.*gate and taggers.*predict, float.*train", table, re.S)
    assert "3 × the test part" in run_baseline_script(*arguments, "--memory", "3").stdout
