"""The parser of delimited text: it splits lines into cells, and assigns them no meaning."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, groupby, zip_longest
from typing import Any, NamedTuple

from checkthat.formats.columns import find_header, is_run_header
from checkthat.formats.context import FatalParseError, InvalidLine, ParseContext, RowParseError
from checkthat.formats.fields import PADDING
from checkthat.formats.record_parsers import has_literal_quotes, parse_csv_rows
from checkthat.formats.tables import BATCH_SIZE

MAX_ROWS = 3_000_000

_MIN_BLOCK_LINES = 4
_MAX_BLOCK_WIDTH = 64
_PADDING_WITHOUT_TAB = PADDING.replace("\t", "")
_NUMBERED_ROW = re.compile(r"[0-9]+\t\S")
# The first comma or semicolon is the delimiter, unless a space separates cells before it.
_FIRST_DELIMITER = re.compile(r'(?:"[^"]*"|[^,; ]*) *([,;])')


class Line(NamedTuple):
    """One line. Its `cells` have no quotes or padding, and omit trailing empty ones."""

    number: int
    cells: list[str]
    delimiter: str
    text: str


class Block(NamedTuple):
    """Consecutive lines, stored by column. Cells retain padding; a short line ends in Nones."""

    lines: Sequence[int]
    columns: list[Sequence[Any]]
    delimiter: str

    def iter_lines(self) -> Iterator[Line]:
        """Yield the block's lines."""
        for number, cells in zip(self.lines, zip(*self.columns, strict=True), strict=True):
            width = cells.index(None) if cells[-1] is None else len(cells)
            yield create_line(number, cells[:width], self.delimiter)

    def select_rows(self, start: int, stop: int) -> Block:
        """Return the block of the lines with an index in `[start, stop)`."""
        columns = [column[start:stop] for column in self.columns]
        while columns and set(columns[-1]) == {None}:
            columns.pop()
        return Block(self.lines[start:stop], columns, self.delimiter)


type DelimitedItem = Line | Block | InvalidLine


