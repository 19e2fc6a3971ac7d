"""Learn the calibration and the weight of each member of an ensemble from dev runs.

Calibration is Platt scaling onto the credit that a row earns, with an offset for each label.
The weights are the non-negative least-squares fit of each candidate's credit to the members'
calibrated support for it.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, nnls
from scipy.sparse import block_diag, csr_array
from scipy.special import expit, logit

from checkthat.core.offsets import find_overlaps
from checkthat.core.records import Row
from checkthat.core.run import Run, Runs, RunsByLanguage
from checkthat.core.tasks import Task
from checkthat.scoring.counting import check_pair_limit, group_offsets
from checkthat.scoring.metrics.registry import METRICS
from checkthat.submission.ensemble import average_runs, index_scores

type Array = NDArray[np.float64]
type ArticleKey = tuple[str, str]
"""An article's language and id."""

_SCORE_RANGE = 1e-4, 0.99  # Keeps logits finite, and a unanimous vote from being an outlier.
_MIN_SLOPE = 0.01  # Preserves the order of a member's scores.
# L2 penalties on the deviations from slope 1, intercept 0 and label offsets 0.
_SLOPE_PENALTY, _INTERCEPT_PENALTY, _LABEL_PENALTY = 1.0, 0.01, 10.0


class Calibration(NamedTuple):
    """Maps a member's score to `expit(slope * feature + intercept + label_offsets[label])`.

    The feature is the score's logit, less that of the run's threshold if `relative`. That keeps a
    member's adaptation to a language without dev gold.
    """

    slope: float
    intercept: float
    label_offsets: Mapping[str, float]
    relative: bool

    def apply(self, run: Run) -> Run:
        """Return `run` with calibrated scores."""
        features = _compute_features(run, [row.score for row in run.rows], self.relative)
        offsets = [self.label_offsets[row.label] for row in run.rows]
        scores = expit(self.slope * features + self.intercept + offsets).tolist()
        rows = [Row(*row[:5], score) for row, score in zip(run.rows, scores, strict=True)]
        return replace(run, rows=rows, scored=True, thresholds=None)


class Stacker(NamedTuple):
    """A calibration and a weight for each member. The weights sum to 1."""

    calibrations: Sequence[Calibration]
    weights: Sequence[float]

    def combine(self, members: Sequence[RunsByLanguage]) -> Runs:
        """Return the weighted average of the calibrated `members`, by language."""
        combined = Runs()
        for language in members[0]:
            runs = [
                calibration.apply(member[language]) if weight else member[language]
                for member, calibration, weight in zip(members, *self, strict=True)
            ]
            combined[language] = average_runs(runs, self.weights)
        return combined

    def select_member(self, index: int) -> Stacker:
        """Return a stacker that gives all the weight to member `index`."""
        return self._replace(weights=np.eye(len(self.weights))[index].tolist())


class CandidateTable:
    """Every row that a member predicts on dev, with its features and the credit that it earns."""

    def __init__(
        self, members: Sequence[RunsByLanguage], gold: RunsByLanguage, relative: Sequence[bool]
    ) -> None:
        """Tabulate `members`. `relative` holds `Calibration.relative` for each of them."""
        self.task = next(iter(gold.values())).task
        self.relative = relative
        self.articles: list[ArticleKey] = []
        candidates: list[Row] = []
        feature_blocks, gold_blocks, overlap_blocks = [], [], []
        for language in members[0]:
            runs = [member[language] for member in members]
            member_scores = [index_scores(run) for run in runs]
            predictions = sorted(set().union(*member_scores))
            rows = [Row(*prediction) for prediction in predictions]
            feature_blocks.append(
                [
                    _compute_features(run, [scores.get(key, np.nan) for key in predictions], flag)
                    for run, scores, flag in zip(runs, member_scores, relative, strict=True)
                ]
            )
            gold_rows = sorted(gold[language].rows) if language in gold else []
            gold_blocks.append(_build_credit_matrix(rows, gold_rows, self.task))
            overlap_blocks.append(_build_credit_matrix(rows, rows, self.task))
            candidates += rows
            self.articles += [(language, row.article) for row in rows]
        self.features = np.hstack(feature_blocks)  # Member × candidate; NaN if not predicted.
        self.credits = block_diag(gold_blocks).max(axis=1).toarray()
        label_index = {label: index for index, label in enumerate(self.task.labels)}
        self.label_indices = np.array([label_index[row.label] for row in candidates], dtype=int)
        self.overlap_credits = block_diag(overlap_blocks, format="csr")

    def fit(self, excluded_articles: frozenset[ArticleKey] = frozenset()) -> Stacker:
        """Return the stacker that best fits the candidates outside `excluded_articles`."""
        is_included = np.array([article not in excluded_articles for article in self.articles])
        calibrations, supports = [], []
        for features, relative in zip(self.features, self.relative, strict=True):
            is_predicted = ~np.isnan(features)
            mask = is_included & is_predicted
            parameters = _fit_platt_scaling(
                features[mask], self.label_indices[mask], self.credits[mask], len(self.task.labels)
            )
            scores = expit(_compute_logits(parameters, features, self.label_indices))
            supports.append(self.overlap_credits @ np.where(is_predicted, scores, 0))
            slope, intercept, *offsets = parameters.tolist()
            label_offsets = dict(zip(self.task.labels, offsets, strict=True))
            calibrations.append(Calibration(slope, intercept, label_offsets, relative))
        weights = np.ones(len(calibrations))
        if self.credits[is_included].any():
            weights, _ = nnls(np.column_stack(supports)[is_included], self.credits[is_included])
        return Stacker(calibrations, (weights / weights.sum()).tolist())


