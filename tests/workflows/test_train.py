"""Tests of `checkthat.workflows.train`."""

import json
import shutil
import subprocess
import sys
import zipfile
from hashlib import sha256
from pathlib import Path

import jsonschema
import pytest
from helpers import (
    JSON,
    LEXICON,
    SAMPLE_PATH,
    build_set_options,
    read_card_json,
    read_records,
    write_file,
    write_jsonl,
    write_semeval_corpus,
)

import checkthat
from checkthat.submission.manifest import SCHEMA_PATH

# Runs the command line, and exits at the first evaluation after a checkpoint.
KILL_SCRIPT = """
import os, sys
from checkthat.cli.main import run_cli
from checkthat.training.job import TrainingJob
evaluate = TrainingJob.evaluate
def exit_after_checkpoint(job, predictor):
    if (job.work_directory / "last.safetensors").exists():
        os._exit(9)
    return evaluate(job, predictor)
TrainingJob.evaluate = exit_after_checkpoint
run_cli(sys.argv[1:])
"""


@pytest.fixture
def train(cli, tiny_encoder):
    """Run `train` on the tiny encoder. Keyword arguments other than `data` are recipe settings."""

    def run_train(*options, data=SAMPLE_PATH, **settings):
        set_options = build_set_options(int8=False, **settings)
        return cli("train", data, "--encoder", tiny_encoder, *set_options, *options)

    return run_train


def read_weights(directory):
    return [path.read_bytes() for path in sorted(Path(directory).rglob("*.safetensors"))]


def count_articles(report):
    return report["training"]["articles"] + report["training"]["held_out"]


def test_train_organisers_directory_leads_to_valid_submission(cli, train):
    write_semeval_corpus("bundle")
    assert count_articles(train("-o", "model", *JSON, data="bundle").json) == 17  # no dev part
    assert cli("submit", "model", "bundle", "-o", "upload", "--max-bytes", 300).code == 0
    manifest = json.loads(Path("upload/manifest.json").read_text())
    jsonschema.validate(manifest, json.loads(SCHEMA_PATH.read_text()))
    upload_bytes = Path("upload/bg.txt").read_bytes()
    assert 0 < len(upload_bytes) <= 300
    assert manifest["files"]["bg"]["sha256"] == sha256(upload_bytes).hexdigest()
    assert zipfile.ZipFile("upload/submission.zip").namelist() == ["bg.txt"]
    assert cli("validate", "upload", "--articles", "bundle").code == 0
    assert "--force" in cli("submit", "model", "bundle", "-o", "upload").err


def test_train_with_dev_uses_train_and_dev_parts(cli):
    write_semeval_corpus("bundle")
    report = cli("train", "bundle", "--with-dev", "-o", "model", *LEXICON, *JSON).json
    labelled_records = [record for record in read_records() if record["language"] in ("en", "de")]
    assert count_articles(report) == len(labelled_records)


def test_train_with_dev_and_split_is_usage_error(cli):
    cli("split", SAMPLE_PATH, "-o", "split.json")
    options = "--with-dev", "--split", "split.json"
    assert cli("train", SAMPLE_PATH, "-o", "model", *LEXICON, *options).code == 2


def test_train_held_out_interval_matches_binomial_error(cli):
    genres = ["satire"] * 3 + ["opinion"]
    records = [
        {"id": index, "text": str(index), "genre": genres[index % 4]} for index in range(800)
    ]
    task = write_file("accuracy.toml", 'base = "genre"\nranked_by = "micro"')
    data = write_jsonl("corpus.jsonl", records)
    report = checkthat.train(data, "m", task=task, recipe="majority", settings={"held_out": 0.5})
    margin = 1.96 * (0.75 * 0.25 / 400) ** 0.5
    interval = report["training"]["held_out_interval"]
    assert interval == pytest.approx([0.75 - margin, 0.75 + margin], abs=0.006)
    assert f"{interval[0]:.4f}" in report.title


def test_train_resume_after_kill_gives_same_weights(train, tiny_encoder):
    settings = {"dropout": True, "batch_tokens": 512, "checks": 4}
    assert train("-o", "whole", **settings).code == 0
    set_options = build_set_options(int8=False, **settings)
    arguments = "train", SAMPLE_PATH, "--encoder", tiny_encoder, *set_options, "-o", "killed"
    assert subprocess.run([sys.executable, "-c", KILL_SCRIPT, *arguments]).returncode == 9
    assert not Path("killed").exists()
    assert "--resume" in train("-o", "killed", **settings).err
    assert train("-o", "killed", "--resume", seed=5, **settings).code == 1
    assert "resuming" in train("-o", "killed", "--resume", **settings).err
    assert read_weights("killed") == read_weights("whole")
    assert not Path("killed.partial").exists()


def test_train_existing_model_is_replaced_only_with_force(train, tiny_model):
    shutil.copytree(tiny_model, "model")
    assert train("-o", "model").code == 1
    assert read_weights("model") == read_weights(tiny_model)
    assert train("-o", "model", "--force").code == 0
    assert read_weights("model") != read_weights(tiny_model)


def test_train_non_finite_loss_stops_training(train):
    result = train("-o", "model", head_learning_rate=1e38, checks=1, batch_tokens=256)
    assert result.code == 1
    assert "loss" in result.err.splitlines()[-1]
    assert not Path("model").exists()


def test_train_chance_level_model_logs_warning(train, caplog):
    train("-o", "model", learning_rate=0, head_learning_rate=0, held_out=0.7)
    warning_sources = [
        record.funcName for record in caplog.records if record.levelname == "WARNING"
    ]
    assert "warn_if_near_chance" in warning_sources


def test_train_duplicate_texts_count_once(cli):
    records = read_records()
    write_jsonl(
        "twice.jsonl", records + [record | {"id": "x" + record["id"]} for record in records]
    )
    report = cli("train", "twice.jsonl", "-o", "model", *LEXICON, *JSON).json
    assert count_articles(report) == len(records)


def test_train_with_split_uses_only_its_languages(cli):
    cli("split", SAMPLE_PATH, "--hold-out", "bg", "-o", "split.json")
    cli("train", SAMPLE_PATH, "-o", "model", "--split", "split.json", *LEXICON)
    assert read_card_json("model")["languages"] == ["de", "en", "fr", "ru"]
    result = cli("predict", "model", SAMPLE_PATH, "--split", "split.json", "-o", "run")
    assert "trained or tuned" not in result.err
    report = cli("score", SAMPLE_PATH, "run", "--split", "split.json", *JSON).json
    assert report["by_language"]["bg"]["unseen"]


@pytest.mark.parametrize(
    ("setting", "expected_text"),
    [
        ("epoch=3", "epochs"),
        ("learning_rate=nan", "learning_rate"),
        ("warmup=1", "< 1"),
        ("epochs=many", "int"),
        ("window=9999", "window"),
    ],
)
def test_train_invalid_setting_reports_cause(train, setting, expected_text):
    result = train("-o", "model", "--set", setting)
    assert result.code == 1
    assert expected_text in result.err.splitlines()[-1]
    assert list(Path().iterdir()) == []
