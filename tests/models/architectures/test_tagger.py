"""Tests of `checkthat.models.architectures.tagger`."""

import pytest
import torch
from detector_helpers import build_tagger_recipe, write_encoder
from helpers import SAMPLE_PATH, TINY_SETTINGS, read_card_json, train_overfitted_model
from safetensors.numpy import load_file

import checkthat
from checkthat import CheckThatError
from checkthat.training import schedule


@pytest.fixture(scope="module")
def ensemble_model(tmp_path_factory, tiny_encoder):
    directory = tmp_path_factory.mktemp("ensemble")
    options = {"num_hidden_layers": 1, "hidden_size": 32}
    other_encoder = write_encoder(tiny_encoder, directory / "other", "bert", **options)
    members = [{}, {"encoder": str(other_encoder), "window": 64}]
    return train_overfitted_model(directory / "model", tiny_encoder, members=members, int8=True)


@pytest.mark.parametrize("int8", [True, False])
def test_train_members_on_different_encoders_overfit_and_reload(ensemble_model, int8):
    assert (ensemble_model / "members/1/int8.onnx").exists()
    run = checkthat.predict(ensemble_model, SAMPLE_PATH, languages="en", int8=int8)
    assert checkthat.score(SAMPLE_PATH, run, languages="en")["f1"] > 0.9


def test_predict_ensemble_serves_paragraphs(ensemble_model):
    options = {"languages": "en", "task": "paragraphs"}
    run = checkthat.predict(ensemble_model, SAMPLE_PATH, **options)
    assert checkthat.score(SAMPLE_PATH, run, **options)["f1"] > 0.9


def test_train_from_ensemble_starts_each_member_from_its_own_weights(ensemble_model, tmp_path):
    settings = {"learning_rate": 0, "head_learning_rate": 0, "epochs": 1, "int8": False}
    checkthat.train(SAMPLE_PATH, tmp_path / "child", from_model=ensemble_model, settings=settings)
    for name in ("head.safetensors", "members/1/head.safetensors"):
        expected = load_file(ensemble_model / name)["weight"]
        assert load_file(tmp_path / "child" / name)["weight"] == pytest.approx(expected)


def test_train_members_with_minutes_record_each_token_count(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(schedule, "measure_throughput", lambda *arguments: 1.0)
    settings = TINY_SETTINGS | {"members": 2, "int8": False}
    model = tmp_path / "model"
    checkthat.train(SAMPLE_PATH, model, encoder=tiny_encoder, settings=settings, minutes=50)
    members = read_card_json(model)["recipe"]["members"]
    assert [500 < member["tokens"] < 1500 for member in members] == [True, True]


def test_build_member_recipes_count_gives_distinct_seeds():
    recipes = build_tagger_recipe(members=3, seed=7).build_member_recipes()
    assert recipes[0].seed == 7
    assert len({recipe.seed for recipe in recipes}) == 3


def test_load_recipe_unknown_member_key_raises():
    with pytest.raises(CheckThatError, match=r"member 2.*'windw'"):
        build_tagger_recipe(members=[{}, {"windw": 64}])


def test_train_and_load_leave_random_state_and_thread_count_unchanged(tiny_encoder, tmp_path):
    random_state, thread_count = torch.get_rng_state(), torch.get_num_threads()
    model = train_overfitted_model(tmp_path / "model", tiny_encoder, epochs=1, dropout=True)
    checkthat.load(model)("The vote")
    assert torch.get_rng_state().equal(random_state)
    assert torch.get_num_threads() == thread_count
