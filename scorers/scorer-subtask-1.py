#!/usr/bin/env python3
"""Check and score a genre run (SemEval-2023 Task 3, subtask 1). Needs no installation."""

import sys
from pathlib import Path

if sys.version_info < (3, 14):  # noqa: UP036 (the system's Python may be older)
    sys.exit(f"error: this scorer requires Python 3.14 or later, got {sys.version.split()[0]}")
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from checkthat.cli.official import main

main("genre")
