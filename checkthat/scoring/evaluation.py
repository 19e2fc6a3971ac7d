"""Averaging counts into scores, and the evaluation of a run in all its languages."""

import marshal
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from itertools import repeat
from math import fsum
from typing import Any

from checkthat import __version__
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.core.run import NO_LABEL, Run, RunsByLanguage
from checkthat.core.tasks import Task
from checkthat.scoring.counting import (
    SAMPLE_LABELS,
    CountTable,
    RunPair,
    get_count_labels,
    sum_by_label,
)
from checkthat.scoring.counts import Counts, Metric, Scores, compute_scores, divide, sum_counts
from checkthat.scoring.label_views import ALL_LABELS, coarsen_labels, select_label_view
from checkthat.scoring.metrics.registry import METRICS, get_scored_labels, select_metric


def _is_absent(counts: Counts) -> bool:
    return counts.predicted + counts.support == 0


def rewards_absent_labels(task: Task) -> bool:
    """Return whether a label in neither gold nor run has F1 = 1 in `task`."""
    return METRICS[task.metric].rewards_absent_labels and task.multilabel


def compute_micro_average(counts: Counts, task: Task) -> Scores:
    """Return the scores of the summed `counts`, by the conventions of the metric of `task`."""
    reward = _is_absent(counts) * rewards_absent_labels(task)
    return Scores(*(score + reward for score in compute_scores(counts)))


def compute_macro_average(
    by_label: Mapping[str, Counts], task: Task, *, occurring_only: bool = False
) -> Scores:
    """Return the mean scores over labels, by the conventions of the metric of `task`.

    A label in neither gold nor run scores 0 for spans and 1 in SemEval's multilabel tasks. It is
    excluded in other tasks, and with `occurring_only`.
    """
    label_counts = [by_label.get(label, Counts()) for label in get_scored_labels(task)]
    if occurring_only or not task.multilabel or METRICS[task.metric].skips_absent_labels:
        label_scores = [compute_scores(counts) for counts in label_counts]
        label_count = sum(1 - _is_absent(counts) for counts in label_counts)
    else:
        label_scores = [compute_micro_average(counts, task) for counts in label_counts]
        label_count = len(label_counts)
    return Scores(*(divide(sum(column), label_count) for column in zip(*label_scores, strict=True)))


def _compute_ranking_average(by_label: Mapping[str, Counts], task: Task) -> Scores:
    if METRICS[task.metric].score_sample:
        return Scores(*(compute_scores(by_label[label]).precision for label in SAMPLE_LABELS))
    if task.ranked_by == "binary":
        return compute_scores(by_label[task.positive_label])
    if task.ranked_by == "macro":
        return compute_macro_average(by_label, task)
    return compute_micro_average(Counts(*map(sum, zip(*by_label.values(), strict=True))), task)


def compute_ranking_score(by_label: Mapping[str, Counts], task: Task) -> float:
    """Return the score by which `task` ranks runs. The fields of the counts may be arrays."""
    return _compute_ranking_average(by_label, task).f1


def format_ranking_name(task: Task) -> str:
    """Return the display name of the ranking score of `task`, such as `micro-F1`."""
    if ranking_name := METRICS[task.metric].ranking_name:
        return ranking_name
    if task.ranked_by == "binary":
        return f"F1 of class {task.positive_label}"
    return f"{task.ranked_by}-F1"


def _serialize_totals(counts: Counts) -> dict[str, float]:
    """Return the sizes, and a recall that counts a partly credited gold span as partly missed."""
    return {
        "support": int(counts.support),
        "predicted": int(counts.predicted),
        "gold_recall": divide(counts.recall_credit, counts.support),
    }


def _serialize_counts(counts: Counts) -> dict[str, float]:
    return compute_scores(counts)._asdict() | _serialize_totals(counts)


