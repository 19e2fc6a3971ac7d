"""The parse step: a run's bytes or objects become records, once and without knowing the task."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from checkthat.core.archives import ZIP_SIGNATURE
from checkthat.core.diagnostics import Diagnostics
from checkthat.core.errors import UsageError, format_option, quote_value
from checkthat.core.files import INVALID_UTF8_MESSAGE
from checkthat.formats import conll, delimited, json_runs, record_parsers, tables
from checkthat.formats.columns import HEADER_SEARCH_LINES, find_declared_columns, is_run_header
from checkthat.formats.context import FatalParseError, InvalidLine, ParseContext, RowParseError
from checkthat.formats.delimited import Block, Line
from checkthat.formats.scored import THRESHOLDS_PREFIX
from checkthat.formats.tables import RecordBatch

FORMAT_TITLES = {
    "tsv": "tab-separated rows",
    "csv": "CSV",
    "jsonl": "JSON Lines",
    "json": "JSON",
    "parquet": "Parquet",
    "xlsx": "an Excel workbook",
    "conll": "CoNLL",
}
INPUT_FORMATS = tuple(FORMAT_TITLES)

_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_SAMPLE_ROWS = 30
_SAMPLE_VALUES = 200


@dataclass(frozen=True)
class ParsedRun:
    """The records of one file or object.

    `format` is one of `INPUT_FORMATS`, `records` or `dataframe`. `items` are lines and blocks
    (tsv, which includes CSV, and xlsx), documents (conll) or record batches, and invalid lines.
    `diagnostics` are recoverable deviations. With `error`, the input is unreadable and has no
    items. JSON records are `wrapped` if they were inside other objects.
    """

    format: str
    items: list[Any] = field(default_factory=list)
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    error: FatalParseError | None = None
    wrapped: bool = False

    @property
    def metadata_line(self) -> str:
        """The first line if it is the metadata line of a scored run, else an empty string."""
        first_text = self.items[0].text if self.items and isinstance(self.items[0], Line) else ""
        return first_text if first_text.startswith(THRESHOLDS_PREFIX) else ""

    @property
    def has_tabs(self) -> bool:
        """Whether any delimited line contains a tab."""
        return any("\t" in line.text for line in delimited.iter_lines(self.items))

    @property
    def column_names(self) -> list[str]:
        """The keys of named records, or the cells of the leading lines that may be a header."""
        names: dict[str, None] = {}
        for item in self.items:
            if isinstance(item, RecordBatch):
                names |= dict.fromkeys(item.columns)
        for item in self.items[:HEADER_SEARCH_LINES]:
            if isinstance(item, Line) and is_run_header(item.cells):
                names |= dict.fromkeys(item.cells)
        return list(names)

    def has_column(self, name: str) -> bool:
        """Return whether `name` is among `column_names`, ignoring case and word separators."""
        return bool(find_declared_columns(self.column_names, name))

    def select_sample(self) -> ParsedRun:
        """Return the first records, which suffice for task detection."""
        items: list[Any] = []
        row_budget, value_budget = _SAMPLE_ROWS, _SAMPLE_VALUES
        for item in self.items:
            if row_budget <= 0 or value_budget <= 0:
                break
            if isinstance(item, RecordBatch):
                item, value_count = _sample_batch(item, value_budget)
                value_budget -= value_count
            elif isinstance(item, Block):
                item = item.select_rows(0, row_budget)
                row_budget -= len(item.lines)
            else:
                row_budget -= 1
            items.append(item)
        return replace(self, items=items)


def _sample_batch(batch: RecordBatch, value_budget: int) -> tuple[RecordBatch, int]:
    """Return the first records of `batch`, and their count plus that of their list elements."""
    row_count = value_count = 0
    while row_count < len(batch.lines) and value_count < value_budget:
        cells = (values[row_count] for values in batch.columns.values())
        value_count += 1 + sum(len(cell) for cell in cells if isinstance(cell, list))
        row_count += 1
    columns = {
        name: [cell[:value_budget] if isinstance(cell, list) else cell for cell in values]
        for name, values in batch.select_rows(0, row_count).columns.items()
    }
    return RecordBatch(batch.lines[:row_count], dict(columns)), value_count


def check_input_format(input_format: str | None) -> None:
    """Raise `UsageError` unless `input_format` is None or one of `INPUT_FORMATS`."""
    if input_format not in (None, *INPUT_FORMATS):
        raise UsageError(
            f"expected {format_option('input_format')} of a run to be one of"
            f" {', '.join(INPUT_FORMATS)}; got {quote_value(input_format)}"
        )


def parse_run(data: object, name: str, input_format: str | None = None) -> ParsedRun:
    """Parse `data`: the bytes of the file `name`, a DataFrame or a list of records.

    The format of bytes is `input_format`, or else is detected from their start.
    """
    if tables.is_dataframe(data):
        return ParsedRun("dataframe", list(record_parsers.iter_dataframe_batches(data)))
    if isinstance(data, list):
        return _parse_records("records", enumerate(data, 1), Diagnostics())
    assert isinstance(data, bytes)
    context = ParseContext(name)
    try:
        return _parse_bytes(data, context, input_format)
    except FatalParseError as error:
        return ParsedRun("tsv", error=error)
    except RowParseError as error:  # from a binary format
        return ParsedRun("tsv", error=FatalParseError(*error.args[1:]))


def _parse_bytes(data: bytes, context: ParseContext, input_format: str | None) -> ParsedRun:
    if input_format == "parquet" or (not input_format and data.startswith(tables.PARQUET_MAGIC)):
        return ParsedRun("parquet", list(record_parsers.parse_parquet_batches(data)))
    if input_format == "xlsx" or (not input_format and data.startswith(ZIP_SIGNATURE)):
        return ParsedRun("xlsx", _parse_xlsx(data))
    text = decode_text(data, context)
    if input_format in ("json", "jsonl") or (not input_format and json_runs.is_json(text)):
        json_format = "json" if json_runs.is_json_array(text) else "jsonl"
        if "\n" not in text:
            text = text.replace("\r", "\n")
        if json_format == "jsonl" and (blank_line := _BLANK_LINE.search(text)):
            context.line = text.count("\n", 0, blank_line.end())
            context.report_recoverable("blank-line", "a blank line", "remove it")
        return _parse_records(
            json_format, record_parsers.parse_json_records(text), context.diagnostics
        )
    if input_format == "conll" or (not input_format and conll.is_conll(text)):
        items: list[Any] = []
        documents = conll.parse_documents(
            text, context, lambda error: items.append(InvalidLine(context.line, error))
        )
        return ParsedRun("conll", items + documents, context.diagnostics)
    delimiter = None
    if input_format:
        delimiter = "\t" if input_format == "tsv" else max(",;", key=text[:1000].count)
    return ParsedRun(
        "tsv", delimited.parse_delimited(text, context, delimiter), context.diagnostics
    )


def decode_text(data: bytes, context: ParseContext) -> str:
    """Return `data` decoded as UTF-8, without a byte-order mark, which is reported."""
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        raise FatalParseError(*INVALID_UTF8_MESSAGE) from error
    if "\0" in text:
        raise FatalParseError(*INVALID_UTF8_MESSAGE)
    if text.startswith("\ufeff"):
        context.line = 1
        context.report_recoverable("bom", "a byte-order mark", "save as UTF-8 without one")
    return text.removeprefix("\ufeff")


def _parse_records(
    source_format: str, records: Iterable[tuple[int, Any]], diagnostics: Diagnostics
) -> ParsedRun:
    items = list(json_runs.batch_records(records))
    wrapped = any(map(json_runs.is_wrapped, items))
    return ParsedRun(source_format, list(json_runs.unwrap_items(items)), diagnostics, None, wrapped)


def _parse_xlsx(data: bytes) -> list[delimited.DelimitedItem]:
    """Return a worksheet's rows as the lines that saving it as tab-separated text would give."""
    rows = [
        (number, [str(cell) for cell in cells])
        for number, cells in enumerate(record_parsers.parse_xlsx_rows(data), 1)
        if any(cell != "" for cell in cells)
    ]
    head = [delimited.create_line(*row, "\t") for row in rows[:HEADER_SEARCH_LINES]]
    return [*head, *delimited.group_rows(rows[HEADER_SEARCH_LINES:], "\t")]
