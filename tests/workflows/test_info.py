"""Tests of `checkthat.workflows.info`."""

import json
import shutil
from pathlib import Path

from helpers import JSON, SAMPLE_PATH, read_card_json, write_file
from model_helpers import FORMAT1_DIRECTORY

import checkthat


def copy_model_with_statistics(name, **statistics):
    directory = shutil.copytree(FORMAT1_DIRECTORY / "lexicon", Path(name))
    card = read_card_json(directory)
    card["training"] |= statistics
    write_file(directory / "model.json", json.dumps(card))


def test_info_edited_readme_lists_added_lines(cli):
    checkthat.train(SAMPLE_PATH, "model", recipe="lexicon")
    assert "README:" not in str(checkthat.info("model"))
    with Path("model/README.md").open("a", encoding="utf-8") as file:
        file.write("Cite our paper.\n")
    report = checkthat.info(checkthat.load("model"))
    assert [note for note in report.notes if "README" in note] == ["README: Cite our paper."]


def test_info_deleted_readme_leaves_model_usable(cli):
    checkthat.train(SAMPLE_PATH, "model", recipe="lexicon")
    Path("model/README.md").unlink()
    assert checkthat.info("model")["task"] == "spans"
    assert checkthat.load("model")("Greedy bureaucrats", threshold=0)


def test_info_model_without_readme_shows_card():
    report = checkthat.info(FORMAT1_DIRECTORY / "tagger")
    assert report["languages"] == ["en"]
    assert report["held_out_f1"] == 1
    for expected in ("Encoder: tiny", "Loaded_Language", "1.0000"):
        assert expected in str(report)


def test_info_several_models_lists_only_differing_settings(cli):
    checkthat.train(SAMPLE_PATH, "a", recipe="lexicon", settings={"longest": 2})
    checkthat.train(SAMPLE_PATH, "b", recipe="lexicon", settings={"longest": 3})
    checkthat.train(SAMPLE_PATH, "c", recipe="lexicon", settings={"longest": 3, "seed": 7})
    assert cli("info", "a", "b", "c", *JSON).json["differences"] == {
        "longest": {"a": 2, "b": 3, "c": 3},
        "seed": {"a": 0, "b": 0, "c": 7},
    }
    # Another seed holds out other articles, so those scores need `compare`.
    assert "checkthat compare" not in cli("info", "a", "b").out
    assert "checkthat compare" in cli("info", "a", "c").out


def test_info_figure_draws_loss_and_held_out_score_by_step(cli):
    copy_model_with_statistics("a", losses=[[10, 0.9], [20, 0.5]], evaluations=[[20, 0.3]])
    copy_model_with_statistics("b", losses=[[10, 0.8]], evaluations=[[10, 0.2]])
    rows = cli("info", "a", "b", "--table", "curve", *JSON).json["rows"]
    assert [[row[key] for key in ("group", "step", "loss", "held-out F1")] for row in rows] == [
        ["a", 10, 0.9, None],
        ["a", 20, 0.5, 0.3],
        ["b", 10, 0.8, 0.2],
    ]
    assert cli("info", "a", "--figure", "curve.png").code == 0
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")


def test_info_curve_without_evaluations_ends_on_final_score(cli):
    copy_model_with_statistics("a", losses=[[10, 0.9], [20, 0.5]], evaluations=[])
    rows = cli("info", "a", "--table", "curve", *JSON).json["rows"]
    assert [row["held-out F1"] for row in rows] == [None, read_card_json("a")["held_out_f1"]]


def test_info_figure_without_stored_losses_is_usage_error(cli):
    assert cli("info", FORMAT1_DIRECTORY / "lexicon", "--figure", "curve.png").code == 2
    assert not Path("curve.png").exists()
