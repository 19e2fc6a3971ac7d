"""Tests of `checkthat.inference.onnx_runtime`."""

import json
import os
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest
from helpers import (
    REPOSITORY_ROOT,
    SAMPLE_PATH,
    build_set_options,
    read_card_json,
    read_records,
    train_overfitted_model,
    write_file,
)

import checkthat
from checkthat.core.records import Article


@pytest.fixture(scope="module")
def int8_model(tmp_path_factory, tiny_encoder):
    directory = tmp_path_factory.mktemp("int8") / "model"
    return train_overfitted_model(directory, tiny_encoder, int8=True)


@pytest.mark.parametrize(
    ("user_environment", "expected"), [({}, "1"), ({"ORT_DISABLE_TELEMETRY": "0"}, "0")]
)
@pytest.mark.parametrize(
    "arguments",
    [
        ["-m", "checkthat", "predict", REPOSITORY_ROOT / "tests/format1/tagger", "--text", "lies"],
        ["-c", "import checkthat.inference.onnx_export"],
    ],
    ids=["predict", "export"],
)
def test_import_disables_telemetry_unless_user_sets_it(
    tmp_path, monkeypatch, arguments, user_environment, expected
):
    mock_module = "import os; print(os.getenv('ORT_DISABLE_TELEMETRY'), flush=True); os._exit(0)"
    write_file(tmp_path / "onnxruntime.py", mock_module)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    command, environment = [sys.executable, *arguments], os.environ | user_environment
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.stdout.strip() == expected, result.stderr


def test_predict_int8_model_finds_gold_without_torch(cli, int8_model):
    write_file("torch.py", "raise ModuleNotFoundError(name='torch')")
    arguments = ["predict", int8_model, SAMPLE_PATH, "--languages", "en", "-o", "run.txt"]
    assert subprocess.run([sys.executable, "-m", "checkthat", *arguments]).returncode == 0
    assert checkthat.score(SAMPLE_PATH, "run.txt", languages="en", metric="exact")["f1"] > 0.9


@pytest.mark.parametrize("model", ["format1/tagger", "format2/tagger", None])
def test_load_without_onnxruntime_uses_float_weights_and_logs_once(
    int8_model, monkeypatch, caplog, model
):
    path = REPOSITORY_ROOT / "tests" / model if model else int8_model
    text = read_records()[0]["text"]
    expected = checkthat.load(path, int8=False)(text, threshold=0)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    caplog.clear()
    assert checkthat.load(path)(text, threshold=0) == expected
    assert ["onnxruntime" in message for message in caplog.messages] == [True]


def test_train_without_onnxruntime_writes_float_model(cli, tiny_encoder, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    result = cli("train", SAMPLE_PATH, "--encoder", tiny_encoder, *build_set_options(), "-o", "m")
    assert result.code == 0
    assert result.err.count("onnxruntime") == 1
    assert not read_card_json("m")["recipe"]["int8"]


def test_train_int8_model_has_uniform_permissions_and_no_local_paths(int8_model):
    files = [path for path in int8_model.rglob("*") if path.is_file()]
    assert len({path.stat().st_mode for path in files}) == 1
    assert not any(b"site-packages" in path.read_bytes() for path in files)


def test_predict_no_int8_uses_float_weights(int8_model):
    runs = [
        checkthat.predict(int8_model, SAMPLE_PATH, languages="en", scores=True, int8=int8)["en"]
        for int8 in (True, False)
    ]
    assert runs[0].rows != runs[1].rows
    int8_spans, float_spans = ({row[:4] for row in run.rows if row.score > 0.5} for run in runs)
    assert len(int8_spans & float_spans) > 0.9 * len(float_spans)


def test_submit_no_int8_is_recorded_in_manifest(cli, int8_model):
    manifest = cli("submit", int8_model, SAMPLE_PATH, "-o", "up", "--no-int8", "--format=json").json
    assert manifest["recipe"]["int8"] is False


@pytest.mark.parametrize("int8", [True, False])
def test_predict_scores_are_independent_of_other_articles(int8_model, int8):
    model = checkthat.load(int8_model, int8=int8)
    texts = [
        record["text"][: 9 * index] * (index % 4) for index, record in enumerate(read_records())
    ]
    articles = [Article(str(index), "en", text) for index, text in enumerate(texts * 2)]
    separate_rows = [row for article in articles for row in model.predict([article])["en"].rows]
    assert separate_rows
    assert list(model.predict(articles)["en"].rows) == separate_rows


@pytest.mark.parametrize(
    ("filename", "options", "cause"),
    [
        ("int8.onnx", [], "onnxruntime"),
        ("encoder/tokenizer.json", [], "tokenizer"),
        ("encoder/tokenizer.json", ["--no-int8"], "corrupt"),
        ("encoder/model.safetensors", ["--no-int8"], "corrupt"),
        ("head.safetensors", ["--no-int8"], "corrupt ("),
    ],
)
def test_predict_corrupt_file_with_matching_digest_reports_cause(
    cli, int8_model, filename, options, cause
):
    path = shutil.copytree(int8_model, Path("model")) / filename
    path.write_bytes(path.read_bytes()[:-200])
    assert filename in cli("predict", "model", "--text", "lies", *options).err
    card = read_card_json("model")
    card["sha256"][filename] = sha256(path.read_bytes()).hexdigest()
    write_file("model/model.json", json.dumps(card))
    result = cli("predict", "model", "--text", "lies", *options)
    assert result.code == 1
    assert cause in result.err
    assert result.err.count("\n") == 1
