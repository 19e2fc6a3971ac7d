"""Tests of `checkthat.competition.starter_kit`."""

import pytest

from checkthat.competition.starter_kit import plan_kits
from checkthat.core.tasks import Phase


@pytest.mark.parametrize(
    ("parts", "expected_texts_and_gold"),
    [
        ("test", [("train dev test", "train dev")]),
        ("dev", [("train dev", "train")]),
        ("dev test", [("train dev", "train"), ("train dev test", "train dev")]),
        ("dev dev", [("train dev", "train")] * 2),
        ("test test", [("train dev test", "train dev")] * 2),
        ("test dev", [("train test", "train"), ("train dev test", "train")]),
        ("dev test dev", [("train dev", "train")] + [("train dev test", "train")] * 2),
    ],
)
def test_plan_kits_withholds_scored_gold_and_later_texts(parts, expected_texts_and_gold):
    plans = plan_kits([Phase(f"Round {index}", part) for index, part in enumerate(parts.split())])
    actual = [(" ".join(plan.text_parts), " ".join(plan.gold_parts)) for plan in plans]
    assert actual == expected_texts_and_gold


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Dry run", "../Test!"], ["dry-run", "test"]),
        (["Test", "TEST"], ["phase-1", "phase-2"]),
        (["Test", ".."], ["phase-1", "phase-2"]),
    ],
)
def test_plan_kits_any_phase_names_give_distinct_subdirectories(names, expected):
    plans = plan_kits([Phase(name, "test") for name in names])
    assert [plan.directory for plan in plans] == expected
