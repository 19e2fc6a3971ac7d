"""Tests of `checkthat.training.schedule`."""

from pathlib import Path

import pytest
from helpers import SAMPLE_PATH, build_set_options, read_card_json

from checkthat.training import schedule, trainer


@pytest.fixture
def train(cli, tiny_encoder):
    settings = build_set_options(int8=False, epochs=50, dropout=True)
    return lambda *options: cli(
        "train", SAMPLE_PATH, "--encoder", tiny_encoder, *settings, *options
    )


def test_train_minutes_sets_tokens_from_throughput(train, monkeypatch):
    monkeypatch.setattr(schedule, "measure_throughput", lambda *arguments: 1.0)
    assert train("--minutes", 100, "-o", "model").code == 0
    # 6,000 seconds at a token a second, less the passes over the held-out articles.
    assert 5000 < read_card_json("model")["recipe"]["tokens"] < 6000


def test_train_minutes_is_repeated_by_recorded_tokens(train, monkeypatch):
    monkeypatch.setattr(trainer, "_MEASUREMENT_SECONDS", 0.05)
    monkeypatch.setattr(schedule, "_fit_token_budget", lambda *arguments: 3000)
    train("--minutes", 1, "-o", "timed")
    recipe = read_card_json("timed")["recipe"]
    assert recipe["minutes"] == 0
    assert recipe["tokens"] == 3000
    train("--set=tokens=3000", "-o", "repeated")
    timed, repeated = (
        Path(name, "head.safetensors").read_bytes() for name in ("timed", "repeated")
    )
    assert timed == repeated


def test_train_minutes_with_lexicon_is_rejected(cli):
    result = cli("train", SAMPLE_PATH, "--recipe=lexicon", "--minutes", 1, "-o", "model")
    assert result.code != 0
    assert "minutes" in result.err
