"""Tests of `checkthat.inference.token_network`."""

from types import SimpleNamespace

import pytest
import torch
from detector_helpers import build_network

from checkthat.inference import encoder


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
def test_run_windows_padding_changes_no_output(tiny_encoder, monkeypatch, attention):
    monkeypatch.setattr(encoder, "choose_attention", lambda device: attention)
    network = build_network(tiny_encoder, 5)
    unpadded = network.head(network.encoder(torch.tensor([[0, 8, 9, 2]])).last_hidden_state)
    (logits,) = network.run_windows([[[8, 9]]])
    assert logits == pytest.approx(unpadded[0].detach().numpy(), abs=1e-5)


@pytest.mark.parametrize(
    ("device_type", "expected_shapes"),
    [("cpu", [(1, 18), (1, 18), (3, 130)]), ("cuda", [(2, 18), (3, 130)])],
)
def test_run_windows_batch_shapes_follow_input_size(tiny_encoder, device_type, expected_shapes):
    network, shapes = build_network(tiny_encoder), []
    network.encoder.register_forward_pre_hook(
        lambda _, __, inputs: shapes.append(inputs["input_ids"].shape), with_kwargs=True
    )
    cpu, encode = network.device, network.encode

    def encode_on_cpu(*inputs):
        network.device = cpu
        return encode(*inputs)

    network.device, network.encode = SimpleNamespace(type=device_type), encode_on_cpu
    outputs = network.run_windows([[[5] * 9], [[6] * 3], [[7] * 128] * 3])
    assert [len(logits) for logits in outputs] == [11, 5, 130, 130, 130]
    assert shapes == expected_shapes
