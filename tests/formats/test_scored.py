"""Tests of `checkthat.formats.scored`."""

import pytest
from helpers import SAMPLE_PATH, read_records, write_file, write_jsonl

import checkthat


def test_fit_scored_run_preserves_task_and_articles_without_spans(cli):
    records = [
        {"id": "1", "text": "The so-called experts lied."},
        {"id": "2", "text": "A quiet day."},
    ]
    checkthat.train(SAMPLE_PATH, "model", recipe="lexicon", task="araieval2024")
    texts = write_jsonl("en.jsonl", records)
    assert cli("predict", "model", texts, "--scores", "-o", "scored").code == 0
    assert cli("fit", "scored", "-o", "upload").code == 0
    assert [record["id"] for record in read_records("upload/task1_en.jsonl")] == ["1", "2"]


def test_fit_scored_run_of_unknown_task_raises_with_its_name(cli):
    text = '# thresholds {"common": 0.1, "task": "mine"}\n1\tDoubt\t4\t21\t0.5\n'
    with pytest.raises(checkthat.CheckThatError, match=r"'mine'.*task="):
        checkthat.fit(write_file("scored.txt", text), "run.txt")
