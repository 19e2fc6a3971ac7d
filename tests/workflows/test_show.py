"""Tests of `checkthat.workflows.show`."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import JSON, format_tsv_rows, write_file, write_jsonl
from scipy.stats import binom

import checkthat

NEWS = pd.DataFrame(
    {
        "id": [1, 2, 3, 4],
        "text": ["one two three four", "five six", "seven eight nine ten", "eleven"],
        "outlet": ["Post", "Post", "<Herald>", None],
        "date": ["2024-01-31", "2023-12-01", "2024-01-02", "2024-02-29"],
    }
)
RUN_ROWS = "1 Doubt 0 3 0.9", "1 Doubt 4 7 0.6", "2 Slogans 0 4 0.8", "3 Doubt 0 5 0.2"


@pytest.fixture
def run_show(cli):
    NEWS.to_csv("news.csv", index=False)
    write_file("run.txt", format_tsv_rows(*RUN_ROWS))
    return lambda *options: cli("show", "news.csv", "run.txt", *options)


def test_show_without_by_counts_rows_and_articles_per_label(run_show):
    assert run_show(*JSON).json["by_label"] == {
        "Doubt": {"count": 3, "articles": 2},
        "Slogans": {"count": 1, "articles": 1},
    }


def test_show_by_column_counts_labels_per_value(run_show):
    groups = run_show("--by", "outlet", *JSON).json["by"]["outlet"]
    counts = {name: (row["articles"], row["words"], row["count"]) for name, row in groups.items()}
    assert counts == {"Post": (2, 6, 3), "<Herald>": (1, 4, 1), "(none)": (1, 1, 0)}


def test_show_output_writes_page_with_escaped_values(run_show):
    run_show("--by", "outlet", "-o", "page.html")
    page = Path("page.html").read_text("utf-8")
    assert "run.txt: 4 spans in 4 articles" in page
    assert "<Herald>" not in page


def test_show_threshold_filters_rows_before_rates(run_show):
    options = "--by", "outlet", "--threshold", 0.7, "--table", "rate"
    doubt, _ = run_show(*options, *JSON).json["rows"]
    assert doubt["Post"] == pytest.approx(1000 / 6)
    assert doubt["<Herald>"] == 0
    # Resampling Post's two articles gives 0 spans in 4 words up to 2 spans in 8 words.
    assert (doubt["Post low"], doubt["Post high"]) == (0, 250)


def test_show_single_article_group_has_no_interval(run_show):
    group = run_show("--by", "outlet", *JSON).json["by"]["outlet"]["<Herald>"]
    assert group["per_1000_words"] == {"rate": 250, "low": None, "high": None}


def test_show_interval_matches_binomial_over_articles():
    articles = [{"id": number, "text": "word " * 10, "outlet": "Post"} for number in range(100)]
    # All 5 spans of an article vary together; resampling spans would give a narrower interval.
    rows = [(number, "Doubt", 5 * word, 5 * word + 4) for number in range(30) for word in range(5)]
    run = pd.DataFrame(rows, columns=["id", "technique", "start", "end"])
    group = checkthat.show(articles, run, by="outlet", draws=20_000)["by"]["outlet"]["Post"]
    low, high = binom.interval(0.95, 100, 0.3)
    expected = {"rate": 150, "low": 5 * low, "high": 5 * high}
    assert group["per_1000_words"] == pytest.approx(expected, abs=5)
    assert group["rate_by_label"]["Doubt"] == group["per_1000_words"]
    assert group["per_article"]["high"] == pytest.approx(5 * high / 100, abs=0.05)


def test_show_by_two_columns_crosses_them_with_months_in_order(run_show):
    groups = run_show("--by", "outlet,month", *JSON).json["by"]["outlet,month"]
    assert [(name, group["count"]) for name, group in groups.items()] == [
        ("Post / 2023-12", 1),
        ("Post / 2024-01", 2),
        ("(none) / 2024-02", 0),
        ("<Herald> / 2024-01", 1),
    ]
    assert groups["Post / 2024-01"]["values"] == {"outlet": "Post", "month": "2024-01"}


def test_show_by_date_column_keeps_table_columns_in_order(run_show):
    header = run_show("--by", "date", "--table", "rate", "--format", "markdown").out.split("\n")[4]
    assert header == "| technique | 2023-12 | 2024-01 | 2024-02 |"


@pytest.mark.parametrize("suffix", [None, ".parquet"])
def test_show_by_datetime_column_groups_by_month(cli, suffix):
    articles = NEWS.assign(date=pd.to_datetime([*NEWS.date[:3], None], utc=True))
    if suffix:
        articles.to_parquet(f"news{suffix}")
        articles = f"news{suffix}"
    report = checkthat.show(articles, write_file("run.txt", format_tsv_rows(*RUN_ROWS)), by="date")
    assert list(report["by"]["date"]) == ["2023-12", "2024-01", "(none)"]


def test_show_unknown_column_lists_available_columns(run_show):
    result = run_show("--by", "paper")
    assert result.code == 2
    assert "'paper'" in result.err
    assert "outlet" in result.err


def test_show_output_equal_to_input_is_rejected(run_show):
    assert run_show("-o", "news.csv", "--force").code == 1
    assert len(pd.read_csv("news.csv")) == 4


def test_show_dataframes_gives_rates_per_100_articles():
    run = pd.DataFrame({"id": [1, 3], "label": ["satire", "opinion"]})
    report = checkthat.show(NEWS.iloc[[0, 2]], run, by="outlet", task="genre")
    assert report.title == "2 labels in 2 articles"
    rates = report.to_dataframe("rate").set_index("genre")
    assert rates.Post.to_dict() == {"opinion": 0, "satire": 100}


@pytest.mark.parametrize(("filename", "word_count"), [("en.txt", 2), ("run.txt", 4)])
def test_show_run_named_for_language_selects_that_language(cli, filename, word_count):
    records = [{"id": code, "language": code, "text": "one two"} for code in ("en", "fr")]
    run = write_file(filename, format_tsv_rows("en Doubt 0 3"))
    result = cli("show", write_jsonl("news.jsonl", records), run, *JSON)
    assert result.json["words"] == word_count
