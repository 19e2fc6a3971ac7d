"""Tests of `checkthat.formats.quote_matching`."""

import re
from pathlib import Path
from unicodedata import normalize

import pandas as pd
import pytest
from helpers import format_tsv_rows, write_file, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

import checkthat
from checkthat.formats.quote_matching import Quote, locate_quotes

TEXT = (
    "\ufeffThe so-called “experts” lie.\r\nThey told us that the café’s owners were traitors,"
    " and nothing but traitors… Believe me: lies, lies and more lies!!! 😀 Wake up."
)
ARTICLES = [{"id": "7", "language": "en", "text": TEXT}]


def find_offsets(quote, occurrence=0, text=TEXT):
    start = -1
    for _ in range(occurrence + 1):
        start = text.index(quote, start + 1)
    return start, start + len(quote)


def locate_offsets(*quotes, text=TEXT):
    quote_objects = [
        quote if isinstance(quote, Quote) else Quote(quote, "Doubt") for quote in quotes
    ]
    return [match and match[0] for match in locate_quotes(text, quote_objects)]


@pytest.mark.parametrize(
    ("quote", "expected_text"),
    [
        ("THE SO-CALLED", "The so-called"),
        ('so called "experts"', "so-called “experts”"),
        ("lie. They  told", "lie.\r\nThey told"),
        (normalize("NFD", "the café"), "the café"),
        ("cafe's owners", "café’s owners"),
        ("«Believe me»", "Believe me"),
        ("but traitors...", "but traitors…"),
        ("They told [...] were traitors", "They told us that the café’s owners were traitors"),
        ("and nothnig but traitor", "and nothing but traitors"),
        ("They told that the café’s owners", "They told us that the café’s owners"),
        ("!!!", "!!!"),
        ("😀 wake up.", "😀 Wake up."),
    ],
)
def test_locate_quotes_inexact_copy_returns_original_offsets(quote, expected_text):
    assert locate_offsets(quote) == [find_offsets(expected_text)]


@pytest.mark.parametrize(
    "quote", ["rait", "tries", "they sold us out", "Wake up ... They told", "???", "were heroes"]
)
def test_locate_quotes_absent_quote_returns_none(quote):
    assert locate_offsets(quote) == [None]


def test_locate_quotes_repeated_quote_uses_order_boundaries_and_offsets():
    assert locate_offsets("lies", "lies", "lies") == [
        find_offsets("lies", index) for index in range(3)
    ]
    assert locate_offsets("nothing but", "traitors")[1] == find_offsets("traitors", 1)
    assert locate_offsets("traitors", "nothing but")[0] == find_offsets("traitors")
    assert locate_offsets("more", "lies", "experts", "lies")[1::2] == [
        find_offsets("lies", 2),
        find_offsets("lies"),
    ]
    assert locate_offsets("rat", text="A pirate, rats, a rat.") == [(18, 21)]
    start_hint = find_offsets("lies", 2)[0] - 2
    assert locate_offsets(Quote("lies", "Doubt", start_hint, start_hint + 4)) == [
        find_offsets("lies", 2)
    ]
    assert (
        locate_offsets(Quote("lies", "Doubt"), Quote("lies", "Slogans"))
        == [find_offsets("lies")] * 2
    )


def test_locate_quotes_unspaced_or_vocalized_script_returns_offsets():
    assert locate_offsets("骗子", text="他们都是骗子。") == [(4, 6)]
    assert locate_offsets("الكذب", text="هذا والكَذِبُ كثير") == [(5, 13)]


def test_locate_quotes_matching_offsets_are_unchanged():
    start, end = find_offsets(" lies ")
    assert locate_quotes(TEXT, [Quote("LIES", "Doubt", start, end)]) == [((start, end), None)]


