"""Tests of `baselines/screen.py`."""

import runpy
import subprocess
import sys

import numpy as np
import pytest
from helpers import REPOSITORY_ROOT, SAMPLE_PATH, build_set_options

SCRIPT = REPOSITORY_ROOT / "baselines" / "screen.py"


def test_estimate_effects_interaction_does_not_bias_main_effects():
    script = runpy.run_path(str(SCRIPT))
    factors = dict.fromkeys("abcdefgh", (-1, 1))
    design = script["build_design"](factors, 16)
    scores = np.array([3 * run["a"] - run["h"] + 5 * run["b"] * run["c"] for run in design])
    effects, _ = script["estimate_effects"](design, factors, scores)
    assert effects == pytest.approx(dict.fromkeys(factors, 0) | {"a": 6, "h": -2}, abs=1e-9)


def test_screen_interrupted_results_are_completed(tmp_path, tiny_encoder):
    results = tmp_path / "runs.jsonl"
    settings = build_set_options(encoder=tiny_encoder, epochs=1)
    options = "--leave-out=bg", "--runs=2", "--factor=window=32,64", *settings
    command = [sys.executable, SCRIPT, SAMPLE_PATH, results, *options]
    subprocess.run(command, check=True)
    lines = results.read_text().splitlines()
    results.write_text(lines[0] + "\n")
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert results.read_text().splitlines() == lines
    assert "window: 32 to 64" in output