def _compute_features(run: Run, scores: Sequence[float], relative: bool) -> Array:
    """Return the calibration feature of each of the `scores` of `run`. NaN stays NaN."""
    features: Array = logit(np.clip(np.array(scores, dtype=float), *_SCORE_RANGE))
    if not run.has_scores:
        return features * 0
    if relative and run.thresholds:
        features -= logit(np.clip(run.thresholds.common, *_SCORE_RANGE))
    return features


def _compute_logits(parameters: Array, features: Array, label_indices: NDArray[Any]) -> Array:
    """Apply `parameters`: the slope, the intercept, and then an offset for each label."""
    return np.asarray(parameters[0] * features + parameters[1] + parameters[2:][label_indices])


def _fit_platt_scaling(
    features: Array, label_indices: NDArray[Any], credits: Array, label_count: int
) -> Array:
    """Return the parameters that minimise the penalised cross-entropy against `credits`."""
    prior = np.array([1.0, 0.0, *[0.0] * label_count])
    penalties = np.array([_SLOPE_PENALTY, _INTERCEPT_PENALTY, *[_LABEL_PENALTY] * label_count])

    def compute_loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        logits = _compute_logits(parameters, features, label_indices)
        errors, deviations = expit(logits) - credits, parameters - prior
        loss = (np.logaddexp(0, logits) - credits * logits).sum() + penalties @ deviations**2 / 2
        label_gradients = np.bincount(label_indices, errors, label_count)
        gradient = np.array([errors @ features, errors.sum(), *label_gradients])
        return loss, gradient + penalties * deviations

    bounds = [(_MIN_SLOPE, None), *[(None, None)] * (label_count + 1)]
    return np.asarray(minimize(compute_loss_and_gradient, prior, jac=True, bounds=bounds).x)


def _build_credit_matrix(rows: Sequence[Row], references: Sequence[Row], task: Task) -> csr_array:
    """Return at `[i, j]` the credit of row i if reference j is gold. Both must be sorted."""
    compute_credit, entries = METRICS[task.metric].compute_credit, []
    reference_offsets = group_offsets(references)
    for key, offsets in group_offsets(rows).items():
        if key not in reference_offsets:
            continue
        targets = reference_offsets[key]
        if task.unit == "span":
            check_pair_limit([(targets, offsets)], f"article {key[0]}")
            matches = []
            for i, j, shared_length in find_overlaps(targets, offsets):
                lengths = (end - start for start, end in (offsets[i], targets[j]))
                matches.append((i, j, compute_credit(shared_length, *lengths)))
        else:
            positions = {segment: j for j, segment in enumerate(targets)}
            matches = [
                (i, positions[segment], 1)
                for i, segment in enumerate(offsets)
                if segment in positions
            ]
        first_row, first_column = bisect_left(rows, key), bisect_left(references, key)
        entries += [(first_row + i, first_column + j, credit) for i, j, credit in matches]
    row_indices, column_indices, credits = np.array(entries, dtype=float).reshape(-1, 3).T
    indices = row_indices.astype(int), column_indices.astype(int)
    return csr_array((credits, indices), shape=(len(rows), len(references)))
