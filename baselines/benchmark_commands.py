"""Time each command and its Python function, on the sample and on an enlarged corpus."""

import argparse
import contextlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from timing import CHECKTHAT, enlarge_corpus, measure_process

import checkthat
from checkthat.reports.report import Report
from checkthat.reports.table import Table

SAMPLE_PATH = Path(checkthat.__file__).parent / "workflows" / "sample.jsonl"

# The equivalent Python arguments of each command line. Later commands read earlier outputs.
# The `lexicon` model replaces the detector, which benchmark_detector.py measures.
FUNCTION_ARGUMENTS = {
    "audit all.jsonl": "'all.jsonl'",
    "convert all.jsonl -o gold.zip": "'all.jsonl', 'api.zip'",
    "split all.jsonl -o split.json": "'all.jsonl', 'api.json'",
    "train all.jsonl --recipe lexicon -o model": "'all.jsonl', 'api', recipe='lexicon'",
    "predict model all.jsonl --scores -o scored": "'model', 'all.jsonl', 'api', scores=True",
    "submit model all.jsonl --part train -o upload": "'model', 'all.jsonl', 'api', part='train'",
    "fit scored -o teams/one": "'scored', 'api'",
    "ensemble scored scored -o both": "['scored', 'scored'], 'api'",
    "validate upload --articles all.jsonl": "'upload', articles='all.jsonl'",
    "score gold.zip upload": "'gold.zip', 'upload'",
    "compare gold.zip upload both": "'gold.zip', ['upload', 'both']",
    "explain all.jsonl upload": "'all.jsonl', 'upload'",
    "leaderboard gold.zip teams": "'gold.zip', 'teams'",
    "bundle all.jsonl -o bundle.zip": "'all.jsonl', 'api.zip'",
    "zeroshot all.jsonl --recipe lexicon --hold-out ru -o zero": (
        "'all.jsonl', 'api', recipe='lexicon', hold_out='ru'"
    ),
    "crossval all.jsonl --recipe lexicon --folds 2 -o folds": (
        "'all.jsonl', 'api', recipe='lexicon', folds=2"
    ),
    "show all.jsonl upload -o page.html": "'all.jsonl', 'upload', output='api.html'",
    "agree all.jsonl other.jsonl -o voted.jsonl": "['all.jsonl', 'other.jsonl'], 'api.jsonl'",
    "release all.jsonl --split split.json --drop-leaks -o release": (
        "'all.jsonl', 'api', split='split.json', drop_leaks=True"
    ),
    "info model": "'model'",
    "tasks spans": "'spans'",
    "augment genre.jsonl --task genre --resample 5 -o more": (
        "'genre.jsonl', 'api', task='genre', resample=5"
    ),
}
SECOND_ANNOTATOR_COMMAND = "convert all.jsonl --run upload -o other.jsonl"


def time_function(name: str, arguments: str) -> float:
    """Return the seconds of one call in a new process, without the import."""
    script = (
        f"import time; from checkthat.workflows.{name} import {name}; start = time.perf_counter();"
        f"{name}({arguments}); print(time.perf_counter() - start)"
    )
    seconds = float(subprocess.check_output([sys.executable, "-c", script]))
    shutil.rmtree("api", ignore_errors=True)
    for path in Path().glob("api.*"):
        path.unlink()
    return seconds


def time_commands(
    corpus: Path, copies: int, names: list[str]
) -> Iterator[tuple[str, dict[str, float]]]:
    """Yield the measurements of the commands in `names`, or of all, in the working directory."""
    for task, filename in (("spans", "all.jsonl"), ("genre", "genre.jsonl")):
        options = "--task", task, "--part", "train", "-o", "original.jsonl", "--force"
        measure_process([*CHECKTHAT, "convert", corpus, *options])
        enlarge_corpus(Path("original.jsonl"), Path(filename), copies)
    for command_line, arguments in FUNCTION_ARGUMENTS.items():
        name = command_line.split()[0]
        if names and name not in names:
            continue
        if name == "agree":
            measure_process([*CHECKTHAT, *SECOND_ANNOTATOR_COMMAND.split()])
        measurements = measure_process([*CHECKTHAT, *command_line.split()])
        yield name, measurements | {"API": time_function(name, arguments)}


def run_benchmark(data: Path, copies: int, names: list[str]) -> Report:
    """Return a row per command: its times on the sample, and on `copies` copies of `data`."""
    results = {"--help": {"small": measure_process([*CHECKTHAT, "-h"])["seconds"]}}
    for size, corpus, copy_count in (("small", SAMPLE_PATH, 1), ("large", data.resolve(), copies)):
        with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
            for name, measurements in time_commands(corpus, copy_count, names):
                row = results.setdefault(name, {})
                row[size], row[f"{size}, API"] = measurements["seconds"], measurements["API"]
                row[f"{size}, MB"] = measurements["MB"]
    columns = ("small", "small, API", "large", "large, API", "large, MB")
    rows = [[name, *map(row.get, columns)] for name, row in results.items()]
    return Report("Seconds per command", results, [Table("Times", ("command", *columns), rows)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the SemEval-2023 directory")
    parser.add_argument("--times", type=int, default=10, help="copies of the corpus")
    parser.add_argument("--only", nargs="*", default=[], help="commands, with their prerequisites")
    options = parser.parse_args()
    print(run_benchmark(options.data, options.times, options.only), end="")
