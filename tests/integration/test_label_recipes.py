"""Every recipe for label tasks, from training to the upload."""

import subprocess
import sys
from pathlib import Path

import pytest
from helpers import (
    TINY_SETTINGS,
    build_set_options,
    load_articles,
    write_file,
    write_semeval_corpus,
)

import checkthat
from checkthat.core.tasks import BASE_TASKS
from checkthat.models.build import train_model
from checkthat.models.registry import load_recipe

LABEL_TASKS = ["genre", "frames", "paragraphs"]


@pytest.mark.parametrize("task", LABEL_TASKS)
@pytest.mark.parametrize("recipe", ["cpu", "gpu", "sinaai", "svm", "majority", "random"])
def test_submit_each_label_recipe_writes_row_for_every_key(cli, tiny_encoder, recipe, task):
    write_semeval_corpus("corpus")
    options = ["--encoder", tiny_encoder] * (recipe in ("cpu", "gpu", "sinaai"))
    options += {
        "cpu": ["--set=int8=false"],
        "gpu": build_set_options(),
        "sinaai": build_set_options(),
    }.get(recipe, [])
    assert (
        cli("train", "corpus", "--task", task, "--recipe", recipe, *options, "-o", "model").code
        == 0
    )
    assert cli("submit", "model", "corpus", "-o", "upload").code == 0
    keys = [line.split("\t")[:-1] for line in Path("upload/bg.txt").read_text().splitlines()]
    paragraphs = [["1"], ["3"]] if task == "paragraphs" else [[]]
    assert keys == [[str(name), *paragraph] for name in range(501, 507) for paragraph in paragraphs]
    assert not list(Path("model").rglob("*.p*kl*"))


@pytest.mark.parametrize(
    ("recipe", "task"),
    [("gpu", "genre"), ("gpu", "frames"), ("gpu", "paragraphs"), ("sinaai-xlmr-labse", "genre")],
)
def test_train_neural_classifier_overfits_and_reloads(tmp_path, tiny_encoder, recipe, task):
    corpus = write_semeval_corpus(tmp_path / "corpus")
    articles = load_articles([corpus], BASE_TASKS[task], parts=["train"])
    settings = TINY_SETTINGS | {"encoder": str(tiny_encoder), "epochs": 40}
    if recipe != "gpu":
        settings |= {
            "second_encoder": str(tiny_encoder),
            "batch_size": 9,
            "resamples": 1,
            "epochs": 15,
        }
    loaded_recipe = load_recipe(recipe, BASE_TASKS[task], settings)
    card = train_model(articles, articles, BASE_TASKS[task], loaded_recipe, tmp_path / "model").card
    run = checkthat.predict(tmp_path / "model", corpus, part="train")
    assert checkthat.score(corpus, run)["f1"] == pytest.approx(card.held_out_f1)
    assert card.held_out_f1 > 0.9
    if recipe != "gpu":
        alpha_logit = checkthat.load(tmp_path / "model").predictor.network.alpha_logit
        assert alpha_logit.sigmoid().item() == card.training["alpha"] != 0.5


@pytest.mark.parametrize(("recipe", "code"), [("svm", 0), ("random", 0), ("cpu", 1)])
def test_train_without_torch_runs_baselines_and_names_missing_extra(tmp_path, recipe, code):
    write_file(tmp_path / "torch.py", "raise ModuleNotFoundError(name='torch')")
    arguments = [
        "train",
        write_semeval_corpus(tmp_path / "corpus"),
        "--task",
        "frames",
        "--recipe",
        recipe,
    ]
    command = [sys.executable, "-m", "checkthat", *arguments, "-o", "model"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == code
    assert ("checkthat[models]" in result.stderr) == bool(code)
    assert "Warning" not in result.stderr
