"""Input loading: from a command's paths, DataFrames and options to its task, corpora and runs."""

import copy
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from checkthat.core.errors import CheckThatError, UsageError, format_option
from checkthat.core.records import PARTS, Article
from checkthat.core.tasks import BASE_TASKS, SPANS, Task
from checkthat.corpus.corpus import (
    Corpus,
    drop_withdrawn,
    filter_labelled,
    get_corpus_name,
    infer_corpus_tasks,
    read_corpus,
    require_articles,
)
from checkthat.corpus.discovery import extract_paths, find_declared_task
from checkthat.corpus.loader import select_task
from checkthat.corpus.offsets import reject_shifted_offsets
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import RecordCache
from checkthat.corpus.segment_labels import attach_spans
from checkthat.corpus.splits import disambiguate_ids
from checkthat.formats.columns import format_columns
from checkthat.formats.fields import normalize_id
from checkthat.formats.loader import (
    RunSources,
    detect_task,
    discover_run,
    get_declared_task,
    has_column,
    load_runs,
)
from checkthat.formats.registry import get_row_format
from checkthat.formats.run_builder import RunBuilder
from checkthat.scoring.metrics.registry import select_metric
from checkthat.workflows.shared.input_options import InputOptions, read_label_map

log = logging.getLogger(__name__)


