"""Tests of `checkthat.workflows.fit`."""

from pathlib import Path

import pytest
from helpers import JSON, format_tsv_rows, write_file, write_jsonl, write_rows

DEV_OPTIONS = "--dev-scores", "scored.txt", "--dev-gold", "gold.txt"
SCORED_ROWS = ["1 Doubt 10 19 0.9", "1 Doubt 20 29 0.6", "1 Doubt 30 39 0.3", "1 Doubt 40 49 0.1"]
ROW_BYTES = len("1 Doubt 10 19\n")


def read_starts(path="run.txt"):
    return [int(line.split("\t")[2]) for line in Path(path).read_text().splitlines()]


@pytest.fixture
def scored_path(cli):
    return write_rows("scored.txt", *SCORED_ROWS)


@pytest.fixture
def thresholded_path(cli):
    header = '# thresholds {"common": 0.2, "by_label": {"Slogans": 0.1}}\n'
    return write_file("scored.txt", header + format_tsv_rows(*SCORED_ROWS, "1 Slogans 50 59 0.4"))


def test_fit_over_size_limit_raises_threshold_minimally(cli, scored_path):
    result = cli("fit", scored_path, "-o", "run.txt", "--max-bytes", 3 * ROW_BYTES - 1, *JSON)
    (entry,) = result.json["files"].values()
    assert read_starts() == [10, 20]
    assert entry["thresholds"]["common"] == 0.6
    assert entry["kept"] == 2
    assert entry["dropped_for_size"] == 2
    assert entry["bytes"] == Path("run.txt").stat().st_size


def test_fit_without_any_threshold_warns(cli, scored_path):
    assert "--threshold" in cli("fit", scored_path, "-o", "run.txt").err


def test_fit_stored_thresholds_filter_rows(cli, thresholded_path):
    cli("fit", thresholded_path, "-o", "run.txt")
    assert read_starts() == [10, 20, 30, 50]


def test_fit_stored_thresholds_scale_by_common_factor(cli, thresholded_path):
    report = cli("fit", thresholded_path, "-o", "run.txt", "--max-bytes", 30, *JSON).json
    assert read_starts() == [10, 50]
    assert report["files"]["und"]["thresholds"] == {"common": 0.8, "by_label": {"Slogans": 0.4}}


def test_fit_threshold_option_overrides_stored_thresholds(cli, thresholded_path):
    cli("fit", thresholded_path, "-o", "run.txt", "--threshold", 0.6)
    assert read_starts() == [10, 20]


def test_fit_with_dev_scores_tunes_threshold(cli, scored_path):
    write_rows("gold.txt", "1 Doubt 10 19", "1 Doubt 20 29", "1 Doubt 30 39")
    cli("fit", scored_path, "-o", "run.txt", *DEV_OPTIONS)
    assert read_starts() == [10, 20, 30]


def test_fit_with_dev_scores_reports_cost_of_limit(cli, scored_path):
    write_rows("gold.txt", "1 Doubt 10 19", "1 Doubt 20 29", "1 Doubt 30 39")
    result = cli("fit", scored_path, "-o", "run.txt", "--max-bytes", ROW_BYTES, *DEV_OPTIONS, *JSON)
    assert result.json["files"]["und"]["dev"] == {"f1_without_limit": 1, "f1": 0.5, "cost": 0.5}


def test_fit_over_size_limit_prefers_higher_threshold_with_better_f1(cli, scored_path):
    write_rows("gold.txt", "1 Doubt 10 19", "1 Doubt 30 39", "1 Doubt 40 49")
    cli("fit", scored_path, "-o", "run.txt", "--max-bytes", 2 * ROW_BYTES, *DEV_OPTIONS)
    assert read_starts() == [10]


def test_fit_dev_f1_counts_gold_of_articles_without_predictions(cli, scored_path):
    missed_rows = [f"{article_id} Doubt 0 5" for article_id in range(2, 30)]
    write_rows("gold.txt", "1 Doubt 10 19", "1 Doubt 40 49", "1 Doubt 20 29", *missed_rows)
    report = cli("fit", scored_path, "-o", "run.txt", *DEV_OPTIONS, *JSON).json
    dev_f1 = report["files"]["und"]["dev"]["f1"]
    assert dev_f1 == pytest.approx(2 * 3 / (4 + 31))
    assert dev_f1 == cli("score", "gold.txt", "run.txt", *JSON).json["f1"]


