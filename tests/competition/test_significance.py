"""Tests of `checkthat.competition.significance`."""

import random

from checkthat import Row, Run, Task
from checkthat.competition.significance import build_rankings
from checkthat.scoring.evaluation import evaluate


def make_run(article_numbers):
    return Run(Task.read("spans"), [Row(str(number), "Doubt", 0, 9) for number in article_numbers])


def rank_teams(articles_by_team, article_count, baselines=()):
    """Rank teams that find the one span of the given articles, and return the records by team."""
    gold = {"en": make_run(range(article_count))}
    evaluations = {
        team: evaluate(gold, {"en": make_run(numbers)})
        for team, numbers in articles_by_team.items()
    }
    scores = {team: evaluation.to_json()["f1"] for team, evaluation in evaluations.items()}
    rankings = build_rankings(
        {"en": scores, "mean": scores}, evaluations, baselines, draws=None, seed=0
    )
    return {record["team"]: record for record in rankings["en"]}


def test_build_rankings_chain_of_ties_separates_distant_teams():
    # A lead of k articles has the exact p = 2 / 2**k: .125 for neighbours, and .008 for k = 8.
    records = rank_teams({f"t{index}": range(40 - 4 * index) for index in range(5)}, 40)
    assert [record["tied"] for record in records.values()] == [True] * 4 + [None]
    intervals = [(record["best_rank"], record["worst_rank"]) for record in records.values()]
    assert intervals == [(1, 2), (1, 3), (2, 4), (3, 5), (4, 5)]
    tests = [record["against_winner"] for record in records.values()]
    assert [test and test["significant"] for test in tests] == [None, False, True, True, True]


def test_build_rankings_tests_each_team_against_best_baseline():
    articles = {
        "ace": range(40),
        "bee": range(21),
        "cat": range(5),
        "lexicon": range(20),
        "random": [0],
    }
    records = rank_teams(articles, 40, baselines=["random", "lexicon"])
    tests = [records[team]["against_baseline"] for team in ("ace", "bee", "cat")]
    assert {test["compared_with"] for test in tests} == {"lexicon"}
    assert [test["significant"] for test in tests] == [True, False, True]
    assert tests[2]["difference"] < 0
    assert records["cat"]["worst_rank"] == 3


def test_build_rankings_two_articles_rule_out_no_rank():
    records = rank_teams({"ace": [0, 1], "bee": []}, 2)
    assert [(record["best_rank"], record["worst_rank"]) for record in records.values()] == [
        (1, 2),
        (1, 2),
    ]


def test_build_rankings_equally_good_teams_keep_full_interval_at_nominal_rate():
    rng, is_full = random.Random(0), []
    for _ in range(30):
        articles = {
            team: [number for number in range(60) if rng.random() < 0.5] for team in "abcde"
        }
        records = rank_teams(articles, 60).values()
        is_full += [(record["best_rank"], record["worst_rank"]) == (1, 5) for record in records]
    assert sum(is_full) / len(is_full) >= 0.92  # 95%, less sampling error
