"""The inputs of one training run, and the evaluation of a model on its held-out articles."""

import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from checkthat.core.labels import map_shared_label_indices
from checkthat.core.records import Article
from checkthat.core.run import Run, RunsByLanguage, build_gold_runs
from checkthat.core.tasks import Task
from checkthat.corpus.splits import select_originals
from checkthat.inference import distributed
from checkthat.inference.logits import Floats
from checkthat.inference.predictor import Predictor, build_scored_runs, wrap_exceptions
from checkthat.inference.settings import HEAD_FILE
from checkthat.scoring.threshold_curve import compute_threshold_curve
from checkthat.submission.thresholds import compute_f1_at_thresholds, find_best_common_threshold
from checkthat.training.labelling import LabelSource, get_label_source

# Gold that has no row of a label, where this many are expected, was not annotated for it.
_MIN_EXPECTED_ROWS = 15

type LabelGroup = tuple[LabelSource, str]  # a corpus and a language


@dataclass(frozen=True)
class WarmStart:
    """A trained model to initialize from. Its head is reused only with `same_architecture`."""

    directory: Path
    task: Task
    same_architecture: bool

    def load_head(self) -> tuple[Floats, Floats]:
        """Return the weight and bias of its head."""
        from safetensors.numpy import load_file

        with wrap_exceptions(f"{self.directory}: the model is corrupt"):
            state = load_file(self.directory / HEAD_FILE)
            return state["weight"], state["bias"]

    def initialize_head(self, weight: Floats, bias: Floats, task: Task) -> tuple[Floats, Floats]:
        """Return `weight` and `bias`, with this model's rows for the labels that `task` shares."""
        if not self.same_architecture:
            return weight, bias
        head = np.column_stack([weight, bias])
        head_by_label = head.reshape(-1, len(task.labels), head.shape[1])
        trained = np.column_stack(self.load_head()).reshape(
            -1, len(self.task.labels), head.shape[1]
        )
        for index, trained_indices in map_shared_label_indices(task, self.task).items():
            head_by_label[:, index] = trained[:, trained_indices].mean(1)
            # A label that maps to several trained labels has the sum of their odds.
            head_by_label[:, index, -1] += np.log(len(trained_indices))
        return head[:, :-1], head[:, -1]


@dataclass(frozen=True)
class TrainingJob:
    """One training run. `work_directory` survives an interruption.

    `replay_indices` are the articles of `train` that `warm_start` was trained on. Training fills
    `statistics` and `resolved_settings`, which are stored in the model's card.
    """

    task: Task
    train: Sequence[Article]
    held_out: Sequence[Article]
    work_directory: Path
    statistics: dict[str, Any] = field(default_factory=dict)
    warm_start: WarmStart | None = None
    replay_indices: Collection[int] = ()
    resolved_settings: dict[str, Any] = field(default_factory=dict)
    start_time: float = field(default_factory=time.monotonic, init=False)

    @cached_property
    def gold(self) -> RunsByLanguage:
        """The gold of the held-out articles."""
        return build_gold_runs(self.held_out, self.task)

    @cached_property
    def _label_sources(self) -> dict[tuple[str, str], LabelSource]:
        originals = select_originals([*self.train, *self.held_out])
        return {article.origin: get_label_source(article, self.task) for article in originals}

    def get_label_group(self, article: Article) -> LabelGroup:
        """Return the corpus and language in which `article`, or its original, was annotated."""
        source = self._label_sources.get(article.origin) or get_label_source(article, self.task)
        language, _ = article.origin
        return source, language

    @cached_property
    def unannotated_labels(self) -> Mapping[LabelGroup, set[str]]:
        """The labels that each group's task lacks, or that it was evidently not annotated for."""
        group_counts: dict[LabelGroup, Counter[str]] = {}
        for article in (*self.train, *self.held_out):
            counts = group_counts.setdefault(self.get_label_group(article), Counter())
            counts.update(row.label for row in article.gold or ())
        total_counts: Counter[str] = sum(group_counts.values(), Counter())
        unannotated = {}
        for (source, language), counts in group_counts.items():
            labels = set(self.task.labels) - set(source.task.labels)
            if self.task.unit != "article":
                for label in total_counts.keys() - counts.keys():
                    expected_rows = total_counts[label] * counts.total() / total_counts.total()
                    if expected_rows >= _MIN_EXPECTED_ROWS:
                        labels.add(label)
            unannotated[source, language] = labels
        return unannotated

    def predict_held_out(self, predictor: Predictor) -> dict[str, Run]:
        """Return the scored runs on the held-out articles, without unannotated labels."""
        shard_rows = predictor.predict_rows(distributed.shard_items(self.held_out))
        runs = build_scored_runs(self.held_out, shard_rows, self.task)
        ignored_labels = {
            (article.language, article.id): self.unannotated_labels[self.get_label_group(article)]
            for article in self.held_out
        }
        for language, run in runs.items():
            rows = [
                row for row in run.rows if row.label not in ignored_labels[language, row.article]
            ]
            runs[language] = replace(run, rows=tuple(rows))
        return runs

    def evaluate(self, predictor: Predictor) -> float:
        """Return the task's ranking score on the held-out articles, at the best threshold."""
        runs = self.predict_held_out(predictor)
        thresholds = find_best_common_threshold(compute_threshold_curve(self.gold, runs, self.task))
        return compute_f1_at_thresholds(self.gold, runs, self.task, thresholds)
