"""Cross-validate a stacked ensemble against its members on dev, and apply the winner."""

import random
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

from checkthat.core.errors import CheckThatError
from checkthat.core.records import Thresholds
from checkthat.core.run import Run, Runs, RunsByLanguage
from checkthat.scoring.bootstrap import Estimate, compare_runs
from checkthat.scoring.counting import attach_gold_segments
from checkthat.scoring.counts import sum_counts
from checkthat.scoring.evaluation import Evaluation, evaluate
from checkthat.scoring.threshold_curve import MAX_LEVELS, ThresholdCurve, compute_threshold_curve
from checkthat.submission.ensemble import MAJORITY_THRESHOLD, has_thresholds
from checkthat.submission.stacking import ArticleKey, CandidateTable, Stacker
from checkthat.submission.thresholds import apply_thresholds, find_best_thresholds

FOLD_COUNT = 5


class MemberResult(NamedTuple):
    """A member's dev F1 at its stored thresholds, and its cross-validated F1 once calibrated."""

    f1_as_given: float
    f1_tuned: float


class LearnedEnsemble(NamedTuple):
    """The combined test runs, and the dev results that selected them.

    `f1` is the cross-validated F1 of `stacker`, and `gain` its difference from the highest F1 of
    member `best_index`. If the gain is negative, `is_fallback` is true and `runs` holds that
    member alone.
    """

    runs: Runs
    stacker: Stacker
    members: Sequence[MemberResult]
    best_index: int
    f1: Estimate
    gain: Estimate
    is_fallback: bool
    article_count: int


class _TunedSystem(NamedTuple):
    """A stacker and thresholds fitted on all of dev, and their out-of-fold evaluation."""

    stacker: Stacker
    thresholds: Thresholds
    evaluation: Evaluation

    def apply(self, members: Sequence[RunsByLanguage]) -> Runs:
        return Runs(
            (language, replace(run, thresholds=self.thresholds))
            for language, run in self.stacker.combine(members).items()
        )


def learn_ensemble(
    test_members: Sequence[RunsByLanguage],
    dev_members: Sequence[RunsByLanguage],
    gold: RunsByLanguage,
    seed: int = 0,
) -> LearnedEnsemble:
    """Learn calibrations, weights and thresholds on `dev_members`, and combine `test_members`."""
    task = next(iter(gold.values())).task
    languages = sorted({*gold, *(language for member in dev_members for language in member)})
    dev_members = [
        {
            language: replace(member.get(language, Run(task)), invalid_rows=())
            for language in languages
        }
        for member in dev_members
    ]
    relative = [
        all(has_thresholds(run) for run in (*dev.values(), *test.values()) if run.rows)
        for dev, test in zip(dev_members, test_members, strict=True)
    ]
    folds = _split_articles([gold, *dev_members], seed)
    table = CandidateTable(dev_members, gold, relative)
    stackers = [table.fit(fold) for fold in folds] + [table.fit()]
    fold_members = [[_select_fold(member, fold) for member in dev_members] for fold in folds]
    ensemble = _cross_validate(stackers, fold_members, folds, gold)
    tuned_members = [
        _cross_validate(
            [stacker.select_member(index) for stacker in stackers], fold_members, folds, gold
        )
        for index in range(len(dev_members))
    ]

    member_count = len(dev_members)
    evaluations = [
        *(evaluate(gold, _apply_thresholds(member, gold)) for member in dev_members),
        *(member.evaluation for member in tuned_members),
        ensemble.evaluation,
    ]
    *member_f1s, ensemble_f1 = (evaluation.compute_scores()["f1"] for evaluation in evaluations)
    is_tuned, best_index = divmod(member_f1s.index(max(member_f1s)), member_count)
    best_evaluation = evaluations[is_tuned * member_count + best_index]
    comparison = compare_runs([ensemble.evaluation, best_evaluation], [(0, 1)], seed=seed)
    is_fallback = ensemble_f1 < max(member_f1s)
    if not is_fallback:
        runs = ensemble.apply(test_members)
    elif is_tuned:
        runs = tuned_members[best_index].apply(test_members)
    else:
        runs = _mark_as_scored(test_members[best_index])
    return LearnedEnsemble(
        runs,
        ensemble.stacker,
        list(map(MemberResult, member_f1s[:member_count], member_f1s[member_count:], strict=True)),
        best_index,
        comparison.estimates[0],
        comparison.differences[0].estimate,
        is_fallback,
        sum(map(len, folds)),
    )


