"""Tests of `checkthat.training.trainer`."""

import itertools
import logging

import numpy as np
import pytest
import torch
from detector_helpers import build_tagger_recipe
from torch.utils._python_dispatch import TorchDispatchMode

from checkthat.core.tasks import SPANS
from checkthat.inference import encoder
from checkthat.training import trainer
from checkthat.training.tagger import TaggerNetwork


class LinearLoss(torch.nn.Module):
    """One weight with a given gradient. If that is constant, Adam moves it by the learning rate."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))

    def forward(self, mask, slope):
        return -self.weight * slope.sum()


def train_linear_loss(directory, scores, slopes=None, **settings):
    """Return the weight at each step's evaluation, the final weight, and the progress."""
    network, weights = LinearLoss(), []
    settings = {"head_learning_rate": 1, "warmup": 0, "checks": len(scores)} | settings

    def collate(slope):
        return {"mask": torch.ones(1), "slope": torch.tensor(slope)}

    def evaluate():
        weights.append(network.weight.item())
        return scores[len(weights) - 1]

    batches = [[slope] for slope in slopes or [1.0] * len(scores)]
    recipe = build_tagger_recipe(**settings)
    progress = trainer.fine_tune(network, recipe, batches, collate, evaluate, directory)
    return weights, network.weight.item(), progress


def test_fine_tune_restores_weights_of_best_evaluation(tmp_path):
    weights, final_weight, _ = train_linear_loss(tmp_path, [0.1, 0.7, 0.7, 0.3])
    assert final_weight == weights[1] < weights[2]


def test_fine_tune_learning_rate_warms_up_then_decays(tmp_path):
    weights, _, _ = train_linear_loss(tmp_path, range(6), warmup=0.34)
    expected = [1 / 3, 2 / 3, 1, 3 / 4, 2 / 4, 1 / 4]
    assert np.diff([0, *weights]) == pytest.approx(expected, abs=1e-4)


def test_fine_tune_large_gradient_is_clipped_to_one(tmp_path):
    weights, _, _ = train_linear_loss(tmp_path, range(3), [1.0, 1000.0, 1.0])
    assert np.diff([0, *weights]) == pytest.approx([1, 2 / 3, 1 / 3], abs=1e-4)


def test_fine_tune_patience_counts_evaluations_without_gain(tmp_path):
    weights, _, _ = train_linear_loss(tmp_path, [0.2, 0.1, 0.3, 0.3, 0.2, 0.9], patience=2)
    assert len(weights) == 5


def test_fine_tune_records_learning_curves(tmp_path):
    _, _, progress = train_linear_loss(tmp_path, [0.1, 0.4])
    assert progress.evaluations == [(1, 0.1), (2, 0.4)]
    assert progress.losses == [(1, 0), (2, pytest.approx(-1, abs=1e-4))]


def test_fine_tune_logs_remaining_time_once(tmp_path, monkeypatch, caplog):
    clock = itertools.count(step=120)  # each step lasts one tick of two minutes
    monkeypatch.setattr(trainer, "time", type("Clock", (), {"monotonic": clock.__next__}))
    with caplog.at_level(logging.INFO, "checkthat"):
        train_linear_loss(tmp_path, range(5))
    (message,) = [message for message in caplog.messages if "remaining" in message]
    assert " 8 min" in message


def test_fine_tune_synchronizes_with_device_every_ten_steps(tiny_encoder, tmp_path, monkeypatch):
    class SyncCounter(TorchDispatchMode):
        count = 0

        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            self.count += function.__name__.startswith(("_local_scalar_dense", "item", "nonzero"))
            return function(*arguments, **options or {})

    def collate(windows):
        ones = torch.ones(2, 3, 3, 23)
        return network.build_inputs(windows) | {"targets": ones, "weights": ones}

    monkeypatch.setattr(encoder, "choose_attention", lambda device: "sdpa")  # as on a GPU
    recipe = build_tagger_recipe(tiny_encoder)
    network = TaggerNetwork(recipe, SPANS)
    initial_weight = network.head.weight.clone()
    batches = [[[5, 6, 7], [8]]] * 20
    with SyncCounter() as syncs:
        progress = trainer.fine_tune(
            network, recipe, batches, collate, lambda: syncs.count, tmp_path
        )
    assert progress.scores == [2]
    assert not network.head.weight.equal(initial_weight)
