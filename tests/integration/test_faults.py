"""Signals, full disks and read-only directories give a clear error and no partial output."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import LEXICON, SAMPLE_PATH, build_set_options, write_file

import checkthat
from checkthat.models.architectures.lexicon import LexiconRecipe
from checkthat.training.workspace import lock_directory

CHECKTHAT = [sys.executable, "-m", "checkthat"]

# Each command that writes and needs no torch, with the pattern of the last file that it writes.
COMMANDS = {
    "train": (["train", SAMPLE_PATH, *LEXICON, "-o", "out/new"], "model.json"),
    "predict": (["predict", "model", SAMPLE_PATH, "-o", "out/run.zip"], "run.zip"),
    "submit": (["submit", "model", SAMPLE_PATH, "-o", "out"], "manifest.json"),
    "zeroshot": (["zeroshot", SAMPLE_PATH, *LEXICON, "--hold-out=ru", "-o", "out"], "ru.txt"),
    "fit": (["fit", "scored", "-o", "out/run.zip"], "run.zip"),
    "convert": (["convert", SAMPLE_PATH, "-o", "out/all.jsonl"], "all.jsonl"),
    "explain": (["explain", SAMPLE_PATH, "scored", "-o", "out/page.html"], "page.html"),
    "bundle": (["bundle", SAMPLE_PATH, "-o", "out/bundle.zip"], "bundle.zip"),
    "augment": (["augment", SAMPLE_PATH, "--task=genre", "--resample=2", "-o", "out"], "*.jsonl"),
}

# Runs the command line, and signals itself when it opens the staging file with a given name.
SIGNAL_SCRIPT = """
import os, signal, sys
from pathlib import Path
from checkthat.cli.main import main
signal_number, filename = int(sys.argv.pop(1)), sys.argv.pop(1)
signal.signal(signal.SIGINT, signal.default_int_handler)
def signal_on_open(event, arguments):
    if event == "open" and "w" in str(arguments[1]) and ".tmp" in (path := str(arguments[0])):
        if filename.lstrip("*") in Path(path).name:
            os.kill(os.getpid(), signal_number)
