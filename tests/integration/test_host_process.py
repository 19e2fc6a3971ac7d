"""Tests that library calls leave the state of the host process unchanged."""

import csv
import gc
import logging
import os
import random
import signal
import sys
import warnings
from pathlib import Path

import numpy as np
from helpers import SAMPLE_PATH

import checkthat


def capture_process_state():
    loggers = logging.getLogger(), logging.getLogger("checkthat")
    return {
        "csv": csv.field_size_limit(),
        "cwd": Path.cwd(),
        "environment": dict(os.environ),
        "gc": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "logging": [(logger.level, list(logger.handlers)) for logger in loggers],
        "numpy": (np.geterr(), np.random.get_state()[1].tobytes()),
        "random": random.getstate(),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "sys": (list(sys.path), sys.getrecursionlimit(), sys.stdout, sys.stderr),
        "warnings": list(warnings.filters),
    }


def test_library_calls_leave_process_state_unchanged(cli):
    def run_workflow(directory):
        model, run = f"{directory}/model", f"{directory}/run.csv"
        checkthat.train(SAMPLE_PATH, model, recipe="lexicon")
        checkthat.predict(model, SAMPLE_PATH, run)
        checkthat.score(SAMPLE_PATH, run).render("html")
        checkthat.compare(SAMPLE_PATH, [run], draws=10)
        checkthat.split(SAMPLE_PATH, f"{directory}/split.json")
        checkthat.submit(model, SAMPLE_PATH, f"{directory}/upload")

    # Dependencies add warning filters when they are first imported.
    initial_state = capture_process_state()
    run_workflow("first")
    expected_state = initial_state | {"warnings": list(warnings.filters)}
    run_workflow("second")
    assert capture_process_state() == expected_state