class Inputs:
    """Reads the inputs of one command under its options, parsing each file once.

    `arguments` are the command's keyword arguments. With `streaming`, the records of a corpus
    are not kept in memory, so reading it a second time parses it again.
    """

    def __init__(self, arguments: Mapping[str, Any], *, streaming: bool = False) -> None:
        self._set_options(InputOptions.parse(arguments))
        corpus_format = self.options.input_format.corpus
        self.cache = RecordCache(corpus_format, self.options.text_column, streaming=streaming)
        self._run_sources: dict[object, tuple[object, RunSources]] = {}

    def _set_options(self, options: InputOptions) -> None:
        self.options = options
        self.languages, self.part, self.split = options.languages, options.part, options.split
        self.articles, self.lenient = options.articles, options.lenient

    def replace(self, **changes: Any) -> Inputs:
        """Return a copy with `changes` to its options. It shares the files that were parsed."""
        inputs = copy.copy(self)
        inputs._set_options(InputOptions.parse(vars(self.options) | changes))
        corpus_format = inputs.options.input_format.corpus
        if corpus_format != self.cache.input_format:
            streaming = self.cache.streaming
            inputs.cache = RecordCache(corpus_format, self.cache.text_column, streaming=streaming)
        return inputs

    def infer_tasks(self, data: object) -> list[Task]:
        """Return the tasks whose gold the corpus `data` holds. It is empty if that is unclear."""
        if declared_task := find_declared_task(data):
            return [declared_task]
        return infer_corpus_tasks(data, self.cache, self.options.label_column.corpus)

    def resolve_task(self, *runs: RunSources, data: object = None, default: Task = SPANS) -> Task:
        """Return the task of a command that does not score `runs` against gold.

        The first of these decides: the `task` option, the task that the runs declare, the task
        file or `Corpus` of the data, the runs' rows, the gold in `data`, and `default`.
        """
        if self.options.task is not None:
            return self.configure_task(Task.read(self.options.task))
        task = get_common_task(runs)
        if not task and isinstance(data, Corpus) and data.task != SPANS:
            task = data.task
        task = task or find_declared_task(data) or find_declared_task(self.articles)
        if not task:
            task = run_task = self.detect_run_task(runs)
            if task and task.unit == "article" and data is not None:
                # The labels alone cannot tell article rows from rows on the segments of `data`.
                listed = (other for other in self.infer_tasks(data) if other.kind == "segments")
                task = next((other for other in listed if other.labels == task.labels), task)
            if not task:
                candidates = self.infer_tasks(data)
                is_usable = default != SPANS and len(candidates) > 1  # a model's task, for example
                task = default if is_usable else select_task(candidates, default)
            if task != default:  # a model declares its task
                self.log_inferred_task(task, None if task is run_task else data)
        return self.configure_task(task)

    def resolve_tasks(self, data: object) -> list[Task]:
        """Return the declared task, or else the tasks of the gold in `data`, or the base tasks."""
        if self.options.task is not None:
            return [self.resolve_task()]
        return list(map(self.configure_task, self.infer_tasks(data) or BASE_TASKS.values()))

    def resolve_upload_task(self, data: object, model_task: Task) -> Task:
        """Return the task of an upload: `model_task`, unless `data` lists segments to label."""
        if self.options.task is not None:
            return self.resolve_task()
        tasks = [task for task in self.infer_tasks(data) if task.kind == "segments"]
        if not tasks or model_task.kind == "segments":
            return self.resolve_task(default=model_task)
        task = next((task for task in tasks if task.labels == model_task.labels), None)
        if not task:
            task_names = " or ".join(inferred.name for inferred in tasks)
            raise UsageError(
                f"{get_corpus_name(data)} lists segments of {task_names},"
                f" but the model is for {model_task.name}; select one with {format_option('task')}"
            )
        self.log_inferred_task(task, data)
        return self.configure_task(task)

    def detect_run_task(
        self, runs: Sequence[RunSources], preferred: Sequence[Task] = ()
    ) -> Task | None:
        """Return the built-in task that the rows of the first conclusive run belong to."""
        tasks = (detect_task(run, self._get_label_column(run), preferred) for run in runs)
        return next(filter(None, tasks), None)

    def log_inferred_task(self, task: Task, data: object) -> None:
        """Log an inferred task. A base task is not logged: every report's title names it."""
        if task.name not in BASE_TASKS:
            source_name = "the run" if data is None else get_corpus_name(data)
            self.cache.log_inference(source_name, "task", task.name)

    def configure_task(self, task: Task) -> Task:
        """Check the row format of `task`, and return it with the metric of the options."""
        get_row_format(task)
        return select_metric(task, self.options.metric)

    def discover_run(self, run: object) -> RunSources:
        """Return the sources of `run`. Each is parsed once, however often this is called."""
        key = os.fspath(run) if isinstance(run, str | os.PathLike) else id(run)
        if key not in self._run_sources:  # `run` is stored too, so that its id is not reused
            self._run_sources[key] = run, discover_run(run, self.options.input_format.run)
        return self._run_sources[key][1]

    def read_run(self, run: RunSources, task: Task) -> list[RunBuilder]:
        """Return the rows of `run` as rows of `task`, not yet checked against gold or articles."""
        label_map = read_label_map(self.options.label_map, task)
        label_column = self._get_label_column(run)
        return load_runs(
            run, task, lenient=self.lenient, label_map=label_map, label_column=label_column
        )

    def _get_label_column(self, run: RunSources) -> str | None:
        _, name, is_shared = self.options.label_column
        return name if name and (not is_shared or has_column(run, name)) else None

    def build_read_options(
        self, task: Task, *, gold: bool = True, **changes: Any
    ) -> CorpusReadOptions:
        """Return the options to read all parts in the selected languages, with `changes`."""
        options = CorpusReadOptions(
            task,
            gold,
            languages=self.languages,
            text_column=self.options.text_column,
            id_column=self.options.id_column,
            label_column=self.options.label_column.corpus,
            cache=self.cache,
        )
        return replace(options, **changes)

    def load_corpus(self, data: object, task: Task, *, gold: bool, **changes: Any) -> Corpus:
        """Return the selected articles; with `gold`, the labelled ones. Raise if there are none."""
        options = self.build_read_options(task, gold=gold, **changes)
        corpus = read_corpus(data, options)
        if gold:
            reject_unlabelled_table(corpus)
        return require_articles(filter_labelled(corpus) if gold else corpus, options)

    def load_test_set(
        self,
        data: object,
        task: Task,
        *,
        gold: bool = False,
        run_builders: Sequence[RunBuilder] = (),
        **changes: Any,
    ) -> Corpus:
        """Return the articles of one part of `data`; with `gold`, the labelled ones.

        The part is the `part` option, or else the part with the ids in `run_builders`, or else
        the last part of a path. Of a corpus in memory, all parts are returned in that last case.
        """
        if self.split:
            corpus = self.load_corpus(data, task, gold=gold, **changes | {"languages": ()})
            languages = changes.get("languages", self.languages)
            corpus = corpus.select(languages=languages, part=self.part, split=self.split)
            if not corpus:
                part = self.part or "test"
                raise CheckThatError(f"{corpus.name}: found no article of the split's {part} part")
            return corpus
        parts = [self.part] if self.part else PARTS
        options = self.build_read_options(task, gold=gold, parts=parts, **changes)
        all_articles = read_corpus(data, options)
        if gold:
            reject_unlabelled_table(all_articles)
        run_languages = {builder.language for builder in run_builders if builder.usable}
        if len(run_languages) == 1 and not options.languages:
            all_articles = all_articles.assume_language(run_languages.pop())
        corpus = require_articles(filter_labelled(all_articles) if gold else all_articles, options)
        run_part = _find_run_part(run_builders, all_articles)
        if run_part and run_part not in corpus.parts:
            raise CheckThatError(
                f"{corpus.name}: the run's articles are in the {run_part} part, which has no"
                f" {task.name} gold; `checkthat validate` checks a run without gold"
            )
        has_run_ids = any(builder.keys for builder in run_builders)
        if len(corpus.parts) > 1 and (has_run_ids or extract_paths(data)):
            part = run_part or corpus.parts[-1]
            self.cache.log_inference(corpus.name, "part", part)
            corpus = corpus.select(part=part)
        _reject_duplicate_ids(corpus)
        return corpus

    def load_training_articles(self, data: object, task: Task, **changes: Any) -> list[Article]:
        """Return labelled articles with unique ids. Paragraph gold comes with its spans."""
        if not task.numbered:
            articles = self._prepare_for_training(
                self.load_corpus(data, task, gold=True, **changes)
            )
            reject_shifted_offsets(articles if task.unit == "span" else ())
            return articles

        def load_labelled(gold_task: Task) -> list[Article]:
            options = self.build_read_options(gold_task, **changes)
            if options.label_column and gold_task.kind not in [
                inferred.kind for inferred in self.infer_tasks(data)
            ]:
                return []  # the declared column holds either spans or paragraph labels
            return self._prepare_for_training(filter_labelled(read_corpus(data, options)))

        span_articles = load_labelled(replace(task, name=SPANS.name, unit="span", numbered=False))
        reject_shifted_offsets(span_articles)
        corpus = Corpus(
            attach_spans(load_labelled(task), span_articles), task, get_corpus_name(data)
        )
        return list(require_articles(corpus, self.build_read_options(task, **changes)))

    def _prepare_for_training(self, corpus: Corpus) -> list[Article]:
        """Make ids unique. Withdrawn articles stay until a split that lists them is applied."""
        articles = disambiguate_ids(corpus)
        return articles if self.split else drop_withdrawn(articles, corpus.task)


