"""Tests of the `score` command."""

from enum import StrEnum

import numpy as np
import pytest
from helpers import EXPECTED_SCORES, SCORER_CASES, write_file, write_rows

import checkthat


@pytest.mark.parametrize("case_name", EXPECTED_SCORES["spans"])
def test_score_span_cases_match_reference_scores(cli, case_name):
    metric, _, ignores_labels = case_name.partition(",")
    options = ["--metric", metric, "--format=json", *["--ignore-labels"] * bool(ignores_labels)]
    result = cli("score", SCORER_CASES / "spans/gold.txt", SCORER_CASES / "spans/run.txt", *options)
    assert result.json["micro"] == pytest.approx(EXPECTED_SCORES["spans"][case_name], abs=5e-7)
    assert f"metric:{metric}" in result.json["signature"]


@pytest.mark.parametrize("task", ["genre", "frames", "paragraphs"])
def test_score_label_cases_match_official_scores(task):
    report = checkthat.score(SCORER_CASES / task / "gold.txt", SCORER_CASES / task / "run.txt")
    scores = {f"{average}_f1": report[average]["f1"] for average in ("micro", "macro")}
    assert scores == pytest.approx(EXPECTED_SCORES[task], abs=5e-6)


@pytest.mark.parametrize("task", EXPECTED_SCORES)
def test_score_without_task_infers_task_from_rows(task):
    path = SCORER_CASES / task / "run.txt"
    assert checkthat.score(path, path)["task"] == task


def test_score_with_groups_accepts_technique_of_same_group(cli):
    gold = write_rows("gold.txt", "1 1 Doubt,Name_Calling-Labeling", "1 3 Slogans")
    run = write_rows("run.txt", "1 1 Guilt_by_Association", "1 3 Doubt")
    report = checkthat.score(gold, run, groups=True)
    assert report["micro"]["f1"] == 0.5
    assert report["by_label"]["Attack on reputation"]["support"] == 1


def test_score_over_pair_limit_fails(cli):
    run = write_rows("run.txt", *(f"1 Doubt {start} 9000" for start in range(2500)))
    result = cli("score", run, run)
    assert result.code == 1
    assert "5,000,000" in result.err


@pytest.mark.parametrize(
    ("rows", "changed_row"),
    [
        (["1 Doubt 0 9", "2 Slogans 0 9"], "2 Doubt 0 9"),
        (["1 Doubt 0 9", "2 Slogans 0 9"], "2 Slogans 1 9"),
        (["1 opinion", "2 satire"], "2 reporting"),
        (["1 Economic", "2 "], "3 "),
    ],
)
def test_score_signature_depends_on_gold_content_only(cli, rows, changed_row):
    def get_signature(*gold_rows):
        gold = write_rows("gold.txt", *gold_rows)
        return checkthat.score(gold, gold)["signature"]

    assert get_signature(*rows) == get_signature(*reversed(rows))
    assert get_signature(*rows) != get_signature(rows[0], changed_row)


def test_score_gold_with_enum_and_numpy_values_has_signature_of_its_file(cli):
    label = StrEnum("Technique", {"DOUBT": "Doubt"}).DOUBT
    gold = checkthat.Run("spans", [checkthat.Row("1", label, np.int64(0), np.int64(9))])
    path = write_rows("gold.txt", "1 Doubt 0 9")
    assert checkthat.score(gold, path)["signature"] == checkthat.score(path, path)["signature"]


def test_score_single_character_predictions_report_gold_recall(cli):
    gold = write_rows("gold.txt", "1 Doubt 0 10", "1 Slogans 20 40")
    run = write_rows("run.txt", "1 Doubt 0 1", "1 Slogans 20 21")
    report = checkthat.score(gold, run)
    assert report["micro"]["recall"] == 1
    assert report["gold_recall"] == pytest.approx((1 / 10 + 1 / 20) / 2)
    assert "0.0750" in cli("score", gold, run).out


def test_score_lenient_reports_score_of_upload(cli):
    gold = write_rows("gold.txt", "1 Doubt 0 10", "1 Slogans 20 30")
    run = write_rows("run.txt", "1 Doubt 0 10", "1 Slogans 30 20", "1 Sarcasm 0 5")
    report = checkthat.score(gold, run, lenient=True)
    assert report["f1"] == pytest.approx(2 / 5)
    assert report["upload_f1"] == pytest.approx(2 / 3)
    assert "0.6667" in cli("score", gold, run, "--lenient").out
    cli("validate", run, "--lenient", "--fix", "upload.txt")
    assert checkthat.score(gold, "upload.txt")["f1"] == report["upload_f1"]


@pytest.mark.parametrize("withdrawn", ["[2]", '{ en = ["2"] }'])
@pytest.mark.parametrize(
    ("base", "gold_rows", "run_rows"),
    [
        ("spans", ["1 Doubt 0 9", "2 Doubt 0 9"], ["1 Doubt 0 9", "2 Slogans 0 9"]),
        ("spans", ["1 Doubt 0 9"], ["1 Doubt 0 9", "2 Slogans 0 9"]),
        ("genre", ["1 satire", "2 opinion"], ["1 satire", "2 satire"]),
        ("genre", ["1 satire", "2 opinion"], ["1 satire"]),
        ("genre", ["1 satire"], ["1 satire", "2 satire"]),
    ],
)
def test_score_withdrawn_article_is_ignored(cli, withdrawn, base, gold_rows, run_rows):
    task = write_file("task.toml", f'base = "{base}"\nwithdrawn = {withdrawn}')
    gold, run = write_rows("gold/en.txt", *gold_rows), write_rows("run/en.txt", *run_rows)
    report = checkthat.score(gold, run, task=task)
    assert report["f1"] == 1
    assert report["support"] == 1


def test_score_piped_output_ends_on_totals_and_names_other_tables(cli):
    paths = SCORER_CASES / "spans/gold.txt", SCORER_CASES / "spans/run.txt"
    last_lines = cli("score", *paths).out.splitlines()[-16:]
    assert "Overall" in last_lines
    assert "by technique, by group" in " ".join(last_lines).lower()
    assert "0.3872" in last_lines[-1]