@dataclass(frozen=True)
class Evaluation:
    """The counts of a run by language, article and label.

    `articles` has the gold's article ids by language. `missing_languages` have gold but no run.
    Predictions in no language of the gold are counted under `und`, and affect only the pooled
    scores. `threshold` describes the threshold that was applied to a scored run.
    """

    task: Task
    counts_by_language: Mapping[str, CountTable]
    articles: Mapping[str, Collection[str]]
    missing_languages: Collection[str] = ()
    unseen_languages: Collection[str] = ()
    label_view: str = ALL_LABELS
    threshold: str = ""
    run_pairs: Mapping[str, RunPair] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def _label_counts(self) -> dict[str, dict[str, Counts]]:
        return {
            language: sum_by_label([table], self.task)
            for language, table in self.counts_by_language.items()
        }

    @cached_property
    def signature(self) -> str:
        """The settings and the gold digest that must be equal for scores to be comparable."""
        digest = sha256()
        for pair in self.run_pairs.values():
            # A span file cannot list the articles that have no span, so those must not matter.
            keys = () if self.task.unit == "span" else map(tuple, pair.gold.keys)
            # Version 2 of marshal is canonical, and several times as fast as JSON.
            entries = map(marshal.dumps, (*pair.gold_offsets.items(), *keys), repeat(2))
            digest.update(b"".join(sorted(entries)))
        label_counts = self._label_counts.values()
        support = sum(counts.support for by_label in label_counts for counts in by_label.values())
        threshold = f"|threshold:{self.threshold}" if self.threshold else ""
        return (
            f"task:{self.task.name}|metric:{self.task.metric}|labels:{self.label_view}"
            f"|lang:{','.join(self.articles)}|gold:{support:.0f}|digest:{digest.hexdigest()[:8]}"
            f"{threshold}|v:{__version__}"
        )

    def recount(self, metric: Metric | None = None, *, include_invalid: bool = True) -> Evaluation:
        """Return the same run under `metric` (default: the task's), or without invalid rows."""
        counts = {
            language: pair.count(
                metric or METRICS[self.task.metric], include_invalid=include_invalid
            )
            for language, pair in self.run_pairs.items()
        }
        return replace(self, counts_by_language=counts)

    def compute_scores(self, language: str | None = None) -> dict[str, Any]:
        """Return the scores of `language`, or of all languages pooled. `f1` ranks the run."""
        task = self.task
        tables = [self._label_counts[language]] if language else self._label_counts.values()
        by_label = {
            label: sum_counts(table[label] for table in tables) for label in get_count_labels(task)
        }
        total = sum_counts(by_label[label] for label in (*task.labels, NO_LABEL))
        averages = {
            "micro": compute_micro_average(total, task),
            "macro": compute_macro_average(by_label, task),
            "macro_occurring": compute_macro_average(by_label, task, occurring_only=True),
        }
        averages.setdefault(task.ranked_by, _compute_ranking_average(by_label, task))
        if language in self.missing_languages:
            averages = dict.fromkeys(averages, Scores(0.0, 0.0, 0.0))
        return {
            "f1": averages[task.ranked_by].f1,
            **{name: scores._asdict() for name, scores in averages.items()},
            **_serialize_totals(total),
            "by_label": {label: _serialize_counts(by_label[label]) for label in task.labels},
            "by_group": {
                group: _serialize_counts(sum_counts(by_label[label] for label in labels))
                for group, labels in task.groups.items()
            },
        }

    def to_json(self) -> dict[str, Any]:
        """Return all scores: pooled, by language, and averaged over languages."""
        by_language: dict[str, Any] = {
            language: {
                **self.compute_scores(language),
                "missing": language in self.missing_languages,
                "unseen": language in self.unseen_languages,
            }
            for language in self.articles
        }
        means = {
            average: {
                name: fsum(scores[average][name] for scores in by_language.values())
                / len(by_language)
                for name in Scores._fields
            }
            for average in ("micro", "macro", self.task.ranked_by)
        }
        return {
            "task": self.task.name,
            "metric": self.task.metric,
            "signature": self.signature,
            "ranked_by": self.task.ranked_by,
            **self.compute_scores(),
            "mean": {"f1": means[self.task.ranked_by]["f1"], **means},
            "by_language": by_language,
        }


def evaluate(
    gold: RunsByLanguage,
    runs: RunsByLanguage,
    *,
    unseen_languages: Collection[str] = (),
    ignore_labels: bool = False,
    groups: bool = False,
    metric: Metric | None = None,
) -> Evaluation:
    """Count the unscored `runs` against `gold` under `metric` (default: that of the gold's task).

    `ignore_labels` treats all labels as equal, and `groups` replaces each label by its group.
    """
    task = next(iter(gold.values())).task
    label_view = select_label_view(task, ignore_labels=ignore_labels, groups=groups)
    run_pairs = {
        language: RunPair(
            coarsen_labels(gold.get(language, Run(task)), label_view),
            coarsen_labels(runs.get(language, Run(task)), label_view),
        )
        for language in sorted({*gold, *({UNKNOWN_LANGUAGE} & runs.keys())})
    }
    task = select_metric(coarsen_labels(Run(task), label_view).task)
    evaluation = Evaluation(
        replace(task, labels=get_scored_labels(task)),
        {},
        {language: gold[language].article_ids for language in sorted(gold)},
        [language for language in gold if language not in runs],
        unseen_languages,
        label_view,
        run_pairs=run_pairs,
    )
    return evaluation.recount(metric)
