"""Tests of options that several commands share."""

import pytest
from helpers import SAMPLE_PATH, format_tsv_rows, write_file


@pytest.mark.parametrize("option", [("--part", "dev"), ("--languages", "fr")])
@pytest.mark.parametrize("command", [["validate"], ["fit", "-o", "out.txt"]])
def test_part_or_languages_without_articles_exits_with_2(cli, command, option):
    result = cli(*command, write_file("run.txt", format_tsv_rows("101 Doubt 0 9 0.5")), *option)
    assert result.code == 2
    assert "--articles" in result.err


@pytest.mark.parametrize("command", ["score", "explain", "compare"])
def test_language_without_run_logs_warning(cli, command):
    write_file("run/en.txt", format_tsv_rows("101 Doubt 0 9"))
    result = cli(command, SAMPLE_PATH, "run")
    assert result.code == 0
    assert "bg, de" in result.err
