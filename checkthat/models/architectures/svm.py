"""The SemEval-2023 organisers' baselines: n-gram counts and linear SVMs, per language."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from checkthat.core.errors import CheckThatError
from checkthat.core.files import encode_json, read_json
from checkthat.core.languages import get_primary_subtag
from checkthat.core.records import Article
from checkthat.core.tasks import Task
from checkthat.inference.logits import sigmoid
from checkthat.inference.predictor import ArticleRows, Predictor, wrap_exceptions
from checkthat.inference.settings import FractionBelowOne, PositiveFloat, PositiveInt
from checkthat.inference.texts import (
    LabelledText,
    build_scored_rows,
    build_targets,
    extract_labelled_texts,
)
from checkthat.training.config import LABEL_KINDS, Recipe
from checkthat.training.job import TrainingJob

MAX_TEXTS = 20_000  # per language, whose kernel matrix is held in memory
_NGRAMS_FILE = "ngrams.json"


class LanguageClassifier(NamedTuple):
    """One language's SVMs: a column per label or, in a single-label task, per label pair."""

    vectorizer: Any
    weights: NDArray[np.float32]
    biases: NDArray[np.float64]

    def compute_margins(self, texts: Sequence[LabelledText]) -> Any:
        """Return decision values of shape `(texts, SVMs)`."""
        counts = self.vectorizer.transform(_normalize_newlines(texts)).astype(np.float32)
        return counts @ self.weights + self.biases


def _normalize_newlines(texts: Sequence[LabelledText]) -> list[str]:
    return [text.text.replace("\r\n", "\n") for text in texts]


def _list_label_pairs(task: Task) -> list[tuple[int, int]]:
    return list(combinations(range(len(task.labels)), 2))


@dataclass(frozen=True)
class SvmPredictor(Predictor):
    """A classifier per language. An unseen language gets the mean margin of all classifiers."""

    classifiers: Mapping[str, LanguageClassifier]

    def predict_rows(self, articles: Sequence[Article]) -> ArticleRows:
        """Yield the sigmoid of each margin or, in a single-label task, one-vs-one vote shares."""
        for article in articles:
            if not (texts := extract_labelled_texts([article], self.task)):
                yield []
                continue
            language = get_primary_subtag(article.language)
            languages = [language] if language in self.classifiers else self.classifiers
            margins = np.mean(
                [self.classifiers[tag].compute_margins(texts) for tag in languages], 0
            )
            scores = sigmoid(margins) if self.task.multilabel else self._count_votes(margins)
            yield build_scored_rows([text.key for text in texts], scores, self.task)

    def _count_votes(self, margins: NDArray[Any]) -> NDArray[Any]:
        votes = np.zeros((len(margins), len(self.task.labels)))
        for (first, second), margin in zip(_list_label_pairs(self.task), margins.T, strict=True):
            votes[:, first] += margin > 0
            votes[:, second] += margin <= 0
        return votes / max(len(self.task.labels) - 1, 1)

    def save(self, directory: Path) -> None:
        """Write the n-grams as JSON and the weights as NumPy arrays, without pickling."""
        ngrams = {}
        for language, (vectorizer, weights, biases) in self.classifiers.items():
            ngrams[language] = vectorizer.get_feature_names_out().tolist()
            np.savez(directory / f"{language}.npz", weights=weights, biases=biases)
        (directory / _NGRAMS_FILE).write_bytes(encode_json(ngrams))


@dataclass(frozen=True, kw_only=True)
class SvmRecipe(Recipe):
    """The settings of scikit-learn's `CountVectorizer` and `SVC`."""

    kinds = LABEL_KINDS

    held_out: FractionBelowOne = 0.0
    analyzer: Literal["word", "char"] = "word"
    ngrams: tuple[PositiveInt, PositiveInt] = (1, 2)
    c: PositiveFloat = 1.0
    balanced: bool = False

    def train(self, job: TrainingJob) -> SvmPredictor:
        """Fit a classifier on each language's texts."""
        groups: dict[str, list[LabelledText]] = {}
        for text in extract_labelled_texts(job.train, job.task):
            groups.setdefault(get_primary_subtag(text.language), []).append(text)
        classifiers = {tag: self._fit_classifier(groups[tag], job.task) for tag in sorted(groups)}
        return SvmPredictor(job.task, classifiers)

    def load(self, directory: Path, task: Task, device: str | None) -> SvmPredictor:
        """Load the classifiers saved in `directory`."""
        classifiers = {}
        for language, ngrams in read_json(directory / _NGRAMS_FILE).items():
            path = directory / f"{language}.npz"
            with (
                wrap_exceptions(f"cannot load {path}"),
                np.load(path, allow_pickle=False) as arrays,
            ):
                parameters = arrays["weights"], arrays["biases"]
                classifiers[language] = LanguageClassifier(
                    self._build_vectorizer(ngrams), *parameters
                )
        return SvmPredictor(task, classifiers)

    def _build_vectorizer(self, vocabulary: Sequence[str] | None = None) -> Any:
        from sklearn.feature_extraction.text import CountVectorizer  # slow to import

        return CountVectorizer(
            analyzer=self.analyzer, ngram_range=self.ngrams, vocabulary=vocabulary
        )

    def _fit_classifier(self, texts: Sequence[LabelledText], task: Task) -> LanguageClassifier:
        from sklearn.svm import SVC

        language = texts[0].language
        if task.numbered:  # the organisers train on labelled paragraphs only, as few have a label
            texts = [text for text in texts if text.labels] or texts
        if len(texts) > MAX_TEXTS:
            limit = f"expected at most {MAX_TEXTS:,} texts per language"
            raise CheckThatError(f"recipe {self.name}: {limit}; got {len(texts):,} in {language}")
        vectorizer, targets = self._build_vectorizer(), build_targets(texts, task) > 0
        with wrap_exceptions(f"cannot extract n-grams from the {language} texts"):
            counts = vectorizer.fit_transform(_normalize_newlines(texts)).astype(np.float64)
        kernel = (counts @ counts.T).toarray()  # most of the work, so all SVMs share it
        sample_weights, class_sizes = np.ones(len(texts)), targets.sum(0)
        if task.multilabel:
            binary_problems = [(np.arange(len(texts)), column) for column in targets.T]
        else:
            binary_problems = [
                (np.flatnonzero(targets[:, pair].any(1)), targets[:, pair[0]])
                for pair in _list_label_pairs(task)
            ]
            if self.balanced:
                sample_weights = len(texts) / (class_sizes > 0).sum() / (targets @ class_sizes)
        class_weight = "balanced" if self.balanced and task.multilabel else None
        biases = np.zeros(len(binary_problems))
        dual_coefficients = np.zeros((len(texts), len(binary_problems)))
        for column, (rows, is_positive) in enumerate(binary_problems):
            if len(set(is_positive[rows])) < 2:
                biases[column] = 1 if is_positive[rows].any() else -1
                continue
            svc = SVC(C=self.c, kernel="precomputed", class_weight=class_weight)
            subkernel = kernel if task.multilabel else kernel[np.ix_(rows, rows)]
            svc.fit(subkernel, is_positive[rows], sample_weight=sample_weights[rows])
            dual_coefficients[rows[svc.support_], column] = svc.dual_coef_[0]
            biases[column] = svc.intercept_[0]
        weights = np.ascontiguousarray(counts.T @ dual_coefficients, np.float32)
        return LanguageClassifier(vectorizer, weights, biases)
