"""Tests of `checkthat.cli.main`."""

import subprocess
import sys

import pytest
from helpers import SAMPLE_PATH

from checkthat.cli.commands import COMMANDS


@pytest.mark.parametrize(
    ("redirection", "exit_code"), [(">&-", 1), ("| true", 0), (">/dev/full", 1)]
)
def test_main_with_closed_or_full_stdout_prints_no_traceback(redirection, exit_code):
    command = f"{sys.executable} -m checkthat audit {SAMPLE_PATH} {redirection}"
    result = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert result.returncode == exit_code
    assert "Traceback" not in result.stderr
    assert "Exception ignored" not in result.stderr


def test_help_leads_with_five_main_commands_and_lists_all(cli):
    lines = cli("--help").out.splitlines()
    names = [name for line in lines for name in COMMANDS if line.startswith(f"  {name}  ")]
    assert names[:5] == ["train", "predict", "submit", "validate", "score"]
    assert sorted(names) == sorted(COMMANDS)


@pytest.mark.parametrize(("loads_torch", "is_frozen"), [(False, True), (True, False)])
def test_main_hides_library_warnings_and_lets_torch_finalize(loads_torch, is_frozen):
    program = f"""
import atexit, gc, logging, sys, warnings
from checkthat.cli import main

def run_noisy_library(arguments):
    if {loads_torch}:
        sys.modules["torch"] = sys
    warnings.simplefilter("always")
    warnings.warn("deprecated", FutureWarning)
    logging.getLogger("library").warning("building a cache")
    return 0

main.run_cli = run_noisy_library
initial_count = gc.get_freeze_count()
atexit.register(lambda: print(gc.get_freeze_count() > initial_count))
main.main()
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stderr == ""
    assert result.stdout == f"{is_frozen}\n"
