"""Tests of `checkthat.workflows.shared.chat_export`, through `convert --to chat`."""

import json
from pathlib import Path

import pytest
from helpers import SAMPLE_PATH, read_records, write_file, write_jsonl
from llm_server import LLM_OPTIONS, serve_llm

import checkthat

CONVERT = "convert", "--to", "chat"


def read_texts(path):
    return [record["messages"][-2]["content"] for record in read_records(path)]


@pytest.fixture
def corpus(cli):
    texts = {"train": ["A mess.", "A copy."], "dev": ["A copy."], "test": ["A secret."]}
    records = [
        {"id": index, "part": part, "text": text, "labels": [[2, 6, "Doubt"]]}
        for part in texts
        for index, text in enumerate(texts[part])
    ]
    return write_jsonl("corpus.jsonl", records)


def test_convert_chat_file_holds_train_gold_only(cli, corpus):
    assert cli(*CONVERT, corpus, "-o", "chat.jsonl").code == 0
    (record,) = read_records("chat.jsonl")
    assert [message["role"] for message in record["messages"]] == ["system", "user", "assistant"]
    assert record["messages"][1]["content"] == "A mess."
    answer = json.loads(record["messages"][2]["content"])
    assert answer == {"spans": [{"quote": "mess", "label": "Doubt"}]}


def test_convert_chat_directory_holds_file_per_part(cli, corpus):
    assert cli(*CONVERT, corpus, "-o", "chat/").code == 0
    assert read_texts("chat/train.jsonl") == ["A mess."]
    assert read_texts("chat/dev.jsonl") == ["A copy."]


def test_convert_chat_part_selects_that_part(cli, corpus):
    assert cli(*CONVERT, corpus, "--part", "dev", "-o", "chat.jsonl").code == 0
    assert read_texts("chat.jsonl") == ["A copy."]


@pytest.mark.parametrize("is_customized", [False, True])
def test_convert_chat_answers_replayed_to_predict_give_the_gold(
    cli, tmp_path, monkeypatch, is_customized
):
    template = write_file("prompt.txt", "{labels}\n\nText: {text}")
    settings = [f"--set=template={template}", "--set=window=250"] if is_customized else []
    cli(*CONVERT, SAMPLE_PATH, "--languages", "en", *settings, "-o", "chat.jsonl")
    conversations = [record["messages"] for record in read_records("chat.jsonl")]
    answers = {json.dumps(messages[:-1]): messages[-1]["content"] for messages in conversations}
    with serve_llm(tmp_path / "cache", monkeypatch) as server:
        server.respond = lambda request: answers[json.dumps(request["messages"])]
        cli("train", *LLM_OPTIONS, *settings, "--set=retries=0", "-o", "model")
        run = checkthat.predict("model", SAMPLE_PATH, languages="en")
    assert checkthat.score(SAMPLE_PATH, run, languages="en")["f1"] == 1


@pytest.mark.parametrize("options", [("--to", "chat", "--set=examples=3"), ("--set=window=99",)])
def test_convert_inapplicable_setting_fails(cli, corpus, options):
    assert cli("convert", corpus, *options, "-o", "chat.jsonl").code == 2
    assert not Path("chat.jsonl").exists()


def test_convert_chat_without_gold_fails(cli):
    texts = write_jsonl("texts.jsonl", [{"id": 1, "text": "A mess."}])
    assert cli(*CONVERT, texts, "-o", "chat.jsonl").code == 2
