"""Tests of `checkthat.training.job`."""

from detector_helpers import build_article

from checkthat.core.tasks import SPANS
from checkthat.models.architectures.lexicon import LexiconPredictor
from checkthat.training.job import TrainingJob


def test_evaluate_unannotated_label_is_no_false_positive(tmp_path):
    articles = [build_article(index, "en", "Doubt") for index in range(40)]
    articles += [build_article(index, "fr", "Slogans") for index in range(40)]
    predictor = LexiconPredictor(SPANS, {"vote": {"Doubt": 0.9, "Slogans": 0.9}})
    assert TrainingJob(SPANS, [], articles, tmp_path).evaluate(predictor) == 1


def test_unannotated_labels_finds_frequent_labels_absent_from_a_language(tmp_path):
    english = build_article(1, "en", *["Doubt"] * 200)
    french = build_article(1, "fr", *["Doubt", "Slogans"] * 100, "Straw_Man")
    job = TrainingJob(SPANS, [english, french], [], tmp_path)
    assert job.unannotated_labels[job.get_label_group(english)] == {"Slogans"}
    assert job.unannotated_labels[job.get_label_group(french)] == set()
