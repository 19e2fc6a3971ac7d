"""Tests of `checkthat.workflows.decode`."""

import subprocess
import sys

import numpy as np
import pytest

import checkthat
from checkthat import CheckThatError

ARTICLES = [{"id": "7", "language": "en", "text": "Such utter nonsense today"}]
OFFSETS = [(0, 0), (0, 4), (4, 10), (10, 14), (14, 19), (19, 25), (0, 0)]


def decode_top_spans(probabilities, tags, offsets=OFFSETS):
    run = checkthat.decode(ARTICLES, [(7, offsets, probabilities)], tags)["en"]
    return [(*row[1:4], round(row.score, 2)) for row in run.rows if row.score > 0.1]


def test_decode_each_probability_layout_returns_whole_words():
    inside = np.array([1, 0, 0.8, 0.8, 0.8, 0, 1])
    start, end = np.eye(7)[2] * 0.8, np.eye(7)[4] * 0.8
    expected = [("Doubt", 5, 19, 0.8)]
    assert decode_top_spans(inside[:, None], ["doubt"]) == expected
    assert decode_top_spans(np.c_[inside, start, end][:, :, None], ["Doubt"]) == expected
    bio = np.c_[1 - inside, start, inside - start]
    assert decode_top_spans(bio, {0: "O", 2: "I-Doubt", 1: "B-Doubt"}) == expected


def test_decode_bio_keeps_non_argmax_span_and_splits_at_begin_tag():
    bio = [[1, 0, 0], [0.6, 0.4, 0], [0.6, 0, 0.4], [0.1, 0.9, 0], [1, 0, 0], [1, 0, 0], [1, 0, 0]]
    spans = decode_top_spans(bio, ["O", "B-Doubt", "I-Doubt"])
    assert spans == [("Doubt", 0, 10, 0.4), ("Doubt", 11, 19, 0.9)]


def test_decode_overlapping_windows_averages_scores():
    windows = [(7, [(5, 10)], [[0.9]]), (7, [(5, 10)], [[0.5]])]
    (row,) = checkthat.decode(ARTICLES, windows, ["Doubt"]).rows
    assert row.score == pytest.approx(0.7)


@pytest.mark.parametrize(
    ("output", "tag", "pattern"),
    [
        ((7, [(0, 4)], [[3.2]]), "Doubt", r"\[0, 1\].*3\.2"),
        ((7, [(0, 4)], [[float("nan")]]), "Doubt", r"\[0, 1\].*nan"),
        ((7, [(0, 400)], [[1]]), "Doubt", r"25.*\(0, 400\)"),
        ((7, [(0, 4)], [[1, 0]]), "Doubt", r"\(tokens, 1\).*\(1, 2\)"),
        ((8, [(0, 4)], [[1]]), "Doubt", "'8'"),
        ((7, [(0, 4)], [[1]]), "B-Dout", "'B-Dout'.*'Doubt'"),
    ],
)
def test_decode_invalid_output_raises_error(output, tag, pattern):
    with pytest.raises(CheckThatError, match=pattern):
        checkthat.decode(ARTICLES, [output], [tag])


def test_decode_import_does_not_load_torch():
    code = "import sys, checkthat; checkthat.decode; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
