"""Tests of `checkthat.corpus.formats.doccano`."""

import pytest
from annotation_helpers import EMOJI_TEXT, LIES, read_spans
from helpers import read_records, write_file, write_jsonl

from checkthat import CheckThatError, Corpus


def make_record(*spans, article_id=1, text=EMOJI_TEXT):
    return {"id": article_id, "text": text, "label": spans, "Comments": []}


def test_read_doccano_converts_utf16_offsets(tmp_path):
    path = write_jsonl(tmp_path / "anna.jsonl", [make_record([8, 12, "Doubt"])])
    assert read_spans(path) == {"1": [(*LIES, "Doubt")]}


def test_read_doccano_word_aligned_code_points_are_kept(tmp_path):
    path = write_jsonl(tmp_path / "script.jsonl", [make_record([*LIES, "Doubt"])])
    assert read_spans(path) == {"1": [(*LIES, "Doubt")]}


@pytest.mark.parametrize("idle_records", [[make_record()], []])
def test_read_doccano_idle_member_is_skipped(tmp_path, idle_records):
    write_jsonl(tmp_path / "anna.jsonl", [make_record([8, 12, "Doubt"])])
    write_jsonl(tmp_path / "admin.jsonl", idle_records)
    assert [row[1:4] for row in Corpus.read(tmp_path).gold().rows] == [("Doubt", *LIES)]


@pytest.mark.parametrize("export_keys", [{"Comments": []}, {}])
def test_agree_doccano_round_trip_outvotes_single_annotators_span(cli, export_keys):
    write_file("news.csv", "id,text\n1,Such lies\n2,The bus left\n")
    cli("convert", "news.csv", "--to", "doccano", "-o", "import.jsonl")
    first, second = read_records("import.jsonl")
    for annotator, spans in {"anna": [[4, 7, "Slogans"]], "ben": [], "eve": []}.items():
        records = [first | {"label": [[5, 9, "Doubt"]]}, second | {"label": spans}]
        write_jsonl(f"exports/{annotator}.jsonl", [record | export_keys for record in records])
    report = cli("agree", "exports", "-o", "gold.jsonl", "--format", "json").json
    assert read_spans("gold.jsonl") == {"1": [(5, 9, "Doubt")], "2": []}
    assert report["votes"] == {"kept": 1, "open": 0, "outvoted": 1}
    assert report["alpha"] < 1


def test_read_doccano_unapproved_text_has_no_gold(tmp_path):
    records = [
        {"id": 1, "text": "Lies", "labels": [[0, 4, "Doubt"]], "annotation_approver": "anna"},
        {"id": 2, "text": "Quiet", "labels": [], "annotation_approver": "anna"},
        {"id": 3, "text": "Later", "labels": [], "annotation_approver": None},
    ]
    expected = {"1": [(0, 4, "Doubt")], "2": [], "3": None}
    assert read_spans(write_jsonl(tmp_path / "anna.jsonl", records)) == expected


def test_read_doccano_long_tail_without_labels_requires_approval(tmp_path):
    records = [
        make_record([0, 4, "Doubt"], article_id=number, text=f"Lies {number}")
        for number in range(10)
    ]
    records += [make_record(article_id=number, text=f"Text {number}") for number in range(10, 20)]
    with pytest.raises(CheckThatError, match=r"10 of 20.*code: unopened"):
        Corpus.read(write_jsonl(tmp_path / "anna.jsonl", records))
    records[-1]["approved"] = True
    assert read_spans(write_jsonl(tmp_path / "anna.jsonl", records))["19"] == []
