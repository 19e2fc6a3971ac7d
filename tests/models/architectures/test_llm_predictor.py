"""Tests of `checkthat.models.architectures.llm_predictor`."""

import json
import subprocess
import sys
from pathlib import Path
from threading import Barrier, Event

import pytest
from helpers import format_tsv_rows, write_file, write_jsonl
from llm_server import LLM_OPTIONS, HttpError, Truncated, format_spans, get_text

import checkthat
from checkthat.core.records import Row
from checkthat.models.architectures.llm_predictor import vote_on_spans

PREDICT = "predict", "model", "texts.jsonl", "-o", "run.txt"
TEXTS = [f"A mess, number {number}." for number in range(1, 18)]
ANSWER = format_spans(("mess", "Doubt"))


def predict_scores(**options):
    rows = checkthat.predict("model", "texts.jsonl", scores=True, **options)["en"].rows
    return {row.label: row.score for row in rows}


def test_predict_sends_16_requests_at_once(cli, server, train_without_gold):
    train_without_gold(*TEXTS, retries=0)
    barrier = Barrier(16, timeout=60)

    def respond(request):
        if len(server.requests) > 1:
            barrier.wait()
        return ANSWER

    server.respond = respond
    assert cli(*PREDICT).code == 0
    assert len(Path("run.txt").read_text().splitlines()) == 17


def test_predict_failed_request_writes_nothing_and_rerun_asks_only_for_it(
    cli, server, train_without_gold
):
    train_without_gold(*TEXTS[:9], retries=1)
    server.respond = lambda request: HttpError(500) if "9" in get_text(request) else ANSWER
    result = cli(*PREDICT)
    assert result.code == 1
    assert "article 9" in result.err
    assert not Path("run.txt").exists()
    answered = {get_text(request) for request in server.requests} - {TEXTS[8]}
    server.requests, server.respond = [], lambda request: ANSWER
    assert cli(*PREDICT, "--force").code == 0
    assert sorted(map(get_text, server.requests)) == sorted(set(TEXTS[:9]) - answered)
    assert len(Path("run.txt").read_text().splitlines()) == 9


def test_predict_after_kill_repeats_no_answered_request(cli, server, train_without_gold):
    train_without_gold(*TEXTS[:5], concurrency=1)
    is_waiting, is_killed = Event(), Event()

    def respond(request):
        if len(server.requests) == 4:
            is_waiting.set()
            is_killed.wait(120)
        return ANSWER

    server.respond = respond
    with subprocess.Popen([sys.executable, "-m", "checkthat", *PREDICT]) as process:
        assert is_waiting.wait(120)
        process.kill()
    is_killed.set()
    assert cli(*PREDICT, "--resume").code == 0
    assert list(map(get_text, server.requests)) == [*TEXTS[:4], *TEXTS[3:5]]


def test_predict_changed_prompt_misses_cache(cli, server, train_without_gold):
    train_without_gold("A mess.")
    checkthat.load("model")("A mess.")
    checkthat.load("model")("A mess.")
    assert len(server.requests) == 1
    template = f"--set=template={write_file('prompt.txt', '{text}')}"
    cli("train", "texts.jsonl", *LLM_OPTIONS, template, "-o", "other")
    checkthat.load("other")("A mess.")
    assert len(server.requests) == 2


def test_predict_corrupt_answer_keeps_complete_spans_and_reports_losses(
    cli, server, train_without_gold
):
    train_without_gold("A mess. A disgrace.")
    spans = ("MESS", "Doubt"), ("invented words", "Doubt"), ("A", "Typo"), ("disgrace", "Slogans")
    answer = format_spans(*spans, ("A mess", "Repetition"))[:-12]
    server.respond = lambda request: Truncated(f"<think>[]</think>```json\n{answer}")
    result = cli(*PREDICT)
    assert Path("run.txt").read_text() == format_tsv_rows("1 Doubt 2 6", "1 Slogans 10 18")
    assert "tokens: 100" in result.err
    model = checkthat.load("model")
    model("A mess. A disgrace.")
    counts = {key: count for key, count in model.predictor.usage.items() if count}
    assert counts == {
        "cached": 1,
        "unlocated_quotes": 1,
        "unknown_labels": 1,
        "truncated_answers": 1,
    }


