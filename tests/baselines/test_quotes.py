"""Tests of `baselines/quotes.py`."""

from helpers import run_baseline_script, write_semeval_corpus


def test_score_quotes_exact_quotes_returns_perfect_f1(tmp_path):
    output = run_baseline_script("quotes.py", write_semeval_corpus(tmp_path / "semeval")).stdout
    assert "Exact: F1 1.0000" in output
