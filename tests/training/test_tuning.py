"""Tests of `checkthat.training.tuning`."""

import pytest
from detector_helpers import build_article, build_tagger_recipe

from checkthat.core.records import Thresholds
from checkthat.core.tasks import SPANS
from checkthat.models.architectures.lexicon import LexiconPredictor
from checkthat.models.build import train_model
from checkthat.models.registry import load_recipe
from checkthat.training.job import TrainingJob
from checkthat.training.tuning import tune_predictor


def tune_lexicon(recipe, directory):
    """Tune on gold for which Doubt is correct from 0.6 up, and Slogans from 0.4 up."""
    scores = {"aaaa": {"Doubt": 0.6}, "bbbb": {"Doubt": 0.5}}
    scores |= {"cccc": {"Slogans": 0.4}, "dddd": {"Slogans": 0.3}}
    examples = [("aaaa", "Doubt"), ("bbbb",), ("cccc", "Slogans"), ("dddd",)] * 400
    articles = [
        build_article(index, "en", *labels, text=f"The {word}")
        for index, (word, *labels) in enumerate(examples)
    ]
    job = TrainingJob(SPANS, [], articles, directory)
    return tune_predictor(LexiconPredictor(SPANS, scores), job, recipe)


def test_tune_predictor_calibrated_scores_get_common_threshold(tmp_path):
    model = tune_lexicon(build_tagger_recipe(), tmp_path)
    assert model.thresholds == Thresholds(0.4)


def test_tune_predictor_shrinks_label_thresholds_by_support(tmp_path):
    model = tune_lexicon(load_recipe("lexicon", SPANS), tmp_path)
    # 400 examples move a threshold 400 / (400 + 200) of the way from the common one.
    assert model.thresholds.get_threshold("Doubt") == pytest.approx(0.4 + 0.2 * 2 / 3)
    assert model.thresholds.get_threshold("Slogans") == pytest.approx(0.4)
    assert model.f1 == 1


def test_train_model_stores_held_out_span_rate(tmp_path):
    articles = [build_article(1, "en", "Doubt", text="The vote is next week")]
    result = train_model(articles, articles, SPANS, load_recipe("lexicon", SPANS), tmp_path / "m")
    assert result.card.rows_per_token == 1 / 5
