"""Rows, thresholds and articles."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from checkthat.core.offsets import Offsets
from checkthat.core.tasks import Task

PARTS = ("train", "dev", "test")


class RowKey(NamedTuple):
    """The unit that a row labels: an article, or a segment by its offsets or paragraph number."""

    article: str
    start: int = 0
    end: int = 0
    paragraph: int = 0

    def make_row(self, label: str, score: float = 1.0) -> Row:
        """Return the row that assigns `label` to this unit with `score`."""
        article_id, start, end, paragraph = self
        return tuple.__new__(Row, (article_id, label, start, end, paragraph, score))

    def __str__(self) -> str:
        if self.paragraph:
            return f"article {self.article} paragraph {self.paragraph}"
        return f"article {self.article}" + (f" at {self.start}-{self.end}" if self.end else "")


class Row(NamedTuple):
    """A label on a span, a segment or a whole article.

    Offsets are half-open code-point indices. Fields that the task does not use are 0.
    """

    article: str
    label: str
    start: int = 0
    end: int = 0
    paragraph: int = 0
    score: float = 1.0

    @property
    def key(self) -> RowKey:
        """The labelled unit, in an article or segment task."""
        return tuple.__new__(RowKey, (self.article, self.start, self.end, self.paragraph))


@dataclass(frozen=True)
class Thresholds:
    """The minimum score of a selected row: `by_label[label]`, or else `common`."""

    common: float = 0.0
    by_label: Mapping[str, float] = field(default_factory=dict)

    def get_threshold(self, label: str) -> float:
        """Return the threshold that applies to `label`."""
        return self.by_label.get(label, self.common)

    def scale(self, factor: float) -> Thresholds:
        """Return the thresholds multiplied by `factor` and capped at 1."""
        return Thresholds(
            min(self.common * factor, 1.0),
            {label: min(threshold * factor, 1.0) for label, threshold in self.by_label.items()},
        )


class Paragraph(NamedTuple):
    """A non-blank line: its 1-based line number and its offsets."""

    number: int
    start: int
    end: int


class Segment(NamedTuple):
    """A unit that requires a row, and the offsets of its text."""

    key: RowKey
    start: int
    end: int


class ArticleBounds(NamedTuple):
    """The properties of an article that rows are validated against."""

    length: int
    keys: frozenset[RowKey]
    text: str | None = None
    segment_offsets: tuple[Offsets, ...] | None = None


ArticleIndex = Mapping[str, Mapping[str, ArticleBounds]]
"""Article bounds by language and article id."""


@dataclass(frozen=True)
class Article:
    """A text exactly as stored, with its `gold` rows for a single task if it is labelled.

    `source` is the language and id of the article that this one was derived from.
    `spans` are the spans that its segment labels were derived from, if known.
    `segment_offsets` are the segments to label, if the corpus lists them. A task with
    `has_single_label_segments` lists a segment once per required label.
    `columns` holds the other fields of the input record, and its id if that is not a string.
    `annotator` is the author of `gold`, if the corpus records it.
    `has_quoted_gold` is true if each gold span was read with its text, which confirms its offsets.
    """

    id: str
    language: str
    text: str
    part: str | None = None
    gold: tuple[Row, ...] | None = None
    source: tuple[str, str] | None = None
    spans: tuple[Row, ...] | None = None
    segment_offsets: tuple[Offsets, ...] | None = None
    columns: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    annotator: str | None = None
    has_quoted_gold: bool = field(default=False, compare=False, repr=False)

    @property
    def origin(self) -> tuple[str, str]:
        """The language and id of the original article: `source`, or else this article."""
        return self.source or (self.language, self.id)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with `changes`, several times as fast as `dataclasses.replace`."""
        article = object.__new__(type(self))
        vars(article).update(vars(self), **changes)
        return article

    def replace_id(self, article_id: str) -> Article:
        """Return the article with `article_id` as its id and as that of its rows."""
        if article_id == self.id:
            return self
        gold, spans = (
            rows and tuple(row._replace(article=article_id) for row in rows)
            for rows in (self.gold, self.spans)
        )
        return self.replace(id=article_id, gold=gold, spans=spans)

    def get_paragraphs(self) -> list[Paragraph]:
        """Return the non-blank lines, split on `\\n` only. Blank lines count in the numbering."""
        paragraphs, start = [], 0
        for number, line in enumerate(self.text.split("\n"), 1):
            if line.strip():
                paragraphs.append(Paragraph(number, start, start + len(line)))
            start += len(line) + 1
        return paragraphs

    def get_segments(self, task: Task) -> list[Segment]:
        """Return the units of `task`: the whole text, `segment_offsets`, or else the paragraphs."""
        if task.unit != "segment":
            return [Segment(RowKey(self.id), 0, len(self.text))]
        if task.numbered:
            return [
                Segment(RowKey(self.id, paragraph=number), start, end)
                for number, start, end in self.get_paragraphs()
            ]
        offsets = self.segment_offsets
        if offsets is None:
            offsets = tuple((start, end) for _, start, end in self.get_paragraphs())
        return [
            Segment(RowKey(self.id, start, end), start, end)
            for start, end in dict.fromkeys(offsets)
        ]

    def get_keys(self, task: Task) -> list[RowKey]:
        """Return the keys that a run of `task` must cover in this article."""
        if task.unit != "segment":
            return [RowKey(self.id)]
        return [segment.key for segment in self.get_segments(task)]

    def get_bounds(self, task: Task) -> ArticleBounds:
        """Return the bounds that rows of `task` are validated against."""
        keys = frozenset(self.get_keys(task))
        return ArticleBounds(len(self.text), keys, self.text, self.segment_offsets)


def group_by_language(articles: Iterable[Article]) -> dict[str, list[Article]]:
    """Return `articles` grouped by language tag, with the tags sorted."""
    groups: dict[str, list[Article]] = {}
    for article in articles:
        groups.setdefault(article.language, []).append(article)
    return dict(sorted(groups.items()))


def build_article_index(
    articles: Iterable[Article], task: Task
) -> dict[str, dict[str, ArticleBounds]]:
    """Return the bounds of `articles` for `task`, by language and article id."""
    return {
        language: {article.id: article.get_bounds(task) for article in group}
        for language, group in group_by_language(articles).items()
    }
