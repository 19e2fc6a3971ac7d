"""Convert between articles and the records of annotation tools."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from checkthat.core.records import Article, Row
from checkthat.core.tasks import Task
from checkthat.corpus.article_parser import SAMPLE_RECORD_COUNT, ArticleParser
from checkthat.corpus.formats.tables import GoldColumnFilter, serialize_article
from checkthat.corpus.gold import GoldParser
from checkthat.corpus.gold_columns import GOLD_KEYS
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.segment_labels import convert_spans_to_segments
from checkthat.formats.columns import find_columns
from checkthat.formats.context import RowParseError
from checkthat.formats.tables import Record

log = logging.getLogger(__name__)


class AnnotationRecord(NamedTuple):
    """One annotator's version of one text.

    Attributes:
        record: The text and its metadata, without gold; or the error that prevented parsing.
        annotations: Spans or, in a task on whole articles, labels. None if it was not annotated.
    """

    line: int
    record: Record | RowParseError
    annotations: list[Any] | None = None
    annotator: str | None = None


class AnnotationParser:
    """Converts the annotations of one file into gold. Segments are labelled through spans."""

    def __init__(self, source_name: str, options: CorpusReadOptions) -> None:
        self._options, task = options, options.task
        if task.unit == "segment":
            task = replace(task, unit="span", numbered=False)
        self._gold_parser = GoldParser(task, source_name, options.diagnostics)
        self.context = self._gold_parser.context

    def attach_gold(self, article: Article, annotations: list[Any] | None) -> Article:
        """Return `article` with `annotations` as gold. A span labels each segment it overlaps."""
        task = self._options.task
        if annotations is None or not self._options.gold or not (annotations or task.multilabel):
            return article
        try:
            article = self._gold_parser.parse(article, annotations)
        except RowParseError as error:
            self.context.report_error(error)
        return convert_spans_to_segments(article, task) if task.unit == "segment" else article


def build_articles(
    entries: Sequence[AnnotationRecord], source_name: str, options: CorpusReadOptions
) -> Iterator[Article]:
    """Yield an article for each valid entry, and record errors in `options.diagnostics`."""
    sample = [
        entry.record for entry in entries[:SAMPLE_RECORD_COUNT] if isinstance(entry.record, dict)
    ]
    article_parser = ArticleParser(source_name, options, sample)
    segment_parser = GoldParser(options.task, source_name, options.diagnostics)
    annotation_parser = AnnotationParser(source_name, options)
    gold_filter = GoldColumnFilter(options, sample)
    for line, record, annotations, annotator in entries:
        if annotator and isinstance(record, dict):
            record = record | {"annotator": annotator}
        article = article_parser.parse(line, record)
        if not article:
            continue
        annotation_parser.context.line = line
        columns = {name: value for name, value in article.columns.items() if name != "annotator"}
        if options.task.kind == "segments" and (segments := columns.pop("segments", None)):
            try:
                article = replace(segment_parser.parse(article, segments), gold=None)
            except RowParseError as error:
                annotation_parser.context.report_error(error)
        article = annotation_parser.attach_gold(replace(article, columns=columns), annotations)
        yield article if options.gold else gold_filter.remove_gold(article)


def get_gold_spans(article: Article, task: Task) -> list[Row]:
    """Return the gold of `article` as spans. A segment's label covers the whole segment."""
    if task.unit == "span":
        return list(article.gold or ())
    offsets = {key: (start, end) for key, start, end in article.get_segments(task)}
    return [
        Row(row.article, row.label, *offsets[row.key], score=row.score)
        for row in article.gold or ()
    ]


def build_unlabelled_record(article: Article, task: Task) -> Record:
    """Return the table record of `article`, with its segments but no gold and no annotator."""
    article = replace(article, gold=None)
    if task.kind == "segments":
        offsets = tuple((start, end) for _, start, end in article.get_segments(task))
        record = serialize_article(replace(article, segment_offsets=offsets), task)
    else:
        record = serialize_article(article, task)
        record.pop(GOLD_KEYS[task.kind][0], None)
    record.pop("annotator", None)
    return record


def add_fallback_id(record: Record, tool_id: object, options: CorpusReadOptions) -> Record:
    """Return `record` with `tool_id` as its id, unless it has an id column."""
    if tool_id is None or options.id_column or find_columns(record, "id"):
        return record
    return {"id": tool_id, **record}


def log_skipped(source: object, skipped: Counter[str], options: CorpusReadOptions) -> None:
    """Log the counts, by description, of what `source` contains that is not read as gold."""
    descriptions = [f"{description} ({count:,})" for description, count in (+skipped).items()]
    if options.gold and descriptions:
        log.warning("%s: skipped %s", source, ", ".join(descriptions))


def require_object_list(value: object, key: str) -> list[Mapping[str, Any]]:
    """Return `value`, a list of JSON objects or None. Raise `RowParseError` for anything else."""
    if value is None or (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        return value or []
    raise RowParseError("json", f'"{key}" is not a list of objects', "export the file again")
