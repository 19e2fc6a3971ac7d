"""Lazy parsers of the records in JSON, JSON Lines, CSV, Excel, Parquet and DataFrames."""

import csv
import io
import json
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import batched, chain, islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

from checkthat.core.errors import CheckThatError, format_list, quote_value, summarize_exception
from checkthat.core.files import MAX_FILE_BYTES, read_lines, read_text, register_input
from checkthat.formats.columns import HEADER_SEARCH_LINES, find_header
from checkthat.formats.context import RowParseError
from checkthat.formats.fields import PADDING
from checkthat.formats.tables import (
    BATCH_SIZE,
    CODE_FENCE,
    ESCAPE_COLUMN,
    NumberedRecords,
    Record,
    RecordBatch,
    unescape_formula,
)

if TYPE_CHECKING:
    import pandas as pd

_JSON_SEPARATOR = re.compile(r"[\s,]*")
_FENCE_LINE = re.compile(f"^{CODE_FENCE}.*", re.MULTILINE)
_JSON_OBJECTS_PER_CALL = 64


def _require_object(value: object) -> Record | RowParseError:
    if isinstance(value, dict):
        return value
    cause = f"expected a JSON object, got {quote_value(value, 40)}"
    return RowParseError("json", cause, "write one object per line")


def _wrap_json_error(error: Exception) -> RowParseError:
    return RowParseError("json", f"invalid JSON ({getattr(error, 'msg', error)})", "fix the syntax")


def parse_json_records(source: str | Path) -> NumberedRecords:
    """Yield the objects of JSON Lines, or of a JSON array, from a text or a file."""
    if isinstance(source, str):
        lines: Iterator[tuple[int, str]] = enumerate(io.StringIO(source, newline="\n"), 1)
    else:
        lines = read_lines(source)
    content = (
        (number, line)
        for number, line in lines
        if line.startswith("{")
        or (line.strip(PADDING + "\r\n") and not line.startswith(CODE_FENCE))
    )
    first_number, first_line = next(content, (0, ""))
    if first_line.lstrip().startswith("[") or not first_line.rstrip().endswith("}"):
        text = source if isinstance(source, str) else read_text(source)
        yield from _parse_json_values(_FENCE_LINE.sub("", text) if CODE_FENCE in text else text)
        return
    all_lines = chain([(first_number, first_line)], content)
    for batch in batched(all_lines, _JSON_OBJECTS_PER_CALL, strict=False):
        numbers, texts = zip(*batch, strict=True)
        values = _try_parse_objects(",".join(texts), len(texts))  # one call is faster
        yield from zip(numbers, values or map(_parse_json_line, texts), strict=True)


def _try_parse_objects(text: str, count: int) -> list[Record] | None:
    """Return the comma-separated objects in `text`, or None unless it has exactly `count`."""
    with suppress(ValueError, RecursionError):
        values: list[Record] = json.loads(f"[{text}]")
        if len(values) == count and set(map(type, values)) == {dict}:
            return values
    return None


def _parse_json_line(line: str) -> Record | RowParseError:
    try:
        return _require_object(json.loads(line))
    except (ValueError, RecursionError) as error:
        return _wrap_json_error(error)


def _parse_json_values(text: str) -> NumberedRecords:
    """Yield the elements of the array in `text`, or its concatenated values."""
    body = text.strip()
    line_number = text.count("\n", 0, len(text) - len(text.lstrip())) + 1
    if body.startswith("[") and body.endswith("]"):
        body = body[1:-1]
    # An indented array splits at the indentation of its objects, and is parsed in batches.
    if indentation := re.match(r"\r?(\n[ \t]*\{)", body):
        object_texts, parsed_count = body.split(indentation[1])[1:], 0
        for batch in batched(object_texts, _JSON_OBJECTS_PER_CALL, strict=False):
            values = _try_parse_objects("{" + "{".join(batch).rstrip(", \r\n"), len(batch))
            if not values:
                break
            for object_text, value in zip(batch, values, strict=True):
                yield line_number + 1, value
                line_number += object_text.count("\n") + 1
            parsed_count += len(batch)
        body = indentation[1].join(["", *object_texts[parsed_count:]])
    decode = json.JSONDecoder().raw_decode
    start = end = 0
    while (separator := _JSON_SEPARATOR.match(body, end)) and separator.end() < len(body):
        line_number += body.count("\n", start, separator.end())
        start = separator.end()
        try:
            value, end = decode(body, start)
        except (ValueError, RecursionError) as error:
            line_number += body.count("\n", start, getattr(error, "pos", start))
            yield line_number, _wrap_json_error(error)
            return
        yield line_number, _require_object(value)


