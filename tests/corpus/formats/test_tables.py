"""Tests of `checkthat.corpus.formats.tables`."""

import json
from collections import Counter

import pandas as pd
import pytest
from helpers import SAMPLE_PATH, load_articles, read_records, write_file, write_semeval_corpus

import checkthat
from checkthat import CheckThatError, Corpus, Row
from checkthat.core.tasks import BASE_TASKS


def read_texts(path):
    return [(article.id, article.text) for article in Corpus.read(path)]


@pytest.mark.parametrize(
    "content",
    [
        'id, text\n1, "Such lies, they say"\n',
        "sep=;\nExport of 2024;\n\nid;text\r\n1;Such lies, they say\r\n;\r\n",
        '```json\n[{"id": 1, "text": "Such lies, they say"}]\n```\n',
        "id\tstory\toutlet\n1\tSuch lies, they say\tHerald\n",
        "id|text\n1|Such lies, they say\n",
    ],
)
def test_read_table_dialect_returns_clean_texts(tmp_path, content):
    path = write_file(tmp_path / ("news.json" if "json" in content else "news.csv"), content)
    assert read_texts(path) == [("1", "Such lies, they say")]


def test_read_table_with_row_equal_to_header_keeps_row(tmp_path):
    path = write_file(tmp_path / "news.csv", "text\nfirst\ntext\nthird\n")
    assert read_texts(path) == [("1", "first"), ("2", "text"), ("3", "third")]


def test_read_table_with_short_row_reports_its_line(tmp_path):
    content = "id,text,outlet\n1,These clowns lie\nand betray us,Herald\n"
    with pytest.raises(CheckThatError, match=r"news.csv:3: .*code: columns"):
        Corpus.read(write_file(tmp_path / "news.csv", content))


def test_read_table_xlsx_returns_texts_and_gold(tmp_path):
    frame = pd.DataFrame({"id": [101, 102], "text": ["A joke.", "A report."]})
    frame.assign(genre=["satire", None]).to_excel(tmp_path / "news.xlsx", index=False)
    assert read_texts(tmp_path / "news.xlsx") == [("101", "A joke."), ("102", "A report.")]
    golds = [article.gold for article in Corpus.read(tmp_path / "news.xlsx")]
    assert golds == [(Row("101", "satire"),), None]


def test_read_table_parquet_with_range_index_returns_its_ids(tmp_path):
    frame = pd.DataFrame({"id": [101, 102, 103], "text": ["a", "b", "c"]})
    frame.set_index("id").to_parquet(tmp_path / "news.parquet")
    assert read_texts(tmp_path / "news.parquet") == [("101", "a"), ("102", "b"), ("103", "c")]


def test_audit_dataframe_with_task_column_reads_it_as_metadata():
    frame = pd.DataFrame({"text": ["A joke."], "genre": ["satire"], "task": ["news"]})
    assert list(checkthat.audit(frame)["counts"]) == ["genre"]


@pytest.mark.parametrize("task", BASE_TASKS.values(), ids=BASE_TASKS)
@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "parquet"])
def test_convert_semeval_directory_to_table_preserves_articles(tmp_path, task, suffix):
    directory, table = write_semeval_corpus(tmp_path / "semeval"), tmp_path / f"corpus.{suffix}"
    articles = load_articles([directory], task)
    assert Counter(article.language for article in articles) == {"en": 12, "de": 10}
    checkthat.convert(directory, table, task=task)
    assert load_articles([table], task) == articles


def test_read_table_indented_json_array_equals_json_lines(tmp_path):
    path = write_file(tmp_path / "corpus.json", json.dumps(read_records(), indent=2))
    assert list(Corpus.read(path)) == list(Corpus.read(SAMPLE_PATH))
