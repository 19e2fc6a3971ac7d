"""Tests of `checkthat.workflows.validate`."""

from pathlib import Path

from helpers import write_file


def test_validate_fix_keeps_segment_with_two_rows(cli):
    run = write_file("run.txt", "7\tDoubt\t0\t9\r\n7\tSlogans\t0\t9\r\n")
    assert cli("validate", run, "--task", "semeval2020-tc", "--fix", "clean.txt").code == 0
    assert Path("clean.txt").read_bytes() == run.read_bytes().replace(b"\r", b"")


def test_validate_scored_run_is_rejected(cli):
    result = cli("validate", write_file("run.txt", "1\tDoubt\t0\t9\t0.5\n"), "--format", "json")
    assert result.code == 1
    assert [problem["code"] for problem in result.json["problems"]] == ["scored"]