def _split_articles(all_runs: Sequence[RunsByLanguage], seed: int) -> list[frozenset[ArticleKey]]:
    """Return `FOLD_COUNT` random folds of the articles, stratified by language."""
    articles = sorted(
        {
            (language, article_id)
            for runs in all_runs
            for language, run in runs.items()
            for article_id in run.article_ids
        }
    )
    if len(articles) < FOLD_COUNT:
        raise CheckThatError(
            f"expected at least {FOLD_COUNT} dev articles for cross-validation; got {len(articles)}"
        )
    random.Random(seed).shuffle(articles)
    articles.sort(key=lambda article: article[0])
    return [frozenset(articles[index::FOLD_COUNT]) for index in range(FOLD_COUNT)]


def _select_fold(runs: RunsByLanguage, fold: frozenset[ArticleKey]) -> Runs:
    selected = Runs()
    for language, run in runs.items():
        article_ids = {
            article_id for fold_language, article_id in fold if fold_language == language
        }
        selected[language] = run.select_articles(article_ids)
    return selected


def _cross_validate(
    stackers: Sequence[Stacker],
    fold_members: Sequence[Sequence[RunsByLanguage]],
    folds: Sequence[frozenset[ArticleKey]],
    gold: RunsByLanguage,
) -> _TunedSystem:
    """Score each fold with its stacker, at thresholds tuned on the other folds' scores.

    `stackers` holds one that excludes each fold, and last the one that is fitted on all folds.
    """
    task = next(iter(gold.values())).task
    *fold_stackers, final_stacker = stackers
    fold_runs = list(map(Stacker.combine, fold_stackers, fold_members, strict=True))
    fold_thresholds, final_thresholds = [Thresholds()] * len(folds), Thresholds()
    if task.multilabel:
        curves = [
            compute_threshold_curve(_select_fold(gold, fold), runs, task)
            for fold, runs in zip(folds, fold_runs, strict=True)
        ]
        fold_thresholds = [
            _tune_on_curves(curves[:index] + curves[index + 1 :]) for index in range(len(folds))
        ]
        final_thresholds = _tune_on_curves(curves)
    predictions = [
        _apply_thresholds(runs, gold, thresholds)
        for runs, thresholds in zip(fold_runs, fold_thresholds, strict=True)
    ]
    pooled = {
        language: Run(
            task,
            [row for runs in predictions for row in runs[language].rows],
            frozenset(key for runs in predictions for key in runs[language].keys),
        )
        for language in predictions[0]
    }
    return _TunedSystem(final_stacker, final_thresholds, evaluate(gold, pooled))


def _tune_on_curves(curves: Sequence[ThresholdCurve]) -> Thresholds:
    """Return the best thresholds for the sum of `curves`, which cover disjoint articles."""
    levels = sorted({level for curve in curves for level in curve.levels})
    levels = levels[:: len(levels) // MAX_LEVELS + 1]
    counts = {}
    level_indices = [
        [bisect_left(curve.levels, level) for level in (*levels, inf)] for curve in curves
    ]
    for label in curves[0].counts:
        aligned_counts = [
            [curve.counts[label][index] for index in indices]
            for curve, indices in zip(curves, level_indices, strict=True)
        ]
        counts[label] = list(map(sum_counts, zip(*aligned_counts, strict=True)))
    return find_best_thresholds(ThresholdCurve(curves[0].task, levels, counts), calibrated=True)


def _apply_thresholds(
    runs: RunsByLanguage, gold: RunsByLanguage, thresholds: Thresholds | None = None
) -> Runs:
    """Return `runs` filtered by `thresholds`, which default to those that each run stores."""
    return Runs(
        (language, apply_thresholds(attach_gold_segments(run, gold.get(language)), thresholds))
        for language, run in runs.items()
    )


def _mark_as_scored(runs: RunsByLanguage) -> Runs:
    """Return `runs` as scored runs that keep the same rows at their thresholds."""
    marked = Runs()
    for language, run in runs.items():
        default = Thresholds(0.0 if run.has_scores else MAJORITY_THRESHOLD)
        marked[language] = replace(
            run, scored=True, thresholds=run.thresholds or default, invalid_rows=()
        )
    return marked
