"""Rank intervals, and tests against the winner and the baseline, for an overview paper.

Every pair of teams is tested by paired permutation. A team's p-values are adjusted by Holm's
method over its comparisons with all other teams. Its rank interval then runs from 1 plus the
number of significantly better teams to the number of teams that are not significantly worse, and
contains its true rank with a probability of at least 95%. The test against the winner is one of
these comparisons, so it stays valid although the winner is chosen on the same data.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise
from typing import Any

from checkthat.competition.ranking import compute_ranks
from checkthat.scoring.bootstrap import (
    SIGNIFICANCE_LEVEL,
    Estimate,
    adjust_p_values,
    resample_systems,
    resolve_draws,
)
from checkthat.scoring.evaluation import Evaluation

type Pair = tuple[str, str]

MEAN_KEY = "mean"


def build_rankings(
    scores_by_language: Mapping[str, Mapping[str, float]],
    evaluations: Mapping[str, Evaluation],
    baselines: Sequence[str],
    *,
    draws: int | None,
    seed: int,
) -> dict[str, list[dict[str, Any]]]:
    """Return a record for each team and baseline in each language, from the highest score down.

    `scores_by_language` has the scores of those with a run in each language, and the means over
    the languages under `MEAN_KEY`.
    """
    if not evaluations:
        return {language: [] for language in scores_by_language}
    names = list(evaluations)
    languages = [language for language in scores_by_language if language != MEAN_KEY]
    index_pairs = list(combinations(range(len(names)), 2))
    systems = [[evaluation] for evaluation in evaluations.values()]
    results = resample_systems(
        systems, index_pairs, languages, resolve_draws(draws, len(names)), seed
    )
    rankings = {}
    for language, result in zip([*languages, MEAN_KEY], results, strict=True):
        p_values = {}
        for (first, second), p in zip(combinations(names, 2), result.p_values, strict=True):
            p_values[first, second] = p_values[second, first] = p
        estimates = {name: result.get_estimate(index) for index, name in enumerate(names)}
        scores = scores_by_language[language]
        rankings[language] = _build_ranking(scores, estimates, p_values, baselines)
    return rankings


def _build_ranking(
    scores: Mapping[str, float],
    estimates: Mapping[str, Estimate],
    p_values: Mapping[Pair, float],
    baselines: Sequence[str],
) -> list[dict[str, Any]]:
    names = sorted(scores, key=lambda name: (-scores[name], name in baselines, name))
    teams = [name for name in names if name not in baselines]
    best_baseline = next((name for name in names if name in baselines), None)
    baseline_pairs = [(team, best_baseline) for team in teams] if best_baseline else []
    ranks = compute_ranks({team: scores[team] for team in teams})
    next_team = dict(pairwise(teams))
    next_team_p = _adjust_family(p_values, list(next_team.items()))
    baseline_p = _adjust_family(p_values, baseline_pairs)
    records = []
    for name in names:
        record: dict[str, Any] = {
            "rank": ranks.get(name),
            "team": name,
            "f1": scores[name],
            "low": estimates[name].low,
            "high": estimates[name].high,
            "baseline": name in baselines,
        }
        record |= _describe_lead(name, next_team.get(name), next_team_p)
        record |= _describe_rank(name, teams, scores, p_values)
        record["against_baseline"] = _describe_test(name, best_baseline, scores, baseline_p)
        records.append(record)
    return records


def _adjust_family(p_values: Mapping[Pair, float], family: Sequence[Pair]) -> dict[Pair, float]:
    """Return the p-values of the pairs in `family`, after Holm's correction over that family."""
    return dict(zip(family, adjust_p_values([p_values[pair] for pair in family]), strict=True))


def _describe_test(
    team: str, other: str | None, scores: Mapping[str, float], p_values: Mapping[Pair, float]
) -> dict[str, Any] | None:
    """Return the test of `team` against `other`, or None if `p_values` lacks that pair."""
    if other is None or (team, other) not in p_values:
        return None
    return {
        "compared_with": other,
        "difference": scores[team] - scores[other],
        "p_adjusted": p_values[team, other],
        "significant": p_values[team, other] < SIGNIFICANCE_LEVEL,
    }


def _describe_lead(
    team: str, next_team: str | None, p_values: Mapping[Pair, float]
) -> dict[str, Any]:
    """Return the fields that state whether `team` is significantly ahead of `next_team`."""
    if next_team is None:
        return dict.fromkeys(("p_adjusted", "significant", "tied", "compared_with"))
    p_adjusted = p_values[team, next_team]
    return {
        "p_adjusted": p_adjusted,
        "significant": p_adjusted < SIGNIFICANCE_LEVEL,
        "tied": p_adjusted >= SIGNIFICANCE_LEVEL,
        "compared_with": next_team,
    }


def _describe_rank(
    team: str, teams: Sequence[str], scores: Mapping[str, float], p_values: Mapping[Pair, float]
) -> dict[str, Any]:
    """Return the rank interval of `team` and its test against the first of `teams`."""
    if team not in teams:
        return dict.fromkeys(("best_rank", "worst_rank", "against_winner"))
    adjusted = _adjust_family(p_values, [(team, other) for other in teams if other != team])
    distinct_scores = [
        scores[other] for (_, other), p in adjusted.items() if p < SIGNIFICANCE_LEVEL
    ]
    return {
        "best_rank": 1 + sum(score > scores[team] for score in distinct_scores),
        "worst_rank": len(teams) - sum(score < scores[team] for score in distinct_scores),
        "against_winner": _describe_test(team, teams[0], scores, adjusted),
    }
