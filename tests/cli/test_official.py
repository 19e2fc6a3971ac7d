"""Tests of the drop-in scorers. The official SemEval-2023 scripts printed the expected scores."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import EXPECTED_SCORES, REPOSITORY_ROOT, SCORER_CASES, write_file

from checkthat.core.tasks import BASE_TASKS

LABEL_TASKS = ("genre", "frames", "paragraphs")
SCRIPT_PATHS = {
    task: REPOSITORY_ROOT / "scorers" / f"scorer-{suffix}.py"
    for task, suffix in zip(
        (*LABEL_TASKS, "spans"), ("subtask-1", "subtask-2", "subtask-3", "spans"), strict=True
    )
}


def run_scorer(task, *arguments):
    """Run the scorer of `task` without site-packages."""
    command = [sys.executable, "-S", "-E", SCRIPT_PATHS[task], *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def assert_expected_scores(task, output):
    scores = [float(cell) for cell in output.split("\t")]
    assert scores == pytest.approx(list(EXPECTED_SCORES[task].values()), abs=5e-6)


def transform_labelled_rows(text, transform):
    lines = (line if line.endswith("\t") else transform(line) for line in text.splitlines())
    return "".join(line + "\n" for line in lines)


# The official scripts print the clean file's scores for each of these, except REJECTED_VARIANTS.
RUN_VARIANTS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "no final newline": lambda text: text + max(text.splitlines(), key=len),
    "trailing whitespace": lambda text: transform_labelled_rows(
        text, lambda line: line + " \t\u2003\t"
    ),
    "repeated rows": lambda text: text + text,
    "repeated labels": lambda text: transform_labelled_rows(
        text, lambda line: line + "," + line.split("\t")[-1]
    ),
    "no last tab": lambda text: text.replace("\t\n", "\n"),
}
REJECTED_VARIANTS = {("genre", "repeated labels"), ("frames", "no last tab")}


@pytest.mark.parametrize("task", LABEL_TASKS)
def test_scorer_official_flags_print_official_result_line(tmp_path, task):
    run = shutil.copy(SCORER_CASES / task / "run.txt", tmp_path)
    options = ["-p", run, "-g", SCORER_CASES / task / "gold.txt"]
    if task != "genre":
        options += ["-f", write_file(tmp_path / "labels.txt", "\n".join(BASE_TASKS[task].labels))]
    line = "\t".join(f"{key[:5]}-F1={f1:.5f}" for key, f1 in EXPECTED_SCORES[task].items())
    assert run_scorer(task, *options, "-l").stdout.endswith(f" - INFO - {line}\n")
    assert line in Path(f"{run}.log").read_text()
    assert_expected_scores(task, run_scorer(task, *options, "-o").stdout)


def test_scorer_spans_prints_reference_f1():
    options = "-p", SCORER_CASES / "spans/run.txt", "-g", SCORER_CASES / "spans/gold.txt"
    assert "micro-F1=0.38723\t" in run_scorer("spans", *options).stdout


@pytest.mark.parametrize("task", SCRIPT_PATHS)
def test_scorer_rejected_run_exits_with_1(tmp_path, task):
    valid_run = SCORER_CASES / task / "run.txt"
    assert "Prediction file format is correct" in run_scorer(task, "-p", valid_run).stdout
    run = write_file(tmp_path / "run.txt", b"\xef\xbb\xbf" + valid_run.read_bytes())
    result = run_scorer(task, "-p", run, "-g", SCORER_CASES / task / "gold.txt", "-o")
    assert result.returncode == 1
    assert result.stdout == ""
    assert "(code: bom)" in result.stderr


@pytest.mark.parametrize("variant", RUN_VARIANTS)
@pytest.mark.parametrize("task", LABEL_TASKS)
def test_scorer_run_variant_matches_official_scorer(cli, task, variant):
    run = write_file(
        "run.txt", RUN_VARIANTS[variant]((SCORER_CASES / task / "run.txt").read_text())
    )
    result = run_scorer(task, "-p", run, "-g", SCORER_CASES / task / "gold.txt", "-o")
    expected_exit_code = int((task, variant) in REJECTED_VARIANTS)
    assert result.returncode == expected_exit_code
    assert cli("validate", run).code == expected_exit_code
    if not expected_exit_code:
        assert_expected_scores(task, result.stdout)


def test_scorer_conflicting_rows_are_rejected(cli):
    gold = write_file("gold.txt", "1\tsatire\n")
    run = write_file("run.txt", "1\topinion\n1\tsatire\n")
    assert "(code: conflict)" in run_scorer("genre", "-p", run, "-g", gold).stderr


def test_scorer_unlisted_gold_labels_are_ignored(cli):
    write_file("gold.txt", "1\tEconomic,Morality\n2\tMorality\n")
    write_file("run.txt", "1\tEconomic\n2\t\n")
    write_file("frames.txt", "Economic\n")
    result = run_scorer("frames", "-p", "run.txt", "-f", "frames.txt", "-g", "gold.txt", "-o")
    assert result.stdout == "1.0\t1.0\n"


@pytest.mark.parametrize("script", SCRIPT_PATHS.values(), ids=SCRIPT_PATHS)
def test_scorer_old_python_prints_single_error_line(script):
    ast.parse(script.read_text(), feature_version=(3, 7))
    program = f"import runpy, sys; sys.version_info = (3, 13); runpy.run_path({str(script)!r})"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "Python 3.14" in line
