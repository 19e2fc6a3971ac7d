"""Records and batches of them, the encoding of their cells, and their serialization as tables."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeIs

from checkthat.core.text import is_number
from checkthat.formats.context import RowParseError

if TYPE_CHECKING:
    import pandas as pd

type Record = dict[str, Any]
type NumberedRecords = Iterable[tuple[int, Record | RowParseError]]
"""Pairs of a 1-based line number and the record on that line, or the error that replaces it."""

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv", ".parquet")
"""The suffixes that `serialize_table` writes."""
XLSX_SUFFIX = ".xlsx"
PARQUET_MAGIC = b"PAR1"
CODE_FENCE = "```"
BATCH_SIZE = 1024
"""Rows per batch: the columns of a batch stay in the processor's cache."""
ESCAPE_COLUMN = "apostrophe_escaped"
"""The CSV column that marks the rows to which `escape_formula` added an apostrophe."""

_FORMULA = re.compile(r"'*\s*[-=+@]")


class RecordBatch(NamedTuple):
    """Consecutive records with the same keys, stored by column, with their line numbers."""

    lines: Sequence[int]
    columns: dict[str, Sequence[Any]]

    def iter_records(self) -> Iterator[tuple[int, Record]]:
        """Yield `(line, record)` for each record."""
        for line, *values in zip(self.lines, *self.columns.values(), strict=True):
            yield line, dict(zip(self.columns, values, strict=True))

    def select_rows(self, start: int, stop: int) -> RecordBatch:
        """Return the batch of the records with an index in `[start, stop)`."""
        columns = {name: values[start:stop] for name, values in self.columns.items()}
        return RecordBatch(self.lines[start:stop], columns)


def parse_nested_cell(cell: Any) -> Any:
    """Return the list or object that `cell` holds as JSON or as a Python literal; else `cell`."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{", CODE_FENCE)):
        import ast

        literal = re.sub(r"^```\w*|```$", "", cell.strip()).strip()
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse_nested_cell(parse(literal))
    if isinstance(cell, dict) and isinstance(cell.get("start"), list):
        with suppress(TypeError, ValueError):  # one list per field, as in Hugging Face data sets
            rows = zip(*cell.values(), strict=True)
            return [dict(zip(cell, values, strict=True)) for values in rows]
    return cell


def is_dataframe(value: object) -> TypeIs[pd.DataFrame]:
    """Return whether `value` is a DataFrame, without importing pandas."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def escape_formula(cell: str) -> str:
    """Return `cell` with a leading apostrophe if a spreadsheet would evaluate it as a formula."""
    return "'" + cell if _FORMULA.match(cell) and not is_number(cell) else cell


def unescape_formula(cell: Any) -> Any:
    """Return `cell` without the apostrophe that `escape_formula` adds."""
    if isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell):
        return cell[1:]
    return cell


def _encode_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, default=str, indent=indent)


def _format_cell(value: object) -> str:
    if isinstance(value, list | dict):
        return _encode_json(value)
    return "" if value is None else str(value)


def serialize_table(records: Sequence[Record], suffix: str, columns: Iterable[str] = ()) -> bytes:
    """Return `records` in the format of `suffix`, one of `TABLE_SUFFIXES`.

    `columns` come first, and are written even if no record has them.
    """
    if suffix == ".json":
        return (_encode_json(records, 1) + "\n").encode()
    if suffix in JSON_SUFFIXES:
        return "".join(_encode_json(record) + "\n" for record in records).encode()
    names = list(dict.fromkeys(chain(columns, *records)))
    if suffix == ".parquet":
        return _serialize_parquet(
            {name: [record.get(name) for record in records] for name in names}
        )
    return _serialize_csv(records, names, "\t" if suffix == ".tsv" else ",")


def _serialize_csv(records: Sequence[Record], names: list[str], delimiter: str) -> bytes:
    """Return CSV. It ends in `ESCAPE_COLUMN` if that is in `names`, or if any cell is escaped."""
    data_names = [name for name in names if name != ESCAPE_COLUMN]
    header = list(map(escape_formula, data_names))
    rows, markers = [], []
    for record in records:
        cells = [_format_cell(record.get(name)) for name in data_names]
        rows.append(list(map(escape_formula, cells)))
        markers.append("" if rows[-1] == cells else "true")
    # The column also marks a file as quoted, whose lines could otherwise be taken for rows.
    is_ambiguous = delimiter == "\t" and any("\t" in cell for cells in rows for cell in cells)
    if header != names or any(markers) or is_ambiguous:
        header.append(ESCAPE_COLUMN)
        for row, marker in zip(rows, markers, strict=True):
            row.append(marker)
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows([header, *rows])
    return buffer.getvalue().encode()


def _serialize_parquet(columns: dict[str, list[Any]]) -> bytes:
    import pyarrow.parquet

    arrays = {}
    for name, values in columns.items():
        if not any(isinstance(value, dict) for value in values):
            with suppress(pyarrow.ArrowException, OverflowError):
                arrays[name] = pyarrow.array(values)
        if name not in arrays:  # a column has one type, so mixed or free-form values become JSON
            arrays[name] = [
                value if isinstance(value, str | None) else _encode_json(value) for value in values
            ]
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(arrays), buffer)
    return buffer.getvalue()
