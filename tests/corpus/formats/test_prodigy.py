"""Tests of `checkthat.corpus.formats.prodigy`."""

from annotation_helpers import EMOJI_TEXT, EXPERTS, LIES, read_spans
from helpers import write_jsonl

from checkthat import agree


def make_answer(input_hash, text, answer, *offsets, session=None):
    spans = [
        {"start": start, "end": end, "token_start": 0, "label": "DOUBT"} for start, end in offsets
    ]
    record = {"text": text, "_input_hash": input_hash, "spans": spans, "answer": answer}
    return record | {"_annotator_id": session, "_session_id": session}


def test_read_prodigy_keeps_latest_accepted_answer(tmp_path):
    answers = [
        make_answer(1, EMOJI_TEXT, "accept", EXPERTS),
        make_answer(1, EMOJI_TEXT, "accept", LIES),
        make_answer(2, "Bad one", "reject", (0, 3)),
        make_answer(3, "Eh", "ignore"),
    ]
    expected = {"1": [(*LIES, "Doubt")], "2": None, "3": None}
    assert read_spans(write_jsonl(tmp_path / "db.jsonl", answers)) == expected


def test_read_prodigy_binary_questions_give_accepted_labels(tmp_path):
    answers = [
        {"text": EMOJI_TEXT, "_input_hash": 1, "label": label, "answer": answer}
        for label, answer in (("Morality", "accept"), ("Political", "reject"))
    ]
    path = write_jsonl(tmp_path / "db.jsonl", answers)
    assert read_spans(path, task="frames") == {"1": [(0, 0, "Morality")]}


def test_agree_prodigy_timestamp_sessions_count_as_one_annotator(tmp_path):
    answers = [
        make_answer(1, EMOJI_TEXT, "accept", EXPERTS, session="2027-01-04_09-15-00"),
        make_answer(1, EMOJI_TEXT, "accept", LIES, session="2027-01-05_14-50-21"),
    ]
    write_jsonl(tmp_path / "anna.jsonl", answers)
    write_jsonl(
        tmp_path / "db.jsonl", [make_answer(1, EMOJI_TEXT, "accept", LIES, session="news-ben")]
    )
    report = agree(tmp_path)
    assert report["annotators"] == ["anna", "news-ben"]
    assert report["alpha"] == 1
