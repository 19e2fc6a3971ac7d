"""Tests of `checkthat.corpus.formats.label_studio_flat`."""

import csv
import json
from pathlib import Path

import pytest
from annotation_helpers import EMOJI_TEXT, MULTILINE, make_region, read_spans
from helpers import write_file, write_jsonl

from checkthat import CheckThatError, Corpus

METADATA = {"annotator": 1, "annotation_id": 4, "lead_time": 2.5}
REGIONS = [
    {"start": 0, "end": 4, "text": "Such", "labels": ["Span"]},
    {"start": 5, "end": 9, "text": "lies", "labels": ["Span"]},
]


def write_json_min(*rows):
    return write_file("export.json", json.dumps([row | METADATA | row for row in rows]))


def write_csv(*rows):
    """Write `rows` as Label Studio does: with sorted columns, and JSON in the cells."""
    rows = [METADATA | row for row in rows]
    with Path("export.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, sorted(set().union(*rows)), quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        for row in rows:
            writer.writerow(
                {
                    name: json.dumps(cell) if isinstance(cell, list | dict) else cell
                    for name, cell in row.items()
                }
            )
    return "export.csv"


@pytest.fixture(params=[write_json_min, write_csv])
def write_export(cli, request):
    return request.param


def read_frames(path):
    return [
        [row.label for row in article.gold or ()] for article in Corpus.read(path, task="frames")
    ]


def test_read_flat_export_returns_spans(write_export):
    labelled = {"id": 1, "text": EMOJI_TEXT, "label": [make_region(MULTILINE, "Doubt")["value"]]}
    path = write_export(labelled, {"id": 2, "text": "Quiet."})
    assert read_spans(path) == {"1": [(*MULTILINE, "Doubt")], "2": []}


def test_read_flat_export_returns_single_and_multiple_choices(write_export):
    path = write_export(
        {"id": 1, "text": "Taxes rise", "frame": "Economic"},
        {"id": 2, "text": "Votes fall", "frame": {"choices": ["Political", "Morality"]}},
    )
    assert read_frames(path) == [["Economic"], ["Political", "Morality"]]


def test_read_flat_export_ambiguous_choice_column_requires_label_column(cli, write_export):
    path = write_export(
        {"id": 1, "text": "Taxes rise", "section": "Political", "frame": "Economic"}
    )
    arguments = "convert", path, "--task", "frames", "-o", "corpus.jsonl"
    error = cli(*arguments).err
    assert all(name in error for name in ("section", "frame", "--label-column"))
    cli(*arguments, "--label-column", "frame")
    assert read_frames("corpus.jsonl") == [["Economic"]]


@pytest.mark.parametrize(
    "other_row", [{"section": "Sports"}, {"section": "Political", "annotation_id": None}]
)
def test_read_flat_export_evident_data_column_is_not_gold(write_export, other_row):
    row = {"id": 1, "text": "Taxes rise", "section": "Political", "frame": "Economic"}
    path = write_export(row, {"id": 2, "text": "Team wins", **other_row})
    assert read_frames(path) == [["Economic"], []]
    assert Corpus.read(path, task="frames")[0].columns["section"] == "Political"


def test_read_json_min_column_before_task_id_is_not_gold(cli):
    row = {"text": "Taxes rise", "section": "Political", "id": 1, "frame": "Economic"}
    assert read_frames(write_json_min(row)) == [["Economic"]]


@pytest.mark.parametrize(
    "answers",
    [
        ["Slogans", "Doubt"],
        ["Slogans", {"start": 5, "end": 9, "choices": ["Doubt"]}],
        [
            {"start": 0, "end": 4, "taxonomy": [["Call", "Slogans"]]},
            {"start": 5, "end": 9, "taxonomy": [["Attack", "Doubt"]]},
        ],
    ],
)
def test_read_flat_export_per_region_answers_label_spans(write_export, answers):
    path = write_export({"id": 1, "text": "Such lies", "label": REGIONS, "technique": answers})
    assert read_spans(path) == {"1": [(0, 4, "Slogans"), (5, 9, "Doubt")]}


def test_read_flat_export_fewer_choices_than_regions_raises(write_export):
    path = write_export({"id": 1, "text": "Such lies", "label": REGIONS, "technique": "Doubt"})
    with pytest.raises(CheckThatError, match=r"technique.*code: offsets"):
        Corpus.read(path)


def test_read_json_min_of_converted_corpus_restores_id(cli):
    write_jsonl("corpus.jsonl", [{"id": "art-1", "text": "Taxes rise", "section": "Political"}])
    options = "--task", "frames", "--label-column", "none", "--to", "label-studio"
    cli("convert", "corpus.jsonl", *options, "-o", "tasks.json")
    (task,) = json.loads(Path("tasks.json").read_text())
    path = write_json_min(task["data"] | {"id": 7, "label": "Economic"})
    (article,) = Corpus.read(path, task="frames")
    assert (article.id, article.columns) == ("art-1", {"section": "Political"})
    assert read_frames(path) == [["Economic"]]


@pytest.mark.parametrize("prefix", ["\t", "-", "@"])
def test_read_csv_export_removes_formula_escape(cli, prefix):
    region = {"start": 6, "end": 10, "text": "lies", "labels": ["Doubt"]}
    (article,) = Corpus.read(write_csv({"id": 1, "text": f"'{prefix}lies lies", "label": [region]}))
    assert article.text == f"{prefix}lies lies"
    assert [row[2:4] for row in article.gold] == [(6, 10)]


def test_read_csv_export_with_retyped_header_returns_spans(cli):
    path = Path(write_csv({"id": 1, "text": "Quiet."}))
    header, body = path.read_text().split("\n", 1)
    write_file(path, f"{header.replace('_', ' ').title()}\n{body}")
    assert read_spans(path) == {"1": []}


def test_read_csv_export_with_truncated_cell_raises(cli):
    path = write_csv({"id": 1, "text": "Such lies", "label": json.dumps(REGIONS)[:-9]})
    with pytest.raises(CheckThatError, match=r"export.csv:2.*code: json"):
        Corpus.read(path)
