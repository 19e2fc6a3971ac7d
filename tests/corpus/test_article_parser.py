"""Tests of `checkthat.corpus.article_parser`."""

import logging

import pytest
from helpers import write_file, write_jsonl

from checkthat import CheckThatError, Corpus


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ('{"id": 2, "text": ', "json"),
        ("[1]", "json"),
        ('{"id": 2}', "json"),
        ('{"id": 2, "text": "\\ud800"}', "json"),
        ('{"id": 1, "text": "b"}', "id"),
        ('{"id": 2, "text": "b", "language": "Elvish"}', "language"),
        ('{"id": 2, "text": "b", "part": "later"}', "part"),
        ('{"id": 2, "text": "b", "labels": [[0, 2, "Doubt"]]}', "past-end"),
    ],
)
def test_parse_invalid_record_reports_code_and_line(tmp_path, line, code):
    content = '\ufeff{"id": 1, "text": "a", "labels": []}\r\n\r\n' + line
    with pytest.raises(CheckThatError, match=rf"corpus.jsonl:3: .*\(code: {code}\)"):
        Corpus.read(write_file(tmp_path / "corpus.jsonl", content))


def test_parse_generic_part_column_counts_only_part_names():
    records = [{"text": "a", "subset": "test"}, {"text": "b", "subset": "tweets"}]
    assert [article.part for article in Corpus.read(records)] == ["test", "train"]


def test_resolve_columns_with_other_names_logs_overriding_options(tmp_path, caplog):
    caplog.set_level(logging.INFO, "checkthat")
    records = [{"paragraph_id": "a_1", "paragraph": "Such lies"}]
    (article,) = Corpus.read(write_jsonl(tmp_path / "arabic/dev.jsonl", records))
    assert (article.id, article.language, article.text) == ("a_1", "ar", "Such lies")
    assert "'paragraph'; text_column=" in caplog.text
    assert "'paragraph_id'; id_column=" in caplog.text


def test_resolve_columns_without_text_column_raises(tmp_path):
    path = write_file(tmp_path / "news.csv", "id,date,outlet\n1,2024-01-02,Daily Herald\n")
    with pytest.raises(CheckThatError, match=r"'date', 'outlet'.*text_column="):
        Corpus.read(path)


def test_resolve_columns_with_only_id_and_gold_raises():
    with pytest.raises(CheckThatError, match="text_column="):
        Corpus.read([{"id": 1, "frames": "Economic,Political"}])


def test_resolve_columns_without_header_fails(cli):
    write_file("news.csv", "101,The so-called experts lied.\n102,And then some more.\n")
    result = cli("convert", "news.csv", "-o", "out/")
    assert result.code == 2
    assert "'The so-called experts lied.'" in result.err
    assert "--text-column" in result.err


@pytest.mark.parametrize("name", ["post_id", "Item ID", "sample_idx"])
def test_read_table_with_distinct_id_like_column_uses_it_as_id(cli, name):
    path = write_file("posts.csv", f"{name},user_id,text\np7,u1,Such lies\np9,u2,Quiet\n")
    assert [article.id for article in Corpus.read(path)] == ["p7", "p9"]


@pytest.mark.parametrize("last_id", ["p0", ""])
def test_read_table_with_repeated_or_missing_id_like_value_numbers_articles(cli, last_id):
    post_ids = [*(f"p{index}" for index in range(60)), last_id]
    rows = "".join(f"{post_id},Such lies\n" for post_id in post_ids)
    corpus = Corpus.read(write_file("posts.csv", f"post_id,text\n{rows}"))
    assert [article.id for article in corpus] == list(map(str, range(1, 62)))
    assert [article.columns["post_id"] for article in corpus] == post_ids
