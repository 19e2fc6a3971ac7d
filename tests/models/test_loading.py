"""Tests of `checkthat.models.loading`."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import write_file
from model_helpers import (
    FORMAT1_CORPUS,
    FORMAT1_DIRECTORY,
    MEMORIZED_SPANS,
    MEMORIZED_TEXT,
    sort_spans,
)
from stand_in_hub import serve_mock_hub

import checkthat
from checkthat import CheckThatError
from checkthat.core.tasks import SPANS
from checkthat.models.model import load_card

TAGGER_DIRECTORY = FORMAT1_DIRECTORY / "tagger"


@pytest.mark.parametrize("root", ["", "my model/", "models\\best\\"])
def test_load_zip_removes_extracted_directory(tmp_path, root):
    with zipfile.ZipFile(tmp_path / "model.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._model.json", b"\0")
        for path in TAGGER_DIRECTORY.rglob("*.*"):
            name = path.relative_to(TAGGER_DIRECTORY).as_posix()
            archive.writestr(root + name.replace("/", root[-1:] or "/"), path.read_bytes())
    model = checkthat.load(tmp_path / "model.zip")
    assert sort_spans(model(MEMORIZED_TEXT)) == MEMORIZED_SPANS
    assert load_card(tmp_path / "model.zip").task == SPANS
    extracted_directory = model.directory
    assert (extracted_directory / "int8.onnx").is_file()
    del model
    assert not extracted_directory.exists()


@pytest.mark.parametrize(
    ("source", "expected_pattern"),
    [
        ("modle", "'modle'"),
        ("models/bset", "'models/bset'"),
        ("runs/model.zip", "'runs/model.zip'"),
        ("models", "'models'.*model.json"),
        ("models/notes.txt", "models/notes.txt.*zip"),
        ("empty.zip", "model.json.*got 0"),
        (7, "got int"),
    ],
)
def test_load_invalid_source_fails_without_hub_request(cli, monkeypatch, source, expected_pattern):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    write_file("models/notes.txt", "mine")
    zipfile.ZipFile("empty.zip", "w").close()
    with pytest.raises(CheckThatError, match=expected_pattern):
        checkthat.load(source)


def test_load_hub_model_downloads_required_files_once(cli):
    def run_predict(model_name):
        arguments = "predict", model_name, FORMAT1_CORPUS, "-o", "run.txt", "--force"
        command = [sys.executable, "-m", "checkthat", *arguments]
        return subprocess.run(command, env=hub.environment, capture_output=True, text=True)

    repositories = {"lab/tagger": TAGGER_DIRECTORY, "lab/other": FORMAT1_DIRECTORY}
    with serve_mock_hub(repositories, Path("home").resolve()) as hub:
        assert run_predict("lab/tagger").returncode == 0
        assert checkthat.score(FORMAT1_CORPUS, "run.txt")["f1"] == 1
        assert not any("safetensors" in request for request in hub.requests)
        hub.requests.clear()
        assert run_predict("lab/tagger").returncode == 0
        assert hub.requests == []
        assert "lab/taggre" in run_predict("lab/taggre").stderr
        assert "model.json" in run_predict("lab/other").stderr
