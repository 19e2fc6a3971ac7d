"""Conversion of an external tagger's token probabilities to the span decoder's input."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from checkthat.core.errors import CheckThatError, UsageError, format_suggestion, quote_value
from checkthat.core.records import Article, Row, Thresholds
from checkthat.core.tasks import Task
from checkthat.corpus.segmentation import WORD_PATTERN
from checkthat.inference.logits import Floats
from checkthat.inference.span_decoder import decode_spans
from checkthat.inference.tokens import Indices
from checkthat.inference.windows import average_overlaps
from checkthat.scoring.metrics.registry import METRICS


class TokenWindow(NamedTuple):
    """Tokens of one article: `offsets` is token × (start, end), with a probability row each."""

    offsets: Indices
    probabilities: Floats

    @classmethod
    def from_arrays(
        cls, offsets: Any, probabilities: Any, text_length: int, tag_count: int
    ) -> Self:
        """Convert array-likes; raise `ValueError` for a wrong shape, offset or probability."""
        offsets, values = np.asarray(offsets, np.int64), np.asarray(probabilities, np.float32)
        if not offsets.size and not values.size:
            return cls(offsets.reshape(0, 2), values.reshape(0, tag_count))
        row_shapes = (tag_count,), (3, tag_count)
        if offsets.shape != (len(values), 2) or values.shape[1:] not in row_shapes:
            raise ValueError(
                f"expected offsets of shape (tokens, 2) and probabilities of shape"
                f" (tokens, {tag_count}); got {offsets.shape} and {values.shape}"
            )
        starts, ends = offsets.T
        if len(invalid := offsets[(starts < 0) | (starts > ends) | (ends > text_length)]):
            raise ValueError(
                f"expected offsets with 0 <= start <= end <= {text_length:,}; got"
                f" {tuple(invalid[0].tolist())}; tokenize the unmodified text"
            )
        if len(invalid := values[~((values >= 0) & (values <= 1.001))]):
            raise ValueError(
                f"expected probabilities in [0, 1]; got {invalid[0]:g}; apply softmax or sigmoid"
            )
        return cls(offsets, values)


class TagScheme(NamedTuple):
    """The tag of each probability column. `weights` is (inside, start, end) × column × label."""

    names: Sequence[str]
    weights: Floats

    @classmethod
    def from_names(cls, tags: Sequence[str] | Mapping[int, str], task: Task) -> Self:
        """Parse `tags`, which are plain labels of `task`, or BIO, BIOES or BILOU tags."""
        if isinstance(tags, Mapping) and all(str(key).isdigit() for key in tags):
            tags = [tags[key] for key in sorted(tags, key=int)]
        if not isinstance(tags, list | tuple | np.ndarray) or not len(tags):
            expected = "a list of names, or a mapping from column indices to names"
            raise UsageError(f"expected tags to be {expected}; got {quote_value(tags)}")
        weights = np.zeros((3, len(tags), len(task.labels)), np.float32)
        default_label = task.labels[0] if len(task.labels) == 1 else None
        for column, tag in enumerate(map(str, tags)):
            prefix, label = "I", task.resolve_label(tag)
            if not label and (match := re.fullmatch("([BIESLU])(?:[-_](.+))?", tag)):
                prefix = match[1]
                label = task.resolve_label(match[2]) if match[2] else default_label
            if label:
                weights[:, column, task.labels.index(label)] = 1, prefix in "BSU", prefix in "ESLU"
            elif tag.strip("[]<>").upper() not in ("O", "PAD"):
                hint = format_suggestion(re.sub("^[BIESLU][-_]", "", tag), task.labels)
                raise CheckThatError(
                    f"tag {quote_value(tag)} names no label of {task.name}; {hint}"
                )
        return cls(tags, weights)


class DecodedArticle(NamedTuple):
    """An article's scored spans, and its expected number of gold spans."""

    rows: list[Row]
    expected_span_count: float


def decode_article(
    article: Article, windows: Sequence[TokenWindow], scheme: TagScheme, task: Task
) -> DecodedArticle:
    """Decode the `windows` of `article` to spans of whole words, whatever the tokenization."""
    windows = [window for window in windows if len(window.offsets)]
    if len(shapes := {window.probabilities.shape[1:] for window in windows}) > 1:
        raise CheckThatError(
            f"article {article.id}: expected one shape of probability rows; got {sorted(shapes)}"
        )
    words = np.array([word.span() for word in WORD_PATTERN.finditer(article.text)]).reshape(-1, 2)
    if not windows or not len(words):
        return DecodedArticle([], 0.0)
    first_tokens, last_tokens = _average_by_word(words, windows)
    if first_tokens.ndim == 3:
        inside = (first_tokens[:, 0] + last_tokens[:, 0]) / 2
        by_word = np.stack([inside, first_tokens[:, 1], last_tokens[:, 2]]) @ scheme.weights[0]
    else:  # most taggers are trained on the first token of each word only
        by_word = _infer_boundaries(*(first_tokens @ scheme.weights))
    by_label = by_word.clip(0, 1).transpose(2, 0, 1).copy()
    compute_credit = METRICS[task.metric].compute_credit
    rows = [
        Row(article.id, label, start, end, score=score)
        for label, values in zip(task.labels, by_label, strict=True)
        for start, end, score in decode_spans(values, words[:, 0], words[:, 1], compute_credit)
    ]
    return DecodedArticle(sorted(rows), float(by_label[:, 1].sum()))


def _average_by_word(words: Indices, windows: Sequence[TokenWindow]) -> Floats:
    """Return the probabilities of each word's first and last token, averaged over `windows`."""
    row_shape, selections = windows[0].probabilities.shape[1:], []
    for offsets, probabilities in windows:
        tokens = np.flatnonzero(offsets[:, 0] < offsets[:, 1])
        if not len(tokens):
            continue
        tokens = tokens[np.argsort(offsets[tokens, 0], kind="stable")]
        starts, ends = np.maximum.accumulate(offsets[tokens]).T
        first_word = np.searchsorted(words[:, 1], starts[0], "right")
        window_words = words[first_word : np.searchsorted(words[:, 0], ends[-1])]
        values = probabilities[tokens].reshape(len(tokens), -1)
        first_tokens = np.searchsorted(ends, window_words[:, 0], "right")
        last_tokens = np.searchsorted(starts, window_words[:, 1], "left") - 1
        covered = np.flatnonzero(first_tokens <= last_tokens)
        selections.append((values, first_tokens[covered], first_word + covered))
        selections.append((values, last_tokens[covered], len(words) + first_word + covered))
    averages = average_overlaps((2 * len(words), int(np.prod(row_shape))), selections)
    return averages.reshape(2, len(words), *row_shape)


def _infer_boundaries(inside: Floats, start: Floats, end: Floats) -> Floats:
    """Stack inside, start and end; a rise of `inside` counts as a start, and a fall as an end."""
    continuation = np.pad(np.minimum((inside - end)[:-1], (inside - start)[1:]), ((1, 1), (0, 0)))
    return np.stack([inside, inside - continuation[:-1], inside - continuation[1:]])


def estimate_best_threshold(articles: Collection[DecodedArticle]) -> Thresholds:
    """Return the threshold with the best expected F1, taking scores as expected credit."""
    scores = np.sort([row.score for article in articles for row in article.rows])[::-1]
    if not len(scores):
        return Thresholds()
    gold_count = sum(article.expected_span_count for article in articles)
    half_f1 = scores.cumsum() / (np.arange(1, len(scores) + 1) + gold_count)
    return Thresholds(float(scores[half_f1.argmax()]))