@pytest.mark.parametrize("response", ["I cannot help.", None, Truncated("<think>Let me see")])
def test_predict_response_without_answer_fails_and_is_not_cached(
    cli, server, train_without_gold, response
):
    train_without_gold("A mess.")
    server.respond = lambda request: response
    result = cli(*PREDICT)
    assert result.code == 1
    assert "article 1" in result.err
    assert not Path("run.txt").exists()
    server.respond = lambda request: ANSWER
    assert len(checkthat.load("model")("A mess.")) == 1


def test_predict_response_without_answer_is_requested_again(server, train_without_gold):
    train_without_gold("A mess.")
    server.respond = lambda request: ANSWER if len(server.requests) > 1 else "Gladly!"
    assert predict_scores() == {"Doubt": 1}


def test_predict_skip_unparsable_counts_response_as_no_labels(cli, server, train_without_gold):
    train_without_gold(*TEXTS[:2], skip_unparsable=True)
    server.respond = lambda request: ANSWER if "2" in get_text(request) else "No."
    assert "answer: 1" in cli(*PREDICT).err
    assert Path("run.txt").read_text() == format_tsv_rows("2 Doubt 2 6")


def test_predict_long_article_offsets_refer_to_whole_text(server, train_without_gold):
    text = "\ufeff" + "".join(f"Paragraph {number} is a mess 😀.\r\n\r\n" for number in range(9))
    train_without_gold("Any text.", window=40)
    server.respond = lambda request: ANSWER
    spans = checkthat.load("model")(text)
    assert [span.start for span in spans] == [18 + 28 * number for number in range(9)]
    assert {span.text for span in spans} == {"mess"}


def test_predict_blank_text_sends_no_request(server, train_without_gold):
    train_without_gold("Any text.")
    assert checkthat.load("model")(["", " \n"]) == [[], []]
    assert server.requests == []


def test_predict_samples_give_vote_shares(server, train_without_gold):
    train_without_gold("A total mess.", samples=4)
    answers = [[("total mess", "Doubt"), ("mess", "Slogans")], [("A total mess", "Doubt")]]
    answers += [[("total mess", "Doubt")], []]
    server.respond = lambda request: format_spans(*answers[request["seed"]])
    assert predict_scores() == {"Doubt": 0.75, "Slogans": 0.25}
    assert [span.text for span in checkthat.load("model")("A total mess.")] == ["total mess"]
    assert all(request["temperature"] > 0 for request in server.requests)


def test_train_samples_tunes_threshold_on_held_out_articles(cli, server):
    records = [{"id": text, "text": text, "labels": [[2, 6, "Doubt"]]} for text in TEXTS]
    records = [record | {"id": index, "language": "en"} for index, record in enumerate(records)]
    answers = [ANSWER, ANSWER, format_spans(("number", "Slogans")), "[]", "[]"]
    server.respond = lambda request: answers[request["seed"]]
    cli("train", write_jsonl("gold.jsonl", records), *LLM_OPTIONS, "--set=samples=5", "-o", "model")
    assert [span[2:4] for span in checkthat.load("model")("A mess, number 99.")] == [("Doubt", 0.4)]


def test_vote_on_spans_keeps_overlapping_spans_of_one_sample():
    rows = [Row("1", "Doubt", 0, 10), Row("1", "Doubt", 0, 9)]
    assert sorted(vote_on_spans([rows])) == sorted(rows)


@pytest.mark.parametrize(
    ("task", "labels", "expected"),
    [
        ("frames", ["Economic", "Morality"], {"Economic": 1, "Morality": 1}),
        ("genre", ["opinion", "satire"], {"opinion": 0.8, "reporting": 0, "satire": 0.2}),
    ],
)
def test_predict_long_article_combines_windows(server, train_without_gold, task, labels, expected):
    train_without_gold("a" * 39 + "\n" + "b" * 10, task=task, window=40)
    server.respond = lambda request: json.dumps({"labels": [labels["b" in get_text(request)[:1]]]})
    assert predict_scores() == expected


def test_predict_single_label_task_with_unknown_label_fails(cli, server, train_without_gold):
    train_without_gold("A mess.", task="genre")
    server.respond = lambda request: '{"labels": ["poetry"]}'
    result = cli(*PREDICT)
    assert result.code == 1
    assert "poetry" in result.err


def test_predict_one_label_span_task_accepts_bare_quotes(server, train_without_gold):
    train_without_gold("A mess.", task="semeval2020-si")
    server.respond = lambda request: '["mess"]'
    assert [span[:2] for span in checkthat.load("model")("A mess.")] == [(2, 6)]
