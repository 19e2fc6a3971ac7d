"""Load a trained model, and run it on texts and articles."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import NamedTuple, overload

from checkthat.core.dependencies import report_missing_dependencies
from checkthat.core.errors import UsageError, format_list, format_option, quote_value
from checkthat.core.files import StrPath
from checkthat.core.highlighting import SpanList
from checkthat.core.labels import map_shared_labels
from checkthat.core.languages import UNKNOWN_LANGUAGE, parse_languages
from checkthat.core.records import Article, Row, Thresholds
from checkthat.core.run import Run, RunsByLanguage
from checkthat.core.tasks import Task
from checkthat.core.text import fingerprint_text
from checkthat.inference import distributed
from checkthat.inference.predictor import Predictor, build_scored_runs, gather_article_rows
from checkthat.models.card import Card
from checkthat.models.loading import ModelSource, resolve_model_source
from checkthat.submission.thresholds import (
    apply_thresholds,
    compute_rate_factor,
    filter_rows_by_threshold,
)

log = logging.getLogger(__name__)

MIN_TOKENS_TO_ADAPT = 20_000
MIN_TEXTS_TO_ADAPT = 50


class Span(NamedTuple):
    """A predicted label on a span, a paragraph or a whole text."""

    start: int
    end: int
    label: str
    score: float
    text: str


@dataclass(frozen=True, eq=False)
class Model:
    """A trained model, as returned by `load`.

    >>> model = load("model")  # doctest: +SKIP
    >>> model("These clowns have betrayed us.", language="en")  # doctest: +SKIP
    [Span(start=0, end=12, label='Name_Calling-Labeling', score=0.61, text='These clowns')]
    """

    source: ModelSource
    training_card: Card  # for the task that the model was trained for, which may not be `task`
    predictor: Predictor

    def __repr__(self) -> str:
        return f"<Model {self.name}: {self.task.name}, recipe {self.card.recipe.name}>"

    @property
    def name(self) -> str:
        """The path or hub name that was passed to `load`."""
        return self.source.name

    @property
    def directory(self) -> Path:
        """The local directory with the model's files."""
        return self.source.fetch_files([])

    @property
    def task(self) -> Task:
        """The task that the model predicts."""
        return self.predictor.task

    @cached_property
    def card(self) -> Card:
        """The card, with the thresholds for `task`."""
        return self.training_card.adapt_to_task(self.task)

    def serving(self, task: StrPath | Task | None) -> Model:
        """Return a model that shares these weights and predicts `task`."""
        if task is None:
            return self
        new_task = self.training_card.adapt_to_task(Task.read(task)).task
        shared_labels = map_shared_labels(new_task, self.training_card.task)
        untrained_labels = [label for label in new_task.labels if label not in shared_labels]
        if untrained_labels and new_task != self.task:
            message = "the model was not trained on the labels %s, and never predicts them"
            log.warning(message, format_list(untrained_labels))
        return replace(self, predictor=self.predictor.for_task(new_task))

    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, text: str, language: str | None = None, *, threshold: float | None = None
    ) -> list[Span]: ...

    @overload
    def __call__(
        self, text: Iterable[str], language: str | None = None, *, threshold: float | None = None
    ) -> list[list[Span]]: ...

    def __call__(
        self, text: Iterable[str], language: str | None = None, *, threshold: float | None = None
    ) -> list[Span] | list[list[Span]]:
        """Return the spans of `text` sorted by offset, or a list of spans for each of many texts.

        `threshold` overrides the thresholds of the card.
        """
        if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
            raise UsageError(
                f"expected {format_option('threshold')} from 0 to 1; got {quote_value(threshold)}"
            )
        language_tag = _parse_language(language)
        articles = [Article("text", language_tag, content) for content in _parse_texts(text)]
        predictions = zip(articles, self.predictor.predict_rows(articles), strict=True)
        span_lists = [self._build_spans(article, rows, threshold) for article, rows in predictions]
        return span_lists[0] if isinstance(text, str) else span_lists

    def _build_spans(
        self, article: Article, rows: list[Row], threshold: float | None
    ) -> list[Span]:
        thresholds = self.card.thresholds if threshold is None else Thresholds(threshold)
        offsets = {key: (start, end) for key, start, end in article.get_segments(self.task)}
        run = Run(self.task, tuple(rows), scored=True, texts=[article])
        spans = []
        for row in filter_rows_by_threshold(run, thresholds):
            start, end = offsets.get(row.key, (row.start, row.end))
            if row.score >= (threshold or 0):  # the filter always keeps a single-label task's best
                spans.append(Span(start, end, row.label, row.score, article.text[start:end]))
        spans.sort(key=lambda span: (span.start, span.end, -span.score))
        return SpanList(spans, article.text)

    def stream_runs(self, articles: Sequence[Article]) -> Iterator[tuple[Article, Run]]:
        """Yield each of `articles` with its scored run, which carries the card's thresholds."""
        self._warn_about_seen_articles(articles)
        shard_rows = self.predictor.predict_rows(distributed.shard_items(articles))
        for article, rows in gather_article_rows(articles, shard_rows):
            keys = frozenset(article.get_keys(self.task))
            run = Run(self.task, tuple(rows), keys, True, self.card.thresholds, texts=[article])
            yield article, run

    def predict(self, articles: Sequence[Article], max_bytes: int | None = None) -> dict[str, Run]:
        """Return a scored run for each language of `articles`, carrying its thresholds.

        A predictor that must decode again to return fewer rows does so at rising thresholds,
        until the thresholded run of each language fits `max_bytes`.
        """
        self._warn_about_seen_articles(articles)
        runs: dict[str, Run] = {}
        for thresholds, rows in self.predictor.sweep_thresholds(distributed.shard_items(articles)):
            fitting_runs = {
                language: run for language, run in runs.items() if _fits_size_limit(run, max_bytes)
            }
            if runs and len(fitting_runs) == len(runs):
                break
            runs = build_scored_runs(articles, rows, self.task, thresholds or self.card.thresholds)
            runs |= fitting_runs
        return runs

    def _warn_about_seen_articles(self, articles: Sequence[Article]) -> None:
        seen_texts = set(self.card.texts)
        if seen_count := sum(fingerprint_text(article.text) in seen_texts for article in articles):
            message = "the model was trained or tuned on %d of these %d articles; %s"
            log.warning(message, seen_count, len(articles), "its score on them is optimistic")

    def compute_threshold_factors(self, scored_runs: RunsByLanguage) -> dict[str, float]:
        """Return the factor for the thresholds of each language whose test set is large enough.

        A span detector is under-confident in a language that it was not trained on. There the
        factor restores the held-out number of spans per token; elsewhere it is 1.
        """
        if self.task.unit != "span":
            return {}
        factors, card = {}, self.card
        for language, run in scored_runs.items():
            token_counts = [self.predictor.count_tokens(article.text) for article in run.texts]
            token_count = sum(token_counts)
            has_enough_texts = token_count and len(token_counts) >= MIN_TEXTS_TO_ADAPT
            if token_count < MIN_TOKENS_TO_ADAPT and not has_enough_texts:
                continue
            factor = 1.0
            if not card.has_seen_language(language):
                expected_row_count = token_count * card.rows_per_token
                factor = compute_rate_factor(run, card.thresholds, expected_row_count)
            if factor < 1:
                message = "%s: the model was not trained on this language; threshold × %.2f, %s"
                log.info(message, language, factor, "to match its held-out spans per token")
            factors[language] = factor
        return factors


