"""Tests of `checkthat.workflows.compare`."""

import pytest
from helpers import JSON, SCORER_CASES, format_tsv_rows, write_file
from scipy.stats import ttest_ind

GOLD, RUN = SCORER_CASES / "spans/gold.txt", SCORER_CASES / "spans/run.txt"


def write_genre_file(path, correct_count):
    """Write 100 genre rows, of which `correct_count` match a gold that is all satire."""
    rows = (f"{index} {'satire' if index < correct_count else 'opinion'}" for index in range(100))
    return write_file(path, format_tsv_rows(*rows))


def write_run(directory, english_correct_count, polish_correct_count=50):
    write_genre_file(f"{directory}/en.txt", english_correct_count)
    write_genre_file(f"{directory}/pl.txt", polish_correct_count)
    return directory


@pytest.fixture
def compare_accuracy(cli):
    task = write_file("accuracy.toml", 'base = "genre"\nranked_by = "micro"')
    write_run("gold", 100, 100)
    return lambda *arguments: cli("compare", *arguments, "--task", task, *JSON).json


@pytest.fixture
def seeded_runs(cli):
    ours = [write_run(f"ours/seed-{seed}", count) for seed, count in enumerate((80, 82, 84))]
    base = [write_run(f"base_seed{seed}", count, 51) for seed, count in enumerate((40, 41, 45))]
    return ours, base


def test_compare_seeded_runs_groups_by_system_and_marks_best(compare_accuracy, seeded_runs):
    report = compare_accuracy("gold", *seeded_runs[0], *seeded_runs[1])
    assert [system["system"] for system in report["systems"]] == ["ours", "base"]
    ours, base = (system["by_language"] for system in report["systems"])
    assert ours["en"] == pytest.approx({"f1": 0.82, "sd": 0.02, "best": True, "worse": False})
    assert base["en"]["worse"]
    assert base["pl"]["best"]
    assert not ours["pl"]["worse"]
    assert report["differences"][0]["difference"] == pytest.approx(0.195)
    assert [run["f1"] for run in report["runs"]][:2] == pytest.approx([0.65, 0.66])


def test_compare_declared_names_group_runs_like_seed_paths(compare_accuracy, seeded_runs):
    ours, base = seeded_runs
    (expected,) = compare_accuracy("gold", *ours, *base)["differences"]
    report = compare_accuracy("gold", f"A={','.join(ours)}", *(f"B={run}" for run in base))
    assert report["differences"] == [expected | {"first": "A", "second": "B"}]


def test_compare_difference_within_seed_variance_uses_welch_p_value(compare_accuracy):
    first_counts, second_counts = (95, 60, 90), (50, 85, 55)
    runs = [write_run(f"a-seed{count}", count) for count in first_counts]
    runs += [write_run(f"b-seed{count}", count) for count in second_counts]
    (difference,) = compare_accuracy("gold", *runs)["differences"]
    assert difference["low"] > 0
    expected = ttest_ind(first_counts, second_counts, equal_var=False).pvalue
    assert difference["p"] == pytest.approx(expected)


def test_compare_identical_runs_gives_p_1(cli):
    report = cli("compare", GOLD, RUN, RUN, *JSON).json
    (difference,), run = report["differences"], report["runs"][0]
    assert (difference["p"], difference["low"], difference["high"]) == (1, 0, 0)
    assert run["low"] < run["f1"] < run["high"]
    assert run["f1"] == pytest.approx(0.387233, abs=1e-6)


def test_compare_seed_determines_intervals(cli):
    report = cli("compare", GOLD, RUN, RUN, *JSON).json
    assert cli("compare", GOLD, RUN, RUN, *JSON).json == report
    assert cli("compare", GOLD, RUN, RUN, "--seed", 1, *JSON).json["runs"] != report["runs"]


def test_compare_accuracy_matches_binomial_interval_and_p(compare_accuracy):
    paths = [write_genre_file(f"{count}.txt", count) for count in (100, 50, 54)]
    report = compare_accuracy(*paths, "--draws", 20_000)
    run = report["runs"][0]
    assert (run["low"], run["high"]) == pytest.approx((0.4, 0.6), abs=0.011)
    # The runs differ on four articles, all in one direction: the sign test gives 2 / 2**4.
    assert report["differences"][0]["p"] == pytest.approx(0.125, abs=0.01)


def test_compare_macro_ranked_task_resamples_macro_f1(cli):
    gold_path, run_path = SCORER_CASES / "frames/gold.txt", SCORER_CASES / "frames/run.txt"
    write_file("macro.toml", 'base = "frames"\nmetric = "semeval2023"\nranked_by = "macro"')
    report = cli("compare", gold_path, run_path, gold_path, "--task", "macro.toml", *JSON).json
    assert [run["f1"] for run in report["runs"]] == pytest.approx([0.73675, 1], abs=1e-5)
    assert report["differences"][0]["significant"]
