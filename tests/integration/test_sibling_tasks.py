"""Every sibling task, from its organisers' files to an upload and a competition."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from siblings import SIBLING_TASKS, write_sibling_corpus

import checkthat
from checkthat.core.tasks import BASE_TASKS, list_task_names

# The filename in the zip, and the expected content for the first test article.
UPLOADS = {
    "semeval2027-frames": (
        "subtask-1-participant.txt",
        "doc_300.txt\t0\t30\tEconomic\ndoc_300.txt\t31\t57\n",
    ),
    "slavic2025-techniques": (
        "en.txt",
        "doc_300.txt\t0\t30\tLoaded_Language\ndoc_300.txt\t31\t57\n",
    ),
    "slavic2025-detection": ("en.txt", "doc_300.txt\t0\t30\ttrue\ndoc_300.txt\t31\t57\tfalse\n"),
    "araieval2024": (
        "task1_ar.jsonl",
        '{"id": "300", "labels": [{"start": 11, "end": 23, "technique": "Loaded_Language",'
        ' "text": "vile schemes"}]}\n',
    ),
    "semeval2020-si": ("en.txt", "300\t11\t23\n"),
    "semeval2020-tc": (
        "en.txt",
        "300\tRepetition\t11\t29\n300\tSlogans\t11\t29\n300\tLoaded_Language\t11\t23\n",
    ),
    "semeval2021-spans": (
        "en.txt",
        [{"start": 11, "end": 23, "technique": "Loaded Language", "text_fragment": "vile schemes"}],
    ),
    "semeval2021-labels": ("en.txt", ["Loaded Language"]),
    "semeval2024": ("en.txt", ["Loaded Language"]),
}


def test_sibling_tasks_cover_all_builtin_tasks():
    assert sorted([*SIBLING_TASKS, *BASE_TASKS]) == sorted(list_task_names())


@pytest.mark.parametrize("name", SIBLING_TASKS)
def test_sibling_task_passes_through_every_command(cli, name):
    def run_command(*arguments):
        result = cli(*arguments, "--task", name, "--format", "json")
        assert result.code == 0, result.out + result.err
        return result.json

    data, dev = write_sibling_corpus(name), ("--part", "dev")
    task = checkthat.Task.read(name)
    (counts,) = run_command("audit", data)["counts"][name].values()
    assert [counts[key] for key in ("train", "dev", "test", "labelled")] == [30, 6, 4, 36]
    run_command(
        "train", data, "-o", "model", "--recipe", "lexicon" if task.unit == "span" else "svm"
    )

    run_command("submit", "model", data, "-o", "upload")
    filename, expected_start = UPLOADS[name]
    with zipfile.ZipFile("upload/submission.zip") as archive:
        assert archive.namelist() == [filename]
        text = archive.read(filename).decode()
    if isinstance(expected_start, str):
        assert text.startswith(expected_start)
    else:
        assert json.loads(text)[0]["labels"] == expected_start
    assert run_command("validate", "upload/submission.zip", "--articles", data)["valid"]

    assert cli("predict", "model", data, *dev, "--scores", "-o", "scored.txt").code == 0
    run_command("fit", "scored.txt", "--articles", data, *dev, "-o", "teams/ours")
    tuning_options = "--dev-scores", "scored.txt", "--dev-gold", data
    run_command("fit", "scored.txt", "--articles", data, *tuning_options, "-o", "tuned")
    assert run_command("score", data, "teams/ours")["f1"] == 1
    assert (
        run_command("compare", data, "teams/ours", "scored.txt", "--draws", 20)["runs"][1]["f1"]
        == 1
    )
    run_command("explain", data, "scored.txt", "-o", "errors.html")
    assert "vile schemes" in Path("errors.html").read_text("utf-8")
    assert (
        run_command("leaderboard", data, "teams", *dev, "--draws", 20)["overall"][0]["pooled_f1"]
        == 1
    )

    run_command("bundle", data, *dev, "-o", "competition.zip")
    shutil.unpack_archive("competition.zip", "site")
    shutil.copytree(next(Path("site").glob("reference_data*")), "input/ref")
    shutil.copytree("teams/ours", "input/res")
    program = [sys.executable, "-S", "-E", "site/scoring_program/score.py", "input", "output"]
    subprocess.run(program, check=True, capture_output=True)
    assert json.loads(Path("output/scores.json").read_text())["f1_pooled"] == 1
