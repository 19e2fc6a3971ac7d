"""Tests of `checkthat.inference.encoder`."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
import transformers
from detector_helpers import build_network, write_encoder
from helpers import SAMPLE_PATH, TINY_SETTINGS, train_overfitted_model
from safetensors.torch import load_file
from stand_in_hub import serve_mock_hub

import checkthat
from checkthat import CheckThatError
from checkthat.inference import encoder, hub
from checkthat.inference.settings import EncoderSettings

LOAD_ENCODERS_SCRIPT = """
import sys
from checkthat import CheckThatError
from checkthat.inference.encoder import Network
from checkthat.inference.settings import EncoderSettings
for line in sys.stdin:
    try:
        print(len(Network(EncoderSettings(encoder=line.strip()), 1).tokenizer), flush=True)
    except CheckThatError as error:
        print(error, flush=True)
"""


def test_encode_uses_no_hub_kernels_and_no_cudnn_attention(tiny_encoder):
    network, cudnn_states = build_network(tiny_encoder), []
    network.encoder.register_forward_pre_hook(
        lambda *_: cudnn_states.append(torch.backends.cuda.cudnn_sdp_enabled())
    )
    list(network.run_windows([[[5, 6]]]))
    assert not network.encoder.use_kernels
    assert cudnn_states == [False]


def test_encode_sliding_window_encoder_keeps_local_attention(tiny_encoder, tmp_path, monkeypatch):
    options = {"num_hidden_layers": 2, "local_attention": 4, "initializer_range": 1.0}
    directory = write_encoder(tiny_encoder, tmp_path / "local", "modernbert", **options)
    monkeypatch.setattr(encoder, "choose_attention", lambda device: "sdpa")
    network = build_network(directory)
    batch = network.build_inputs([range(5, 25)])
    assert network.encode(**batch).allclose(network.encoder(batch["ids"])[0], atol=1e-4)


def test_train_truncated_modernbert_saves_and_loads(tiny_encoder, tmp_path):
    directory = write_encoder(tiny_encoder, tmp_path / "modern", "modernbert", num_hidden_layers=3)
    settings = TINY_SETTINGS | {"layers": 2, "int8": False}
    model = tmp_path / "model"
    checkthat.train(SAMPLE_PATH, model, recipe="cpu", encoder=directory, settings=settings)
    saved = load_file(model / "encoder/model.safetensors")
    assert {name.split(".")[1] for name in saved if name.startswith("layers.")} == {"0", "1"}
    assert checkthat.predict(model, SAMPLE_PATH, scores=True)["en"].rows


def test_network_unsavable_config_is_rejected_before_training(tiny_encoder, monkeypatch):
    def fail_to_save(config, directory):
        raise ValueError("contradictory settings")

    monkeypatch.setattr(transformers.BertConfig, "save_pretrained", fail_to_save)
    with pytest.raises(CheckThatError, match="contradictory settings"):
        build_network(tiny_encoder)


@pytest.mark.parametrize(("model_type", "options"), [("llama", {}), ("bert", {"is_decoder": True})])
def test_network_decoder_model_is_rejected(tiny_encoder, tmp_path, model_type, options):
    directory = tmp_path / "causal"
    write_encoder(tiny_encoder, directory, model_type, num_hidden_layers=1, **options)
    with pytest.raises(CheckThatError, match="a decoder"):
        build_network(directory)


def test_load_pretrained_downloads_once_and_reports_hub_errors(tiny_encoder, tmp_path):
    directory = shutil.copytree(tiny_encoder, tmp_path / "pickled")
    torch.save(load_file(directory / "model.safetensors"), directory / "pytorch_model.bin")
    (directory / "model.safetensors").unlink()
    vocabulary_size = str(json.loads((directory / "config.json").read_text())["vocab_size"])

    def load_in_subprocess(name):
        print(name, file=process.stdin, flush=True)
        return process.stdout.readline().strip()

    with serve_mock_hub({"lab/old": directory}, tmp_path / "home") as server:
        server.environment.pop("DISABLE_SAFETENSORS_CONVERSION", None)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [sys.executable, "-c", LOAD_ENCODERS_SCRIPT]
        process = subprocess.Popen(command, env=server.environment, **pipes)
        assert load_in_subprocess("lab/old") == vocabulary_size
        assert "accept its terms" in load_in_subprocess("lab/gated")
        assert "private" in load_in_subprocess("lab/other")
        assert load_in_subprocess("./no/such").endswith("no such directory")
        downloads = [request for request in server.requests if request.startswith("GET")]
        assert sum(request.endswith(".bin") for request in downloads) == 1
        assert not any("commits" in url or "discussions" in url for url in server.requests)
        server.requests.clear()
        assert load_in_subprocess("lab/old") == vocabulary_size
        assert server.requests == []
    with process:
        assert "cannot be reached" in load_in_subprocess("lab/other")


@pytest.mark.parametrize("vocabulary_file", ["spiece.model", "sentencepiece.bpe.model"])
def test_load_pretrained_cached_sentencepiece_model_needs_no_network(monkeypatch, vocabulary_file):
    cached_files = {"model.safetensors", vocabulary_file}
    monkeypatch.setattr(hub, "is_cached", lambda name, *files: bool(cached_files & set(files)))
    monkeypatch.setattr(hub, "require_hub_file", pytest.fail)
    loader = SimpleNamespace(from_pretrained=lambda name, **options: options)
    assert encoder.load_pretrained(loader, "lab/model") == {"local_files_only": True}


def test_save_large_embedding_table_uses_float8_without_loss(tmp_path, tiny_encoder, monkeypatch):
    monkeypatch.setattr(encoder, "FLOAT8_EMBEDDING_THRESHOLD", 20_000)
    model = train_overfitted_model(tmp_path / "m", tiny_encoder, freeze_embeddings=True, int8=True)
    stored = load_file(model / "encoder/model.safetensors")
    assert stored["embeddings.word_embeddings.weight"].dtype == torch.float8_e4m3fn
    assert stored["encoder.layer.0.output.dense.weight"].dtype == torch.float16
    statistics = checkthat.load(model).card.training
    for int8, f1_before_saving in ((True, statistics["int8_f1"]), (False, statistics["float_f1"])):
        run = checkthat.predict(model, SAMPLE_PATH, languages="en", int8=int8)
        f1 = checkthat.score(SAMPLE_PATH, run, languages="en")["f1"]
        assert f1 == pytest.approx(f1_before_saving, abs=0.02)
        assert f1_before_saving > 0.8


@pytest.mark.parametrize("frozen_layers", [0, 1])
def test_train_frozen_layers_keep_their_weights(tmp_path, tiny_encoder, frozen_layers):
    directory = write_encoder(tiny_encoder, tmp_path / "deep", "bert", num_hidden_layers=2)
    settings = {"freeze_embeddings": True, "epochs": 2, "frozen_layers": frozen_layers}
    model = train_overfitted_model(tmp_path / "model", directory, **settings)
    before, after = (
        load_file(path / "model.safetensors") for path in (directory, model / "encoder")
    )
    names = [f"encoder.layer.{index}.output.dense.weight" for index in (0, 1)]
    is_unchanged = [after[name].equal(before[name].half()) for name in names]
    assert is_unchanged == [bool(frozen_layers), False]


def test_load_encoder_half_precision_checkpoint_loads_as_float32(tiny_encoder):
    model = encoder.load_encoder(tiny_encoder, EncoderSettings(encoder="tiny"), torch.device("cpu"))
    assert {weight.dtype for weight in model.parameters()} == {torch.float32}