def _fits_size_limit(run: Run, max_bytes: int | None) -> bool:
    return max_bytes is None or len(apply_thresholds(run).to_bytes()) <= max_bytes


def _parse_language(language: object) -> str:
    if language is None:
        return UNKNOWN_LANGUAGE
    if isinstance(language, str) and (tags := parse_languages([language])):
        return tags[0]
    raise UsageError(
        f"expected a tag such as 'en' for {format_option('language')}; got {quote_value(language)}"
    )


def _parse_texts(value: Iterable[str]) -> list[str]:
    """Return the texts of a string, a list, an iterator, an array or a DataFrame column."""
    is_collection = isinstance(value, list | tuple | Iterator) or getattr(value, "ndim", 0) == 1
    texts = []
    for text in value if is_collection else [value]:
        if not isinstance(text, str):
            raise UsageError(f"expected a text or a list of texts; got {type(text).__name__}")
        # A lone surrogate, as in a truncated tweet, becomes one question mark.
        texts.append(text.encode(errors="replace").decode())
    return texts


def get_model_source(model: StrPath | Model) -> ModelSource:
    """Return the source of a loaded model, or resolve a path or a hub name."""
    return model.source if isinstance(model, Model) else resolve_model_source(model)


def load_card(model: StrPath | Model) -> Card:
    """Return the card of `model` without loading its weights."""
    return model.card if isinstance(model, Model) else resolve_model_source(model).read_card()


@report_missing_dependencies()
def load(
    source: StrPath | Model,
    *,
    device: str | None = None,
    int8: bool = True,
    task: StrPath | Task | None = None,
) -> Model:
    """Load a model from a directory, a zip or the hub. A `Model` is reused if possible.

    Int8 weights are used if the model has them, unless `int8` is false or `device` is not the CPU.
    `task` selects another task that the model can serve, such as `"paragraphs"` for a span model.
    """
    device = None if device is None else str(device)
    int8 = int8 and device in (None, "cpu")
    if isinstance(source, Model):
        if device is None and (int8 or not source.card.recipe.int8):
            return source.serving(task)
        return load(source.name, device=device, int8=int8, task=task or source.task)
    model_source = resolve_model_source(source)
    card = model_source.read_card()
    recipe = card.recipe.drop_unsupported_int8() if int8 else card.recipe.without_int8()
    card = replace(card, recipe=recipe)
    served_task = card.adapt_to_task(None if task is None else Task.read(task)).task
    predictor = recipe.load(model_source.fetch_weights(card), card.task, device)
    return Model(model_source, card, predictor).serving(served_task)
