"""Tests of `checkthat.formats.tables` and `record_parsers`."""

import csv
import sys

import pandas as pd
import pytest
from helpers import write_file
from hypothesis import given
from hypothesis import strategies as st

from checkthat import CheckThatError, Corpus, Row, Run
from checkthat.formats.record_parsers import parse_csv_records
from checkthat.formats.tables import serialize_table


def read_texts(path):
    return {article.id: article.text for article in Corpus.read(path)}


@pytest.mark.parametrize("prefix", ["'-", "'=", "'+", "'@"])
def test_corpus_read_external_csv_retains_leading_apostrophe(cli, prefix):
    text = f'id,language,text,labels\r\n1,en,{prefix} lies,"[[3, 7, ""Doubt""]]"\r\n'
    (article,) = Corpus.read(write_file("news.csv", text))
    assert article.text == f"{prefix} lies"
    assert article.text[article.gold[0].start : article.gold[0].end] == "lies"


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
@given(st.lists(st.text("'-=@ a\"\t,\r\n1", min_size=1), min_size=1, max_size=4))
def test_serialize_table_any_cell_reads_back_equal(suffix, texts):
    records = [{"id": str(index), "text": text} for index, text in enumerate(texts)]
    data = serialize_table(records, suffix).decode()
    assert [record for _, record in parse_csv_records(data, any)] == records


def test_serialize_table_formula_is_escaped():
    data = serialize_table([{"text": "=1+1"}, {"text": "two"}], ".csv")
    assert data == b"text,apostrophe_escaped\r\n'=1+1,true\r\ntwo,\r\n"


def test_corpus_read_single_column_row_equal_to_header_is_an_article(cli):
    path = write_file("news.csv", 'text\nFirst one\ntext\n"Third,\none"\n')
    assert read_texts(path) == {"1": "First one", "2": "text", "3": "Third,\none"}


def test_corpus_read_pipe_delimited_csv_splits_columns(cli):
    assert read_texts(write_file("news.csv", "id|text\n7|Lies, all lies\n")) == {
        "7": "Lies, all lies"
    }


def test_corpus_read_short_csv_row_raises_with_line(cli):
    path = write_file("news.csv", "id,text,outlet\n1,These clowns lie\nand betray us,Herald\n")
    with pytest.raises(CheckThatError, match=r"news\.csv:3: "):
        Corpus.read(path)


def test_corpus_read_rows_without_optional_last_cell_are_padded(cli):
    path = write_file("news.tsv", "id\ttext\toutlet\tnote\n1\tOne\tA\n2\tTwo\tB\n3\tSix\tC\tx\n")
    assert read_texts(path) == {"1": "One", "2": "Two", "3": "Six"}


def test_corpus_read_unquoted_tsv_retains_quotes(cli):
    path = write_file("news.tsv", 'id\ttext\n1\t"Lies\n2\tmore" lies\n')
    assert read_texts(path) == {"1": '"Lies', "2": 'more" lies'}


def test_read_parquet_with_range_index_returns_its_ids(cli):
    frame = pd.DataFrame(
        {"text": ["a", "b"], "label": "satire"}, pd.RangeIndex(101, 103, name="id")
    )
    frame.to_parquet("news.parquet")
    assert read_texts("news.parquet") == {"101": "a", "102": "b"}
    assert Run.read("news.parquet").rows == (Row("101", "satire"), Row("102", "satire"))


def test_run_read_parquet_without_pyarrow_raises(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(CheckThatError, match="pyarrow"):
        Run.read(write_file("run.parquet", b"PAR1"))


def test_corpus_read_long_csv_cell_restores_field_size_limit(cli):
    limit = csv.field_size_limit()
    text = "word " * limit
    assert read_texts(write_file("news.csv", f"id,text\n1,{text}\n")) == {"1": text}
    assert csv.field_size_limit() == limit
