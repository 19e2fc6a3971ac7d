"""Tests of `checkthat.training.config`."""

import tomllib

from helpers import REPOSITORY_ROOT


def test_gpu_recipe_declares_dropout_and_frozen_embeddings():
    settings = tomllib.loads((REPOSITORY_ROOT / "checkthat/models/recipes/gpu.toml").read_text())
    assert settings["dropout"]
    assert settings["freeze_embeddings"]
