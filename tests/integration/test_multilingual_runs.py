"""Tests of scoring and validating runs in several languages."""

from pathlib import Path

import pytest
from helpers import format_tsv_rows, write_file, write_rows, write_semeval_corpus

import checkthat


@pytest.fixture
def gold(cli):
    write_rows("gold/en.txt", "1 Doubt 0 10", "2 Slogans 0 10", "2 Doubt 20 30")
    write_rows("gold/po.txt", "3 Doubt 0 10")
    return "gold"


def test_score_language_without_run_reports_zero(cli, gold):
    write_rows("run/en.txt", "1 Doubt 0 10")
    report = checkthat.score(gold, "run")
    assert report["by_language"]["en"]["f1"] == 0.5
    assert report["by_language"]["pl"]["f1"] == 0
    assert report["mean"]["f1"] == 0.25
    assert report["f1"] == pytest.approx(0.4)
    output = cli("score", gold, "run").out
    assert "no run" in output
    assert "F1 by technique and language" in output
    assert checkthat.score(gold, "run", languages="en")["f1"] == 0.5


def test_score_pooled_run_is_split_by_gold_ids(gold):
    run = write_rows("run.txt", "1 Doubt 0 10", "3 Doubt 0 10", "99 Doubt 0 10")
    report = checkthat.score(gold, run)
    assert [scores["f1"] for scores in report["by_language"].values()] == [0.5, 1]
    assert report["micro"]["precision"] == 2 / 3


def test_score_ids_shared_across_languages_require_separate_files(cli):
    for directory, label in (("gold", "Doubt"), ("run", "Slogans")):
        write_rows(f"{directory}/en.txt", "1 Doubt 0 10")
        write_rows(f"{directory}/fr.txt", f"1 {label} 0 10")
    assert checkthat.score("gold", "run")["mean"]["f1"] == 0.5
    result = cli("score", "gold", write_rows("pooled.txt", "1 Doubt 0 10"))
    assert result.code == 1
    assert "(code: language)" in result.err


def test_score_file_named_for_wrong_language_fails(cli, gold):
    write_rows("run/pl.txt", "1 Doubt 0 10")
    result = cli("score", gold, "run")
    assert result.code == 1
    assert "(code: no-shared-article)" in result.err


@pytest.mark.parametrize("part", ["train", "dev"])
@pytest.mark.parametrize("suffix", ["1.txt", "2.txt", "3.txt", "3-spans"])
def test_score_semeval_corpus_selects_task_and_part_of_run(cli, part, suffix):
    run = write_semeval_corpus("semeval") / f"data/ge/{part}-labels-subtask-{suffix}"
    assert checkthat.score("semeval", run)["by_language"]["de"]["micro"]["f1"] == 1


@pytest.mark.parametrize(
    "options", [["--metric", "bleu"], ["--task", "span"], ["--languages", "xx"], ["--nope"]]
)
def test_score_invalid_option_exits_with_2(cli, gold, options):
    assert cli("score", gold, gold, *options).code == 2


def test_validate_articles_of_single_language_keeps_other_files(cli, gold):
    write_file("texts/en/article1.txt", "x" * 30)
    write_file("texts/en/article2.txt", "x" * 30)
    assert list(checkthat.score(gold, gold, articles="texts")["by_language"]) == ["en", "pl"]
    assert cli("validate", gold, "--articles", "texts", "--fix", "fixed").code == 0
    assert Path("fixed/pl.txt").read_text() == format_tsv_rows("3 Doubt 0 10")
    write_rows("gold/po.txt", "3 Dout 0 10")
    assert cli("validate", gold, "--articles", "texts").code == 1


def test_validate_articles_without_language_keeps_file_language(cli):
    write_file("texts/article1.txt", "x" * 30)
    report = checkthat.validate(write_rows("pt.txt", "1 Doubt 0 10"), articles="texts")
    assert [file["language"] for file in report["files"]] == ["pt"]


def test_validate_fix_with_unknown_file_language_writes_nothing(cli, gold):
    write_rows("gold/slv.txt", "4 Doubt 0 10")
    result = cli("validate", gold, "--fix", "fixed")
    assert result.code == 1
    assert "slv.txt" in result.out
    assert not Path("fixed").exists()


def test_score_files_of_different_tasks_require_task(cli):
    write_rows("teams/en.txt", "104 1 Doubt")
    write_rows("teams/de.txt", "104 Doubt 0 5")
    result = cli("score", write_semeval_corpus("semeval"), "teams")
    assert result.code == 2
    assert "--task" in result.err


@pytest.mark.parametrize("task", [None, "slavic2025-techniques"])
@pytest.mark.parametrize("filename", ["team_SI.txt", "SI.txt", "sl.txt"])
def test_score_slavic_si_directory_is_slovene(cli, filename, task):
    for code, row in (("SI", "a.txt 0 9 Doubt"), ("PL", "b.txt 0 9 Appeal_to_Pity")):
        write_file(f"slavic/{code}/raw-documents/{row.split()[0]}", "x" * 9)
        write_rows(f"slavic/{code}/subtask-2-annotations.txt", row)
    write_rows(f"run/{filename}", "a.txt 0 9 Doubt")
    write_rows("run/team_PL.txt", "b.txt 0 9 Appeal_to_Pity")
    by_language = checkthat.score("slavic", "run", task=task)["by_language"]
    assert {language: scores["f1"] for language, scores in by_language.items()} == {
        "pl": 1,
        "sl": 1,
    }
