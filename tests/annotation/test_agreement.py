"""Tests of `checkthat.annotation.agreement`."""

import json
import random

import krippendorff
import numpy as np
import pytest
from annotation_helpers import make_version
from helpers import write_file

from checkthat import agree


def test_agree_krippendorff_example_matches_published_alpha(tmp_path):
    """Krippendorff (2011), Computing Krippendorff's Alpha-Reliability, example C: 0.743."""
    observations = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    records = [
        {"id": unit, "text": f"unit {unit}", "annotator": annotator, "genre": f"v{value}"}
        for annotator, values in zip("ABCD", observations, strict=True)
        for unit, value in enumerate(values)
        if value != "."
    ]
    labels = json.dumps([f"v{value}" for value in range(1, 6)])
    task = write_file(tmp_path / "task.toml", f'base = "genre"\nlabels = {labels}')
    report = agree(records, task=task)
    assert report["alpha"] == pytest.approx(0.743, abs=5e-4)
    assert report["alpha_low"] < 0.743 < report["alpha_high"]
    assert report["articles"] == 11
    assert report["labelled_once"] == 1
    assert len(report["by_pair"]) == 6


def test_agree_spans_alpha_equals_word_level_alpha():
    rng, records, word_labels = random.Random(1), [], {"a": [], "b": [], "c": []}
    for number in range(30):
        for annotator, indicators in word_labels.items():
            start_word = rng.randrange(3)
            stop_word = start_word + rng.randrange(1, 4)
            if annotator == "c" and number % 2:
                indicators += [np.nan] * 10
                continue
            indicators += [start_word <= word < stop_word for word in range(10)]
            span = 4 * start_word + 1, 4 * stop_word - 1, "Doubt"  # Starts inside its first word.
            text = f"{number:03} " * 10
            records.append(make_version(annotator, span, text=text, article_id=str(number)))
    report, matrix = agree(records), np.array(list(word_labels.values()), float)
    expected = krippendorff.alpha(matrix, level_of_measurement="nominal")
    assert report["alpha"] == report["by_label"]["Doubt"]["alpha"] == pytest.approx(expected)
    assert (report["alpha_low"] + report["alpha_high"]) / 2 == pytest.approx(expected, abs=0.03)
    expected_of_pair = krippendorff.alpha(matrix[:2], level_of_measurement="nominal")
    assert report["by_pair"][0]["alpha"] == pytest.approx(expected_of_pair)
    assert report["by_label"]["Slogans"]["alpha"] is None


@pytest.mark.parametrize("annotators", ["ab", "ba"])
def test_agree_swapped_annotators_gives_same_f1(annotators):
    """The spans 0-4 and 0-12 earn 4/12, whichever of them is the gold."""
    first = make_version(annotators[0], (0, 12, "Doubt"), (20, 30, "Slogans"))
    report = agree([first, make_version(annotators[1], (0, 4, "Doubt"))])
    precision, recall = (2 / 3) / 3, (2 / 3) / (2 / 3 + 1)
    assert report["f1"] == pytest.approx(2 * precision * recall / (precision + recall))


def test_agree_task_ranked_by_one_class_reports_its_f1(tmp_path):
    """The annotators mark 2 and 1 articles as satire, and share 1."""
    settings = 'base = "genre"\nranked_by = "binary"\npositive_label = "satire"'
    genres = {"a": ["satire", "satire"], "b": ["satire", "opinion"]}
    records = [
        {"id": index, "text": f"text {index}", "annotator": annotator, "genre": genre}
        for annotator in genres
        for index, genre in enumerate(genres[annotator])
    ]
    report = agree(records, task=write_file(tmp_path / "task.toml", settings))
    assert report["f1"] == pytest.approx(2 * 1 / (2 + 1))
