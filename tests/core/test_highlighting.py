"""Tests of `checkthat.core.highlighting`."""

import re

from checkthat.core.highlighting import SpanList, render_rows_html, render_spans_html
from checkthat.core.records import Article, Row, Thresholds
from checkthat.core.tasks import PARAGRAPHS, SPANS


def extract_highlights(html):
    """Return the `(labels, text)` of each highlighted fragment."""
    return re.findall('<span title="([^"]*)"[^>]*>([^<]*)', html)


def strip_tags(html):
    return re.sub("<[^>]*>", "", html)


def test_span_list_equals_list_of_same_rows():
    rows = [Row("1", "Doubt", 4, 6)]
    assert SpanList(rows, "one two") == rows


def test_span_list_html_puts_badge_after_whole_word():
    html = SpanList([Row("1", "Doubt", 4, 6)], "one two")._repr_html_()
    assert extract_highlights(html) == [("Doubt", "tw")]
    assert strip_tags(html) == "one twoDoubt"


def test_render_rows_html_with_thresholds_shows_first_articles():
    articles = [Article(str(number), "en", f"Title\n\nText {number}") for number in range(9)]
    rows = [Row(str(number), "Doubt", paragraph=3, score=number / 10) for number in range(9)]
    html = render_rows_html(PARAGRAPHS, rows, articles, Thresholds(0.5))
    assert extract_highlights(html) == [("Doubt", f"Text {number}") for number in (5, 6, 7)]
    assert "3 of 4" in html


def test_render_rows_html_without_texts_returns_none():
    assert render_rows_html(SPANS, [Row("1", "Doubt", 4, 6)], ()) is None


def test_render_spans_html_overlapping_spans_are_split_and_escaped():
    spans = [Row("1", "<A>", 2, 9), Row("1", "B", 6, 13, score=0.25)]
    html = render_spans_html("😀 one two <i> end", spans)
    expected = [("&lt;A&gt;", "one "), ("&lt;A&gt;, B", "two"), ("B", " &lt;i&gt;")]
    assert extract_highlights(html) == expected
    assert strip_tags(html) == "😀 one two&lt;A&gt; &lt;i&gt;B 0.25 end"
