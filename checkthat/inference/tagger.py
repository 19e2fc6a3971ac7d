"""The span detector's predictors: one network, or an ensemble that is averaged by word."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from checkthat.core.records import Article, Row
from checkthat.core.tasks import Task
from checkthat.inference.logits import END, INSIDE, Floats, compute_label_scores, sigmoid
from checkthat.inference.predictor import ArticleRows, Predictor
from checkthat.inference.span_decoder import MIN_SCORE, decode_spans
from checkthat.inference.texts import build_scored_rows
from checkthat.inference.tokens import Tokens
from checkthat.inference.windowed_predictor import WindowedPredictor, WindowLogits
from checkthat.inference.windows import split_at_breaks, split_overlapping
from checkthat.scoring.metrics.registry import METRICS


def pool_words(token_probabilities: Floats, tokens: Tokens, task: Task) -> Floats:
    """Reduce probabilities of shape (token, 3, label) to (word, 3, label)."""
    word_probabilities = token_probabilities[tokens.first_tokens]
    if task.unit == "span":  # the loss on segments uses only each word's first token
        last = token_probabilities[tokens.last_tokens]
        word_probabilities[:, INSIDE] = (word_probabilities[:, INSIDE] + last[:, INSIDE]) / 2
        word_probabilities[:, END] = last[:, END]
    return word_probabilities


def decode_words(probabilities: Floats, tokens: Tokens, article: Article, task: Task) -> list[Row]:
    """Return the scored rows of `article`, from `probabilities` of shape (word, 3, label)."""
    if task.unit != "span":
        return _score_segments(probabilities[:, INSIDE], tokens, article, task)
    by_label = probabilities.transpose(2, 1, 0).copy()
    credit = METRICS[task.metric].compute_credit
    return sorted(
        Row(article.id, label, start, end, score=score)
        for label, label_probabilities in zip(task.labels, by_label, strict=True)
        for start, end, score in decode_spans(
            label_probabilities, tokens.starts, tokens.ends, credit
        )
    )


def _score_segments(inside: Floats, tokens: Tokens, article: Article, task: Task) -> list[Row]:
    """Score each segment's labels by their highest `inside` probability among its words.

    In a single-label task, the score is instead the softmax of the mean logits.
    """
    segments = article.get_segments(task)
    scores = np.zeros((len(segments), len(task.labels)), np.float32)
    for index, (_, start, end) in enumerate(segments):
        if words := tokens.find_words(start, end):
            probabilities = inside[words.start : words.stop].clip(1e-9, 1 - 1e-6)
            if task.multilabel:
                scores[index] = probabilities.max(0)
            else:
                scores[index] = np.log(probabilities / (1 - probabilities)).mean(0)
    keys = [segment.key for segment in segments]
    if task.multilabel:
        return [row for row in build_scored_rows(keys, scores, task) if row.score >= MIN_SCORE]
    return build_scored_rows(keys, compute_label_scores(scores, task), task)


@dataclass(frozen=True)
class Tagger(WindowedPredictor):
    """One network, with an inside, a start and an end sigmoid for each token and label."""

    boundary_weight: float
    overlap: float

    def split_windows(self, tokens: Tokens) -> list[tuple[int, int]]:
        """Return overlapping windows or, if `overlap` is 0, windows that end with a sentence."""
        if self.overlap:
            return split_overlapping(len(tokens.ids), self.window_size, self.overlap)
        return split_at_breaks(tokens.breaks, self.window_size)

    def compute_probabilities(self, logits: WindowLogits) -> Floats:
        """Return probabilities of shape (token, 3, label)."""
        label_count = len((self.trained_task or self.task).labels)
        # Weighting the start and end positives in the loss raises their logits by this much.
        shift = np.repeat([0, 1, 1], label_count).astype("f4") * math.log(self.boundary_weight)
        probabilities = self.average_windows(logits, lambda window: sigmoid(window - shift))
        return self.map_labels(probabilities.reshape(len(probabilities), 3, label_count))

    def decode_rows(self, logits: WindowLogits) -> list[Row]:
        """Return the scored spans of one article, or the scored labels of its segments."""
        probabilities = pool_words(self.compute_probabilities(logits), logits.tokens, self.task)
        return decode_words(probabilities, logits.tokens, logits.article, self.task)


def get_member_directory(directory: Path, index: int) -> Path:
    """Return where member `index` is stored. The first is laid out like a single model."""
    return directory / "members" / str(index) if index else directory


@dataclass(frozen=True)
class TaggerEnsemble(Predictor):
    """Taggers whose probabilities are averaged by word before decoding."""

    members: tuple[Tagger, ...]

    def predict_rows(self, articles: Sequence[Article]) -> ArticleRows:
        """Return the scored rows of each article, in order."""
        member_logits = [member.compute_logits(articles) for member in self.members]
        return map(self._decode_rows, *member_logits, strict=True)

    def _decode_rows(self, *member_logits: WindowLogits) -> list[Row]:
        article, reference_tokens, _ = member_logits[0]
        probabilities = []
        for member, logits in zip(self.members, member_logits, strict=True):
            by_word = pool_words(member.compute_probabilities(logits), logits.tokens, self.task)
            if len(by_word) or not len(reference_tokens.starts):
                # Tokenizers differ in which words they merge or drop, so match words by offset.
                words = np.searchsorted(logits.tokens.ends[:-1], reference_tokens.starts, "right")
                probabilities.append(by_word[words])
        return decode_words(np.mean(probabilities, axis=0), reference_tokens, article, self.task)

    def for_task(self, task: Task) -> Self:
        """Return an ensemble with the same weights for `task`, whose labels may differ."""
        members = tuple(member.for_task(task) for member in self.members)
        return replace(self, task=task, members=members)

    def count_tokens(self, text: str) -> int:
        """Return the length of `text` in the first member's tokens."""
        return self.members[0].count_tokens(text)

    def save(self, directory: Path) -> None:
        """Write each member's weights below `directory`."""
        for index, member in enumerate(self.members):
            get_member_directory(directory, index).mkdir(parents=True, exist_ok=True)
            member.save(get_member_directory(directory, index))

    def quantize(self, articles: Sequence[Article], directory: Path) -> Self:
        """Return an ensemble of the quantized members."""
        members = tuple(
            member.quantize(articles, get_member_directory(directory, index))
            for index, member in enumerate(self.members)
        )
        return replace(self, members=members)
