"""Tests of `checkthat.corpus.formats.label_studio`."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from annotation_helpers import (
    EMOJI_TEXT,
    LIES,
    MULTILINE,
    make_annotation,
    make_region,
    read_spans,
    write_label_studio_export,
)
from helpers import format_tsv_rows, write_file, write_jsonl

from checkthat import CheckThatError, Corpus


@pytest.fixture
def export_path(cli):
    certainty = make_region(LIES, "Sure", control="certainty")
    early = make_annotation(1, make_region(LIES, "Slogans"), updated_at="2027-01-01")
    late_region = make_region(MULTILINE, "Doubt", "Slogans")
    late = make_annotation(1, late_region, certainty, updated_at="2027-01-02")
    return write_label_studio_export(
        "export.json",
        ({"text": EMOJI_TEXT, "article_id": "x", "outlet": "Daily"}, [late, early]),
        ({"text": "Skipped.", "article_id": "y"}, [make_annotation(1, was_cancelled=True)]),
        ({"text": "Quiet.", "article_id": "z"}, [make_annotation(1)]),
    )


def write_single_task(text, *values):
    """Write an export with one annotation, which has a result for each `(control, value)`."""
    results = [{"from_name": control, "value": value} for control, value in values]
    return write_label_studio_export(
        "export.json", ({"text": text}, [make_annotation(1, *results)])
    )


def test_read_label_studio_json_keeps_latest_annotation(export_path):
    spans = [(*MULTILINE, "Doubt"), (*MULTILINE, "Slogans")]
    assert read_spans(export_path) == {"x": spans, "y": None, "z": []}


def test_read_label_studio_json_keeps_data_columns(export_path):
    assert Corpus.read(export_path)[0].columns == {"outlet": "Daily"}


def test_read_label_studio_cancelled_annotations_are_counted(cli, export_path):
    assert "cancelled annotations (1)" in cli("convert", export_path, "-o", "corpus.jsonl").err


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\n\n"])
def test_read_label_studio_multiline_span_has_no_diagnostic(cli, line_break):
    text, quote = f"Such lies{line_break}and more", "lies" + "\\n" * len(line_break) + "and"
    end = 12 + len(line_break)
    path = write_single_task(
        text, ("label", {"start": 5, "end": end, "text": quote, "labels": ["Doubt"]})
    )
    assert "code:" not in cli("convert", path, "-o", "corpus.jsonl").err
    assert read_spans("corpus.jsonl") == {"1": [(5, end, "Doubt")]}


@pytest.mark.parametrize("answer", [{"taxonomy": [["Attack", "Doubt"]]}, {"choices": ["Doubt"]}])
def test_read_label_studio_per_region_answer_labels_span(cli, answer):
    region = {"start": 5, "end": 9, "text": "lies"}
    values = ("label", region | {"labels": ["Span"]}), ("technique", region | answer)
    assert read_spans(write_single_task("Such lies", *values)) == {"1": [(5, 9, "Doubt")]}


@pytest.mark.parametrize("url", ["/data/upload/3/9f2c-news.txt", "s3://bucket/news.txt"])
def test_read_label_studio_url_instead_of_text_raises(cli, url):
    path = write_single_task(url, ("label", {"start": 1, "end": 5, "labels": ["Doubt"]}))
    with pytest.raises(CheckThatError, match="valueType"):
        Corpus.read(path)


def test_read_label_studio_hypertext_labels_raises(cli):
    node = "/p[1]/text()[1]"
    value = {"start": node, "end": node, "startOffset": 5, "endOffset": 9, "text": "lies"}
    path = write_single_task("<p>Such lies</p>", ("label", value | {"hypertextlabels": ["Doubt"]}))
    with pytest.raises(CheckThatError, match=r"HTML.*code: offsets"):
        Corpus.read(path)


def test_convert_run_to_label_studio_writes_predictions(cli):
    write_jsonl("corpus.jsonl", [{"id": "7", "language": "en", "text": EMOJI_TEXT}])
    write_file("run.txt", format_tsv_rows("7 Doubt 7 11"))
    cli("convert", "corpus.jsonl", "--run", "run.txt", "--to", "label-studio", "-o", "tasks.json")
    (task,) = json.loads(Path("tasks.json").read_text("utf-8"))
    (result,) = task["predictions"][0]["result"]
    assert result["value"] == make_region(LIES, "Doubt")["value"]
    assert "annotations" not in task
    assert read_spans("tasks.json") == {"7": None}
    config = ElementTree.parse("tasks.xml")
    assert result["from_name"] == config.find("Labels").get("name")
    assert result["to_name"] == config.find("Text").get("name")
    assert len(config.findall("Labels/Label")) == 23