@contextmanager
def _allow_large_csv_fields() -> Iterator[None]:
    """Raise the process-wide `csv.field_size_limit` for the block. Do not yield inside it."""
    previous_limit = csv.field_size_limit(MAX_FILE_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(previous_limit)


def has_literal_quotes(lines: Iterable[str]) -> bool:
    """Return whether the quotes in tab-separated `lines` are plain text, not CSV quoting.

    They are if all lines have the same width, and CSV quoting is invalid or would join lines.
    """
    tab_counts: set[int] = set()

    def count_tabs() -> Iterator[str]:
        for line in lines:
            if line.strip("\r\n"):
                tab_counts.add(line.count("\t"))
            if len(tab_counts) > 1:
                return
            yield line

    counted_lines = count_tabs()
    reader = csv.reader(counted_lines, delimiter="\t", strict=True)
    try:
        with _allow_large_csv_fields():
            is_literal = sum(1 for _ in reader) < reader.line_num and tab_counts != {0}
    except csv.Error:
        is_literal = True
        deque(counted_lines, maxlen=0)
    return is_literal and len(tab_counts) == 1


def parse_csv_rows(
    lines: Iterable[str], first_line: int, **dialect: Any
) -> Iterator[tuple[int, list[str] | RowParseError]]:
    """Yield `(line, cells)` for each non-blank row of `lines`, which start at `first_line`.

    `dialect` holds arguments of `csv.reader`. Invalid CSV yields an error, and ends the rows.
    """
    reader = csv.reader(lines, strict=True, **dialect)
    line_number = first_line
    while True:
        rows: list[tuple[int, list[str] | RowParseError]] = []
        batch_start = line_number
        with _allow_large_csv_fields():
            try:
                for cells in islice(reader, BATCH_SIZE):
                    if "".join(cells).strip(PADDING):
                        rows.append((line_number, cells))
                    line_number = first_line + reader.line_num
            except csv.Error as error:
                cause, remedy = f"invalid CSV ({error})", "double each quote within a quoted cell"
                rows.append((line_number, RowParseError("unreadable", cause, remedy)))
                batch_start = line_number
        yield from rows
        if line_number == batch_start:
            return


def _iter_lines(source: str | Path) -> Iterator[str]:
    """Yield the lines of a text or file with their line ends, which may be LF, CRLF or CR."""
    if isinstance(source, str):
        yield from io.StringIO(source, newline="")
        return
    for _, line in read_lines(source):
        yield from io.StringIO(line, newline="") if "\r" in line[:-2] else [line]


def parse_csv_records(
    source: str | Path, is_header: Callable[[list[str]], bool]
) -> NumberedRecords:
    """Yield the records of a text or a file.

    The header is the first leading line that satisfies `is_header`, or else the first line.
    """
    lines = _iter_lines(source)
    head = list(islice(lines, HEADER_SEARCH_LINES))
    header = find_header(head, is_header) or find_header(head, any)
    if not header:
        return
    body_start = header.line_index + 1
    is_unquoted = False
    if header.delimiter == "\t" and ESCAPE_COLUMN not in header.names:
        is_unquoted = has_literal_quotes(islice(_iter_lines(source), header.line_index, None))
    rows = parse_csv_rows(
        chain(head[body_start:], lines),
        body_start + 1,
        delimiter=header.delimiter,
        quoting=csv.QUOTE_NONE if is_unquoted else csv.QUOTE_MINIMAL,
        skipinitialspace=f"{header.delimiter} " in head[header.line_index],
    )
    yield from _name_cells(header.names, body_start, rows)


def _name_cells(
    names: list[str], header_line: int, rows: Iterable[tuple[int, list[Any] | RowParseError]]
) -> NumberedRecords:
    """Yield each of `rows` as a record with the keys `names`."""
    if duplicates := [name for name in names if name and names.count(name) > 1]:
        cause = f"duplicate column {quote_value(duplicates[0])}"
        yield header_line, RowParseError("columns", cause, "rename one")
        return
    width = max(index for index, name in enumerate(names, 1) if name or index == 1)
    keys = list(map(unescape_formula, names)) if ESCAPE_COLUMN in names else names
    previous_gap = 0
    for line, cells in rows:
        if isinstance(cells, RowParseError):
            yield line, cells
        elif cells == [CODE_FENCE] or (cells == names and width > 1):
            continue
        elif any(cells[len(names) :]) or (len(cells) < width and len(cells) <= previous_gap + 1):
            # A short row that fits into the gap of the row before it may be that row's remainder.
            cause = f"expected {width} cells as in the header, got {len(cells)}"
            remedy = "quote the cells that contain a delimiter or a line break"
            yield line, RowParseError("columns", cause, remedy)
        else:
            previous_gap = max(width - len(cells), 0)
            padded_cells = chain(cells, repeat(""))
            record = {key: cell for key, cell in zip(keys, padded_cells, strict=False) if key}
            if record.pop(ESCAPE_COLUMN, None):
                record = {key: unescape_formula(cell) for key, cell in record.items()}
            yield line, record


def parse_xlsx_rows(data: bytes) -> list[list[Any]]:
    """Return the rows of the only table in the workbook `data`, with integral numbers as `int`."""
    try:
        from python_calamine import CalamineError, load_workbook
    except ImportError as error:
        raise _wrap_import_error("Excel", error) from error
    try:
        workbook = load_workbook(io.BytesIO(data))
        sheets = (
            workbook.get_sheet_by_name(name, load_merged_cells=False)
            for name in workbook.sheet_names
        )
        worksheets = {
            sheet.name: rows for sheet in sheets if (rows := sheet.to_python(skip_empty_area=False))
        }
    except CalamineError as error:
        cause = f"invalid Excel workbook ({summarize_exception(error)})"
        raise RowParseError("unreadable", cause, "save it as .xlsx or CSV") from error
    # Beside a table, a worksheet of one column holds notes.
    worksheets = {name: rows for name, rows in worksheets.items() if len(rows[0]) > 1} or worksheets
    if len(worksheets) > 1:
        cause = (
            f"expected 1 worksheet with a table, got {format_list(map(quote_value, worksheets))}"
        )
        raise RowParseError("unreadable", cause, "save one worksheet per file")
    return [list(map(_narrow_float, row)) for rows in worksheets.values() for row in rows]


def _narrow_float(value: Any) -> Any:
    """Return `value` as an `int` if it is an integer that Excel's 15 digits hold exactly."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return int(value)
    return value


def parse_xlsx_records(data: bytes, is_header: Callable[[list[str]], bool]) -> NumberedRecords:
    """Yield the records of the workbook `data`, with a header as in `parse_csv_records`."""
    try:
        all_rows = enumerate(parse_xlsx_rows(data), 1)
    except RowParseError as error:
        yield 0, error
        return
    rows = [(line, cells) for line, cells in all_rows if any(cell != "" for cell in cells)]
    head = [[str(cell).strip(PADDING) for cell in cells] for _, cells in rows[:HEADER_SEARCH_LINES]]
    if head:
        index = next((index for index, names in enumerate(head) if is_header(names)), 0)
        yield from _name_cells(head[index], rows[index][0], rows[index + 1 :])


def _wrap_import_error(format_name: str, error: ImportError) -> RowParseError:
    cause = f"reading {format_name} requires the module {error.name}, which is not installed"
    return RowParseError("unreadable", cause, "save the file as tab-separated text")


def parse_parquet_batches(source: bytes | Path) -> Iterator[RecordBatch]:
    """Yield the rows of a Parquet file, numbered from 1. Raise `RowParseError` if it is invalid."""
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise _wrap_import_error("Parquet", error) from error
    if isinstance(source, Path):
        register_input(source)
    try:
        file = pyarrow.parquet.ParquetFile(
            pyarrow.BufferReader(source) if isinstance(source, bytes) else source
        )
        range_indexes = {
            name: values
            for name, values in _get_range_indexes(file.schema_arrow.pandas_metadata or {}).items()
            if len(values) == file.metadata.num_rows  # else the rows were filtered after pandas
        }
        start = 0
        for batch in file.iter_batches(BATCH_SIZE):
            stop = start + batch.num_rows
            columns = {name: list(values[start:stop]) for name, values in range_indexes.items()}
            columns |= batch.to_pydict()
            columns.pop("__index_level_0__", None)
            yield RecordBatch(range(start + 1, stop + 1), dict(columns))
            start = stop
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        cause = f"invalid Parquet ({summarize_exception(error)})"
        raise RowParseError("unreadable", cause, "export it again") from error


def _get_range_indexes(pandas_metadata: Record) -> dict[str, range]:
    """Return the named `RangeIndex` levels, which pandas stores as metadata and not as columns."""
    return {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in pandas_metadata.get("index_columns", ())
        if isinstance(index, dict) and index.get("name") is not None
    }


def parse_parquet_records(source: bytes | Path) -> NumberedRecords:
    """Yield the records of a Parquet file, numbered from 1."""
    try:
        for batch in parse_parquet_batches(source):
            yield from batch.iter_records()
    except RowParseError as error:
        yield 0, error


def iter_dataframe_batches(frame: pd.DataFrame) -> Iterator[RecordBatch]:
    """Yield the rows of `frame`, numbered from 1, with None for missing values."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    if not frame.columns.is_unique:
        name = frame.columns[frame.columns.duplicated()][0]
        raise CheckThatError(
            f"the DataFrame has a duplicate column {quote_value(name)}; rename one"
        )
    columns: dict[str, Sequence[Any]] = {}
    for column_name, column in frame.items():
        values = column.to_numpy(dtype=object).tolist()
        if column.hasnans:
            pairs = zip(values, column.isna().tolist(), strict=True)
            values = [None if is_missing else value for value, is_missing in pairs]
        if column.dtype == object:  # it may hold NumPy arrays and scalars
            values = [value.tolist() if hasattr(value, "tolist") else value for value in values]
        columns[str(column_name)] = values
    table = RecordBatch(range(1, len(frame) + 1), columns)
    for start in range(0, len(frame), BATCH_SIZE):
        yield table.select_rows(start, start + BATCH_SIZE)


def iter_dataframe_records(frame: pd.DataFrame) -> NumberedRecords:
    """Yield the records of `frame`, numbered from 1, with None for missing values."""
    for batch in iter_dataframe_batches(frame):
        yield from batch.iter_records()
