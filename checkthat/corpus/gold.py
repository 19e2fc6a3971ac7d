"""Parse and serialize the gold of one article."""

import re
from typing import Any

from checkthat.core.diagnostics import Diagnostics, Severity
from checkthat.core.errors import quote_value
from checkthat.core.offsets import Offsets, convert_from_utf16, list_resaved_offsets
from checkthat.core.records import Article, Row, RowKey
from checkthat.core.tasks import Task
from checkthat.corpus.offsets import is_inside_word
from checkthat.formats.columns import extract_span_fields
from checkthat.formats.context import RowParseError
from checkthat.formats.fields import parse_integer
from checkthat.formats.json_runs import serialize_span
from checkthat.formats.quote_matching import is_same_text
from checkthat.formats.row_validator import RowValidator, check_paragraph, check_span_bounds
from checkthat.formats.tables import parse_nested_cell, unescape_formula


class GoldParser:
    """Converts the gold values of one file into rows of `task`.

    Set `context.line` before each call, so that diagnostics have their line.
    """

    def __init__(self, task: Task, source_name: str, diagnostics: Diagnostics) -> None:
        self.task = task
        self._validator = RowValidator(task, source_name, diagnostics)
        self.context, self.labels = self._validator.context, self._validator.labels
        self.convert_clean_spans = self._validator.convert_clean_spans

    def parse(self, article: Article, value: Any) -> Article:
        """Return `article` with the gold in `value`. Raise `RowParseError` if it is invalid."""
        value = parse_nested_cell(value)
        if self.task.unit == "article":
            return article.replace(gold=tuple(self._parse_labels(RowKey(article.id), value)))
        has_expected_type = isinstance(value, dict if self.task.numbered else list)
        if not has_expected_type:
            expected = "an object" if self.task.numbered else "a list"
            raise RowParseError(
                "json", f"invalid gold {quote_value(value)}", f"expected {expected}"
            )
        if self.task.unit == "span":
            return self._parse_spans(article, value)
        if self.task.numbered:
            return self._parse_paragraphs(article, value)
        return self._parse_segments(article, value)

    def _parse_labels(self, key: RowKey, value: object) -> list[Row]:
        names = value if isinstance(value, list) else self.labels.split_names(str(value))
        return [key.make_row(label) for label in self._validator.validate_labels(names)]

    def _parse_paragraphs(self, article: Article, labels_by_number: dict[Any, Any]) -> Article:
        keys, rows = set(article.get_keys(self.task)), []
        for number, labels in labels_by_number.items():
            key = RowKey(article.id, paragraph=self._validator.parse_paragraph(number))
            check_paragraph(key, keys)
            rows += self._parse_labels(key, labels)
        return article.replace(gold=tuple(rows))

    def _parse_segments(self, article: Article, segments: list[Any]) -> Article:
        """Read segment records. Records with equal offsets describe one segment."""
        names_by_offsets: dict[Offsets, list[Any]] = {}
        segment_offsets: list[Offsets] = []
        for segment in segments:
            if not isinstance(segment, dict):
                cause = f"invalid segment {quote_value(segment)}"
                raise RowParseError("json", cause, 'expected an object with "start" and "end"')
            offsets = self._parse_offsets(article, segment.get("start"), segment.get("end"))
            names = segment.get("labels") or []
            if not isinstance(names, list):
                names = self.labels.split_names(str(names))
            if self.task.has_single_label_segments:  # listed once for each label that it needs
                segment_offsets += [offsets] * max(len(names), 1)
            elif offsets not in names_by_offsets:
                segment_offsets.append(offsets)
            names_by_offsets.setdefault(offsets, []).extend(names)
        article = article.replace(segment_offsets=tuple(segment_offsets))
        if segments and all(segment.get("labels") is None for segment in segments):
            return article
        rows: list[Row] = []
        for offsets, names in names_by_offsets.items():
            rows += self._parse_labels(RowKey(article.id, *offsets), names)
        return article.replace(gold=tuple(rows))

    def _parse_offsets(self, article: Article, start: object, end: object) -> Offsets:
        start, end = self._validator.parse_offsets(start, end)
        check_span_bounds(article.id, end, len(article.text))
        return start, end

    def _parse_spans(self, article: Article, spans: list[Any]) -> Article:
        convert = self.convert_clean_spans
        rows = convert(article.id, article.text, spans)
        has_quotes = all(map(has_quote, spans))
        if rows is None and has_quotes:
            # A CSV file of release 0.1 does not mark escaped cells, but its spans have quotes.
            unescaped = unescape_formula(article.text)
            if (rows := convert(article.id, unescaped, spans)) is not None:
                article = article.replace(text=unescaped)
        if rows is None:
            rows = [row for span in spans if (row := self._parse_span(article, span))]
        has_quotes &= "span-text" not in self.task.accepts  # which leaves quotes unchecked
        return article.replace(gold=tuple(rows), has_quoted_gold=has_quotes)

    def _parse_span(self, article: Article, span: object) -> Row | None:
        """Return the row of `span`, or None if it has no label or its quote cannot be located."""
        fields = extract_span_fields(span)
        default_label = self.task.labels[0] if len(self.task.labels) == 1 else None
        labels = self.labels.resolve_labels([fields.get("label", default_label)])
        if not labels:
            return None
        (label,) = labels
        report = self.context.report_recoverable
        start, end = (parse_integer(fields.get(name), name, report) for name in ("start", "end"))
        if "span-text" in self.task.accepts and start < end:  # its scorer trusts the offsets
            return Row(article.id, label, start, end)
        quote = fields.get("text")
        if isinstance(quote, str) and article.text[start:end] != quote:
            repaired_offsets = self._repair_offsets(article.text, start, end, quote)
            if not repaired_offsets:
                cause = (
                    f"dropped the span {start}-{end}, which is not its text {quote_value(quote)}"
                )
                self.context.report(Severity.WARNING, "span-text", cause, "correct the offsets")
                return None
            start, end = repaired_offsets
        return Row(article.id, label, *self._parse_offsets(article, start, end))

    def _repair_offsets(self, text: str, start: int, end: int, quote: str) -> Offsets | None:
        """Return the offsets of `quote` in `text`, if only one location can be meant."""
        utf16_offsets = convert_from_utf16(text, start), convert_from_utf16(text, end)
        utf16_text = text[slice(*utf16_offsets)]
        is_exact_in_utf16 = utf16_offsets != (start, end) and utf16_text == quote
        if is_same_text(text[start:end], quote) and not is_exact_in_utf16:
            return start, min(end, len(text))
        report = self.context.report_recoverable
        if is_same_text(utf16_text, quote):
            report("utf16-offsets", "offsets count UTF-16 units", "count code points")
            return utf16_offsets
        starts, ends = list_resaved_offsets(text, start), list_resaved_offsets(text, end)
        for offsets in zip(starts, ends, strict=True):
            if is_same_text(text[slice(*offsets)], quote):
                cause = "offsets predate a change of the text's line endings or byte-order mark"
                report("line-ends", cause, "correct the offsets")
                return offsets
        occurrences = [
            match.span()
            for match in re.finditer(re.escape(quote), text, re.I)
            if not any(is_inside_word(text, offset) for offset in match.span())
        ]
        if len(occurrences) != 1:
            return None
        cause = "moved a span to the only occurrence of its text"
        report("shifted-offsets", cause, "correct the offsets")
        return occurrences[0]


def has_quote(span: object) -> bool:
    """Return whether a gold span states its text."""
    return isinstance(span, dict) and bool(
        span.get("text") or extract_span_fields(span).get("text")
    )


def serialize_gold(article: Article, task: Task) -> object:
    """Return the value that `GoldParser` reads as the article's gold or segments, or None."""
    if article.gold is None:
        if task.kind != "segments" or not article.segment_offsets:
            return None
        return [{"start": start, "end": end} for start, end in article.segment_offsets]
    if task.unit == "span":
        return [serialize_span(row, article.text) for row in article.gold]
    labels_by_key: dict[RowKey, list[str]] = {}
    for row in article.gold:
        labels_by_key.setdefault(row.key, []).append(row.label)
    if task.unit == "article":
        labels = labels_by_key.get(RowKey(article.id), [])
        return labels if task.multilabel else labels[0]
    if task.numbered:
        return {str(key.paragraph): labels for key, labels in labels_by_key.items()}
    return [
        {"start": key.start, "end": key.end, "labels": labels_by_key.get(key, [])}
        for key in article.get_keys(task)
    ]
