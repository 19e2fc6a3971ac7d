"""The command line of the official scorers, for the scripts in `scorers/`.

It imports only the standard library.
"""

import argparse
import logging
import sys
from dataclasses import replace
from pathlib import Path

from checkthat.core.diagnostics import Diagnostics, Severity
from checkthat.core.errors import CheckThatError
from checkthat.core.files import read_bytes, read_text
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.core.run import Run
from checkthat.core.tasks import BASE_TASKS, Task
from checkthat.core.text import escape_control_characters
from checkthat.formats.discovery import RunSource
from checkthat.formats.loader import load_runs
from checkthat.scoring.evaluation import evaluate
from checkthat.scoring.metrics.registry import METRICS
from checkthat.submission.reference import Reference
from checkthat.submission.validation import validate_upload

log = logging.getLogger("checkthat")


def _build_parser(task: Task) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=f"Validate and score a {task.name} run.")
    add_argument = parser.add_argument
    add_argument("-p", "--pred_file_path", type=Path, required=True, help="the run")
    add_argument("-g", "--gold_file_path", type=Path, help="the gold; omit it to only validate")
    if task.multilabel:
        flag = "--frame_file_path" if task.kind == "frames" else "--techniques_file_path"
        add_argument("-f", flag, dest="labels_path", type=Path, help="a file with a label per line")
    if task.unit == "span":
        span_metrics = [name for name, metric in METRICS.items() if "span" in metric.units]
        add_argument("-m", "--metric", choices=span_metrics)
    add_argument("-l", "--log_to_file", action="store_true", help="append the log to <run>.log")
    add_argument("-o", "--output-for-script", action="store_true", help="print only the two scores")
    parser.set_defaults(labels_path=None, metric=task.metric)
    return parser


class _OfficialFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = escape_control_characters(record.getMessage())
        return f"{self.formatTime(record)} - {record.levelname} - {message}"


def _add_handler(
    handler: logging.Handler, min_level: int, max_level: int = logging.CRITICAL
) -> None:
    handler.setFormatter(_OfficialFormatter())
    handler.addFilter(lambda record: min_level <= record.levelno <= max_level)
    log.addHandler(handler)


def _read_source(path: Path) -> RunSource:
    return RunSource(str(path), UNKNOWN_LANGUAGE, read_bytes(path))


def _load_gold(path: Path, task: Task) -> tuple[Run, bool]:
    """Return the gold in `path`, and whether the file has a byte-order mark."""
    builder, *_ = load_runs([_read_source(path)], task, lenient=True)
    diagnostics = builder.diagnostics
    if builder.scored or not builder.keys:
        diagnostics.raise_on_errors()
        raise CheckThatError(f"{path}: expected gold rows, but the file is empty or has scores")
    # The official scorers ignore gold labels that are not in their list.
    has_fatal_rows = builder.invalid_rows and not diagnostics.has_code("label")
    if has_fatal_rows or diagnostics.count(Severity.ERROR):
        diagnostics.raise_on_errors(strict=True)
    return replace(builder.build_run(), invalid_rows=()), diagnostics.has_code("bom")


def _score_upload(task: Task, run_path: Path, gold_path: Path | None) -> dict[str, float]:
    """Validate the run. Return its F1 by average, the ranking one first, if there is gold."""
    reference, gold_has_bom = Reference(task, numeric_ids=True), False
    if gold_path:
        gold, gold_has_bom = _load_gold(gold_path, task)
        reference = Reference(task, {UNKNOWN_LANGUAGE: gold})
    diagnostics = Diagnostics()
    runs = validate_upload(load_runs([_read_source(run_path)], task), reference, diagnostics)
    if gold_has_bom:  # the official scorers then read it as part of the first id on both sides
        diagnostics.discard_code("bom")
    diagnostics.raise_on_errors(strict=True)
    log.info("Prediction file format is correct")
    if not gold_path:
        return {}
    scores = evaluate(reference.gold, runs).compute_scores()
    averages = ("macro", "micro") if task.ranked_by == "macro" else ("micro", "macro")
    return {average: scores[average]["f1"] for average in averages}


def main(task_name: str) -> None:
    """Validate and score a run of the task `task_name`. Exit with 1 if the run is rejected."""
    arguments = _build_parser(BASE_TASKS[task_name]).parse_args()
    task = replace(BASE_TASKS[task_name], metric=arguments.metric)
    log.setLevel(logging.INFO)
    _add_handler(logging.StreamHandler(sys.stderr), logging.WARNING)
    if not arguments.output_for_script:
        _add_handler(logging.StreamHandler(sys.stdout), logging.INFO, logging.INFO)
    try:
        if arguments.log_to_file:
            log_path = f"{arguments.pred_file_path}.log"
            _add_handler(logging.FileHandler(log_path, encoding="utf-8"), logging.INFO)
        if arguments.labels_path:
            labels = tuple(dict.fromkeys(read_text(arguments.labels_path).split()))
            if not labels:
                raise CheckThatError(
                    f"{arguments.labels_path}: expected a label per line, got none"
                )
            task = replace(task, labels=labels, groups={})
        scores = _score_upload(task, arguments.pred_file_path, arguments.gold_file_path)
    except (CheckThatError, OSError) as error:
        log.error("%s", error)
        sys.exit(1)
    if scores:
        log.info("\t".join(f"{average}-F1={f1:.5f}" for average, f1 in scores.items()))
        if arguments.output_for_script:
            print(*scores.values(), sep="\t")
