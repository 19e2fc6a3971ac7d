"""Tests of `checkthat.workflows.demo`."""

from pathlib import Path

import pytest
from helpers import JSON


@pytest.mark.parametrize("task", ["genre", "frames", "paragraphs"])
def test_demo_label_task_reports_unseen_language(cli, tiny_encoder, task):
    report = cli("demo", "--task", task, "--encoder", tiny_encoder, *JSON).json
    assert report["task"] == task
    assert report["by_language"]["bg"]["unseen"]


def test_demo_output_directory_keeps_all_results(cli, tiny_encoder):
    options = "--task", "frames", "--encoder", tiny_encoder, "--table", "frame"
    assert cli("demo", "-o", "out", *options).code == 0
    names = sorted(path.name for path in Path("out").glob("[!.]*"))
    assert names == ["explain.html", "model", "split.json", "submission"]
    assert cli("predict", "out/model", "--text", "lies").code == 0
