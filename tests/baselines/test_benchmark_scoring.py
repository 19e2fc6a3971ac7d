"""Tests of `baselines/benchmark_scoring.py`."""

import re
import sys

from helpers import format_tsv_rows, run_baseline_script, write_file

from checkthat.formats.registry import ROW_FORMATS


def test_benchmark_scoring_small_input_covers_sizes_and_every_row_format():
    output = run_baseline_script("benchmark_scoring.py", "--spans", "60", "--repeats", "1").stdout
    assert "score, 600 spans, 20 articles" in output
    for name in (*ROW_FORMATS, "DataFrame", "quotes alone"):
        assert f": {name} " in output
    assert len(set(re.findall(r"spans: .* (\S+)\n", output))) == 1  # one F1 in all formats


def test_benchmark_scoring_with_scorer_times_both_sizes(tmp_path):
    path = write_file(tmp_path / "rows.txt", format_tsv_rows("1 Doubt 0 5"))
    options = "--gold", path, "--run", path, "--scorer", f"{sys.executable} -c pass {{gold}}"
    output = run_baseline_script("benchmark_scoring.py", *options, "--repeats", "1").stdout
    assert "other scorer, 10 ×" in output