sys.addaudithook(signal_on_open)
main()
"""


@pytest.fixture
def model_and_run(cli):
    checkthat.train(SAMPLE_PATH, "model", recipe="lexicon")
    checkthat.predict("model", SAMPLE_PATH, "scored", scores=True)


def run_process(*arguments, **options):
    return subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)


def run_until_signal(signal_number, filename, *arguments):
    return run_process(
        sys.executable, "-c", SIGNAL_SCRIPT, int(signal_number), filename, *arguments
    )


def run_with_file_size_limit(max_bytes, *arguments):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))

    return run_process(*CHECKTHAT, *arguments, preexec_fn=limit_file_size)


def read_outputs(pattern="*"):
    paths = [path for path in Path("out").rglob(pattern) if ".tmp" not in str(path)]
    return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=str)
def test_command_signal_leaves_no_output_and_rerun_succeeds(
    cli, model_and_run, name, signal_number
):
    arguments, last_filename = COMMANDS[name]
    result = run_until_signal(signal_number, last_filename, *arguments)
    assert not read_outputs(last_filename)
    if signal_number == signal.SIGKILL:
        assert result.returncode == -signal_number
    else:
        assert result.returncode == 130
        assert "Traceback" not in result.stderr
        assert "interrupted" in result.stderr
        assert list(Path().rglob("*.tmp")) == []
    assert cli(*arguments, "--resume" if name == "zeroshot" else "--force").code == 0
    assert read_outputs(last_filename)


@pytest.mark.parametrize("name", COMMANDS)
def test_command_full_disk_preserves_previous_output(cli, model_and_run, name):
    arguments, _ = COMMANDS[name]
    cli(*arguments)
    outputs_before = read_outputs()
    result = run_with_file_size_limit(200, *arguments, "--force")
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("error: ")
    assert read_outputs() == outputs_before


@pytest.mark.parametrize("max_bytes", [200, 600, 1500, 6000])
def test_crossval_force_on_full_disk_can_be_repeated(cli, max_bytes):
    arguments = "crossval", SAMPLE_PATH, *LEXICON, "--folds", 2, "-o", "out", "--format", "json"
    expected = cli(*arguments, "--seeds", 2).json
    assert run_with_file_size_limit(max_bytes, *arguments, "--force").returncode == 1
    assert cli(*arguments, "--seeds", 2, "--resume").json == expected
    assert cli(*arguments, "--force").code == 0


def test_predict_full_temporary_directory_names_it(cli, model_and_run, monkeypatch):
    temporary_directory = Path("temporary").resolve()
    temporary_directory.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary_directory))
    corpus_path = write_file(
        "large.csv", "text\n" + "".join(f"{number:1000}\n" for number in range(5000))
    )
    result = run_with_file_size_limit(100_000, "predict", "model", corpus_path, "-o", "run.txt")
    assert result.returncode == 1
    assert str(temporary_directory) in result.stderr.splitlines()[-1]
    assert "TMPDIR" in result.stderr.splitlines()[-1]


def test_train_full_disk_at_checkpoint_leaves_no_files(cli, tiny_encoder):
    arguments = "train", SAMPLE_PATH, "--encoder", tiny_encoder, *build_set_options(), "-o", "model"
    result = run_with_file_size_limit(50_000, *arguments)
    assert result.returncode == 1
    assert "model.partial" in result.stderr.splitlines()[-1]
    assert list(Path().iterdir()) == []


def test_train_interrupt_can_be_resumed(cli, tiny_encoder):
    options = "--encoder", tiny_encoder, *build_set_options(int8=False), "-o", "model"
    result = run_until_signal(signal.SIGINT, "model.json", "train", SAMPLE_PATH, *options)
    assert result.returncode == 130
    assert "--resume" in result.stderr
    assert "resuming" in cli("train", SAMPLE_PATH, *options, "--resume").err


@pytest.mark.parametrize("name", COMMANDS)
def test_command_read_only_output_is_rejected(model_and_run, name):
    is_root = os.geteuid() == 0
    if is_root and not shutil.which("setpriv"):
        pytest.skip("root can write anywhere")
    drop_privileges = ["setpriv", "--bounding-set=-dac_override"] if is_root else []
    Path("out").mkdir(mode=0o555)
    arguments, _ = COMMANDS[name]
    result = run_process(*drop_privileges, *CHECKTHAT, *arguments)
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert "read-only" in result.stderr


def test_zeroshot_locked_directory_is_rejected(cli):
    arguments, last_filename = COMMANDS["zeroshot"]
    cli(*arguments)
    with lock_directory(Path("out"), Path("out")):
        assert cli(*arguments, "--force").code == 1
    assert read_outputs(last_filename)


def test_train_uncached_encoder_offline_fails_without_traceback(cli):
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": "empty"}
    result = run_process(*CHECKTHAT, "train", SAMPLE_PATH, "-o", "model", env=environment)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert "hub" in result.stderr.splitlines()[-1]


def test_train_file_created_in_output_meanwhile_is_preserved(cli, monkeypatch):
    original_train = LexiconRecipe.train

    def write_file_and_train(recipe, job):
        write_file("runs/notes.txt", "mine")
        return original_train(recipe, job)

    monkeypatch.setattr(LexiconRecipe, "train", write_file_and_train)
    assert cli("train", SAMPLE_PATH, *LEXICON, "-o", "runs").code == 0
    assert Path("runs/notes.txt").read_text() == "mine"


def test_demo_existing_files_are_preserved(cli):
    paths = [write_file(name, "mine") for name in ("split.json", "model.partial/state/last")]
    result = cli("demo", "-o", ".", "--encoder", "./unused")
    assert result.code == 1
    assert "split.json" in result.err
    assert [path.read_text() for path in paths] == ["mine", "mine"]


@pytest.mark.parametrize("failure", ["nan", "memory"])
def test_train_failed_step_preserves_last_checkpoint(cli, tiny_encoder, monkeypatch, failure):
    import torch
    from safetensors.torch import load_file

    from checkthat.training.tagger import TaggerNetwork

    original_forward = TaggerNetwork.forward
    checkpoint_path = Path("model.partial/state/last.safetensors")

    def fail_after_checkpoint(network, **batch):
        if checkpoint_path.exists() and failure == "memory":
            raise torch.OutOfMemoryError
        return original_forward(network, **batch) * (torch.nan if checkpoint_path.exists() else 1)

    arguments = "train", SAMPLE_PATH, "--encoder", tiny_encoder, "-o", "model"
    monkeypatch.setattr(TaggerNetwork, "forward", fail_after_checkpoint)
    result = cli(*arguments, *build_set_options(checks=2))
    assert result.code == 1
    assert failure in result.err.splitlines()[-1]
    assert all(tensor.isfinite().all() for tensor in load_file(checkpoint_path).values())
    monkeypatch.setattr(TaggerNetwork, "forward", original_forward)
    assert "resuming" in cli(*arguments, *build_set_options(checks=2, int8=False), "--resume").err


def test_predict_world_size_without_local_rank_runs_single_process(model_and_run):
    arguments = "predict", "model", "--text", "lies"
    assert run_process(*CHECKTHAT, *arguments, env=os.environ | {"WORLD_SIZE": "2"}).returncode == 0
