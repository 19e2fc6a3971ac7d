"""Tests of `checkthat.workflows.explain`."""

import re
from pathlib import Path

import pytest
from helpers import JSON, format_tsv_rows, write_file, write_jsonl

FIRST_WORD_GOLD = [{"start": 0, "end": 3, "technique": "Doubt"}]


@pytest.fixture
def run_explain(cli):
    """Run `explain` on a span run with errors of every kind."""
    spans = [(2, 5, "Doubt"), (6, 20, "Doubt"), (21, 25, "Slogans"), (26, 29, "Repetition")]
    labels = [{"start": start, "end": end, "technique": label} for start, end, label in spans]
    text = "😀 one two three four five six </script><img src=x onerror=alert(1)>"
    english = {"id": "1", "language": "en", "text": text, "labels": labels}
    arabic = {"id": "2", "language": "ar", "text": "@x هل هذا صحيح؟", "labels": labels[:1]}
    write_jsonl("gold.jsonl", [english, arabic])
    rows = ["1 Doubt 2 5 0.9", "1 Doubt 6 9 0.8", "1 Straw_Man 21 25 0.5", "1 Slogans 30 39 0.2"]
    write_file("run.txt", format_tsv_rows(*rows))
    return lambda *options: cli("explain", "gold.jsonl", "run.txt", *options)


def test_explain_span_run_counts_each_error_kind(run_explain):
    report = run_explain(*JSON).json
    expected = {"correct": 1, "boundary": 1, "wrong-technique": 1, "missed": 2, "spurious": 1}
    assert report["kinds"] == expected
    assert report["confusions"] == [{"gold": "Slogans", "predicted": "Straw_Man", "count": 1}]


def test_explain_scored_run_sweeps_up_to_highest_score(run_explain):
    last_point = run_explain(*JSON).json["sweep"][-1]
    assert last_point == {"threshold": 0.9, "f1": pytest.approx(1 / 3), "bytes": 12}


def test_explain_unknown_table_writes_no_page(run_explain):
    assert run_explain("-o", "page.html", "--table", "typo").code == 2
    assert not Path("page.html").exists()


def test_explain_paragraph_run_counts_each_error_kind(cli):
    write_file("texts/article1.txt", "One\n\nThree\n")
    write_file("gold.txt", format_tsv_rows("1 1 Doubt", "1 3 Slogans"))
    write_file("run.txt", format_tsv_rows("1 1 Doubt,Repetition", "1 3 Doubt"))
    kinds = cli("explain", "gold.txt", "run.txt", "--articles", "texts", *JSON).json["kinds"]
    assert kinds == {"correct": 1, "boundary": 0, "wrong-technique": 1, "missed": 0, "spurious": 1}


def test_explain_scored_run_reports_best_and_used_thresholds(cli):
    record = {"id": "1", "text": "one two three", "labels": FIRST_WORD_GOLD}
    write_jsonl("gold.jsonl", [record | {"language": language} for language in ("en", "fr")])
    english_rows = "1 Doubt 0 3 0.6", "1 Doubt 4 7 0.1", "1 Doubt 8 9 0.1"
    write_file("run/en.txt", format_tsv_rows(*english_rows))
    write_file("run/fr.txt", format_tsv_rows("1 Doubt 0 3 0.7", "1 Slogans 4 7 0.3"))
    report = cli("explain", "gold.jsonl", "run", "--threshold", 0.25, *JSON).json
    assert [point["bytes"] for point in report["sweep"]] == [36, 26, 12, 12]
    assert report["best"] == {"threshold": 0.6, "f1": 1, "bytes": 12}
    assert report["used"] == {"threshold": 0.25, "f1": pytest.approx(0.8), "bytes": 26}


def test_explain_printed_best_threshold_reproduces_its_f1(cli):
    write_jsonl("gold.jsonl", [{"id": "1", "text": "one two", "labels": FIRST_WORD_GOLD}])
    write_file("run.txt", format_tsv_rows("1 Doubt 0 3 0.0267", "1 Doubt 4 7 0.0266"))
    table = cli("explain", "gold.jsonl", "run.txt", "--table", "threshold").out
    threshold = re.search(r"(?m)^ *([\d.]+) +1\.000 .* best$", table)[1]
    assert cli("score", "gold.jsonl", "run.txt", "--threshold", threshold, *JSON).json["f1"] == 1
