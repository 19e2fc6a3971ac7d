"""Tests of `checkthat.workflows.ensemble`."""

import random
from pathlib import Path

import pytest
from helpers import JSON, format_tsv_rows, write_file

import checkthat
from checkthat.core.records import Row, Thresholds
from checkthat.core.run import Run

DEV_OPTIONS = "--dev-runs", "a.txt", "b.txt", "--dev-gold", "gold.txt"


def write_run(path, *rows, threshold=None):
    header = "" if threshold is None else f'# thresholds {{"common": {threshold}}}\n'
    return write_file(path, header + format_tsv_rows(*rows))


def combine_and_fit(cli, *arguments):
    """Return the lines of the upload that `ensemble` and `fit` make, separated by spaces."""
    for command in (
        ("ensemble", *arguments, "-o", "both.txt"),
        ("fit", "both.txt", "-o", "upload.txt"),
    ):
        result = cli(*command)
        assert result.code == 0, result.err
    return Path("upload.txt").read_text().replace("\t", " ").splitlines()


def test_ensemble_overlapping_spans_pools_scores(cli):
    write_run("a.txt", "1 Doubt 0 10 0.8", "1 Doubt 50 60 0.4", threshold=0.25)
    write_run("b.txt", "1 Doubt 2 12 0.6", threshold=0.25)
    cli("ensemble", "a.txt", "b.txt", "-o", "both.txt")
    run = Run.read("both.txt")
    assert run.rows == (Row("1", "Doubt", 0, 10, score=0.7), Row("1", "Doubt", 50, 60, score=0.2))
    assert run.thresholds == Thresholds(0.25)


def test_ensemble_different_thresholds_rescales_to_lowest(cli):
    write_run("a.txt", "1 Doubt 0 10 0.8", threshold=0.25)
    write_run("b.txt", "1 Doubt 50 60 0.6", threshold=0.75)
    cli("ensemble", "a.txt", "b.txt", "-o", "both.txt")
    run = Run.read("both.txt")
    assert [row.score for row in run.rows] == pytest.approx([0.8 / 2, 0.6 / 3 / 2])
    assert run.thresholds == Thresholds(0.25)


@pytest.mark.parametrize("threshold", [0.13, 0.02, None])
def test_ensemble_scored_with_unscored_member_keeps_rows_of_both(cli, threshold):
    write_run("a.txt", "1 Doubt 0 10 0.60", "1 Doubt 50 60 0.01", threshold=threshold)
    write_run("b.txt", "1 Slogans 20 30")
    assert combine_and_fit(cli, "a.txt", "b.txt") == ["1 Doubt 0 10", "1 Slogans 20 30"]


def test_ensemble_single_label_vote_overrides_only_uncertain_scores(cli):
    write_run("a.txt", "1 satire 0.9", "1 opinion 0.1", "2 satire 0.6", "2 opinion 0.4")
    write_run("b.txt", "1 opinion", "2 opinion")
    assert combine_and_fit(cli, "a.txt", "b.txt") == ["1 satire", "2 opinion"]


def test_ensemble_article_labels_averages_scores(cli):
    write_run("a.txt", "1 satire 0.9", "1 opinion 0.1")
    write_run("b.txt", "1 opinion 0.6")
    cli("ensemble", "a.txt", "b.txt", "-o", "both.txt")
    assert Path("both.txt").read_text() == format_tsv_rows("1 opinion 0.35", "1 satire 0.45")


@pytest.fixture
def unscored_runs(cli):
    return [
        write_run("a.txt", "1 Doubt 0 10", "1 Doubt 50 60"),
        write_run("b.txt", "1 Doubt 1 10", "1 Slogans 20 30"),
        write_run("c.txt", "1 Slogans 70 80"),
    ]


def test_ensemble_unscored_runs_takes_majority_vote(cli, unscored_runs):
    assert combine_and_fit(cli, *unscored_runs) == ["1 Doubt 0 10"]


def test_ensemble_with_weights_scales_votes(cli, unscored_runs):
    cli("ensemble", *unscored_runs, "--weights", "1,1,2", "-o", "weighted.txt")
    run = Run.read("weighted.txt")
    assert {row.start: row.score for row in run.rows} == {0: 0.5, 20: 0.25, 50: 0.25, 70: 0.5}
    assert run.thresholds == Thresholds(0.5)


