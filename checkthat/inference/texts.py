"""The texts that a classification task labels: whole articles, or their segments."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from checkthat.core.records import Article, Row, RowKey
from checkthat.core.tasks import Task


class LabelledText(NamedTuple):
    """An article or a segment, with its gold labels."""

    key: RowKey
    language: str
    text: str
    labels: frozenset[str]


def extract_labelled_texts(articles: Iterable[Article], task: Task) -> list[LabelledText]:
    """Return every article or segment in `articles` for which `task` requires a row."""
    texts = []
    for article in articles:
        labels_by_key: dict[RowKey, set[str]] = {}
        for row in article.gold or ():
            labels_by_key.setdefault(row.key, set()).add(row.label)
        for key, start, end in article.get_segments(task):
            labels = frozenset(labels_by_key.get(key, ()))
            texts.append(LabelledText(key, article.language, article.text[start:end], labels))
    return texts


def build_targets(texts: Sequence[LabelledText], task: Task) -> NDArray[np.float32]:
    """Return a multi-hot matrix of the gold labels, of shape (text, label)."""
    indicators = [[label in text.labels for label in task.labels] for text in texts]
    return np.array(indicators, dtype=np.float32).reshape(len(texts), len(task.labels))


def build_scored_rows(keys: Iterable[RowKey], scores: NDArray[Any], task: Task) -> list[Row]:
    """Return a row for each key and label, from `scores` of shape (key, label)."""
    return [
        key.make_row(label, round(score, 6))
        for key, label_scores in zip(keys, scores.tolist(), strict=True)
        for label, score in zip(task.labels, label_scores, strict=True)
    ]
