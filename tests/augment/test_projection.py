"""Tests of `checkthat.augment.projection`."""

import pytest

from checkthat.augment.projection import ArticleTranslation, detect_translation_failure
from checkthat.core.records import Article, Row


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("", "no translation"),
        (None, "no translation"),
        ("Ja.", "cut short"),
        ("und so weiter " * 6, "looped"),
    ],
)
def test_detect_translation_failure_returns_reason(target, expected):
    source = "This sentence is long enough to have a length to compare with."
    assert detect_translation_failure(source, target) == expected
    assert detect_translation_failure(source, source[::-1]) is None


def test_build_article_projects_spans_and_omits_failed_sentences():
    text = "Lost cause here.\r\n\r\nlies and more lies. We won. They lost it."
    german = {
        "Lost cause here.": None,
        "lies and more lies.": "Lügen und noch mehr Lügen.",
        "We won.": "Wir gewannen.",
        "They lost it.": "Sie verloren.",
    }
    gold = [("Doubt", 0, 4), ("Repetition", 34, 38), ("Slogans", 40, 57), ("Doubt", 58, 60)]
    article = Article("7", "en", text, "train", tuple(Row("7", *row) for row in gold))
    translation = ArticleTranslation(article, "de", german)
    projections = {range(3, 4): range(4, 5), range(2): range(2), range(2, 3): range(0)}
    translated, outcomes = translation.build_article(
        {query: projections[query[1]] for query in translation.list_queries()}
    )
    assert translated.text == "\n\nLügen und noch mehr Lügen. Wir gewannen. Sie verloren."
    assert [(row.start, translated.text[row.start : row.end]) for row in translated.gold] == [
        (22, "Lügen"),
        (29, "Wir gewannen. Sie verloren"),
    ]
    assert outcomes == {"kept": 2, "no translation": 1, "no link": 1}
    assert (translated.id, translated.source, translated.part) == ("7-en-de", ("en", "7"), "train")


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("", "no translation"),
        ("Ja.", "cut short"),
        ("und so weiter " * 6, "looped"),
        ("Dieser Satz ist lang genug, um eine Länge zu haben.", "too long to align"),
    ],
)
def test_build_article_failed_sentence_is_counted_and_omitted(target, reason):
    text = "This sentence is long enough to have a length to compare with."
    article = Article("7", "en", text, "train", (Row("7", "Doubt", 0, 4),))
    translation = ArticleTranslation(article, "de", {text: target})
    translated, outcomes = translation.build_article(dict.fromkeys(translation.list_queries()))
    assert translated.text == ""
    assert translated.gold == ()
    assert outcomes == {reason: 1}
