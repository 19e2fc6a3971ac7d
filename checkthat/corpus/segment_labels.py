"""Derive the labels of paragraphs and other segments from spans."""

from collections.abc import Iterable
from dataclasses import replace

from checkthat.core.offsets import find_overlaps
from checkthat.core.records import Article
from checkthat.core.tasks import PARAGRAPHS, Task


def convert_spans_to_segments(article: Article, task: Task = PARAGRAPHS) -> Article:
    """Return `article` with segment gold: each span labels every segment that it overlaps."""
    if article.gold is None:
        return article
    segments = sorted(article.get_segments(task), key=lambda segment: (segment.start, segment.end))
    spans = sorted(article.gold, key=lambda span: (span.start, span.end))
    overlaps = find_overlaps(
        [(span.start, span.end) for span in spans],
        [(segment.start, segment.end) for segment in segments],
    )
    rows = {
        segments[segment_index].key.make_row(spans[span_index].label)
        for segment_index, span_index, _ in overlaps
    }
    return replace(article, gold=tuple(sorted(rows)), spans=article.gold)


def attach_spans(
    paragraph_articles: Iterable[Article], span_articles: Iterable[Article]
) -> list[Article]:
    """Return articles with paragraph gold and, where `span_articles` has them, their spans.

    An article that is only in `span_articles` gets paragraph gold that is derived from its spans.
    """
    articles = {
        (article.language, article.id): convert_spans_to_segments(article)
        for article in span_articles
    }
    for article in paragraph_articles:
        derived = articles.get((article.language, article.id))
        spans = derived.spans if derived and derived.text == article.text else None
        articles[article.language, article.id] = replace(article, spans=spans)
    return list(articles.values())
