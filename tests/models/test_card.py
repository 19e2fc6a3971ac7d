"""Tests of `checkthat.models.card`."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import SAMPLE_PATH, read_card_json, write_file
from model_helpers import FORMAT1_DIRECTORY

import checkthat
from checkthat import CheckThatError
from checkthat.core.tasks import Task
from checkthat.models.model import load_card


def copy_model_with_card_changes(directory, changes):
    model_directory = shutil.copytree(FORMAT1_DIRECTORY / "lexicon", directory / "model")
    write_file(
        model_directory / "model.json", json.dumps(read_card_json(model_directory) | changes)
    )
    return model_directory


@pytest.mark.parametrize(
    "changes",
    [
        {"sha256": {"../state.json": "0"}},
        {"rows_per_token": float("nan")},
        {"thresholds": {"common": "high"}},
        {"format": None},
    ],
)
def test_read_card_invalid_field_raises_error(tmp_path, changes):
    with pytest.raises(CheckThatError, match=r"model\.json"):
        checkthat.load(copy_model_with_card_changes(tmp_path, changes))


def test_read_card_newer_format_names_its_number(tmp_path):
    with pytest.raises(CheckThatError, match="format 99"):
        checkthat.load(copy_model_with_card_changes(tmp_path, {"format": 99}))


def test_read_card_stored_armpro_setting_is_ignored(tmp_path):
    recipe = read_card_json(FORMAT1_DIRECTORY / "lexicon")["recipe"] | {"armpro": "more.jsonl"}
    card = load_card(copy_model_with_card_changes(tmp_path, {"recipe": recipe}))
    assert card.recipe.model == "lexicon"


def test_verify_files_modified_weights_are_named(cli):
    path = shutil.copytree(FORMAT1_DIRECTORY / "tagger", Path("model")) / "int8.onnx"
    path.write_bytes(path.read_bytes()[:-100] + bytes(100))
    result = cli("predict", "model", "--text", "lies")
    assert result.code == 1
    assert "int8.onnx" in result.err


def test_adapt_to_task_lexicon_model_raises_with_recipe_name(cli):
    checkthat.train(SAMPLE_PATH, recipe="lexicon", output="model")
    with pytest.raises(CheckThatError, match=r"paragraphs.*spans.*lexicon"):
        load_card("model").adapt_to_task(Task.read("paragraphs"))
