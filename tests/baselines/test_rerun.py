"""Tests of `baselines/rerun.py`."""

import json

from helpers import run_baseline_script, write_semeval_corpus


def test_rerun_second_call_reuses_models(tmp_path):
    corpus = write_semeval_corpus(tmp_path / "semeval")
    arguments = "rerun.py", corpus, "-o", tmp_path / "out", "--format", "json"
    first_run = run_baseline_script(*arguments)
    scores = json.loads(first_run.stdout)
    assert len(scores) == 10
    assert list(scores["genre svm"]) == ["de", "en", "mean"]
    modification_times = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/*/model/*")}
    assert len(modification_times) >= 10
    assert run_baseline_script(*arguments).stdout == first_run.stdout
    assert {path: path.stat().st_mtime_ns for path in modification_times} == modification_times
