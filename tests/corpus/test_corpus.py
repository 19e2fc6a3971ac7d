"""Tests of `checkthat.corpus.corpus`."""

import pandas as pd
import pytest
from helpers import SAMPLE_PATH

import checkthat
from checkthat import CheckThatError, Corpus, Row, Task

GENRE_RECORDS = [{"id": "1", "text": "A joke.", "genre": "satire"}]


def test_select_by_language_returns_matching_articles():
    corpus = Corpus.read(SAMPLE_PATH)
    assert len(corpus) == 44
    assert len(corpus.select(languages="ge")) == 10


def test_gold_scored_against_its_corpus_has_f1_of_1():
    corpus = Corpus.read(SAMPLE_PATH)
    assert checkthat.score(corpus, corpus.gold())["f1"] == 1


def test_to_dataframe_reads_back_equal():
    corpus = Corpus.read(SAMPLE_PATH)
    assert list(Corpus.read(corpus.to_dataframe())) == list(corpus)


@pytest.mark.parametrize(
    "build_corpus",
    [
        lambda: Corpus(GENRE_RECORDS, Task.read("genre")),
        lambda: Corpus(GENRE_RECORDS, "genre"),
        lambda: Corpus(GENRE_RECORDS),
        lambda: Corpus(pd.DataFrame(GENRE_RECORDS)),
        lambda: Corpus.read(GENRE_RECORDS),
        lambda: Corpus.read(iter(GENRE_RECORDS)),
    ],
)
def test_corpus_from_records_keeps_gold(build_corpus):
    corpus = build_corpus()
    assert corpus.task.name == "genre"
    assert corpus[0].gold == (Row("1", "satire"),)


def test_read_gold_of_two_tasks_requires_task():
    with pytest.raises(CheckThatError, match=r"genre and frames.*task="):
        Corpus.read([GENRE_RECORDS[0] | {"frames": ["Economic"]}])


def test_read_does_not_mutate_records():
    records = [dict(GENRE_RECORDS[0])]
    Corpus.read(records)
    assert records == GENRE_RECORDS


def test_read_unknown_input_format_raises():
    with pytest.raises(CheckThatError, match=r"input_format.*'yaml'"):
        Corpus.read(SAMPLE_PATH, input_format="yaml")
