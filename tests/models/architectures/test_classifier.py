"""Tests of `checkthat.models.architectures.classifier`."""

from helpers import TINY_SETTINGS, load_articles, write_semeval_corpus

import checkthat
from checkthat.core.records import Article
from checkthat.core.tasks import GENRE
from checkthat.models.build import train_model
from checkthat.models.registry import load_recipe


def test_predict_long_article_depends_on_last_window(tmp_path, tiny_encoder):
    articles = load_articles([write_semeval_corpus(tmp_path / "bundle")], GENRE)
    recipe = load_recipe("gpu", GENRE, TINY_SETTINGS | {"encoder": str(tiny_encoder)})
    train_model(articles, articles, GENRE, recipe, tmp_path / "model")
    model = checkthat.load(tmp_path / "model")
    runs = [
        model.predict([Article("1", "en", "vote " * 900 + end * 50)])["en"]
        for end in ("The ", "met ")
    ]
    assert runs[0].rows != runs[1].rows
