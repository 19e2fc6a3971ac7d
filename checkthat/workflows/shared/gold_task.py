"""Resolve what the gold is: rows or a corpus, its task, and the options that apply to it."""

import os
from collections.abc import Sequence
from contextlib import suppress

from checkthat.core.errors import UsageError, format_option, quote_value
from checkthat.core.tasks import SPANS, Task, list_task_names
from checkthat.corpus.corpus import Corpus
from checkthat.corpus.discovery import contains_articles, extract_paths, find_declared_task
from checkthat.corpus.formats.tables import is_corpus_record
from checkthat.corpus.loader import select_task
from checkthat.formats.columns import find_declared_columns
from checkthat.formats.loader import (
    RunSources,
    detect_task,
    discover_run,
    get_declared_task,
    has_column,
)
from checkthat.formats.parsing import INPUT_FORMATS
from checkthat.formats.tables import Record, is_dataframe
from checkthat.workflows.shared.input_options import InputValues
from checkthat.workflows.shared.inputs import Inputs, get_common_task


def assign_shared_options(inputs: Inputs, gold: object, runs: Sequence[RunSources]) -> Inputs:
    """Decide whether an unqualified `input_format` or `label_column` describes `runs` or `gold`.

    The format describes the runs. The column describes the side that has it.
    """
    if not runs:
        return inputs
    input_format, label_column = inputs.options.input_format, inputs.options.label_column
    if input_format.is_shared:
        inputs = inputs.replace(input_format=InputValues(run=input_format.run))
    name = label_column.run
    if not name or not label_column.is_shared:
        return inputs
    if gold is None:
        return inputs.replace(label_column=InputValues(run=name))
    if not any(has_column(run, name) for run in runs):
        return inputs.replace(label_column=InputValues(corpus=name))
    if find_declared_columns(_read_first_record(inputs, gold), name):
        raise UsageError(
            f"both the gold and the run have the column {quote_value(name)}; pass"
            f" {format_option('label_column', 'gold=NAME,run=NAME')}, or either half"
        )
    return inputs.replace(label_column=InputValues(run=name, is_shared=True))


def _read_first_record(inputs: Inputs, gold: object) -> Record:
    if is_dataframe(gold):
        return dict.fromkeys(map(str, gold.columns))
    if isinstance(gold, list) and gold and isinstance(gold[0], dict):
        return gold[0]
    return next((inputs.cache.read_first_record(path) for path in extract_paths(gold)), {})


def discover_gold_rows(inputs: Inputs, gold: object) -> RunSources:
    """Return the sources of `gold` if it is rows, or an empty list if it is a corpus."""
    if paths := extract_paths(gold):
        is_corpus = any(contains_articles(path, inputs.cache) for path in paths)
    else:
        record = _read_first_record(inputs, gold)
        is_corpus = isinstance(gold, Corpus) or is_corpus_record(record, inputs.options.text_column)
    if is_corpus:
        return []
    input_format = inputs.options.input_format.corpus
    return discover_run(gold, input_format if input_format in INPUT_FORMATS else None)


def resolve_gold_task(
    inputs: Inputs, gold: object, gold_rows: RunSources, runs: Sequence[object]
) -> Task:
    """Return the task under which `runs` are scored against `gold`.

    The `task` option decides, or else the task that the gold declares, or else the gold's
    contents. A run can only select among the tasks that those contents leave open.
    """
    if inputs.options.task is not None:
        return inputs.resolve_task()
    task = get_declared_task(gold_rows) or find_declared_task(gold)
    if not task and isinstance(gold, Corpus) and gold.task != SPANS:
        task = gold.task
    task = task or find_declared_task(inputs.articles)
    if not task:
        task = _infer_gold_task(inputs, gold, gold_rows, runs)
    return inputs.configure_task(task)


def _infer_gold_task(
    inputs: Inputs, gold: object, gold_rows: RunSources, runs: Sequence[object]
) -> Task:
    run_sources = [inputs.discover_run(run) for run in runs]
    declared_task = get_common_task(run_sources)
    candidates = _list_gold_tasks(inputs, gold, gold_rows, is_ambiguity_allowed=bool(declared_task))
    if declared_task:
        is_file = any(isinstance(run, str | os.PathLike) for run in runs)
        if _is_compatible(declared_task, candidates, is_file):
            return declared_task
        gold_names = [task.name for task in candidates or [SPANS]]
        choices = (format_option("task", name) for name in (declared_task.name, *gold_names))
        raise UsageError(
            f"the run declares the task {declared_task.name}, but the gold reads as"
            f" {' or '.join(gold_names)}; pass {' or '.join(choices)}"
        )
    task = inputs.detect_run_task(run_sources, candidates) if len(candidates) != 1 else None
    if not task or not _is_compatible(task, candidates, is_file=True):
        task = select_task(candidates, SPANS)
    inputs.log_inferred_task(task, gold)
    return task


def _list_gold_tasks(
    inputs: Inputs, gold: object, gold_rows: RunSources, *, is_ambiguity_allowed: bool
) -> list[Task]:
    if not gold_rows:
        return inputs.infer_tasks(gold)
    with suppress(*([UsageError] if is_ambiguity_allowed else [])):
        if task := detect_task(gold_rows, label_column=inputs.options.label_column.corpus):
            return [task]
    return []


def _is_compatible(run_task: Task, candidates: Sequence[Task], is_file: bool) -> bool:
    """Return whether gold that matches `candidates` may be read under `run_task`.

    A run object carries the caller's own declaration, so it may also refine the gold's task.
    """
    if run_task in candidates:
        return True
    if len(run_task.labels) == 1 and run_task.name in list_task_names():
        return False  # its aliases would merge all labels of the gold into one
    if not candidates:
        return True
    return not is_file and any(task.unit == run_task.unit for task in candidates)