@pytest.mark.parametrize("weights", ["1,1", "1,0,1", "1,nan,1", "a,b,c"])
def test_ensemble_invalid_weights_fails(cli, unscored_runs, weights):
    result = cli("ensemble", *unscored_runs, "--weights", weights, "-o", "out")
    assert result.code == 2
    assert weights in result.err


def test_ensemble_of_directories_keeps_language(cli):
    write_run("member/fr.txt", "101 Doubt 0 9 0.5")
    cli("ensemble", "member", "member", "-o", "both")
    assert Path("both/fr.txt").is_file()


def test_ensemble_differently_spelled_ids_are_normalized(cli):
    runs = write_run("en.txt", "1 Doubt 4 21"), write_run("other.txt", "article1 Doubt 4 21")
    cli("ensemble", *runs, "-o", "both.txt")
    assert Run.read("both.txt").rows == (Row("1", "Doubt", 4, 21),)


def test_ensemble_different_languages_fails(cli):
    runs = write_run("en.txt", "1 Doubt 4 21"), write_run("pl.txt", "1 Doubt 4 21")
    result = cli("ensemble", *runs, "-o", "out")
    assert result.code == 1
    assert "en.txt: en; pl.txt: pl" in result.err


def test_ensemble_languages_in_different_order_succeeds(tmp_path):
    english, french = (Run("spans", [Row(article_id, "Doubt", 0, 9)]) for article_id in "12")
    members = [{"en": english, "fr": french}, {"fr": french, "en": english}]
    checkthat.ensemble(members, tmp_path / "both")
    runs = Run.read(tmp_path / "both")
    assert {language: run.article_ids for language, run in runs.items()} == {
        "en": {"1"},
        "fr": {"2"},
    }


def test_ensemble_with_dev_runs_learns_each_members_reliable_label(cli):
    """Each member finds every span of one label, and is always wrong on the other."""
    article_ids = range(40)
    doubt_rows, slogans = (
        [f"{number} {span}" for number in article_ids] for span in ("Doubt 0 9", "Slogans 20 29")
    )
    write_run("gold.txt", *doubt_rows, *slogans)
    scored_rows = [
        f"{row} 0.03"
        for row in (*doubt_rows, *(f"{number} Slogans 40 49" for number in article_ids))
    ]
    write_run("a.txt", *scored_rows, threshold=0.02)
    write_run("b.txt", *slogans, *(f"{number} Doubt 60 69" for number in article_ids))
    write_run("a-test.txt", "99 Doubt 1 5 0.03", "99 Slogans 10 15 0.03", threshold=0.02)
    write_run("b-test.txt", "99 Doubt 30 35", "99 Slogans 50 55")
    members = "a-test.txt", "b-test.txt"
    assert combine_and_fit(cli, *members, *DEV_OPTIONS) == ["99 Doubt 1 5", "99 Slogans 50 55"]

    dev = cli("ensemble", *members, *DEV_OPTIONS, "-o", "again.txt", *JSON).json["dev"]
    assert [member["f1_as_given"] for member in dev["members"]] == [0.5, 0.5]
    assert [member["f1_tuned"] for member in dev["members"]] == pytest.approx([2 / 3, 2 / 3])
    assert dev["gain"] == pytest.approx({"value": 1 / 3, "low": 1 / 3, "high": 1 / 3})


@pytest.mark.parametrize("seed", range(3))
def test_ensemble_with_dev_runs_ignores_noise_member_on_test_set(cli, seed):
    rng = random.Random(seed)
    for suffix in ("", "-test"):
        gold, informative, noise = [], [], []
        for article_id in range(60):
            for start in range(0, 200, 20):
                row, probability = f"{article_id} Doubt {start} {start + 9}", rng.random() ** 2
                informative.append(f"{row} {probability:.4f}")
                gold += [row] * (rng.random() < probability)
                noise += [row] * (rng.random() < 0.5)
        write_run(f"gold{suffix}.txt", *gold)
        write_run(f"a{suffix}.txt", *informative, threshold=0.33)
        write_run(f"b{suffix}.txt", *noise)
    combine_and_fit(cli, "a-test.txt", "b-test.txt", *DEV_OPTIONS)
    member_f1, ensemble_f1 = (
        checkthat.score("gold-test.txt", run)["f1"] for run in ("a-test.txt", "upload.txt")
    )
    assert ensemble_f1 > member_f1 - 0.03


