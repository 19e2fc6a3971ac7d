"""The resolve step for records whose fields have names: JSON, tables and DataFrames."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, repeat
from typing import Any, NamedTuple

from checkthat.core.errors import UsageError, format_option, quote_value
from checkthat.core.languages import UNKNOWN_LANGUAGE, normalize_language_tag
from checkthat.core.records import Thresholds
from checkthat.formats.columns import (
    DeclaredColumns,
    extract_span_columns,
    extract_span_fields,
    format_columns,
    identify_field,
    reject_ambiguous_columns,
    resolve_run_columns,
)
from checkthat.formats.context import FatalParseError, InvalidLine, RowParseError
from checkthat.formats.delimited import Block
from checkthat.formats.fields import PADDING, parse_score
from checkthat.formats.json_runs import ModelAnswer, NamedItem
from checkthat.formats.run_builder import RunBuilder
from checkthat.formats.tables import Record, RecordBatch, parse_nested_cell

_SLICE_SIZE = 32
_SAMPLE_RECORD_COUNT = 200
_MAX_LABEL_CELL_LENGTH = 1000
_POSITION_FIELDS = ("id", "start", "end", "paragraph")


class _CellLabel(NamedTuple):
    record_index: int
    label: str
    offsets: str


def add_named_rows(
    items: Sequence[NamedItem], builder: RunBuilder, declared: DeclaredColumns, *, is_table: bool
) -> None:
    """Add `items` to `builder`: a record per row, or per article with a list of `labels`.

    With `is_table`, cells may be padded, and a column `text` beside offsets is not a quote.
    """
    batches = [item for item in items if isinstance(item, RecordBatch)]
    _require_label_column(batches, builder, declared)
    reader = _NamedRowReader(builder, is_table)
    resolved = [
        _resolve_batch(item, declared) if isinstance(item, RecordBatch) else item for item in items
    ]
    reject_second_label_column(batches, builder, declared)
    batches = [item for item in resolved if isinstance(item, RecordBatch)]
    scores = chain.from_iterable(batch.columns.get("score", ()) for batch in batches)
    reader.has_scores = any(score not in (None, "") for score in scores)
    if "conflict" in builder.task.accepts:
        reader.superseded = _find_superseded(batches)
    for item in resolved:
        if isinstance(item, InvalidLine):
            builder.context.line = item.number
            builder.reject_row(item.error)
        else:
            reader.add_batch(item)
    reader.finish()


def list_unknown_columns(batch: RecordBatch, declared: DeclaredColumns = ()) -> list[str]:
    """Return the columns of `batch` that hold no field of a run."""
    known_names = resolve_run_columns(tuple(batch.columns), declared).values()
    return [name for name in batch.columns if name not in known_names]


def _require_label_column(
    batches: Sequence[RecordBatch], builder: RunBuilder, declared: DeclaredColumns
) -> None:
    """Raise if no record has labels, unless the task has one label and the records are spans."""
    all_fields = [resolve_run_columns(tuple(batch.columns), declared) for batch in batches]
    if not batches or any("label" in fields or "labels" in fields for fields in all_fields):
        return
    are_spans = all("start" in fields or "quote" in fields for fields in all_fields)
    if len(builder.task.labels) == 1 and builder.task.unit == "span" and are_spans:
        return
    unknown_names = (list_unknown_columns(batch, declared) for batch in batches)
    if names := dict.fromkeys(chain.from_iterable(unknown_names)):
        cause = f"found no label column, and these columns are unknown: {format_columns(names)}"
        raise FatalParseError(cause, f"pass the one with labels as {format_option('label_column')}")


def reject_second_label_column(
    items: Iterable[NamedItem], builder: RunBuilder, declared: DeclaredColumns
) -> None:
    """Raise if a second column holds other labels, so that either could be the gold or the run."""
    if any(field in ("label", "labels") for _, field in declared):
        return
    batches = (item.iter_records() for item in items if isinstance(item, RecordBatch))
    records = [record for _, record in islice(chain.from_iterable(batches), _SAMPLE_RECORD_COUNT)]
    all_names = tuple(dict.fromkeys(chain.from_iterable(records)))
    columns = resolve_run_columns(all_names, declared)
    label_column = columns.get("label") or columns.get("labels")
    if not label_column or "scored" in columns:  # `predict` writes `scored` and users' columns
        return
    cells_by_name = {
        name: [record.get(name) for record in records]
        for name in all_names
        if identify_field(name) in (None, identify_field(label_column))
        and not name.startswith("article_")
    }
    if len(cells_by_name) < 2:
        return
    labels_by_name = {
        name: labels
        for name, cells in cells_by_name.items()
        if (labels := _collect_labels(cells, builder))
    }
    if label_column in labels_by_name and any(
        _disagree(labels, labels_by_name[label_column]) for labels in labels_by_name.values()
    ):
        # Not a `FatalParseError`, which task detection would count against the right task.
        raise UsageError(
            f"cannot choose the label column among {format_columns(labels_by_name)};"
            f" pass one as {format_option('label_column')}"
        )


def _collect_labels(cells: Iterable[Any], builder: RunBuilder) -> set[_CellLabel]:
    """Return the labels in `cells`, or an empty set if any name is not a label of the task."""
    resolver, labels = builder.validator.labels, set[_CellLabel]()
    for index, cell in enumerate(map(parse_nested_cell, cells)):
        items = cell
        if not isinstance(cell, list):
            items = resolver.split_names("" if cell is None else str(cell)[:_MAX_LABEL_CELL_LENGTH])
        for fields in map(extract_span_fields, items):
            if not (label := resolver.find_label(str(fields.get("label")))):
                return set()
            offsets = f"{fields['start']}-{fields.get('end')}" if "start" in fields else ""
            labels.add(_CellLabel(index, label, offsets))
    return labels


def _disagree(first: set[_CellLabel], second: set[_CellLabel]) -> bool:
    """Return whether two columns differ in their labels or, if both have them, their offsets."""
    if all(item.offsets for item in first | second):
        return first != second
    return {item[:2] for item in first} != {item[:2] for item in second}


def _resolve_batch(batch: RecordBatch, declared: DeclaredColumns) -> RecordBatch:
    """Return `batch` with its columns renamed to fields, without the unknown ones."""
    names = tuple(batch.columns)
    reject_ambiguous_columns(names, declared)
    columns = resolve_run_columns(names, declared)
    return RecordBatch(batch.lines, {field: batch.columns[name] for field, name in columns.items()})


def _find_superseded(batches: Iterable[RecordBatch]) -> dict[tuple[str, ...], int]:
    """Return, for each key, the count of its complete records before the last."""
    counts: dict[tuple[str, ...], int] = {}
    for batch in batches:
        if "labels" in batch.columns and "score" not in batch.columns:
            for _, fields in batch.iter_records():
                key = _get_raw_key(fields)
                counts[key] = counts.get(key, -1) + 1
    return {key: count for key, count in counts.items() if count}


def _get_raw_key(fields: Record) -> tuple[str, ...]:
    return tuple(str(fields.get(field)) for field in ("language", *_POSITION_FIELDS))


def add_in_bulk[T: (RecordBatch, Block)](
    rows: T, add_fast: Callable[[T], bool], add_slow: Callable[[T], None]
) -> None:
    """Call `add_fast` on a batch or block, else on its slices, else `add_slow` on the slice."""
    if add_fast(rows):
        return
    for start in range(0, len(rows.lines), _SLICE_SIZE):
        rows_slice = rows.select_rows(start, start + _SLICE_SIZE)
        if len(rows.lines) <= _SLICE_SIZE or not add_fast(rows_slice):
            add_slow(rows_slice)


class _NamedRowReader:
    """Adds batches whose columns are fields to `builder`, and collects their thresholds."""

    def __init__(self, builder: RunBuilder, is_table: bool):
        self.builder, self.task, self.is_table = builder, builder.task, is_table
        self.superseded: dict[tuple[str, ...], int] = {}
        self.thresholds: dict[RunBuilder, dict[str, float]] = {}
        self.declared_scored: dict[RunBuilder, bool] = {}
        self.has_scores = False

    def add_batch(self, batch: RecordBatch) -> None:
        """Add the records of `batch`."""
        start = 0
        for _, group in groupby(batch.columns.get("language", repeat(None, len(batch.lines)))):
            stop = start + len(list(group))
            add_in_bulk(batch.select_rows(start, stop), self._add_clean_rows, self._add_records)
            start = stop

    def _add_clean_rows(self, batch: RecordBatch) -> bool:
        """Add the records of `batch`, in one language, if all are clean; else return False."""
        fields = batch.columns
        if (
            "id" not in fields
            or self.superseded
            or not set(map(type, fields.get("labels", ()))) <= {list}
        ):
            return False
        lines, columns = self._flatten_spans(batch) if self.task.unit == "span" else batch
        if self.task.unit != "span" and "label" in fields:
            names = [() if name in (None, "") else (name,) for name in fields["label"]]
            columns = fields | {"label": names}
            if "score" in fields:  # a key without labels has no score
                columns["score"] = [
                    score if name else 1 for name, score in zip(names, fields["score"], strict=True)
                ]
        try:
            target = self._get_target(fields.get("language", [None])[0])
            pairs = set(zip(fields.get("label", ()), fields.get("threshold", ()), strict=False))
            thresholds = {label: parse_score(value) for label, value in pairs if label}
            for line, article_id, spans in zip(
                batch.lines, fields["id"], fields.get("labels", ()), strict=False
            ):
                if not spans and self.task.unit == "span":
                    target.context.line = line
                    target.add_article(article_id)
        except RowParseError, TypeError:
            return False
        if not target.add_clean_rows(lines, columns):
            return False
        self.thresholds.setdefault(target, {}).update(thresholds)
        self._declare_scored(target, fields.get("scored", [None])[0])
        return True

    def _flatten_spans(self, batch: RecordBatch) -> RecordBatch:
        """Return a record for each span in `batch`; one without columns if they are irregular."""
        lines, fields = batch
        if "labels" not in fields:
            columns = dict(fields)
            is_quote = not self.is_table if "start" in fields else "label" in fields
            if "text" in fields and is_quote:
                columns.setdefault("quote", fields["text"])
            if len(self.task.labels) == 1:
                columns.setdefault("label", self.task.labels * len(lines))
            return RecordBatch(lines, columns)
        span_columns = extract_span_columns(list(chain.from_iterable(fields["labels"])))
        if not span_columns or fields.keys() - {"text", "language"} != {"id", "labels"}:
            return RecordBatch(lines, {})
        counts = list(map(len, fields["labels"]))
        span_columns["id"], span_lines = (
            list(chain.from_iterable(map(repeat, values, counts, strict=True)))
            for values in (fields["id"], lines)
        )
        return RecordBatch(span_lines, dict(span_columns))

    def _add_records(self, batch: RecordBatch) -> None:
        context = self.builder.context
        for context.line, fields in batch.iter_records():
            if self.superseded and self.superseded.get(key := _get_raw_key(fields)):
                self.superseded[key] -= 1
                context.report_tolerated("conflict", "superseded by a later record", "remove it")
                continue
            try:
                self._add_record(self._clean_fields(fields))
            except RowParseError as error:
                self.builder.reject_row(error)

    def _clean_fields(self, fields: Record) -> Record:
        """Return `fields` with None for empty cells, and with a span's quote as `quote`."""
        for field, value in fields.items():
            if isinstance(value, str) and field != "quote":
                fields[field] = (value.strip(PADDING) if self.is_table else value) or None
        has_offsets = fields.get("start") is not None and fields.get("end") is not None
        if has_offsets:
            is_quote = not self.is_table
        else:  # without a label beside it, `text` is the article's
            is_quote = fields.get("label") is not None or fields.get("labels") is not None
        if is_quote and not fields.get("quote"):
            fields["quote"] = fields.get("text")
        return fields

    def _add_record(self, fields: Record) -> None:
        target = self._get_target(fields.get("language"))
        row = {field: fields.get(field) for field in _POSITION_FIELDS}
        has_label = fields.get("label") is not None
        if fields.get("score") is not None or (self.has_scores and has_label and "score" in fields):
            row["score"] = fields["score"]
        if "label" in fields or "labels" in fields:
            labels = parse_nested_cell(fields.get("label", fields.get("labels")))
        elif len(self.task.labels) == 1 and (row["start"] is not None or fields.get("quote")):
            labels = self.task.labels[0]
        else:
            remedy = 'name the column or key "label", or "labels" for a list'
            raise RowParseError("columns", "the record has no label", remedy)
        if isinstance(labels, ModelAnswer):
            labels = fields["labels"] = labels.parse_labels(target.validator.labels)
        if self.task.unit == "span":
            self._add_spans(target, row, fields, labels)
        else:
            for record in self._iter_label_records(row, labels, "label" in fields):
                target.add_record(record)
        self._declare_scored(target, fields.get("scored"))
        if has_label and fields.get("threshold") is not None:
            label = target.validator.labels.find_label(str(fields["label"]))
            if label:
                self.thresholds.setdefault(target, {})[label] = parse_score(fields["threshold"])

    def _add_spans(self, target: RunBuilder, row: Record, fields: Record, spans: Any) -> None:
        """Add the spans of one record. `spans` is its label, or its list of labels or objects."""
        if row["start"] is None:
            if isinstance(listed := parse_nested_cell(fields.get("labels")), list):
                spans = listed  # a `label` beside them is the article's
            elif spans is None and not fields.get("quote"):
                spans = []
        if spans is None or isinstance(spans, str | int | float):
            spans = [spans]
        if not _require_list(spans):
            target.add_article(row["id"])
        for span in spans:
            record = row | extract_span_fields(span)
            if not isinstance(span, dict | list | tuple):
                record["text"] = fields.get("quote")
            elif len(self.task.labels) == 1:
                record.setdefault("label", self.task.labels[0])
            names = record.get("label")
            for name in names if isinstance(names, list) and names else [names]:
                target.add_record(record | {"label": name})

    def _iter_label_records(self, row: Record, labels: Any, is_single: bool) -> Iterator[Record]:
        """Yield the records for one key. With `is_single`, `labels` is from a `label` column."""
        if labels is None or isinstance(labels, str | int | float):
            labels = self.builder.validator.labels.split_names(
                "" if labels is None else str(labels)
            )
        if any(isinstance(label, dict) for label in _require_list(labels)):
            objects = list(map(extract_span_fields, labels))
            if not any("score" in fields for fields in objects):
                self.builder.context.report_recoverable("keys", "labels as objects", "list names")
            yield from (row | {"label": None} | fields for fields in objects)
        elif is_single and len(labels) < 2:
            yield row | {"label": labels[0] if labels else None}
        else:
            yield row | {"labels": labels}

    def _get_target(self, language: object) -> RunBuilder:
        """Return the builder for the rows that name `language`, which may be missing."""
        if language in (None, "", UNKNOWN_LANGUAGE):
            return self.builder
        tag = normalize_language_tag(str(language))
        if not tag:
            cause = f"unknown language {quote_value(language)}"
            raise RowParseError("language", cause, "use a tag such as en")
        return self.builder.get_language_builder(tag)

    def _declare_scored(self, target: RunBuilder, value: object) -> None:
        if value is not None and str(value).lower() in ("true", "false"):
            self.declared_scored[target] = str(value).lower() == "true"

    def finish(self) -> None:
        """Set the thresholds of each language's builder, and whether it is scored."""
        for target in (self.builder, *self.builder.by_language.values()):
            if thresholds := self.thresholds.get(target):
                by_label = thresholds if len(set(thresholds.values())) > 1 else {}
                target.thresholds = Thresholds(max(thresholds.values()), by_label)
            elif target in self.declared_scored:
                target.scored = self.declared_scored[target]
            elif target.scored and all(row.score == 1 for row in target.rows):
                target.scored = False  # the table of a run without scores has a column of ones


def _require_list(labels: object) -> Sequence[Any]:
    if not isinstance(labels, list | tuple):
        cause = f"expected a list of labels, got {quote_value(labels)}"
        raise RowParseError("json", cause, "give a list")
    return labels
