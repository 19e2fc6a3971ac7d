"""`predict`: run a model on articles."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Unpack

from checkthat.core.errors import UsageError, format_option
from checkthat.core.languages import UNKNOWN_LANGUAGE, parse_languages
from checkthat.core.records import PARTS, Article, Row, Thresholds
from checkthat.core.run import Runs, build_gold_runs
from checkthat.core.tasks import Task
from checkthat.corpus.corpus import Corpus, get_corpus_name, iter_articles, require_articles
from checkthat.corpus.discovery import extract_paths
from checkthat.inference import distributed
from checkthat.models.model import Model, load, load_card
from checkthat.submission.thresholds import filter_rows_by_threshold
from checkthat.training.workspace import open_workspace
from checkthat.workflows.shared.inputs import Inputs
from checkthat.workflows.shared.options import (
    AdaptOption,
    ArticlesArgument,
    ForceOption,
    Int8Option,
    LanguagesOption,
    ModelArgument,
    OptionalOutputOption,
    ResumeOption,
    SelectionOptions,
    TaskOption,
    ThresholdOption,
    command,
    make_flag,
)
from checkthat.workflows.shared.outputs import RunWriter
from checkthat.workflows.shared.prediction_journal import PredictionJournal
from checkthat.workflows.shared.prediction_store import PredictionStore, wrap_storage_errors

log = logging.getLogger(__name__)


class PredictOptions(SelectionOptions, total=False):
    """The options of `predict`."""

    scores: Annotated[bool, make_flag("Write a scored run: every candidate, and the thresholds.")]
    threshold: ThresholdOption
    adapt: AdaptOption
    int8: Int8Option
    resume: ResumeOption
    force: ForceOption


@command
def predict(
    model: ModelArgument,
    articles: ArticlesArgument,
    output: OptionalOutputOption = None,
    **options: Unpack[PredictOptions],
) -> Runs:
    """Return the run of each language at the model's thresholds or, with `scores`, the scored run.

    A scored run carries the thresholds that `submit` would use. The suffix of `output` selects
    its format: `.csv`, `.jsonl` and `.parquet` give a table with each span's text and score. With
    `output`, articles and rows stay on disk, and `resume` continues an interrupted call.

    >>> predict(load("model"), news).to_dataframe()
    """
    if options.get("resume") and not output:
        raise UsageError(f"{format_option('resume', True)} requires {format_option('output')}")
    inputs = Inputs(options, streaming=True)
    card = load_card(model)
    task = card.adapt_to_task(inputs.resolve_task(default=card.task)).task
    if not output:
        test_articles = sorted(
            inputs.load_test_set(articles, task), key=attrgetter("language", "id")
        )
        predictor = _RunPredictor(load(model, task=task, int8=options.get("int8", True)), options)
        return predictor.predict_in_memory(test_articles)

    with wrap_storage_errors():
        store = _store_test_set(inputs, articles, task)
        force, scored = bool(options.get("force")), bool(options.get("scores"))
        writer = RunWriter(output, task, store.positions, force, scored=scored)
        predictor = _RunPredictor(load(model, task=task, int8=options.get("int8", True)), options)
        with predictor.open_journal(writer.path, store) as journal:
            runs = predictor.predict_into_store(store, journal)
            distributed.run_on_main_process(partial(writer.write, runs))
        row_counts = ", ".join(f"{language} {len(run.rows):,}" for language, run in runs.items())
    log.info("wrote %s; rows: %s", writer.path, row_counts)
    return runs


def _store_test_set(inputs: Inputs, data: object, task: Task) -> PredictionStore:
    """Store the articles that `inputs.load_test_set` selects, reading a path one at a time."""
    store, corpus_name, part = PredictionStore(), get_corpus_name(data), None
    if inputs.split or not extract_paths(data):
        store.add_articles(inputs.load_test_set(data, task))
        store.select_articles(corpus_name)
        return store
    parts = [inputs.part] if inputs.part else PARTS
    read_options = inputs.build_read_options(task, gold=False, parts=parts)
    store.add_articles(iter_articles(data, read_options))
    read_options.diagnostics.raise_on_errors()
    if len(stored_parts := store.list_parts()) > 1:
        part = stored_parts[-1]
        inputs.cache.log_inference(corpus_name, "part", part)
    store.select_articles(corpus_name, part)
    first_articles = [store.articles[positions.start] for positions in store.positions.values()]
    require_articles(Corpus(first_articles, task, corpus_name), read_options)
    return store


class _RunPredictor:
    """Runs `model` on articles, and thresholds its rows as `options` specify."""

    def __init__(self, model: Model, options: PredictOptions):
        self.model, self.options = model, options
        self.scored, threshold = bool(options.get("scores")), options.get("threshold")
        self.thresholds = model.card.thresholds if threshold is None else Thresholds(threshold)
        self.is_adaptive = self.scored and threshold is None and options.get("adapt", True)

    def predict_in_memory(self, articles: Sequence[Article]) -> Runs:
        """Return the runs of `articles`."""
        rows_by_language: dict[str, list[Row]] = defaultdict(list)
        for article, rows in self._iter_predictions(articles):
            rows_by_language[article.language] += rows
        runs = build_gold_runs(articles, self.model.task)
        for language, run in runs.items():
            runs[language] = replace(run, rows=tuple(rows_by_language[language]))
        return self._attach_thresholds(runs)

    @contextmanager
    def open_journal(
        self, output_path: Path, store: PredictionStore
    ) -> Iterator[PredictionJournal | None]:
        """Yield the journal for `output_path`, restored if resuming; None for a device or pipe."""
        if output_path.exists() and not (output_path.is_file() or output_path.is_dir()):
            yield None
            return
        card = self.model.card
        settings = card.task, card.recipe, card.sha256, self.thresholds, self.scored
        inputs = settings, store.digest.hexdigest()
        # An existing directory may be a mount point, or have a read-only parent.
        job_path = output_path / ".predict" if output_path.is_dir() else output_path
        resume, force = bool(self.options.get("resume")), bool(self.options.get("force"))
        with open_workspace(job_path, inputs, resume=resume, force=force) as state_directory:
            journal = PredictionJournal(state_directory, store)
            journal.restore_rows()
            yield journal

    def predict_into_store(self, store: PredictionStore, journal: PredictionJournal | None) -> Runs:
        """Predict the articles of `store` that have no rows yet, and return the runs of all."""
        if store.predicted_count:
            message = "resuming after %d of %d articles"
            log.info(message, store.predicted_count, len(store.articles))
        is_main_process = distributed.get_rank() == 0
        for _, rows in self._iter_predictions(store.articles[store.predicted_count :]):
            store.append_rows(rows)
            if journal and is_main_process:
                journal.save_if_due()
        return self._attach_thresholds(store.build_runs(self.model.task))

    def _iter_predictions(
        self, articles: Sequence[Article]
    ) -> Iterator[tuple[Article, Sequence[Row]]]:
        for article, run in self.model.stream_runs(articles):
            yield (
                article,
                run.rows if self.scored else filter_rows_by_threshold(run, self.thresholds),
            )

    def _attach_thresholds(self, runs: Runs) -> Runs:
        if not self.scored:
            return runs
        for language, run in runs.items():
            runs[language] = replace(run, scored=True, thresholds=self.thresholds)
        if self.is_adaptive:
            runs, _ = adapt_run_thresholds(self.model, runs)
        return runs


def adapt_run_thresholds(model: Model, scored_runs: Runs) -> tuple[Runs, dict[str, float]]:
    """Return `scored_runs` with thresholds adapted to their test sets, and the factor of each."""
    factors = dict.fromkeys(scored_runs, 1.0) | model.compute_threshold_factors(scored_runs)
    adapted_runs = Runs()
    for language, run in scored_runs.items():
        thresholds = run.thresholds and run.thresholds.scale(factors[language])
        adapted_runs[language] = replace(run, thresholds=thresholds)
    return adapted_runs, factors


def predict_text(
    model: ModelArgument,
    text: str,
    *,
    int8: bool = True,
    task: TaskOption = None,
    languages: LanguagesOption = None,
    threshold: float | None = None,
) -> list[Row]:
    """Return the rows of `text` that reach the thresholds, sorted by position, with scores."""
    language, *_ = parse_languages(languages) or [UNKNOWN_LANGUAGE]
    record = {"id": "text", "text": text, "language": language}
    runs = predict(model, [record], int8=int8, task=task, threshold=threshold)
    return sorted(runs.rows, key=attrgetter("start", "end", "paragraph"))
