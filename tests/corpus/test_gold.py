"""Tests of `checkthat.corpus.gold`."""

from pathlib import Path

import pytest
from helpers import format_tsv_rows, write_file, write_jsonl

from checkthat import Corpus, Row


@pytest.mark.parametrize(
    ("text", "start", "expected_offsets", "expected_code"),
    [
        ("😀😀 lies lies", 10, [(8, 12)], "utf16-offsets"),
        ("such lies", 12, [(5, 9)], "shifted-offsets"),
        ("lies lies", 2, [], "span-text"),
        ("Then the supplies came.", 0, [], "span-text"),
    ],
)
def test_parse_span_with_mismatched_text_repairs_or_drops_span(
    caplog, text, start, expected_offsets, expected_code
):
    span = {"technique": "Doubt", "start": start, "end": start + 4, "text": "lies"}
    (article,) = Corpus.read([{"text": text, "labels": [span]}])
    assert [(row.start, row.end) for row in article.gold] == expected_offsets
    assert f"code: {expected_code}" in caplog.text


@pytest.mark.parametrize(
    ("text", "quote", "end"),
    [
        ("Lies again. The supplies came.", "lies", 4),
        ("Big\u00a0 lies, big lies", "big lies", 9),
        ("Big\nlies, big lies", "Big lies", 8),
        ("e\u0301te\u0301, été", "été", 5),
    ],
)
def test_parse_span_with_equivalent_text_keeps_offsets(cli, text, quote, end):
    span = {"start": 0, "end": end, "technique": "Doubt", "text": quote}
    write_jsonl("corpus.jsonl", [{"id": 1, "text": text, "labels": [span]}])
    assert cli("convert", "corpus.jsonl", "-o", "gold.txt").err == ""
    assert Path("gold.txt").read_text() == format_tsv_rows(f"1 Doubt 0 {end}")


@pytest.mark.parametrize(
    ("start", "end", "expected_text"),
    [(2, 6, "- lies"), (3, 7, "'- lies")],
    ids=["ours", "foreign"],
)
def test_parse_spans_with_leading_apostrophe_follows_quotes(tmp_path, start, end, expected_text):
    span = f'{{""start"": {start}, ""end"": {end}, ""technique"": ""Doubt"", ""text"": ""lies""}}'
    (article,) = Corpus.read(
        write_file(tmp_path / "c.csv", f'id,text,labels\n1,\'- lies,"[{span}]"\n')
    )
    assert article.text == expected_text
    assert article.gold == (Row("1", "Doubt", start, end),)


@pytest.mark.parametrize(
    ("task", "labels", "expected_count"),
    [
        ("semeval2027-frames", ["Economic", "Political"], 1),
        ("semeval2020-tc", ["Doubt", "Slogans"], 2),
    ],
)
def test_parse_segments_with_equal_offsets_keeps_all_labels(task, labels, expected_count):
    segments = [{"start": 0, "end": 4, "labels": [label]} for label in labels]
    (article,) = Corpus.read([{"text": "Such lies", "segments": segments}], task=task)
    assert [row.label for row in article.gold] == labels
    assert article.segment_offsets == ((0, 4),) * expected_count


@pytest.mark.parametrize("end", [0, 4])
def test_parse_span_with_no_label_name_omits_span(end):
    spans = [
        {"technique": "no_technique", "start": 0, "end": end},
        {"technique": "Doubt", "start": 5, "end": 9},
    ]
    corpus = Corpus.read([{"text": "Such lies", "labels": spans[:count]} for count in (1, 2)])
    assert [article.gold for article in corpus] == [(), (Row("2", "Doubt", 5, 9),)]
