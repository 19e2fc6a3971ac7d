"""Spans highlighted in their text, as notebook HTML without a script or a style sheet."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import cycle, islice, pairwise
from typing import Protocol

from checkthat.core.records import Article, Row, RowKey, Thresholds
from checkthat.core.tasks import Task
from checkthat.core.text import escape_control_characters

LABEL_COLORS = (
    "#1a7f37", "#9a6700", "#8250df", "#0b63b6", "#c2291b", "#0e7481", "#b4307f", "#57606a",
)  # fmt: skip

_MAX_ARTICLES, _MAX_CHARACTERS, _MAX_UNDERLINES = 3, 3000, 4
_REST_OF_WORD_PATTERN = re.compile(r"(?<=\w)\w{1,12}\b")
_BADGE_STYLE = (
    "margin:0 2px;padding:0 3px;border-radius:3px;font:600 10px sans-serif;color:#fff;"
    "white-space:nowrap;unicode-bidi:isolate;user-select:none"
)


class _ScoredSpan(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def score(self) -> float: ...


class SpanList[Span: _ScoredSpan](list[Span]):
    """A list of spans that a notebook displays highlighted in `text`."""

    def __init__(self, spans: Iterable[Span] = (), text: str = ""):
        super().__init__(spans)
        self.text = text

    def _repr_html_(self) -> str:
        return render_spans_html(self.text, self)


def render_rows_html(
    task: Task, rows: Sequence[Row], texts: Iterable[Article], thresholds: Thresholds | None = None
) -> str | None:
    """Return a preview of the first articles in `texts` that have rows, or `None` if none has."""
    if thresholds:
        rows = [row for row in rows if row.score >= thresholds.get_threshold(row.label)]
    article_ids = {row.article for row in rows}
    articles = (article for article in texts if article.id in article_ids)
    blocks = []
    for article in islice(articles, _MAX_ARTICLES):
        text = article.text[:_MAX_CHARACTERS]
        article_rows = [row for row in rows if row.article == article.id]
        spans = [
            span._replace(end=min(span.end, len(text)))
            for span in convert_rows_to_spans(task, article_rows, [article])
            if span.start < len(text)
        ]
        if text != article.text:
            text += " …"
        heading = _escape_text(f"{article.language} {article.id}")
        blocks.append(f"<p><b>{heading}</b></p>{render_spans_html(text, spans)}")
    if 0 < len(blocks) < len(article_ids):
        blocks.append(f"<p>Showing {len(blocks)} of {len(article_ids):,} labelled articles.</p>")
    return "".join(blocks) or None


def convert_rows_to_spans(
    task: Task, rows: Sequence[Row], articles: Iterable[Article]
) -> Sequence[Row]:
    """Give paragraph rows their paragraph's offsets, and article rows those of the first line."""
    if task.unit != "article" and not task.numbered:
        return rows
    offsets: dict[RowKey, tuple[int, int]] = {}
    for article in articles:
        offsets[RowKey(article.id)] = 0, 1
        for number, start, end in reversed(article.get_paragraphs()):
            offsets[RowKey(article.id, paragraph=number)] = offsets[RowKey(article.id)] = start, end
    return [row._replace(start=offsets[row.key][0], end=offsets[row.key][1]) for row in rows]


def render_spans_html(text: str, spans: Iterable[_ScoredSpan]) -> str:
    """Return `text` with `spans` shaded, each followed by a label badge. Spans may overlap."""
    spans = sorted(spans, key=lambda span: span.start - span.end)  # the longest first
    colors = dict(zip(sorted({span.label for span in spans}), cycle(LABEL_COLORS)))
    spans_by_start: dict[int, list[_ScoredSpan]] = {}
    badges: dict[int, str] = {}
    for span in spans:
        spans_by_start.setdefault(span.start, []).append(span)
        rest_of_word = _REST_OF_WORD_PATTERN.match(text, span.end)  # a badge must not split a word
        offset = rest_of_word.end() if rest_of_word else span.end
        badges[offset] = _render_badge(span, colors[span.label]) + badges.get(offset, "")
    boundaries = sorted({0, len(text), *spans_by_start, *badges, *(span.end for span in spans)})
    fragments = []
    active: list[_ScoredSpan] = []
    for start, end in pairwise(boundaries):
        active = [span for span in (*active, *spans_by_start.get(start, ())) if span.end > start]
        fragments += [_render_fragment(text[start:end], active, colors), badges.get(end, "")]
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" dir="{detect_text_direction(text)}"'
        f' style="white-space:pre-wrap;line-height:1.9;max-width:50em">{"".join(fragments)}</div>'
    )


def detect_text_direction(text: str) -> str:
    """Return `rtl` or `ltr` by majority; an Arabic tweet may start with a Latin user name."""
    counts = Counter(map(unicodedata.bidirectional, text[:500]))
    return "rtl" if counts["R"] + counts["AL"] > counts["L"] else "ltr"


def _render_fragment(text: str, spans: Sequence[_ScoredSpan], colors: Mapping[str, str]) -> str:
    """Render `text` with an underline for each covering span, and the innermost one's color."""
    content = _escape_text(text.replace("\r", ""))
    if not spans:
        return content
    line_colors = [colors[span.label] for span in reversed(spans[-_MAX_UNDERLINES:])]
    shadows = ",".join(f"0 {2 * depth}px {color}" for depth, color in enumerate(line_colors, 1))
    title = _escape_text(", ".join(span.label for span in spans))
    style = f"background:{line_colors[0]}30;box-shadow:{shadows}"
    return f'<span title="{title}" style="{style}">{content}</span>'


def _render_badge(span: _ScoredSpan, color: str) -> str:
    text = span.label if span.score == 1 else f"{span.label} {span.score:.2f}"
    return f'<span style="{_BADGE_STYLE};background:{color}">{_escape_text(text)}</span>'


def _escape_text(text: str) -> str:
    return escape(escape_control_characters(text))
