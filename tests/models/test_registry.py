"""Tests of `checkthat.models.registry`."""

import pytest
from helpers import write_file

from checkthat.core.tasks import BASE_TASKS, GENRE, SPANS
from checkthat.models.registry import list_builtin_recipes, load_recipe


@pytest.mark.parametrize(
    ("recipe", "task", "settings", "layers"),
    [
        ("cpu", SPANS, {}, 8),
        ("cpu", SPANS, {"encoder": "sentence-transformers/LaBSE"}, 8),
        ("cpu", SPANS, {"encoder": "FacebookAI/xlm-roberta-large"}, 0),
        ("cpu", SPANS, {"encoder": "FacebookAI/xlm-roberta-large", "layers": 6}, 6),
        ("small", SPANS, {}, 0),
        ("small", GENRE, {}, 8),
    ],
)
def test_load_recipe_other_encoder_keeps_all_layers_unless_set(recipe, task, settings, layers):
    assert load_recipe(recipe, task, settings).layers == layers


@pytest.mark.parametrize("name", list_builtin_recipes())
def test_load_recipe_each_builtin_loads_for_its_tasks(name):
    tasks_by_recipe = dict.fromkeys(["cpu", "cpu-long", "gpu", "small"], BASE_TASKS)
    tasks_by_recipe |= {"unibo": ["spans"], "lexicon": ["spans"]}
    for task in tasks_by_recipe.get(name, ["genre", "frames", "paragraphs"]):
        assert load_recipe(name, BASE_TASKS[task]).name == name


def test_load_recipe_file_overrides_its_base(tmp_path):
    path = write_file(tmp_path / "mine.toml", 'base = "gpu"\nseed = 3\n[spans]\nepochs = 7.0\n')
    recipe = load_recipe(str(path), BASE_TASKS["spans"], {"seed": 4})
    assert recipe.encoder == load_recipe("gpu", SPANS).encoder
    assert recipe.epochs == 7
    assert recipe.seed == 4
