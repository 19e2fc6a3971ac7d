"""Tests of `checkthat.submission.reference`."""

import pytest
from helpers import JSON, format_tsv_rows, make_lies_records, write_file, write_jsonl

import checkthat


def test_match_runs_with_filename_ids_matches_stems(cli):
    write_file("texts/pl_debata_n01.txt", "Such lies")
    write_file("gold.txt", format_tsv_rows("pl_debata_n01.txt Doubt 5 9"))
    write_file("run.txt", format_tsv_rows("pl_debata_n01 Doubt 5 9"))
    for options in ([], ["--articles", "texts"]):
        assert cli("score", "gold.txt", "run.txt", *options, *JSON).json["f1"] == 1


def test_match_runs_in_articles_without_gold_spans_suggests_articles_option(cli):
    write_file("gold.txt", format_tsv_rows("1 Doubt 5 9"))
    result = cli("score", "gold.txt", write_file("run.txt", format_tsv_rows("2 Doubt 5 9")))
    assert result.code == 1
    assert "--articles" in result.err
    assert "code: no-shared-article" in result.err


@pytest.mark.parametrize("gold", ["gold.txt", "corpus.jsonl"])
@pytest.mark.parametrize("withdrawn_rows", [[], ["2 Slogans 0 4"]])
def test_match_runs_ignores_withdrawn_article(cli, gold, withdrawn_rows):
    task = write_file("task.toml", 'base = "spans"\nwithdrawn = ["2"]')
    write_jsonl("corpus.jsonl", make_lies_records([1, 2]))
    write_file("gold.txt", format_tsv_rows("1 Doubt 5 9", "2 Doubt 5 9"))
    run = write_file("run.txt", format_tsv_rows("1 Doubt 5 9", *withdrawn_rows))
    report = checkthat.score(gold, run, task=task)
    assert report["f1"] == 1
    assert report["support"] == 1
    assert report["predicted"] == 1
