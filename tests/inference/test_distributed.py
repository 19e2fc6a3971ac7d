"""Training and predicting on two CPU processes, as on two GPUs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import (
    SAMPLE_PATH,
    build_set_options,
    read_card_json,
    read_records,
    write_file,
    write_jsonl,
)
from safetensors.numpy import load_file

TORCHRUN = ["torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
CRASH_AFTER_CHECKPOINT_SCRIPT = """
import os, sys
from checkthat.cli.main import run_cli
from checkthat.training.job import TrainingJob
evaluate = TrainingJob.evaluate
def evaluate_or_crash(job, predictor):
    if os.environ["RANK"] == "1" and (job.work_directory / "last.safetensors").exists():
        os._exit(9)
    return evaluate(job, predictor)
TrainingJob.evaluate = evaluate_or_crash
sys.exit(run_cli(sys.argv[1:]))
"""


def run_two_processes(*arguments, program=("-m", "checkthat")):
    command = [sys.executable, "-m", *TORCHRUN, *program, *map(str, arguments)]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)


def read_run_files(directory):
    return {path.name: path.read_bytes() for path in Path(directory).glob("*.txt")}


def load_head_weight(model_directory):
    return load_file(f"{model_directory}/head.safetensors")["weight"]


def test_predict_two_processes_match_one(cli, tiny_model):
    records = read_records() * 3 + read_records()[:1]  # an odd number, and several gathers
    write_jsonl("many.jsonl", [record | {"id": index} for index, record in enumerate(records)])
    cli("predict", tiny_model, "many.jsonl", "--scores", "-o", "single")
    result = run_two_processes("predict", tiny_model, "many.jsonl", "--scores", "-o", "parallel")
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("parallel") == 1
    assert read_run_files("parallel") == read_run_files("single")
    assert len(read_run_files("single")) == 5


def test_train_two_processes_match_one_and_resume_after_kill(cli, tiny_encoder):
    settings = build_set_options(
        int8=False, batch_tokens=384, checks=3, learning_rate=1e-3, head_learning_rate=1e-3
    )
    arguments = "train", SAMPLE_PATH, "--encoder", tiny_encoder, *settings, "--format=json"
    cli(*arguments, "-o", "single")
    script = write_file("crash.py", CRASH_AFTER_CHECKPOINT_SCRIPT)
    assert run_two_processes(*arguments, "-o", "parallel", program=[script]).returncode
    assert not Path("parallel").exists()
    result = run_two_processes(*arguments, "-o", "parallel", "--resume")
    assert "resuming" in result.stderr
    assert "Warning" not in result.stderr
    assert json.loads(result.stdout)["model"] == "parallel"  # a single report
    parallel, single = (read_card_json(name)["training"] for name in ("parallel", "single"))
    assert parallel["step"] == single["step"]
    assert parallel["tokens"] == single["tokens"]
    assert load_head_weight("parallel") == pytest.approx(load_head_weight("single"), abs=1e-4)
    assert not Path("parallel.partial").exists()


def test_train_fewer_rows_than_processes_matches_one_process(cli, tiny_encoder):
    settings = build_set_options(epochs=1, batch_tokens=8, window=8, tokens=200, int8=True)
    arguments = "train", SAMPLE_PATH, "--task=frames", "--recipe=gpu", "--encoder", tiny_encoder
    cli(*arguments, *settings, "--set=int8=false", "-o", "single")
    assert run_two_processes(*arguments, *settings, "-o", "parallel").returncode == 0
    assert "int8_f1" in read_card_json("parallel")["training"]
    assert load_head_weight("parallel") == pytest.approx(load_head_weight("single"), abs=1e-4)


def test_audit_under_launcher_is_rejected(cli, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert cli("audit", SAMPLE_PATH).code == 0  # a cluster's setting, without a launcher
    monkeypatch.setenv("LOCAL_RANK", "0")
    result = cli("audit", SAMPLE_PATH)
    assert result.code == 2
    assert "audit" in result.err