def _trim_cells(raw_cells: Iterable[str]) -> list[str]:
    cells = [cell.strip(PADDING) for cell in raw_cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def create_line(number: int, raw_cells: Sequence[str], delimiter: str) -> Line:
    """Return the line with the given `number` and untrimmed cells."""
    return Line(number, _trim_cells(raw_cells), delimiter, delimiter.join(raw_cells))


def _detect_delimiter(line: str) -> str:
    if "\t" in line.rstrip(PADDING):
        return "\t"
    match = _FIRST_DELIMITER.match(line.lstrip(_PADDING_WITHOUT_TAB))
    return match[1] if match else " "


def split_cells(line: str, delimiter: str | None = None) -> tuple[list[str], str]:
    """Return the trimmed cells of `line`, and the `delimiter`, which by default is detected."""
    delimiter = delimiter or _detect_delimiter(line)
    line = line.strip(_PADDING_WITHOUT_TAB)
    if '"' not in line and delimiter != " ":
        return _trim_cells(line.split(delimiter)), delimiter
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error as error:
        raise RowParseError(
            "columns", f"invalid row ({error})", "write one row per line"
        ) from error
    return _trim_cells(cells), delimiter


def parse_delimited(
    text: str, context: ParseContext, delimiter: str | None = None
) -> list[DelimitedItem]:
    """Return the lines of `text`. Its first line, and those up to a header, are never in a block.

    Without a `delimiter`, a header's applies to the lines below it; else each line has its own.
    """
    lines = _split_lines(text, context)
    starts_with_row = _NUMBERED_ROW.match(text)
    header = None if starts_with_row else find_header(lines, is_run_header)
    body_start = header.line_index + 1 if header else 0
    items = list(_parse_lines(lines, 0, max(body_start - 1, 0), delimiter))
    if header:
        items += _parse_lines(lines, header.line_index, body_start, delimiter or header.delimiter)
        first_row = next(filter(str.strip, lines[body_start : body_start + 5]), "")
        if not delimiter and "\t" not in first_row.partition(header.delimiter)[0]:
            delimiter = header.delimiter
    if header and delimiter and '"' in text:
        body = [line + "\n" for line in lines[body_start:]]
        quoting: int = csv.QUOTE_NONE
        if delimiter != "\t" or not has_literal_quotes(lines[header.line_index :]):
            context.line = text.count("\n", 0, text.index('"')) + 1
            context.report_recoverable("quotes", "quoted cells", "remove the quotes")
            quoting = csv.QUOTE_MINIMAL
        dialect = {"delimiter": delimiter, "quoting": quoting, "skipinitialspace": True}
        return [*items, *group_rows(parse_csv_rows(body, body_start + 1, **dialect), delimiter)]
    head_end = min(max(body_start, 1), len(lines))
    items += _parse_lines(lines, body_start, head_end, delimiter)
    for start in range(head_end, len(lines), BATCH_SIZE):
        items += _parse_blocks(lines, start, min(start + BATCH_SIZE, len(lines)), delimiter)
    return items


def _split_lines(text: str, context: ParseContext) -> list[str]:
    """Return the lines of `text` without their line ends, and report nonstandard line ends."""
    if "\r" in text:
        context.line = text.count("\n", 0, text.index("\r")) + 1
        # The official scorers read CR CR LF as a blank line after each row.
        report = context.report_recoverable if "\r\r\n" in text else context.report_tolerated
        report("line-ends", "CRLF or CR line ends", "end lines with LF")
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_ROWS:
        raise FatalParseError(f"over the limit of {MAX_ROWS:,} rows", "split the file by language")
    lines = text.split("\n")
    if not lines[-1]:
        return lines[:-1]
    context.line = len(lines)
    context.report_tolerated("final-newline", "no final newline", "end the last line with LF")
    return lines


def _parse_lines(
    lines: Sequence[str], start: int, stop: int, delimiter: str | None
) -> Iterator[DelimitedItem]:
    for number, text in enumerate(lines[start:stop], start + 1):
        try:
            yield Line(number, *split_cells(text, delimiter), text)
        except RowParseError as error:
            yield InvalidLine(number, error)


def _parse_blocks(
    lines: Sequence[str], start: int, stop: int, delimiter: str | None
) -> Iterator[DelimitedItem]:
    """Yield `lines[start:stop]` as one block if they are regular; else bisect them."""
    if stop - start < _MIN_BLOCK_LINES:
        yield from _parse_lines(lines, start, stop, delimiter)
        return
    block_delimiter = delimiter or _detect_delimiter(lines[start])
    if lines[start].count("\t") == 1 and not delimiter:  # an id with an empty list of labels
        block_delimiter = "\t"
    if columns := _split_columns(lines[start:stop], block_delimiter):
        yield Block(range(start + 1, stop + 1), columns, block_delimiter)
        return
    middle = (start + stop) // 2
    yield from _parse_blocks(lines, start, middle, delimiter)
    yield from _parse_blocks(lines, middle, stop, delimiter)


def _split_columns(lines: Sequence[str], delimiter: str) -> list[Sequence[Any]] | None:
    """Return the columns of `lines`, or None if some line has quotes or another delimiter."""
    width = lines[0].count(delimiter) + 1
    if delimiter == " " or width == 1:
        return None
    text = (delimiter + "\n").join(lines)
    if '"' in text or (delimiter != "\t" and "\t" in text):
        return None
    cells = text.split(delimiter)
    # Each line's first cell retains the line end before it, unless some line has another width.
    first_column = "".join(cells[::width]).split("\n")
    if len(cells) == width * len(lines) and len(first_column) == len(lines):
        return [first_column, *(cells[index::width] for index in range(1, width))]
    rows = [line.split(delimiter) for line in lines]
    if min(map(len, rows)) < 3 or max(map(len, rows)) > _MAX_BLOCK_WIDTH:
        return None
    return list(zip_longest(*rows))


def group_rows(
    rows: Iterable[tuple[int, list[str] | RowParseError]], delimiter: str
) -> Iterator[DelimitedItem]:
    """Yield `(line, cells)` pairs as blocks of equal width."""
    for width, group in groupby(rows, lambda row: isinstance(row[1], list) and len(row[1])):
        for batch in batched(group, BATCH_SIZE, strict=False):
            numbers, values = zip(*batch, strict=True)
            if width:
                yield Block(numbers, list(zip(*values, strict=True)), delimiter)
            else:
                yield from map(InvalidLine, numbers, values, strict=True)


def iter_lines(items: Iterable[DelimitedItem]) -> Iterator[Line]:
    """Yield the valid lines of `items`, including those of blocks."""
    for item in items:
        if isinstance(item, Block):
            yield from item.iter_lines()
        elif isinstance(item, Line):
            yield item
