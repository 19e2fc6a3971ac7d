"""The modules that the scoring commands import at start-up."""

import subprocess
import sys

import pytest
from helpers import SCORER_CASES

GOLD, RUN = SCORER_CASES / "spans/gold.txt", SCORER_CASES / "spans/run.txt"


@pytest.mark.parametrize("command", [["score", GOLD, RUN], ["validate", RUN]])
def test_scoring_command_imports_no_heavy_library(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "checkthat", *command]
    log = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "argparse" in imported
    assert not imported & {"rich", "jinja2", "matplotlib"}
    assert not imported & {"torch", "sklearn", "pandas", "numpy", "transformers"}
