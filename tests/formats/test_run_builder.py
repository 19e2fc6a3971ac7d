"""Tests of `checkthat.formats.run_builder`."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import format_tsv_rows, write_file

import checkthat
from checkthat import CheckThatError, Corpus, Row, Run, Task

SPAN_GOLD = format_tsv_rows("123 Loaded_Language 12 30", "124 Doubt 0 9")


def test_validate_many_invalid_rows_counts_all_and_truncates_output(cli):
    write_file("run.txt", format_tsv_rows(*["1 Dout 0 5"] * 1500))
    assert cli("validate", "run.txt", "--format", "json").json["counts"]["error"] == 1500
    assert "1,490" in cli("validate", "run.txt").out
    message = cli("score", write_file("gold.txt", SPAN_GOLD), "run.txt").err
    assert "1,500" in message
    assert message.count("\n") == 7


def test_score_run_without_shared_article_fails(cli):
    gold, run = write_file("gold.txt", SPAN_GOLD), write_file("run.txt", "7\tDoubt\t0\t9\n")
    with pytest.raises(CheckThatError) as error_info:
        checkthat.score(gold, run)
    assert error_info.value.codes == {"no-shared-article"}


def test_score_article_without_gold_span_counts_as_false_positive(cli, caplog):
    gold = write_file("gold.txt", SPAN_GOLD)
    run = write_file("run.txt", format_tsv_rows("124 Doubt 0 9", "7 Doubt 0 9"))
    for article_id in ("7", "123", "124"):
        write_file(f"texts/article{article_id}.txt", "x" * 40)
    assert checkthat.score(gold, run, articles="texts")["micro"]["precision"] == 0.5
    assert "no-gold" not in caplog.text
    assert checkthat.score(gold, run)["micro"]["precision"] == 0.5


@pytest.mark.parametrize(
    ("lines", "code", "value"),
    [
        (["123 opinion"], "missing-row", "124"),
        (["123 opinion", "124 satire", "125 satire"], "extra-row", "125"),
        (["123 opinion", "124 satire", "124 opinion"], "conflict", "124"),
        (["123 opinion", "124 satire,opinion"], "label-count", "got 2"),
    ],
)
def test_score_label_run_with_mismatched_keys_fails(cli, lines, code, value):
    gold = write_file("gold.txt", format_tsv_rows("123 opinion", "124 satire"))
    result = cli("score", gold, write_file("run.txt", format_tsv_rows(*lines)))
    assert result.code == 1
    assert f"(code: {code})" in result.err
    assert value in result.err


def test_validate_fix_missing_rows_adds_only_empty_label_lists(cli):
    write_file("texts/article1.txt", "One\r\n \r\nThree\r\n")
    write_file("texts/article2.txt", "One")
    run = write_file("run.txt", format_tsv_rows("1 3 Doubt"))
    report = checkthat.validate(run, articles="texts", fix="out.txt")
    assert [problem["code"] for problem in report["problems"]] == ["missing-row"] * 2
    assert Path("out.txt").read_text() == format_tsv_rows("1 1 ", "1 3 Doubt", "2 1 ")
    genre_run = write_file("genre.txt", format_tsv_rows("1 satire"))
    assert not checkthat.validate(genre_run, articles="texts", fix="genre_out.txt").ok
    assert not Path("genre_out.txt").exists()


def test_run_read_task_accepting_past_end_retains_row(cli):
    task = replace(Task.read("spans"), accepts=("past-end",))
    text = '{"id": 1, "label": "Doubt", "start": 5, "end": 11, "text": "lies"}'
    articles = Corpus.read([{"id": "1", "text": "Such lies"}])
    run = Run.read(write_file("run.jsonl", text), task=task, articles=articles)
    assert run.rows == (Row("1", "Doubt", 5, 11),)


def test_run_read_task_accepting_label_drops_unknown_label(cli):
    task = replace(Task.read("frames"), accepts=("label",))
    run = Run.read(write_file("run.txt", "1\tSport,Economic\n2\tSport\n"), task=task)
    assert run.rows == (Row("1", "Economic"),)
    assert run.article_ids == {"1", "2"}
    assert not run.invalid_rows


@pytest.mark.parametrize(
    ("task", "line", "is_valid"),
    [("frames", "1 Economic", True), ("slavic2025-techniques", "a.txt 0 9 Doubt", False)],
)
def test_validate_duplicate_row_follows_official_scorer(cli, task, line, is_valid):
    report = checkthat.validate(write_file("run.txt", format_tsv_rows(line, line)), task=task)
    assert report.ok == is_valid
    assert [problem["code"] for problem in report["problems"]] == ["repeated-row"]


def test_score_whitespace_quote_beside_offsets_uses_offsets(cli):
    span = {"start": 0, "end": 4, "technique": "Doubt"}
    gold = [{"id": "1", "text": "Such lies", "labels": [span]}]
    run = write_file("run.jsonl", json.dumps({"id": "1", "labels": [span | {"text": " "}]}))
    assert checkthat.score(gold, run)["f1"] == 1
