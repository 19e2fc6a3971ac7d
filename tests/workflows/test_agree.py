"""Tests of `checkthat.workflows.agree`."""

import json
from pathlib import Path

import pytest
from annotation_helpers import WORDS_TEXT, make_version, read_spans
from helpers import JSON, write_file, write_jsonl

from checkthat import CheckThatError, Corpus
from checkthat.annotation.open_cases import count_open_cases, reject_open_cases

EXPORTS = "exports/anna.jsonl", "exports/ben.jsonl"
CURATED_SPANS = [(0, 3, "Doubt"), (4, 7, "Slogans")]


@pytest.fixture
def first_report(cli):
    """Run `agree` on two annotators who agree on a Doubt span, and tie on a Slogans span."""
    write_jsonl(EXPORTS[0], [make_version(None, *CURATED_SPANS)])
    ben_version = make_version(None, (0, 7, "Doubt"), article_id="99", text=WORDS_TEXT + "\n")
    write_jsonl(EXPORTS[1], [ben_version])
    outputs = "-o", "first.jsonl", "--curate", "open.json", "--page", "page.html"
    return cli("agree", *EXPORTS, *outputs, *JSON).json


def write_curator_export(path):
    """Accept every prediction of `open.json`, as a curator would in Label Studio."""
    (task,) = json.loads(Path("open.json").read_text())
    task["annotations"] = [{"completed_by": 3, "result": task["predictions"][0]["result"]}]
    return write_file(path, json.dumps([task]))


def test_agree_tie_is_reported_and_excluded_from_gold(first_report):
    assert read_spans("first.jsonl") == {"1": [(0, 3, "Doubt")]}
    (case,) = first_report["open"]
    assert case["marked_by"] == ["anna"]
    assert case["annotators"] == ["anna", "ben"]


def test_agree_curate_carries_votes_and_annotators_into_tasks(first_report):
    (task,) = json.loads(Path("open.json").read_text())
    accepted, tied = task["predictions"][0]["result"]
    assert (accepted["score"], tied["score"]) == (1, 0.5)
    assert tied["meta"]["text"] == ["open: Slogans at 4-7: 1 of 2 votes (anna; not ben)"]
    assert task["data"]["open_cases"] == "Slogans at 4-7: 1 of 2 votes (anna; not ben)"
    assert "$open_cases" in Path("open.xml").read_text("utf-8")


def test_agree_page_contains_text(first_report):
    assert WORDS_TEXT in Path("page.html").read_text("utf-8")


@pytest.mark.parametrize("output", ["gold.jsonl", "gold.json", "gold.csv", "gold.parquet"])
def test_agree_tie_stays_marked_in_gold(cli, first_report, output):
    cli("agree", *EXPORTS, "-o", output)
    corpus = Corpus.read(output)
    assert list(map(count_open_cases, corpus)) == [1]
    with pytest.raises(CheckThatError, match="open-cases"):
        reject_open_cases(corpus, output)


@pytest.mark.parametrize("output", ["gold", "gold.conll", "gold.txt"])
def test_agree_tie_with_output_that_loses_mark_fails(cli, first_report, output):
    result = cli("agree", *EXPORTS, "-o", output)
    assert result.code == 2
    assert "open_cases" in result.err
    assert not Path(output).exists()


@pytest.mark.parametrize(
    "path", ["project-3-at-2027-01-08.json", "curated.json", "exports/final.json"]
)
def test_agree_with_curated_export_resolves_ties(cli, first_report, path):
    curated = write_curator_export(path)
    report = cli("agree", "exports", "--curated", curated, "-o", "gold.jsonl", *JSON).json
    assert read_spans("gold.jsonl") == {"1": CURATED_SPANS}
    assert report["open"] == []
    assert report["curated"] == 1
    assert report["alpha"] == first_report["alpha"]
    assert report["annotators"] == ["anna", "ben"]
    assert list(map(count_open_cases, Corpus.read("gold.jsonl"))) == [0]


def test_agree_curator_export_among_annotators_fails(cli, first_report):
    result = cli("agree", *EXPORTS, write_curator_export("exports/project-3-at-2027-01-08.json"))
    assert result.code == 2
    assert "--curated" in result.err


def test_agree_annotator_named_curated_fails(cli, first_report):
    write_jsonl("exports/curated.jsonl", [make_version(None, *CURATED_SPANS)])
    result = cli("agree", "exports")
    assert result.code == 2
    assert "--curated" in result.err


@pytest.mark.parametrize(
    ("records", "expected_text"),
    [
        ([make_version(None, text="Another text", article_id="x7")], "x7"),
        ([make_version("eve"), make_version("max", (0, 3, "Doubt"))], "eve, max"),
        ([{"id": "1", "text": WORDS_TEXT}], "final.jsonl"),
    ],
)
def test_agree_unusable_curated_export_fails(cli, first_report, records, expected_text):
    result = cli("agree", *EXPORTS, "--curated", write_jsonl("final.jsonl", records))
    assert result.code == 1
    assert expected_text in result.err


def test_agree_single_annotator_fails_without_output(cli):
    result = cli("agree", write_jsonl("all.jsonl", [make_version("anna")]), "-o", "gold.jsonl")
    assert result.code == 1
    assert "anna" in result.err
    assert not Path("gold.jsonl").exists()
