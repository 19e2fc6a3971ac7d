#!/usr/bin/env python3
"""Check and score a frames run (SemEval-2023 Task 3, subtask 2). Needs no install."""

import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036 (the system's Python may be older)
    sys.exit("error: this scorer needs Python 3.11 or later")
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from checkthat.cli.official import main

main("frames")