def reject_unlabelled_table(corpus: Corpus) -> None:
    """Raise, naming its other columns, if `corpus` has some and no gold."""
    if any(article.gold is not None for article in corpus):
        return
    if names := sorted({str(name) for article in corpus for name in article.columns} - {"id"}):
        raise CheckThatError(
            f"{corpus.name}: found no {corpus.task.name} gold; if it is in one of the columns"
            f" {format_columns(names)}, pass that as {format_option('label_column')}, and its task"
            f" as {format_option('task')}"
        )


def get_common_task(runs: Sequence[RunSources]) -> Task | None:
    """Return the task that `runs` declare, or None. Raise if they declare incompatible tasks."""
    tasks = list(filter(None, map(get_declared_task, runs)))
    if len({(task.kind, task.labels) for task in tasks}) > 1:
        names = " and ".join(sorted({task.name for task in tasks}))
        raise UsageError(f"expected runs of one task, got {names}")
    return tasks[-1] if tasks else None


def normalize_corpora(data: Any) -> object:
    """Return the argument of a command that takes several corpora, where strings are paths."""
    is_list = isinstance(data, list | tuple)
    if is_list and data and all(isinstance(item, str | Path) for item in data):
        return [Path(item) for item in data]
    return data


def _find_run_part(run_builders: Sequence[RunBuilder], corpus: Corpus) -> str | None:
    """Return the part of `corpus` that has the most of the runs' ids, or None if none has any."""
    if len(corpus.parts) < 2 or not run_builders:
        return None
    ids_by_language: dict[str, set[str]] = {}
    for builder in run_builders:
        ids = ids_by_language.setdefault(builder.language, set())
        ids.update(map(normalize_id, builder.article_ids))
    all_ids = set().union(*ids_by_language.values())
    match_counts = dict.fromkeys(corpus.parts, 0)
    for article in corpus:
        if article.part and normalize_id(article.id) in ids_by_language.get(
            article.language, all_ids
        ):
            match_counts[article.part] += 1
    best_parts = [
        part for part, count in match_counts.items() if 0 < count == max(match_counts.values())
    ]
    if len(best_parts) > 1:
        raise UsageError(
            f"{corpus.name}: the run's ids match the {' and '.join(best_parts)} parts equally;"
            f" select one with {format_option('part')}"
        )
    return best_parts[0] if best_parts else None


def _reject_duplicate_ids(corpus: Corpus) -> None:
    keys: set[tuple[str, str]] = set()
    for article in corpus:
        if (article.language, article.id) in keys:
            raise CheckThatError(
                f"{corpus.name}: two different {article.language} articles have the id"
                f" {article.id}; make the ids unique, or select one {format_option('part')}"
            )
        keys.add((article.language, article.id))
