"""Prodigy's `db-out` format: JSON Lines with one line per answer."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from checkthat.core.records import Article
from checkthat.corpus.formats.base import CorpusFormat
from checkthat.corpus.formats.tool_exports import (
    AnnotationRecord,
    add_fallback_id,
    build_articles,
    log_skipped,
    require_object_list,
)
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import RecordCache
from checkthat.formats.context import RowParseError
from checkthat.formats.tables import Record

_TOOL_KEYS = (
    "answer",
    "spans",
    "tokens",
    "label",
    "accept",
    "options",
    "meta",
    "config",
    "relations",
)
# An unnamed session is identified by the time at which the server started.
_UNNAMED_SESSION_PATTERN = re.compile(r"(.*-)?\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d")


def _is_export(path: Path, cache: RecordCache) -> bool:
    record = cache.read_first_record(path)
    return "_input_hash" in record or record.get("answer") in ("accept", "reject", "ignore")


def _get_annotator(record: Record) -> str | None:
    """Return the name of the record's annotator or session; None for an unnamed session."""
    names = [str(record[key]) for key in ("_annotator_id", "_session_id") if record.get(key)]
    return next((name for name in names if not _UNNAMED_SESSION_PATTERN.fullmatch(name)), None)


def _apply_answer(
    record: Record, previous: list[Any] | None, unit: str, skipped: Counter[str]
) -> list[Any] | None:
    """Return an article's annotations after the answer in `record`; `previous` if it has none."""
    answer = record.get("answer")
    if answer not in ("accept", "reject"):
        skipped["ignored or unanswered tasks"] += 1
    elif unit == "article" and "label" in record and "accept" not in record:  # A binary question.
        other_labels = [label for label in previous or () if label != record["label"]]
        return [*other_labels, record["label"]] if answer == "accept" else other_labels
    elif answer == "reject":
        skipped["rejected tasks"] += 1
    elif unit == "article":
        return record["accept"] if isinstance(record.get("accept"), list) else previous
    elif record.get("_view_id") in ("ner", "spans"):
        skipped["answers on a single suggested span"] += 1
    elif "spans" in record or not {"accept", "label"} & record.keys():
        skipped["answers that a later answer replaces"] += previous is not None
        return [
            {key: span.get(key) for key in ("start", "end", "label", "text")}
            for span in require_object_list(record.get("spans"), "spans")
            if span.get("answer") != "reject"
        ]
    return previous


def _extract_data(record: Record, options: CorpusReadOptions) -> Record:
    """Return the user's keys of `record`, including those under `meta`."""
    (data,) = require_object_list([record.get("meta") or {}], "meta")
    user_keys = [key for key in record if key not in _TOOL_KEYS and not key.startswith("_")]
    data = {**data, **{key: record[key] for key in user_keys}}
    return add_fallback_id(data, record.get("_input_hash"), options)


def _read_export(path: Path, options: CorpusReadOptions) -> Iterator[Article]:
    latest: dict[tuple[str | None, ...], AnnotationRecord] = {}
    invalid_entries, skipped = [], Counter[str]()
    for line, record in options.cache.read_records(path):
        try:
            if isinstance(record, RowParseError):
                raise record
            data = _extract_data(record, options)
            annotator = _get_annotator(record) or options.default_annotator
            key = annotator, str(data.get("id")), str(data.get("text"))
            previous = latest[key].annotations if key in latest else None
            annotations = _apply_answer(record, previous, options.task.unit, skipped)
            latest[key] = AnnotationRecord(line, data, annotations, annotator)
        except RowParseError as error:
            invalid_entries.append(AnnotationRecord(line, error))
    log_skipped(path, skipped, options)
    return build_articles([*latest.values(), *invalid_entries], str(path), options)


PRODIGY = CorpusFormat(_is_export, _read_export)
