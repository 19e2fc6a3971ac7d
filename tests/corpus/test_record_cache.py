"""Tests of `checkthat.corpus.record_cache`."""

import pytest
from helpers import make_lies_records, write_file, write_jsonl

from checkthat import CheckThatError, Corpus
from checkthat.corpus.record_cache import RecordCache


@pytest.mark.parametrize("streaming", [False, True])
def test_read_records_after_sampling_returns_every_record_each_time(tmp_path, streaming):
    records = make_lies_records(range(5))
    path, cache = write_jsonl(tmp_path / "corpus.jsonl", records), RecordCache(streaming=streaming)
    assert cache.sample_records(path, 2) == records[:2]
    for _ in range(2):
        assert list(cache.read_records(path)) == list(enumerate(records, 1))


def test_read_records_raises_error_that_sampling_suppressed(tmp_path):
    path, cache = (
        write_file(tmp_path / "corpus.csv", "id,text\n1,é\n".encode("cp1252")),
        RecordCache(),
    )
    assert cache.read_first_record(path) == {}
    with pytest.raises(CheckThatError, match="UTF-8"):
        cache.read_records(path)


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
@pytest.mark.parametrize("path", ["data/news.txt", "data"])
def test_detect_table_format_txt_with_header_reads_rows(cli, path, delimiter):
    rows = [("id", "text"), ("7", "Such lies"), ("8", "A quiet day")]
    write_file("data/news.txt", "\ufeff" + "".join(delimiter.join(row) + "\r\n" for row in rows))
    assert [(article.id, article.text) for article in Corpus.read(path)] == rows[1:]


@pytest.mark.parametrize("headline", ["Text, body and soul", "Content\tof a very long headline"])
def test_detect_table_format_txt_with_headline_reads_one_article(tmp_path, headline):
    (article,) = Corpus.read(write_file(tmp_path / "news.txt", f"{headline}\nMore, more.\n"))
    assert article.id == "news"


def test_input_format_texts_overrides_detected_table(tmp_path):
    path = write_file(tmp_path / "news.txt", "id\ttext\n7\tSuch lies\n")
    (article,) = Corpus.read(path, input_format="texts")
    assert article.text == "id\ttext\n7\tSuch lies\n"


@pytest.mark.parametrize("streaming", [False, True])
def test_scan_records_leaves_records_readable(tmp_path, streaming):
    path = write_file(tmp_path / "posts.csv", "post_id,text\np7,Lies\np9,Quiet\n")
    cache = RecordCache(streaming=streaming)
    assert [record["post_id"] for record in cache.scan_records(path)] == ["p7", "p9"]
    assert [record["post_id"] for _, record in cache.read_records(path)] == ["p7", "p9"]
