"""Tests of `checkthat.workflows.shared.experiment`."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import JSON, LEXICON, SAMPLE_PATH, read_records, write_file, write_jsonl
from model_helpers import read_tree

from checkthat.core.output_directory import LEDGER_FILE
from checkthat.models.architectures.lexicon import LexiconRecipe

CROSSVAL = "crossval", SAMPLE_PATH, "--folds", 2, "-o", "out", *JSON
ZEROSHOT_OPTIONS = "--hold-out", "ru,de", "-o", "out", *LEXICON, *JSON


def interrupt_after_checkpoint(recipe, job):
    write_file(job.work_directory / "checkpoint", "state")
    raise KeyboardInterrupt


def test_run_trials_force_with_missing_encoder_keeps_finished_experiment(cli):
    cli(*CROSSVAL, *LEXICON)
    files_before = read_tree()
    result = cli(*CROSSVAL, "--recipe", "small", "--encoder", "./typo", "--force")
    assert result.code == 1
    assert "typo" in result.err
    assert read_tree() == files_before


def test_run_trials_missing_encoder_leaves_no_directory(cli):
    assert cli(*CROSSVAL, "--recipe", "small", "--encoder", "./typo").code == 1
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("has_earlier_experiment", [False, True])
def test_run_trials_interrupted_first_model_can_be_resumed(cli, has_earlier_experiment):
    if has_earlier_experiment:
        cli(*CROSSVAL, *LEXICON)
    arguments = *CROSSVAL, *LEXICON, "--set", "longest=1"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LexiconRecipe, "train", interrupt_after_checkpoint)
        assert cli(*arguments, "--force").code == 130
    assert cli(*arguments, "--resume").json == cli(*arguments, "-o", "uninterrupted").json
    assert not list(Path("out").rglob("*.partial"))


def test_run_trials_force_keeps_user_file_in_model_directory(cli):
    expected = cli(*CROSSVAL, *LEXICON).json
    notes_path = write_file("out/fold-2-seed-0/model/notes.txt", "mine")
    assert cli(*CROSSVAL, *LEXICON, "--force").json == expected
    assert notes_path.read_text() == "mine"


def test_run_trials_resume_with_changed_gold_is_rejected(cli):
    cli("zeroshot", SAMPLE_PATH, *ZEROSHOT_OPTIONS)
    first_record, *other_records = read_records()
    data = write_jsonl("changed.jsonl", [first_record | {"labels": []}, *other_records])
    assert cli("zeroshot", data, *ZEROSHOT_OPTIONS, "--resume").code == 1


def downgrade_to_first_release():
    """Rewrite `out` as checkthat 0.1 wrote it: a plan without `format`, and no ledgers."""
    plan = json.loads(Path("out/zeroshot.json").read_text())
    del plan["format"]
    write_file("out/zeroshot.json", json.dumps(plan | {"data": "0" * 64}))
    for path in list(Path("out").rglob(LEDGER_FILE)):
        path.unlink()


@pytest.mark.parametrize(("option", "expected_model_count"), [("--resume", 1), ("--force", 2)])
def test_run_trials_directory_of_first_release_is_accepted(cli, option, expected_model_count):
    expected = cli("zeroshot", SAMPLE_PATH, *ZEROSHOT_OPTIONS).json
    downgrade_to_first_release()
    shutil.rmtree("out/without-de")
    result = cli("zeroshot", SAMPLE_PATH, *ZEROSHOT_OPTIONS, option)
    assert result.json == expected
    assert result.err.count("recipe lexicon") == expected_model_count
    assert not list(Path("out").rglob("*.bak"))


def test_run_trials_first_release_with_other_settings_is_not_resumed(cli):
    cli("zeroshot", SAMPLE_PATH, *ZEROSHOT_OPTIONS)
    downgrade_to_first_release()
    assert cli("zeroshot", SAMPLE_PATH, *ZEROSHOT_OPTIONS, "--resume", "--set=longest=1").code == 1
