"""doccano's JSON Lines: one file per annotator, with offsets in UTF-16 units."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import prod
from pathlib import Path
from typing import Any

from checkthat.core.diagnostics import Severity
from checkthat.core.offsets import convert_from_utf16, convert_to_utf16
from checkthat.core.records import Article
from checkthat.core.tasks import Task
from checkthat.corpus.formats.base import CorpusFormat
from checkthat.corpus.formats.tool_exports import (
    AnnotationRecord,
    build_articles,
    build_unlabelled_record,
    get_gold_spans,
    log_skipped,
)
from checkthat.corpus.gold_columns import is_span_list
from checkthat.corpus.offsets import is_inside_word
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import RecordCache
from checkthat.formats.columns import extract_span_fields
from checkthat.formats.context import ParseContext
from checkthat.formats.tables import Record, serialize_table

# doccano exports the unknown keys of an import unchanged, so these two survive a round trip.
_UTF16_DECLARATION = {"offsets": "utf-16"}
_UNLABELLED_KEY = "unlabelled"
_EXPORT_KEYS = {"Comments", "annotation_approver"}
_APPROVAL_KEYS = ("annotation_approver", "approved")
_MIN_TAIL_PROBABILITY = 0.001


def _is_export(path: Path, cache: RecordCache) -> bool:
    if cache.detect_table_format(path) not in ("json", "jsonl"):
        return False
    record = cache.read_first_record(path)
    is_legacy = isinstance(record.get("data"), str) and "label" in record and "text" not in record
    has_tool_keys = bool(_EXPORT_KEYS & record.keys()) or {"entities", "relations"} <= record.keys()
    return is_legacy or has_tool_keys or _declares_utf16(record)


def _declares_utf16(record: Record) -> bool:
    return _UTF16_DECLARATION.items() <= record.items()


def _is_word_aligned(text: str, span: Record) -> bool:
    start, end = span["start"], span["end"]
    quote = text[start:end]
    splits_word = is_inside_word(text, start) or is_inside_word(text, end)
    return end <= len(text) and bool(quote) and quote == quote.strip() and not splits_word


def _convert_offsets(text: str, raw_spans: list[Any], is_declared_utf16: bool) -> list[Record]:
    """Convert UTF-16 offsets. Undeclared offsets stay if only code points align with the words."""
    spans = list(map(extract_span_fields, raw_spans))
    if not all(type(span.get(key)) is int for span in spans for key in ("start", "end")):
        return spans
    converted = [
        span | {key: convert_from_utf16(text, span[key]) for key in ("start", "end")}
        for span in spans
    ]
    if is_declared_utf16 or all(_is_word_aligned(text, span) for span in converted):
        return converted
    return spans if all(_is_word_aligned(text, span) for span in spans) else converted


def _parse_record(
    line: int, record: Record, options: CorpusReadOptions, skipped: Counter[str]
) -> AnnotationRecord:
    record = {key: value for key, value in record.items() if key != _UNLABELLED_KEY}
    if "text" not in record and "data" in record:
        record["text"] = record.pop("data")
    for key in ("Comments", "relations"):
        skipped[key.lower()] += bool(record.pop(key, None))
    label_keys = ("label", "cats") if "label" in record else ("labels", "entities", "cats")
    values = [record.pop(key) for key in label_keys if key in record]
    lists = [value if isinstance(value, list) else [value] for value in values]
    expects_spans = options.task.unit != "article"
    candidates = [items for items in lists if not items or is_span_list(items) == expects_spans]
    annotations = max(candidates, key=len, default=None)
    is_declared_utf16 = _declares_utf16(record)
    if is_declared_utf16:
        del record["offsets"]
    if annotations and expects_spans and isinstance(record.get("text"), str):
        annotations = _convert_offsets(record["text"], annotations, is_declared_utf16)
    annotator = record.get("annotator") or options.default_annotator
    return AnnotationRecord(line, record, annotations, annotator)


def _find_unopened(
    entries: Sequence[AnnotationRecord], records: Sequence[Record], options: CorpusReadOptions
) -> list[bool]:
    """Return for each entry whether its lack of labels means that nobody annotated it."""
    is_flagged = [bool(record.get(_UNLABELLED_KEY)) for record in records]
    if not any(entry.annotations for entry in entries):
        # Each member of a project gets a file, even one who annotated nothing. And a file of spans
        # has no article labels, nor the reverse.
        is_of_other_task = any(entry.annotations is None for entry in entries)
        if options.has_siblings or is_of_other_task:
            return [True] * len(entries)
        return is_flagged
    if any(record.get("annotation_approver") for record in records):
        return [not record.get("annotation_approver") for record in records]
    is_flag_stale = _has_export_keys(records) or any(
        flag and entry.annotations for flag, entry in zip(is_flagged, entries, strict=True)
    )
    return [False] * len(entries) if is_flag_stale else is_flagged


def _has_export_keys(records: Sequence[Record]) -> bool:
    return any(_EXPORT_KEYS & record.keys() for record in records)


def _check_empty_tail(entries: Sequence[AnnotationRecord], context: ParseContext) -> None:
    """Report an error if more texts without labels end the file than chance explains."""
    is_empty = [entry.annotations == [] for entry in entries]
    if all(is_empty):
        return
    tail_length, empty_count = is_empty[::-1].index(False), sum(is_empty)
    probability = prod(
        (empty_count - index) / (len(entries) - index) for index in range(tail_length)
    )
    if probability < _MIN_TAIL_PROBABILITY:
        context.line = entries[-tail_length].line
        cause = (
            f"the last {tail_length:,} of {len(entries):,} texts have no label, as if never opened"
        )
        remedy = (
            'export only approved documents; if these are approved, add "approved": true to the'
            " last record"
        )
        context.report(Severity.ERROR, "unopened", cause, remedy)


def _read_export(path: Path, options: CorpusReadOptions) -> Iterator[Article]:
    skipped, context = Counter[str](), ParseContext(str(path), options.diagnostics)
    records, entries = [], []
    for context.line, record in options.cache.read_records(path):
        if isinstance(record, dict):
            records.append(record)
            entries.append(_parse_record(context.line, record, options, skipped))
        else:
            context.report_error(record)
    for index, is_unopened in enumerate(_find_unopened(entries, records, options)):
        if is_unopened and entries[index].annotations == []:
            entries[index] = entries[index]._replace(annotations=None)
            skipped["texts that were not annotated"] += _has_export_keys([records[index]])
    if options.gold and options.task.multilabel and _has_export_keys(records):
        is_approved = any(map(records[-1].get, _APPROVAL_KEYS))
        if not is_approved:
            _check_empty_tail(entries, context)
    log_skipped(path, skipped, options)
    return build_articles(entries, str(path), options)


def _write_import(articles: Sequence[Article], task: Task, loss_counts: Counter[str]) -> bytes:
    records = []
    for article in articles:
        text, record = article.text, build_unlabelled_record(article, task)
        if "label" in record:
            record["other_label"] = record["label"]
        if task.unit == "article":
            record["label"] = [row.label for row in article.gold or ()]
        else:
            record["label"] = [
                [convert_to_utf16(text, row.start), convert_to_utf16(text, row.end), row.label]
                for row in get_gold_spans(article, task)
            ]
        if article.annotator:
            record["annotator"] = article.annotator
        record |= _UTF16_DECLARATION
        if article.gold is None:
            record[_UNLABELLED_KEY] = True
        records.append(record)
    return serialize_table(records, ".jsonl")


DOCCANO = CorpusFormat(_is_export, _read_export, _write_import, supports_annotators=True)
