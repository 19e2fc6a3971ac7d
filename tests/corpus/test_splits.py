"""Tests of `checkthat.corpus.splits`."""

import random
from collections import Counter

import pytest
from helpers import load_articles, write_semeval_corpus

from checkthat.core.records import Article, Row
from checkthat.core.tasks import SPANS
from checkthat.corpus.splits import make_split, sample_stratified


def test_make_split_with_duplicates_and_translations_excludes_them_from_train():
    english = [Article(f"e{index}", "en", f"Text {index}", gold=()) for index in range(20)]
    translations = [
        Article(f"f{index}", "fr", f"Texte {index}", gold=(), source=("en", f"e{index}"))
        for index in range(20)
    ]
    leaks = [
        Article("copy", "en", "  ТЕКСТ\r\n", gold=()),
        Article("copy-fr", "fr", "Du texte", gold=(), source=("en", "copy")),
        Article("from-ru", "en", "A text", gold=(), source=("ru", "r")),
        Article("into-ru", "ru", "Текст 0", gold=(), source=("en", "e0")),
    ]
    articles = [*english, *translations, *leaks, Article("r", "ru", "Текст", gold=())]
    ids = make_split(articles, ["ru"], test_share=0).ids
    assert ids["test"] == {"ru": ["r"]}
    assert list(ids["dev"]) == ["en"]
    assert list(ids["train"]) == ["en", "fr"]
    assert sorted(ids["train"]["en"] + ids["dev"]["en"]) == sorted(
        article.id for article in english
    )
    assert ids["train"]["fr"] == [name.replace("e", "f") for name in ids["train"]["en"]]


def test_make_split_with_official_dev_part_excludes_it_from_train(tmp_path):
    articles = load_articles([write_semeval_corpus(tmp_path)], SPANS)
    official = sorted(
        article.id for article in articles if article.part == "dev" and article.language == "en"
    )
    assert make_split(articles, ["de"]).ids["test"]["en"] == official


@pytest.mark.parametrize("seed", range(3))
def test_sample_stratified_preserves_label_proportions(seed):
    labels = ["Doubt"] * 80 + ["Slogans"] * 10 + ["Straw_Man"] * 10
    random.Random(seed).shuffle(labels)
    articles = [
        Article(str(index), "en", "", gold=(Row(str(index), label),))
        for index, label in enumerate(labels)
    ]
    counts = Counter(article.gold[0].label for article in sample_stratified(articles, 0.2, seed))
    assert counts == {"Doubt": 16, "Slogans": 2, "Straw_Man": 2}
