"""Concurrent, cached requests to a language model, and the scored rows that its answers give."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import islice, tee
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from platformdirs import user_cache_path

from checkthat.core.errors import CheckThatError, quote_value
from checkthat.core.files import encode_json
from checkthat.core.records import Article, Row, RowKey
from checkthat.core.tasks import Task
from checkthat.formats.answers import parse_answer
from checkthat.formats.quote_matching import Quote, locate_quotes
from checkthat.inference.predictor import ArticleRows, Predictor
from checkthat.inference.result_cache import ResultCache
from checkthat.models.architectures.json_state import STATE_FILE
from checkthat.models.architectures.llm_client import ChatClient, Completion
from checkthat.models.architectures.llm_prompts import (
    Passage,
    Prompt,
    build_answer_schema,
    split_passages,
)

if TYPE_CHECKING:
    from checkthat.models.architectures.llm import LlmRecipe

log = logging.getLogger(__name__)

CACHE_VARIABLE = "CHECKTHAT_CACHE"
_SAMPLING_TEMPERATURE = 0.7
_REMINDER = "\n\nAnswer with JSON only, in the requested format."
_PENDING_REQUESTS_PER_WORKER = 16  # so that one slow response does not idle the other workers
_MIN_SPAN_IOU = 0.5
_USAGE_KEYS = ("requests", "cached", "prompt_tokens", "completion_tokens")
_LOSS_MESSAGES = {
    "unlocated_quotes": "dropped quotes, which are not in their text: %d",
    "unknown_labels": "dropped labels, which the task does not have: %d",
    "truncated_answers": "truncated answers: %d; raise the setting max_tokens, or lower window",
    "unparsable_answers": "responses without an answer: %d",
}


@dataclass(frozen=True)
class LlmPredictor(Predictor):
    """A prompt and the settings to send it with. `usage` accumulates request statistics."""

    prompt: Prompt
    recipe: LlmRecipe
    usage: dict[str, int] = field(default_factory=dict)

    @cached_property
    def client(self) -> ChatClient:
        """The connection to the server, shared by all calls."""
        return ChatClient(self.recipe.llm, self.recipe.retries, self.recipe.timeout)

    def save(self, directory: Path) -> None:
        """Write the template and the examples."""
        (directory / STATE_FILE).write_bytes(encode_json(asdict(self.prompt)))

    def predict_rows(self, articles: Sequence[Article]) -> ArticleRows:
        """Yield each article's rows, scored by their share of the samples' votes.

        A failed request raises `CheckThatError`. The answers received until then stay cached.
        """
        if not articles:
            return
        recipe = self.recipe
        submitted, collected = tee(
            (article, split_passages(article, self.task, recipe.window)) for article in articles
        )
        requests = (
            (article, passage, sample_index)
            for article, passages in submitted
            for passage in passages
            for sample_index in range(recipe.samples)
        )
        with closing(_Session(self)) as session:
            buffer_size = recipe.concurrency * _PENDING_REQUESTS_PER_WORKER
            answers = session.executor.map(session.fetch_rows, requests, buffersize=buffer_size)
            for article, passages in collected:
                samples = {passage: list(islice(answers, recipe.samples)) for passage in passages}
                yield self._score_rows(article, samples)

    def _score_rows(
        self, article: Article, samples: dict[Passage, list[list[Row] | str]]
    ) -> list[Row]:
        """Combine the samples of each passage. A string is a response that contains no answer."""
        votes = {}
        for passage, results in samples.items():
            if answers := [result for result in results if isinstance(result, list)]:
                votes[passage] = answers
            elif not self.recipe.skip_unparsable:
                raise CheckThatError(
                    f"{passage.key}: expected a JSON answer from the model; got"
                    f" {quote_value(results[0], 200)}. Repeat the command to ask again, raise the"
                    " setting max_tokens, or train with skip_unparsable=true to count such a"
                    " response as no labels"
                )
        if self.task.unit == "span":
            return [row for answers in votes.values() for row in vote_on_spans(answers)]
        return vote_on_labels(votes, article.get_keys(self.task), self.task)


class _Session:
    """The workers, cache and counters of one `predict_rows` call."""

    def __init__(self, predictor: LlmPredictor):
        self._predictor, self._client = predictor, predictor.client
        directory = Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("checkthat"))
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)  # answers quote users' texts
        self._cache = ResultCache(directory / "llm.sqlite")
        self._counts: Counter[str] = Counter()
        self._counts_lock, self._request_lock = Lock(), Lock()
        self._error: CheckThatError | None = None
        self.executor = ThreadPoolExecutor(predictor.recipe.concurrency)

    def close(self) -> None:
        """Wait for the requests in flight, so that their answers are cached, and log the usage."""
        self.executor.shutdown(cancel_futures=True)
        self._cache.close()
        counts, usage = self._counts, self._predictor.usage
        for key in (*_USAGE_KEYS, *_LOSS_MESSAGES):
            usage[key] = usage.get(key, 0) + counts[key]
        message = "requests: %d, cached answers: %d, prompt tokens: %d, completion tokens: %d"
        if counts:
            log.info(message, *(counts[key] for key in _USAGE_KEYS))
        for key, message in _LOSS_MESSAGES.items():
            if counts[key]:
                log.warning(message, counts[key])

    def _count(self, **increments: int) -> None:
        with self._counts_lock:
            self._counts.update(increments)

    def fetch_rows(self, job: tuple[Article, Passage, int]) -> list[Row] | str:
        """Return the rows of one sample, or the response's text if it contains no answer.

        Such a response is not cached, and the request is repeated once with a reminder.
        """
        article, passage, sample_index = job
        task = self._predictor.task
        request = self._build_request(passage.message, sample_index)
        cache_key = [self._client.base_url, request]
        try:
            completion, is_cached = Completion(*self._cache.get(cache_key)), True
        except KeyError:
            completion, is_cached = self._send(request, passage.key), False
        if (quotes := _extract_quotes(completion.text, task)) is None:
            *history, question = request["messages"]
            reminded = [*history, question | {"content": question["content"] + _REMINDER}]
            completion = self._send(request | {"messages": reminded}, passage.key)
            quotes = _extract_quotes(completion.text, task)
        self._count(cached=is_cached, truncated_answers=completion.is_truncated)
        if quotes is None:
            self._count(unparsable_answers=1)
            return completion.text
        if not is_cached:
            self._cache.update([(cache_key, completion)])
        valid = [quote for quote in quotes if quote.label]
        self._count(unknown_labels=len(quotes) - len(valid))
        if task.unit != "span":
            return [passage.key.make_row(quote.label) for quote in valid]
        rows = list(_locate_spans(article, passage, valid))
        self._count(unlocated_quotes=len(valid) - len(rows))
        return rows

    def _build_request(self, text: str, sample_index: int) -> dict[str, Any]:
        recipe, task = self._predictor.recipe, self._predictor.task
        temperature = recipe.temperature
        if temperature is None:
            temperature = _SAMPLING_TEMPERATURE if recipe.samples > 1 else 0.0
        schema = {"name": "answer", "strict": True, "schema": build_answer_schema(task)}
        return {
            "model": recipe.llm,
            "messages": self._predictor.prompt.build_messages(task, text),
            "response_format": {"type": "json_schema", "json_schema": schema},
            "temperature": temperature,
            "seed": (recipe.seed * recipe.samples + sample_index) % 2**31,
            "max_completion_tokens": recipe.max_tokens,
        }

    def _send(self, request: dict[str, Any], key: RowKey) -> Completion:
        """Send `request`, unless another has failed. The first request is sent alone."""
        with self._request_lock:
            if self._error:
                raise self._error
            if not self._client.is_verified:
                return self._complete(request, key)
        return self._complete(request, key)

    def _complete(self, request: dict[str, Any], key: RowKey) -> Completion:
        try:
            completion = self._client.complete(request)
        except CheckThatError as error:
            self._error = CheckThatError(f"the request for {key} failed: {error}")
            raise self._error from error
        self._count(
            requests=1,
            prompt_tokens=completion.prompt_tokens,
            completion_tokens=completion.completion_tokens,
        )
        return completion


def _extract_quotes(response: str, task: Task) -> list[Quote] | None:
    """Return the items of a response, with "" for an unknown label; `None` if it has no answer."""
    if (items := parse_answer(response, task.resolve_label)) is None:
        return None
    quotes = []
    only_label = task.labels[0] if len(task.labels) == 1 and task.unit == "span" else ""
    for item in items:
        if isinstance(item, str):
            item = {"text": item} if only_label else {"label": item}
        label = task.resolve_label(item.get("label", only_label)) or ""
        # Offsets are ignored, since language models miscount characters.
        quotes.append(Quote(item.get("text", ""), label))
    if not task.multilabel and not any(quote.label for quote in quotes):
        return None
    return quotes


def _locate_spans(article: Article, passage: Passage, quotes: Sequence[Quote]) -> Iterator[Row]:
    quotes = [quote for quote in quotes if quote.text.strip()]
    matches = locate_quotes(article.text[passage.start : passage.end], quotes)
    for quote, match in zip(quotes, matches, strict=True):
        if match:
            (start, end), _ = match
            yield Row(article.id, quote.label, passage.start + start, passage.start + end)


def vote_on_spans(samples: Sequence[Sequence[Row]]) -> list[Row]:
    """Merge the samples' spans, scoring each by the fraction of samples that contain it.

    A span joins a more frequent one of its label that it overlaps by an IoU of at least 0.5,
    unless a sample contains both.
    """
    voters: dict[Row, set[int]] = defaultdict(set)
    for sample_index, rows in enumerate(samples):
        for row in rows:
            voters[row].add(sample_index)
    clusters: dict[Row, set[int]] = {}
    for row in sorted(voters, key=lambda row: (-len(voters[row]), row)):
        similar = (
            other
            for other in clusters
            if other.label == row.label
            and clusters[other].isdisjoint(voters[row])
            and _compute_iou(other, row) >= _MIN_SPAN_IOU
        )
        clusters.setdefault(next(similar, row), set()).update(voters[row])
    return [row._replace(score=round(len(clusters[row]) / len(samples), 6)) for row in clusters]


def _compute_iou(first: Row, second: Row) -> float:
    intersection = min(first.end, second.end) - max(first.start, second.start)
    return intersection / (max(first.end, second.end) - min(first.start, second.start))


def vote_on_labels(
    votes: dict[Passage, list[list[Row]]], keys: Sequence[RowKey], task: Task
) -> list[Row]:
    """Return scored rows for `keys`, from each passage's samples.

    In a multi-label task a label scores its highest vote share in any window. Otherwise it scores
    its mean share, weighted by window length, and each further label of an answer counts less.
    """
    scores: dict[RowKey, dict[str, float]] = {key: defaultdict(float) for key in keys}
    lengths: Counter[RowKey] = Counter()
    for passage in votes:
        lengths[passage.key] += passage.end - passage.start
    for (key, start, end, _), samples in votes.items():
        shares: dict[str, float] = defaultdict(float)
        for rows in samples:
            for rank, label in enumerate(dict.fromkeys(row.label for row in rows), 1):
                shares[label] += (1 if task.multilabel else 1 / rank) / len(samples)
        for label, share in shares.items():
            if task.multilabel:
                scores[key][label] = max(scores[key][label], share)
            else:
                scores[key][label] += share * (end - start) / lengths[key]
    return [
        key.make_row(label, round(scores[key][label], 6))
        for key in keys
        for label in task.labels
        if scores[key][label] or not task.multilabel  # a single-label key always needs a row
    ]
