"""Tests of `checkthat.models.architectures.llm`, through the commands."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import JSON, SAMPLE_PATH, read_records, write_file, write_jsonl, write_semeval_corpus
from llm_server import API_KEY, LLM_OPTIONS, MODEL_NAME, format_spans, get_text

import checkthat


def answer_with_sample_gold(request):
    (record,) = (record for record in read_records() if record["text"].strip() == get_text(request))
    spans = sorted(record["labels"], key=lambda span: span["start"])
    return format_spans(*((span["text"], span["technique"]) for span in spans))


def read_model_files():
    return "".join(path.read_text("utf-8") for path in Path("model").iterdir())


def test_train_with_gold_scores_held_out_articles_and_reports_usage(cli, server):
    server.respond = answer_with_sample_gold
    report = cli("train", SAMPLE_PATH, *LLM_OPTIONS, "-o", "model", *JSON).json
    assert report["f1"] == 1
    usage, request_count = report["training"]["usage"], report["training"]["held_out"]
    assert usage["requests"] == len(server.requests) == request_count
    assert usage["prompt_tokens"] == 100 * request_count
    assert usage["completion_tokens"] == 7 * request_count


def test_train_examples_exclude_held_out_articles_and_are_declared_in_card(cli, server):
    cli("train", SAMPLE_PATH, *LLM_OPTIONS, "--set=examples=999", "-o", "model")
    examples = {message["content"] for message in server.requests[0]["messages"][1:-1:2]}
    assert len(examples) == len(read_records()) - len(server.requests)
    assert examples.isdisjoint(map(get_text, server.requests))
    assert f"{len(examples)} example texts" in Path("model/README.md").read_text("utf-8")
    assert f"{len(examples)} example texts" in " ".join(cli("info", "model").out.split())


def test_train_without_examples_stores_no_text(cli, server):
    cli("train", SAMPLE_PATH, *LLM_OPTIONS, "--set=examples=0", "-o", "model")
    assert json.loads(Path("model/state.json").read_text())["examples"] == []
    assert "example texts" not in read_model_files()


def test_train_stores_neither_address_nor_key(cli, server):
    assert cli("train", SAMPLE_PATH, *LLM_OPTIONS, "-o", "model").code == 0
    assert "127.0.0.1" not in read_model_files()
    assert API_KEY not in read_model_files()


@pytest.mark.parametrize("setting", ["base_url", "api_key"])
def test_train_address_or_key_as_setting_fails(cli, server, setting):
    result = cli("train", SAMPLE_PATH, *LLM_OPTIONS, f"--set={setting}=x", "-o", "model")
    assert result.code != 0
    assert setting in result.err


def test_train_without_gold_sends_nothing_and_model_predicts(server, train_without_gold):
    train_without_gold("Any text.")
    assert server.requests == []
    server.respond = lambda request: format_spans(("These clowns", "name calling/labeling"))
    spans = checkthat.load("model")("These clowns lie.")
    assert spans == [(0, 12, "Name_Calling-Labeling", 1.0, "These clowns")]


def test_train_without_corpus_needs_only_a_task(cli, server):
    assert cli("train", "--task", "genre", *LLM_OPTIONS, "-o", "model").code == 0
    server.respond = lambda request: "Satire."
    assert [span.label for span in checkthat.load("model")("Moon sues sun.")] == ["satire"]
    assert cli("train", "--recipe", "lexicon", "-o", "other").code == 2


def test_train_with_one_labelled_article_uses_it_as_example(cli, server):
    data = write_jsonl("gold.jsonl", read_records()[:1])
    assert (
        cli("train", data, *LLM_OPTIONS, "-o", "model", *JSON).json["training"]["example_texts"]
        == 1
    )


def test_train_with_invalid_gold_fails(cli, server):
    data = write_jsonl("gold.jsonl", [{"id": 1, "text": "A mess.", "labels": [[0, 4, "Typo"]]}])
    result = cli("train", data, "--task", "spans", *LLM_OPTIONS, "-o", "model")
    assert result.code == 1
    assert "Typo" in result.err


def test_train_without_model_name_fails(cli, server):
    result = cli("train", SAMPLE_PATH, "--recipe", "llm", "-o", "model")
    assert result.code == 2
    assert "llm=NAME" in result.err


@pytest.mark.parametrize("address", [None, "", "localhost:8000/v1"])
def test_commands_without_valid_address_fail(cli, train_without_gold, monkeypatch, address):
    train_without_gold("A text.")
    monkeypatch.delenv("OPENAI_BASE_URL")
    if address is not None:
        monkeypatch.setenv("OPENAI_BASE_URL", address)
    for arguments in (("predict", "model", "texts.jsonl"), ("train", SAMPLE_PATH, *LLM_OPTIONS)):
        result = cli(*arguments, "-o", "out")
        assert result.code == 1
        assert "OPENAI_BASE_URL" in result.err
        assert not Path("out").exists()
    assert cli("info", "model").code == 0


def test_train_template_is_stored_in_model(server, train_without_gold):
    template = write_file(
        "prompt.txt", 'Be strict: {"spans": []}\r\n\r\nArticle: {text}\r\nJSON:\r\n'
    )
    train_without_gold("Any text.", template=template)
    template.unlink()
    checkthat.load("model")("A {labels} text.")
    assert server.requests[0]["messages"] == [
        {"role": "system", "content": 'Be strict: {"spans": []}'},
        {"role": "user", "content": "Article: A {labels} text.\nJSON:"},
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [("{labels}", "{text}"), ("{lables} {text}", "{lables}"), (None, "p.txt")],
)
def test_train_invalid_template_fails_before_any_request(cli, server, content, expected):
    if content:
        write_file("p.txt", content)
    result = cli("train", SAMPLE_PATH, *LLM_OPTIONS, "--set=template=p.txt", "-o", "model")
    assert result.code == 1
    assert expected in result.err
    assert server.requests == []


@pytest.mark.parametrize(
    ("task", "label"), [("genre", "satire"), ("frames", "Economic"), ("paragraphs", "Doubt")]
)
def test_submit_label_task_writes_answer_for_every_key(cli, server, task, label):
    server.respond = lambda request: json.dumps({"labels": [label]})
    corpus = write_semeval_corpus("corpus")
    assert cli("train", corpus, "--task", task, *LLM_OPTIONS, "-o", "model").code == 0
    assert cli("submit", "model", corpus, "-o", "upload").code == 0
    labels = [line.split("\t")[-1] for line in Path("upload/bg.txt").read_text().splitlines()]
    assert labels == [label] * (12 if task == "paragraphs" else 6)


@pytest.mark.parametrize(
    "arguments",
    [("crossval", "--folds", 2), ("zeroshot", "--hold-out", "de")],
    ids=["crossval", "zeroshot"],
)
def test_experiment_with_perfect_answers_predicts_the_gold(cli, server, arguments):
    server.respond = answer_with_sample_gold
    result = cli(*arguments, SAMPLE_PATH, "--languages", "en,de", *LLM_OPTIONS, "-o", "out", *JSON)
    scores = result.json["by_language"]["de"]
    assert (scores["mean"] if arguments[0] == "crossval" else scores["unseen"]["f1"]) == 1


def run_without_modules(modules, script):
    preamble = f"import sys; sys.modules.update(dict.fromkeys({modules!r}))\n"
    return subprocess.run([sys.executable, "-c", preamble + script], capture_output=True, text=True)


def test_commands_without_models_extra_succeed(cli, server):
    server.respond = answer_with_sample_gold
    script = f"""
import checkthat
data, options = {str(SAMPLE_PATH)!r}, dict(recipe="llm", settings=dict(llm={MODEL_NAME!r}))
checkthat.train(data, "model", **options)
checkthat.predict("model", data, "run", languages="en")
checkthat.submit("model", data, "upload", languages="en")
checkthat.crossval(data, "folds", folds=2, languages="en", **options)
checkthat.zeroshot(data, "zeroshot", languages="en,de", hold_out="de", **options)
"""
    modules = ["torch", "transformers", "tokenizers", "sentencex", "safetensors", "onnxruntime"]
    result = run_without_modules(modules, script)
    assert result.returncode == 0, result.stderr


def test_train_without_llm_extra_names_it(cli, server):
    arguments = ["train", str(SAMPLE_PATH), *LLM_OPTIONS, "-o", "model"]
    script = f"from checkthat.cli.main import main; sys.argv[1:] = {arguments!r}; main()"
    assert "checkthat[llm]" in run_without_modules(["openai"], script).stderr
