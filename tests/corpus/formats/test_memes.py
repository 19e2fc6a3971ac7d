"""Tests of `checkthat.corpus.formats.memes`."""

from helpers import write_file
from siblings import write_sibling_corpus

import checkthat


def test_read_semeval2024_resolves_parts_languages_and_line_breaks(cli):
    data = write_sibling_corpus("semeval2024")
    write_file(
        data / "release/subtask1/validation.json", '[{"id": "1", "text": "a", "labels": []}]'
    )
    write_file(data / "release/subtask1/dev_unlabeled.json", '[{"id": "200", "text": "b"}]')
    write_file(data / "release/subtask2a/train.json", '[{"id": "2", "text": "c", "labels": []}]')
    write_file(
        data / "labels/test_subtask1_md.json", '[{"id": "3", "text": "d\\\\ne", "labels": []}]'
    )
    articles = {article.id: article for article in checkthat.Corpus.read(data, task="semeval2024")}
    assert articles["1"].part == "train"
    assert articles["200"].gold
    assert "2" not in articles
    assert (articles["3"].language, articles["3"].text) == ("mk", "d\ne")


def test_infer_tasks_semeval2024_directory_returns_its_task(cli):
    assert checkthat.Corpus.read(write_sibling_corpus("semeval2024")).task.name == "semeval2024"


def test_infer_tasks_semeval2021_directory_requires_task(cli):
    result = cli("train", write_sibling_corpus("semeval2021-spans"), "-o", "model")
    assert result.code == 2
    assert "semeval2021-spans and semeval2021-labels" in result.err
    assert "--task" in result.err