@given(st.text(max_size=40), st.lists(st.text(min_size=1, max_size=12), max_size=4), st.data())
def test_locate_quotes_arbitrary_input_returns_offsets_within_text(text, quotes, data):
    suffix = text[data.draw(st.integers(0, 40)) :].strip()
    for start, end in filter(
        None, locate_offsets(*filter(str.strip, [*quotes, suffix]), text=text)
    ):
        assert 0 <= start < end <= len(text)


def write_quoted_run(*labels):
    write_jsonl("articles.jsonl", ARTICLES)
    return write_jsonl("run.jsonl", [{"id": 7, "labels": []}, {"id": 7, "labels": list(labels)}])


def format_span_line(quote, occurrence=0):
    return "7 Doubt {} {}".format(*find_offsets(quote, occurrence))


@pytest.mark.parametrize(
    "command",
    [
        "convert articles.jsonl --run run.jsonl -o out.txt",
        "validate run.jsonl --articles articles.jsonl --fix out.txt",
    ],
)
def test_convert_lenient_reports_dropped_and_moved_quotes(cli, command):
    write_quoted_run(
        {"technique": "doubt", "text": "experts"},
        {"technique": "Doubt", "text": "traitors", "start": 110, "end": 112},
        {"technique": "Doubt", "text": "never said"},
        {"technique": "Sarcasm", "text": "Wake up"},
    )
    result = cli(*command.split())
    assert result.code == 1
    assert not Path("out.txt").exists()
    assert "run.jsonl:2" in result.err + result.out
    result = cli(*command.split(), "--lenient")
    assert Path("out.txt").read_text() == format_tsv_rows(
        format_span_line("experts"), format_span_line("traitors", 1)
    )
    assert re.search(r"\b2 \w+ rows", result.out)
    assert "quote-moved" in result.err + result.out


def test_score_lenient_missing_quote_counts_as_false_positive(cli):
    run = write_quoted_run(
        {"label": "Doubt", "quote": "experts"}, {"label": "Doubt", "quote": "never said"}
    )
    gold = write_file("gold.txt", format_tsv_rows(format_span_line("experts")))
    report = checkthat.score(gold, run, articles="articles.jsonl", lenient=True)
    assert (report["micro"]["precision"], report["micro"]["recall"]) == (0.5, 1)


def test_convert_fenced_json_with_label_map_writes_offsets(cli):
    write_quoted_run()
    write_file(
        "answer.json", '```json\n[{"id": 7, "annotations": [{"type": 3, "text": "Wake up"}]}]\n```'
    )
    options = "--label-map", write_file("map.txt", "3\tDoubt\n"), "-o", "out.txt"
    cli("convert", "articles.jsonl", "--run", "answer.json", *options)
    assert Path("out.txt").read_text() == format_tsv_rows(format_span_line("Wake up"))


def test_score_quotes_without_articles_reports_single_error(cli):
    run = write_quoted_run(*[{"technique": "Doubt", "text": "lies"}] * 3)
    result = cli("score", write_file("gold.txt", format_tsv_rows(format_span_line("lies"))), run)
    assert result.code == 1
    assert result.err.count("\n") == 1
    assert "--articles" in result.err
    with pytest.raises(checkthat.CheckThatError, match="articles="):
        checkthat.Run.read(run)


def test_run_read_table_with_text_and_offsets_preserves_offsets(cli):
    corpus = checkthat.Corpus.read(ARTICLES)
    table = pd.DataFrame([{"id": 7, "label": "Doubt", "text": "experts"}])
    for source in (table, write_file("run.csv", table.to_csv(index=False))):
        assert checkthat.Run.read(source, articles=corpus).to_bytes().decode() == format_tsv_rows(
            format_span_line("experts")
        )
    table = table.assign(start=1, end=4)
    for source in (table, write_file("run.csv", table.to_csv(index=False))):
        assert checkthat.Run.read(source, articles=corpus).rows[0][2:4] == (1, 4)
    run = write_jsonl("run.jsonl", table.assign(text=TEXT).to_dict("records"))
    assert checkthat.Run.read(run, articles=corpus).rows[0][2:4] == (1, 4)