def test_ensemble_with_dev_runs_below_best_member_writes_that_member(cli):
    """The only Slogans span is in one fold, so no threshold from the other folds keeps it."""
    gold = [f"{article_id} Doubt 0 9" for article_id in range(10)]
    write_run("gold.txt", *gold, "0 Slogans 20 29")
    write_run("a.txt", *gold, "0 Slogans 20 29")
    write_run("b.txt", *(f"{article_id} Doubt 40 49" for article_id in range(10)))
    report = cli("ensemble", "a.txt", "b.txt", *DEV_OPTIONS, "-o", "both.txt", *JSON).json
    assert report["dev"]["fallback"]
    assert report["dev"]["best_member"] == "a.txt"
    assert checkthat.score("gold.txt", "both.txt")["f1"] == 1


def test_ensemble_with_dev_runs_single_label_task_prefers_accurate_member(cli):
    genres = ["satire", "opinion", "reporting"] * 10
    write_run("gold.txt", *(f"{index} {genre}" for index, genre in enumerate(genres)))
    write_run("a.txt", *(f"{index} satire 0.99" for index in range(30)))
    write_run("b.txt", *(f"{index} {genre}" for index, genre in enumerate(genres)))
    members = write_run("a-test.txt", "99 satire 0.99"), write_run("b-test.txt", "99 opinion")
    assert combine_and_fit(cli, *members, *DEV_OPTIONS) == ["99 opinion"]


@pytest.mark.parametrize(
    ("options", "exit_code", "expected_text"),
    [
        (("--dev-gold", "gold.txt"), 2, "--dev-runs"),
        (("--dev-runs", "a.txt", "--dev-gold", "gold.txt"), 2, "2 runs"),
        ((*DEV_OPTIONS, "--weights", "1,2"), 2, "--weights"),
        (("--dev-runs", "b.txt", "a.txt", "--dev-gold", "gold.txt"), 1, "a.txt"),
        (DEV_OPTIONS, 1, "5 dev articles"),
    ],
)
def test_ensemble_invalid_dev_options_fails_without_output(cli, options, exit_code, expected_text):
    write_run("gold.txt", "1 Doubt 0 9")
    members = write_run("a.txt", "1 Doubt 0 9 0.5"), write_run("b.txt", "1 Doubt 0 9")
    result = cli("ensemble", *members, *options, "-o", "both.txt")
    assert result.code == exit_code
    assert expected_text in result.err
    assert not Path("both.txt").exists()


def test_ensemble_with_dev_runs_language_without_rows_or_dev_gold_succeeds(cli):
    gold = [f"{article_id} Doubt 0 9" for article_id in range(10)]
    write_run("gold/en.txt", *gold)
    write_run("gold/fr.txt", "20 Doubt 0 9")
    for member, rows in {"a": gold[:7], "b": gold[3:]}.items():
        write_run(f"{member}/en.txt", *rows)
        write_run(f"{member}/fr.txt")
        write_run(f"{member}-test/pt.txt", f"{member}1 Doubt 0 9", "30 Doubt 0 9")
    dev_options = "--dev-runs", "a", "b", "--dev-gold", "gold"
    report = cli("ensemble", "a-test", "b-test", *dev_options, "-o", "both", *JSON).json
    assert report["dev"]["f1"]["value"] == pytest.approx(2 * 10 / (10 + 11))
    assert report["files"]["pt"]["rows_out"] == 3


@pytest.mark.parametrize("row", ["1 Doubt 0 9 0.5", "1 satire 0.5"])
def test_ensemble_zero_thresholds_are_stored(cli, row):
    member = write_run("a.txt", row, threshold=0.0)
    cli("ensemble", member, member, "-o", "both.txt")
    assert Run.read("both.txt").thresholds == Thresholds(0.0)
