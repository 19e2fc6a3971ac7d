#!/usr/bin/env python3
"""Check and score a spans run (CheckThat! 2024 Task 3). Needs no install."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from checkthat.cli.official import main

main("spans")
