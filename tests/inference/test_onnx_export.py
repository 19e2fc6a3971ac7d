"""Tests of `checkthat.inference.onnx_export`."""

import pytest
import torch
from detector_helpers import build_network, write_encoder
from helpers import SAMPLE_PATH, read_card_json, train_overfitted_model

import checkthat
from checkthat.inference import onnx_export


def fail_to_export(*arguments, **options):
    raise RuntimeError("no such operator")


def test_smooth_activations_preserves_outputs_and_removes_outliers(tiny_encoder):
    network = build_network(tiny_encoder, 5)
    with torch.no_grad():
        for module in network.modules():
            if isinstance(module, torch.nn.Linear):
                module.bias.normal_()
        network.encoder.embeddings.LayerNorm.bias[3] = 50  # trained encoders have such outliers
    original, smoothed = (onnx_export._SingleWindowModel(network).eval() for _ in range(2))
    embeddings = network.encoder.get_input_embeddings().weight[None]
    onnx_export._smooth_activations(smoothed, [embeddings[:, 5:60]])
    input_maxima = []
    query = smoothed.encoder.encoder.layer[0].attention.self.query.linear
    query.register_forward_pre_hook(lambda _, inputs: input_maxima.append(inputs[0].abs().max()))
    unseen = embeddings[:, 70:90]
    assert smoothed(unseen).allclose(original(unseen), atol=1e-4)
    assert input_maxima[0] < 2


@pytest.mark.parametrize("failure", ["inaccurate", "exception"])
def test_train_bad_int8_export_falls_back_to_float(
    tmp_path, tiny_encoder, monkeypatch, caplog, failure
):
    export = torch.onnx.export

    def export_with_random_head(module, *arguments, **options):
        module.head = torch.nn.Linear(*module.head.weight.shape[::-1])
        return export(module, *arguments, **options)

    mock = fail_to_export if failure == "exception" else export_with_random_head
    monkeypatch.setattr(torch.onnx, "export", mock)
    model = train_overfitted_model(tmp_path / "model", tiny_encoder, int8=True)
    assert "int8 is disabled" in caplog.text
    assert not read_card_json(model)["recipe"]["int8"]
    assert not (model / "int8.onnx").exists()
    run = checkthat.predict(model, SAMPLE_PATH, languages="en")
    assert checkthat.score(SAMPLE_PATH, run, languages="en")["f1"] > 0.9


def test_check_int8_export_unexportable_encoder_is_reported_before_training(
    cli, tiny_encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr(torch.onnx, "export", fail_to_export)
    encoder = write_encoder(tiny_encoder, tmp_path / "modern", "modernbert", num_hidden_layers=1)
    result = cli(
        "train", SAMPLE_PATH, "--recipe=cpu", "--encoder", encoder, "--set=epochs=1", "-om"
    )
    assert result.code == 0
    assert result.err.count("no such operator") == 1
    assert result.err.index("no such operator") < result.err.index("tokens to train on")
