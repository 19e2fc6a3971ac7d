"""Tests of `checkthat.annotation.voting`."""

from annotation_helpers import make_version, read_spans
from helpers import read_records, write_jsonl

OUTPUT_OPTIONS = "-o", "gold.jsonl", "--format", "json"


def test_agree_three_annotators_keeps_majority_spans(cli):
    records = [
        make_version(
            "a", (0, 7, "Doubt"), (14, 18, "Slogans"), (24, 27, "Doubt"), (40, 44, "Doubt")
        ),
        make_version("b", (0, 13, "Doubt"), (14, 18, "Slogans"), (24, 27, "Slogans")),
        make_version("c", (4, 13, "Doubt"), (14, 18, "Doubt"), (24, 27, "Repetition")),
    ]
    report = cli("agree", write_jsonl("all.jsonl", records), *OUTPUT_OPTIONS).json
    assert read_spans("gold.jsonl") == {"1": [(0, 13, "Doubt"), (14, 18, "Slogans")]}
    assert report["votes"] == {"kept": 2, "open": 3, "outvoted": 2}
    assert {case["text"] for case in report["open"]} == {"six"}
    assert report["confusions"][0] == {"labels": ["Doubt", "Slogans"], "count": 2}
    assert "annotator" not in read_records("gold.jsonl")[0]


def test_agree_identical_versions_preserves_adjacent_and_nested_spans(cli):
    spans = [(0, 7, "Doubt"), (0, 13, "Doubt"), (13, 18, "Doubt")]
    for annotator in ("ann", "ben"):  # Both names are also language codes.
        write_jsonl(f"exports/{annotator}/export.jsonl", [make_version(None, *spans)])
    report = cli("agree", "exports", *OUTPUT_OPTIONS).json
    assert read_spans("gold.jsonl") == {"1": spans}
    assert report["alpha"] == 1
    assert report["f1"] == 1
    assert report["annotators"] == ["ann", "ben"]
    assert list(report["by_language"]) == ["und"]


def test_agree_single_label_tie_writes_no_gold(cli):
    votes = [(1, "a", "satire"), (1, "b", "opinion"), (2, "a", "satire"), (2, "b", "satire")]
    records = [
        {"id": number, "text": f"text {number}", "annotator": annotator, "genre": genre}
        for number, annotator, genre in votes
    ]
    cli("agree", write_jsonl("all.jsonl", records), *OUTPUT_OPTIONS)
    assert [record.get("genre") for record in read_records("gold.jsonl")] == [None, "satire"]


def test_agree_paragraph_task_votes_per_paragraph(cli):
    records = [
        {"text": "One\nTwo", "annotator": "a", "paragraphs": {"1": ["Doubt"], "2": ["Slogans"]}},
        {"text": "One\nTwo", "annotator": "b", "paragraphs": {"1": ["Doubt", "Slogans"]}},
    ]
    report = cli("agree", write_jsonl("all.jsonl", records), *OUTPUT_OPTIONS).json
    assert read_records("gold.jsonl")[0]["paragraphs"] == {"1": ["Doubt"]}
    assert [case["text"] for case in report["open"]] == ["One", "Two"]
    assert report["f1"] == 0.5
