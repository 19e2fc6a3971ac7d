"""Tests of `checkthat.models.architectures.probe`."""

import math

import numpy as np
import pytest
from helpers import (
    load_articles,
    write_jsonl,
    write_semeval_corpus,
)

import checkthat
from checkthat.core.records import Article
from checkthat.core.tasks import BASE_TASKS, FRAMES
from checkthat.inference.windowed_predictor import WindowLogits
from checkthat.models.architectures.probe import Probe
from checkthat.models.build import train_model
from checkthat.models.registry import load_recipe


def test_compute_segment_logits_adds_length_and_language_offsets():
    probe = Probe(FRAMES, None, 8, {"length": [3.0], "pt": [10.0]})
    logits = WindowLogits(Article("1", "pt-BR", "x" * 8000), None, [(0, np.ones((2, 1)))])
    assert probe.compute_segment_logits(logits)[0] == pytest.approx([1 + 3 * math.log(2) + 10])


@pytest.mark.parametrize(("task", "int8"), [("genre", False), ("frames", True)])
def test_train_probe_overfits_and_reloads(tmp_path, tiny_encoder, task, int8):
    bundle = write_semeval_corpus(tmp_path / "bundle")
    articles = load_articles([bundle], BASE_TASKS[task], parts=["train"])
    recipe = load_recipe(
        "cpu", BASE_TASKS[task], {"encoder": str(tiny_encoder), "c": 9, "int8": int8}
    )
    card = train_model(articles, articles, BASE_TASKS[task], recipe, tmp_path / "model").card
    run = checkthat.predict(tmp_path / "model", bundle, part="train")
    assert checkthat.score(bundle, run)["micro"]["f1"] == 1
    assert card.recipe.int8 == int8


def test_train_probe_learns_language_prior_for_frames_only(cli, tiny_encoder):
    def predict_prior(key, common, rare):
        # The encoder cannot tell these texts apart: their characters are unknown to it.
        records = [
            {
                "id": index,
                "language": language,
                "text": chr(0x4E00 + index),
                key: labels[index % 5 == 0],
            }
            for start, language, labels in ((0, "en", (common, rare)), (100, "fr", (rare, common)))
            for index in range(start, start + 100)
        ]
        settings = {"int8": False, "held_out": 0.05}
        data = write_jsonl("a.jsonl", records)
        checkthat.train(data, key, recipe="cpu", encoder=tiny_encoder, settings=settings)
        rows = checkthat.predict(key, "a.jsonl", scores=True)["en"].select_articles({"1"}).rows
        return {row.label: row.score for row in rows}

    assert predict_prior("frames", ["Economic"], ["Morality"])["Economic"] == pytest.approx(
        0.8, abs=0.05
    )
    assert predict_prior("genre", "opinion", "satire")["opinion"] == pytest.approx(0.5, abs=0.01)
