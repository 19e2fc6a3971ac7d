"""Running an encoder over whole articles in windows, in either runtime."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from checkthat.core.labels import map_shared_label_indices
from checkthat.core.records import Article, Row
from checkthat.core.tasks import Task
from checkthat.inference import distributed
from checkthat.inference.logits import Floats
from checkthat.inference.predictor import ArticleRows, Predictor
from checkthat.inference.settings import INT8_FILE
from checkthat.inference.tokens import Indices, TextTokenizer, Tokens
from checkthat.inference.windows import average_overlaps, split_overlapping

_CHUNK_TOKENS = 50_000
_CALIBRATION_ARTICLES = 24


class Runtime(Protocol):
    """An encoder with a linear head, in torch or in onnxruntime."""

    text_tokenizer: TextTokenizer

    def run_windows(self, texts: Sequence[Sequence[Indices]]) -> Iterator[Floats]:
        """Yield logits of shape (token, output) for each window of each text, in order.

        The windows exclude special tokens, and the logits include them.
        """

    def save(self, directory: Path) -> None:
        """Write the weights into `directory`."""


class WindowLogits(NamedTuple):
    """An article, its tokens, and each window's first token index and logits."""

    article: Article
    tokens: Tokens
    windows: list[tuple[int, Floats]]


@dataclass(frozen=True)
class WindowedPredictor(Predictor):
    """A predictor that runs on windows of `window_size` tokens. Subclasses add `decode_rows`.

    `trained_task` is the task of the network's outputs, if `task` is another.
    """

    runtime: Runtime
    window_size: int
    trained_task: Task | None = field(default=None, kw_only=True)

    def for_task(self, task: Task) -> Self:
        """Return a predictor with the same weights for `task`, whose labels may differ."""
        return replace(self, task=task, trained_task=self.trained_task or self.task)

    def map_labels(self, probabilities: Floats) -> Floats:
        """Map the last axis to the labels of `task`, each the maximum of its trained labels."""
        if not self.trained_task or self.trained_task.labels == self.task.labels:
            return probabilities
        mapped = np.zeros((*probabilities.shape[:-1], len(self.task.labels)), np.float32)
        for index, trained_indices in self._trained_label_indices.items():
            mapped[..., index] = probabilities[..., trained_indices].max(-1)
        return mapped

    @cached_property
    def _trained_label_indices(self) -> dict[int, list[int]]:
        return map_shared_label_indices(self.task, self.trained_task or self.task)

    def split_windows(self, tokens: Tokens) -> list[tuple[int, int]]:
        """Return the `(start, stop)` token indices of a text's windows."""
        return split_overlapping(len(tokens.ids), self.window_size, 0)

    def average_windows(
        self, logits: WindowLogits, activation: Callable[[Floats], Floats] = np.asarray
    ) -> Floats:
        """Return each token's `activation`, averaged over windows with triangular weights."""
        windows = []
        for start, window_logits in logits.windows:
            values = activation(self.runtime.text_tokenizer.strip_special_tokens(window_logits))
            windows.append((values, slice(None), slice(start, start + len(values))))
        return average_overlaps((len(logits.tokens.ids), values.shape[1]), windows)

    def decode_rows(self, logits: WindowLogits) -> list[Row]:
        """Return the scored rows of one article."""
        raise NotImplementedError

    def tokenize(self, text: str) -> Tokens:
        """Return the model's input tokens for `text`."""
        return self.runtime.text_tokenizer.tokenize(text, mark_lines=True)

    def count_tokens(self, text: str) -> int:
        """Return the length of `text` in tokens."""
        return len(self.tokenize(text).ids)

    def compute_logits(self, articles: Iterable[Article]) -> Iterator[WindowLogits]:
        """Yield the logits of each article. One chunk of articles is in memory at a time."""
        for chunk in self._tokenize_chunks(articles):
            bounds = [self.split_windows(tokens) for _, tokens in chunk]
            logits = self.runtime.run_windows(
                [
                    [tokens.ids[start:stop] for start, stop in windows]
                    for (_, tokens), windows in zip(chunk, bounds, strict=True)
                ]
            )
            for (article, tokens), windows in zip(chunk, bounds, strict=True):
                yield WindowLogits(article, tokens, [(start, next(logits)) for start, _ in windows])

    def _tokenize_chunks(
        self, articles: Iterable[Article]
    ) -> Iterator[list[tuple[Article, Tokens]]]:
        chunk, token_count = [], 0
        for article in articles:
            tokens = self.tokenize(article.text)
            chunk.append((article, tokens))
            token_count += len(tokens.ids) + 1
            if token_count >= _CHUNK_TOKENS:
                yield chunk
                chunk, token_count = [], 0
        yield chunk

    def predict_rows(self, articles: Sequence[Article]) -> ArticleRows:
        """Return the scored rows of each article, in order."""
        return map(self.decode_rows, self.compute_logits(articles))

    def save(self, directory: Path) -> None:
        """Write the weights into `directory`."""
        self.runtime.save(directory)

    def quantize(self, articles: Sequence[Article], directory: Path) -> Self:
        """Return an int8 predictor, calibrated on `articles`, with its file in `directory`."""
        from checkthat.inference.onnx_export import export_int8
        from checkthat.inference.onnx_runtime import Int8Runtime

        network: Any = self.runtime
        sample = articles[:: ceil(len(articles) / _CALIBRATION_ARTICLES)]
        windows = [self.tokenize(article.text).ids[: self.window_size] for article in sample]
        path = directory / INT8_FILE
        distributed.run_on_main_process(lambda: export_int8(network, windows, path))
        return replace(self, runtime=Int8Runtime.from_network(network, path))
