"""Tests of `checkthat.workflows.shared.gold`."""

import json
from pathlib import Path

import pytest
from helpers import (
    JSON,
    format_tsv_rows,
    make_lies_records,
    write_file,
    write_jsonl,
)

import checkthat


@pytest.mark.parametrize("gold", ["gold.txt", "corpus.jsonl"])
def test_score_with_split_marks_unseen_languages(cli, gold):
    span = {"technique": "Doubt", "start": 0, "end": 4}
    languages = {"1": "en", "2": "en", "3": "pl"}
    records = [
        {"id": article_id, "language": language, "text": "text", "labels": [span]}
        for article_id, language in languages.items()
    ]
    write_jsonl("corpus.jsonl", records)
    write_file("gold.txt", format_tsv_rows(*(f"{name} Doubt 0 4" for name in languages)))
    write_file("split.json", json.dumps({"train": {"en": ["1"]}, "test": {"en": ["2"], "po": [3]}}))
    write_file("run.txt", format_tsv_rows("1 Slogans 0 4", "2 Doubt 0 4", "3 Doubt 0 4"))
    report = cli("score", gold, "run.txt", "--split", "split.json", "--format", "json").json
    assert report["f1"] == 1
    assert {language: scores["unseen"] for language, scores in report["by_language"].items()} == {
        "en": False,
        "pl": True,
    }


def test_score_scored_run_without_thresholds_reports_applied_threshold(cli):
    write_file("gold.txt", format_tsv_rows("1 Doubt 0 5"))
    write_file("run.txt", format_tsv_rows("1 Doubt 0 5 0.9", "1 Doubt 10 15 0.0"))
    report = cli("score", "gold.txt", "run.txt", *JSON).json
    assert report["f1"] == pytest.approx(2 / 3)
    assert "|threshold:0|" in report["signature"]
    assert "threshold 0" in cli("score", "gold.txt", "run.txt").out
    report = cli("score", "gold.txt", "run.txt", "--threshold", "0.5", *JSON).json
    assert report["f1"] == 1
    assert "|threshold:0.5|" in report["signature"]


@pytest.mark.parametrize("name", ["en.txt", "team_en.txt", "en/run.txt"])
def test_score_single_language_file_scores_only_that_language(cli, name):
    write_file("gold/en.txt", format_tsv_rows("1 Doubt 0 5"))
    write_file("gold/fr.txt", format_tsv_rows("2 Doubt 0 5"))
    report = cli("score", "gold", write_file(name, format_tsv_rows("1 Doubt 0 5")), *JSON).json
    assert report["f1"] == 1
    assert list(report["by_language"]) == ["en"]
    assert checkthat.score("gold", checkthat.Run.read(name))["f1"] == 1


def test_commands_with_invalid_rows_fail_unless_lenient(cli):
    write_jsonl("gold.jsonl", make_lies_records([1, 2]))
    invalid_rows = ["1 Doubt -1 4", "1 Sarcasm 0 4", "2 Doubt 5 99", "9 Doubt 0 4"]
    write_file("run.txt", format_tsv_rows("1 Doubt 5 9", *invalid_rows))
    for command in ("score", "compare", "explain"):
        result = cli(command, "gold.jsonl", "run.txt")
        assert result.code == 1
        assert "--lenient" in result.err
        report = cli(command, "gold.jsonl", "run.txt", "--lenient", *JSON).json
        assert report.get("runs", [report])[0]["f1"] == pytest.approx(2 * 1 / (5 + 2))
    options = "run.txt", "--articles", "gold.jsonl"
    assert "--lenient" in cli("validate", *options, "--fix", "clean.txt").out
    assert cli("validate", *options, "--lenient").code == 1
    output = cli("validate", *options, "--fix", "clean.txt", "--lenient").out
    assert all(f"run.txt:{line}" in output for line in (2, 3, 4, 5))
    assert Path("clean.txt").read_text() == format_tsv_rows("1 Doubt 5 9")


@pytest.mark.parametrize(
    ("gold", "valid_rows", "run"),
    [
        (["1 Economic", "2 "], ["1 Economic", "2 "], ["1 Economic,Sport", "2 Sport"]),
        (["1 1 Doubt"], ["1 1 Doubt"], ["1 1 Doubt", "1 7 Slogans"]),
        (["1 satire", "2 opinion"], ["1 satire", "2 opinion"], ["1 satire", "2 essay"]),
        (["1 Doubt 0 9"], ["1 Doubt 0 4"], ["1 Doubt 0 4", "1 Doubt -1 9"]),
    ],
)
def test_score_lenient_never_increases_f1(cli, gold, valid_rows, run):
    write_file("gold.txt", format_tsv_rows(*gold))
    valid_report = cli(
        "score", "gold.txt", write_file("a.txt", format_tsv_rows(*valid_rows)), *JSON
    ).json
    report = cli(
        "score", "gold.txt", write_file("b.txt", format_tsv_rows(*run)), "--lenient", *JSON
    ).json
    assert report["micro"]["f1"] < valid_report["micro"]["f1"]
    assert all(report[key]["f1"] <= valid_report[key]["f1"] for key in ("macro", "macro_occurring"))


@pytest.mark.parametrize("gold_path", ["gold/en.txt", "gold"])
def test_score_conlleval_gold_with_articles_ignores_prediction_column(cli, gold_path):
    write_file("gold/en.txt", "Such DT O B-Slogans\nlies NNS B-Doubt O\nagain RB O O\n")
    articles = write_jsonl("articles.jsonl", [{"id": 7, "lang": "en", "text": "Such  lies again"}])
    run = write_file("run.txt", "7\tDoubt\t6\t10\n")
    assert checkthat.score(gold_path, run, articles=articles)["f1"] == 1


@pytest.mark.parametrize(
    ("article_ids", "expects_warning"),
    [([0, 4, 9], False), ([2, 2, 7], False), ([0, 1, 2] * 4, True)],
)
def test_score_low_coverage_warns_only_if_rows_are_concentrated(cli, article_ids, expects_warning):
    def write_rows(path, ids):
        rows = (f"{name}\tDoubt\t{start}\t{start + 1}\n" for start, name in enumerate(ids))
        return write_file(path, "".join(rows))

    gold = write_rows("gold.txt", list(range(10)) * 4)
    result = cli("score", gold, write_rows("run.txt", article_ids))
    assert result.code == 0
    assert ("--split" in result.err) == expects_warning


def test_score_perfect_run_on_mostly_empty_gold_does_not_warn(cli):
    spans = [{"start": start, "end": start + 1, "technique": "Doubt"} for start in range(9)]
    records = [{"id": name, "text": "Such lies", "labels": []} for name in range(1, 10)]
    gold = write_jsonl("gold.jsonl", [*records, {"id": 0, "text": "Vile lies", "labels": spans}])
    rows = "".join(f"0\tDoubt\t{start}\t{start + 1}\n" for start in range(9))
    result = cli("score", gold, write_file("run.txt", rows))
    assert result.code == 0
    assert "--split" not in result.err