def test_fit_single_label_task_keeps_top_label(cli):
    write_rows("scored.txt", "1 satire 0.2", "1 opinion 0.3", "2 reporting 0.9")
    cli("fit", "scored.txt", "-o", "run.txt")
    assert Path("run.txt").read_text() == format_tsv_rows("1 opinion", "2 reporting")


def test_fit_with_articles_adds_unlabelled_paragraphs(cli):
    write_file("texts/article1.txt", "a\n\nb\nc\n")
    write_rows("scored.txt", "1 3 Doubt 0.7", "1 3 Slogans 0.8", "1 4 Doubt 0.1")
    cli("fit", "scored.txt", "-o", "run.txt", "--threshold", 0.5, "--articles", "texts")
    assert Path("run.txt").read_text() == format_tsv_rows("1 1 ", "1 3 Doubt,Slogans", "1 4 ")


def test_fit_repeated_segments_require_articles(cli):
    write_rows("scored.txt", "7 Doubt 0 9 0.5", "7 Slogans 0 9 0.3", "7 Repetition 0 9 0.2")
    arguments = "fit", "scored.txt", "--task", "semeval2020-tc", "-o", "run.txt"
    result = cli(*arguments)
    assert result.code == 2
    assert "--articles" in result.err
    assert not Path("run.txt").exists()

    segments = [{"start": 0, "end": 9, "labels": ["Doubt", "Repetition"]}]
    write_jsonl("texts.jsonl", [{"id": "7", "text": "Such lies again", "segments": segments}])
    cli(*arguments, "--articles", "texts.jsonl")
    assert Path("run.txt").read_text() == format_tsv_rows("7 Doubt 0 9", "7 Slogans 0 9")


def test_fit_multiple_languages_limits_each_file(cli):
    for language in ("en", "gr"):
        write_rows(f"scored/{language}.txt", *SCORED_ROWS)
    cli("fit", "scored", "-o", "run", "--max-bytes", ROW_BYTES)
    assert read_starts("run/en.txt") == read_starts("run/el.txt") == [10]


def test_fit_existing_output_requires_force(cli, scored_path):
    assert cli("fit", scored_path, "-o", write_file("run.txt", "mine")).code == 1
    assert Path("run.txt").read_text() == "mine"
    assert cli("fit", scored_path, "-o", "run.txt", "--force").code == 0
    assert len(read_starts()) == 4


def test_fit_unscored_run_fails(cli):
    result = cli("fit", write_rows("run.txt", "1 Doubt 0 5"), "-o", "fitted.txt")
    assert result.code == 1
    assert "--scores" in result.err


def test_fit_requested_language_without_file_fails(cli):
    write_rows("scored/en.txt", *SCORED_ROWS)
    result = cli("fit", "scored", "--languages", "en,pt", "-o", "run")
    assert result.code == 1
    assert "pt" in result.err.replace(",", " ").replace(";", " ").split()


def test_fit_with_dev_scores_reports_dev_f1_per_language(cli):
    write_rows("gold/en.txt", *(f"{article_id} Doubt 0 5" for article_id in range(5)))
    write_rows("gold/fr.txt", "10 Doubt 0 5")
    write_rows("dev/en.txt", "0 Doubt 0 5 0.9", "1 Doubt 0 5 0.9")
    write_rows("dev/fr.txt", "10 Doubt 0 5 0.9")
    for language in ("en", "fr", "pt"):
        write_rows(f"test/{language}.txt", "77 Doubt 0 5 0.9")
    result = cli("fit", "test", "-o", "upload", "--dev-scores", "dev", "--dev-gold", "gold", *JSON)
    files = result.json["files"]
    assert files["en"]["dev"]["f1"] == pytest.approx(2 * 2 / (2 + 5))
    assert files["fr"]["dev"]["f1"] == 1
    assert files["pt"]["dev"] is None


def test_fit_output_with_trailing_slash_creates_directory(cli):
    cli("fit", write_rows("en.txt", *SCORED_ROWS), "-o", "out/")
    assert read_starts("out/en.txt") == [10, 20, 30, 40]


def test_fit_into_directory_with_stale_run_names_it(cli):
    cli("fit", write_rows("en.txt", *SCORED_ROWS), "-o", "out/")
    result = cli("fit", write_rows("fr.txt", *SCORED_ROWS), "-o", "out/")
    assert "en.txt" in result.err
    assert Path("out/en.txt").exists()
