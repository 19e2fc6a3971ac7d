"""The resolve step for delimited rows, whose fields are identified by position."""

from collections.abc import Iterator, Sequence
from itertools import islice

from checkthat.core.errors import format_count, quote_value
from checkthat.core.text import fold_label, is_number
from checkthat.formats.columns import DeclaredColumns
from checkthat.formats.context import InvalidLine, RowParseError
from checkthat.formats.delimited import Block, DelimitedItem, Line, iter_lines
from checkthat.formats.fields import PADDING, parse_id, parse_integer
from checkthat.formats.json_runs import NamedItem, batch_records
from checkthat.formats.named_rows import add_in_bulk, add_named_rows, reject_second_label_column
from checkthat.formats.run_builder import RunBuilder
from checkthat.formats.scored import THRESHOLDS_PREFIX, add_metadata
from checkthat.formats.tables import (
    CODE_FENCE,
    ESCAPE_COLUMN,
    Record,
    RecordBatch,
    parse_nested_cell,
    unescape_formula,
)
from checkthat.formats.tsv_headers import has_layout_order, is_title, resolve_header
from checkthat.formats.tsv_layouts import Layout, list_groups

_MAX_TITLE_LINES = 5
_SAMPLE_LINES = 30


def add_delimited_rows(
    items: Sequence[DelimitedItem], builder: RunBuilder, layout: Layout, declared: DeclaredColumns
) -> bool:
    """Add `items` to `builder` as rows of `layout`, or as the table that their header describes.

    Return whether they are a table, such as CSV, to which the formatting rules of uploads do not
    apply. `declared` assigns fields to names in a header.
    """
    reader = _RowReader(items, builder, layout, declared)
    reader.read()
    return reader.is_table


class _RowReader:
    """The state of resolving one file's lines."""

    def __init__(
        self,
        items: Sequence[DelimitedItem],
        builder: RunBuilder,
        layout: Layout,
        declared: DeclaredColumns,
    ):
        self.items, self.builder, self.layout, self.declared = items, builder, layout, declared
        self.task, self.context = builder.task, builder.context
        self.labels = builder.validator.labels
        self.title_lines: list[int] = []
        self.has_rows = self.has_header = self.is_table = False
        self.valid_ids: set[str] = set()
        builder.scored = self._detect_scores()
        self.columns = layout.columns
        if builder.scored:
            self.columns = (*(name.replace("labels", "label") for name in layout.columns), "score")
        self.superseded_lines = self._find_superseded_lines()

    def read(self) -> None:
        """Add all rows to the builder."""
        for index, item in enumerate(self.items):
            if isinstance(item, Block):
                add_in_bulk(item, self._add_clean_rows, self._read_block)
            elif isinstance(item, InvalidLine):
                self.context.line = item.number
                self.builder.reject_row(item.error)
            elif not self._read_line(item, index):
                break
        for line_number in self.title_lines:
            self.context.line = line_number
            if self.has_rows or self.has_header:
                self.context.report_recoverable("header", "a title above the rows", "remove it")
            else:
                self.context.report_error(self._create_width_error(1))
        if self.layout.header and not self.has_header and not self.builder.scored:
            self.context.line = 1
            remedy = f"start with the columns {', '.join(self.layout.header)}"
            self.context.report_recoverable("header", "the header is missing", remedy)

    def _is_numeric(self, cell: str) -> bool:
        return is_number(cell) and cell not in self.task.labels

    def _detect_scores(self) -> bool:
        """Return whether most of the first rows have a number after the layout's columns."""
        width = len(self.layout.columns)
        number_count = 3 if self.layout.columns[-1] == "end" else 1
        scored_count = unscored_count = 0
        has_score_header = False
        lines: Iterator[Line] = filter(lambda line: line.cells, iter_lines(self.items))
        head = self.items[:_SAMPLE_LINES]
        if all(_get_width(item) <= width for item in head):
            lines = islice(lines, 1)  # only a metadata line can make it scored
        for line in islice(lines, _SAMPLE_LINES):
            cells = line.cells
            if line.text.startswith(THRESHOLDS_PREFIX):
                return True
            if not any(map(is_number, cells)):
                has_score_header |= len(cells) > width and fold_label(cells[-1]) == "score"
            elif len(cells) > width and all(map(self._is_numeric, cells[-number_count:])):
                scored_count += 1
            elif len(cells) != width or line.text.count(line.delimiter) != width:
                unscored_count += 1  # a row with an empty extra cell may lack its score
        return scored_count > (0 if has_score_header else unscored_count)

    def _find_superseded_lines(self) -> set[int]:
        """Return the lines that a later one with the same key replaces, if the task allows that."""
        label_role = "label" if self.task.kind == "genre" and "label" in self.columns else "labels"
        if "conflict" not in self.task.accepts or label_role not in self.columns:
            return set()
        key_width = self.columns.index(label_role)
        line_by_key: dict[tuple[str, ...], int] = {}
        superseded_lines = set()
        for line in iter_lines(self.items):
            key = tuple(line.cells[:key_width])
            if key in line_by_key and key and len(key) == key_width:
                superseded_lines.add(line_by_key[key])
            line_by_key[key] = line.number
        return superseded_lines

    def _add_clean_rows(self, block: Block) -> bool:
        """Add the rows of `block` if all are clean. Return whether they are."""
        layout, width = self.layout, len(self.columns)
        has_delimiter = self.is_table or block.delimiter == layout.delimiter
        is_plain = not layout.inclusive_end and {"spans", "text", "groups"}.isdisjoint(self.columns)
        if not (has_delimiter and is_plain and self.superseded_lines.isdisjoint(block.lines)):
            return False
        columns = dict(zip(self.columns, block.columns, strict=False))
        if layout.label_separator == block.delimiter and self.columns[-1] == "labels":
            label_cells = zip(block.lines, *block.columns[width - 1 :], strict=True)
            columns["labels"] = [
                [cell for cell in cells[1:] if cell is not None] for cells in label_cells
            ]
        elif len(block.columns) != width or None in block.columns[-1]:
            return False
        elif "labels" in columns:
            separator = layout.label_separator
            columns["labels"] = [cell and cell.split(separator) for cell in columns["labels"]]
        elif self.task.unit == "span":
            columns.setdefault("label", self.task.labels[:1] * len(block.lines))
        else:
            columns["label"] = list(zip(columns["label"], strict=True))
        if layout.is_boolean and "labels" in columns:
            if not all(names in (["true"], ["false"]) for names in columns["labels"]):
                return False
            columns["labels"] = [
                self.task.labels * (names == ["true"]) for names in columns["labels"]
            ]
        is_clean = self.builder.add_clean_rows(block.lines, columns)
        self.has_rows |= is_clean
        return is_clean

    def _read_block(self, block: Block) -> None:
        for line in block.iter_lines():
            self._read_line(line, None)

    def _read_line(self, line: Line, item_index: int | None) -> bool:
        """Read `line`, which is `items[item_index]` or in a block. Return whether to continue."""
        context, cells = self.context, line.cells
        context.line = line.number
        try:
            if line.number in self.superseded_lines:
                context.report_tolerated("conflict", "superseded by a later row", "remove it")
            elif line.text.startswith(THRESHOLDS_PREFIX):
                add_metadata(line.text, self.builder)
            elif not cells:
                context.report_recoverable("blank-line", "a blank line", "remove it")
            elif fields := self._resolve_header(cells):
                return self._read_header(line, fields, item_index)
            elif cells[0].startswith(("#", CODE_FENCE)) and not set(cells) & set(self.task.labels):
                context.report_recoverable("header", "a comment", "remove it")
            elif self._expects_title() and is_title(line, self.task, self.layout):
                self.title_lines.append(line.number)
            else:
                self.has_rows = True
                self._add_row(line)
        except RowParseError as error:
            self.has_rows = True
            self.builder.reject_row(error)
        return True

    def _expects_title(self) -> bool:
        return not (self.has_rows or self.has_header) and len(self.title_lines) < _MAX_TITLE_LINES

    def _resolve_header(self, cells: list[str]) -> list[str] | None:
        if tuple(cells) == self.layout.header:
            return list(self.layout.columns)
        is_name = cells[0].isalpha() or cells[0].lower().endswith("id")
        if cells[0].isdigit() or (self.has_rows and not is_name):
            return None
        return resolve_header(cells, self.layout, self.labels, self.declared)

    def _read_header(self, line: Line, fields: list[str], item_index: int | None) -> bool:
        """Handle a header. If its columns are not the layout's, add the rest, and return False."""
        is_first = not self.has_header and not self.builder.keys
        self.has_header = True
        if is_first and line.text == self.layout.delimiter.join(self.layout.header):
            return True
        following = self.items[item_index + 1 :] if item_index is not None else []
        next_line = next((row for row in iter_lines(following) if len(row.cells) > 1), None)
        shares_delimiter = not next_line or next_line.delimiter == line.delimiter
        is_partial = not shares_delimiter and len(fields) < len(self.layout.columns)
        is_positional = is_partial or has_layout_order(fields, self.layout)
        lists_labels = "labels" in self.layout.columns and self.task.multilabel
        if lists_labels and "label" in fields and len(fields) >= len(self.layout.columns):
            is_positional &= not shares_delimiter  # each row has one label of the list
        if not is_positional and (not is_first or item_index is None):
            raise RowParseError("unreadable", "a header below the first row", "remove it")
        if not is_positional or (is_first and shares_delimiter and line.delimiter in ",;|"):
            self.is_table = True
        else:
            remedy = f"write {', '.join(self.layout.header)}" if self.layout.header else "remove it"
            self.context.report_recoverable("header", "a header", remedy)
        if not is_positional:
            self._add_table(line.cells, fields, following)
        return is_positional

    def _add_table(
        self, names: list[str], fields: list[str], items: Sequence[DelimitedItem]
    ) -> None:
        """Add `items` as records, whose columns have `names` in the header, and hold `fields`."""
        self.builder.scored = False
        batches: list[NamedItem] = []
        for item in items:
            if isinstance(item, InvalidLine):
                batches.append(item)
            elif isinstance(item, Block) and _is_rectangular(item, names):
                batches.append(
                    RecordBatch(item.lines, dict(zip(names, item.columns, strict=False)))
                )
            else:
                lines = (
                    line
                    for line in iter_lines([item])
                    if line.cells not in ([], [CODE_FENCE], names)
                )
                batches += batch_records(
                    (line.number, self._name_cells(line.cells, names, fields[-1])) for line in lines
                )
        for batch in batches if ESCAPE_COLUMN in names else ():
            if isinstance(batch, RecordBatch):
                for key, cells in batch.columns.items():
                    batch.columns[key] = list(map(unescape_formula, cells))
        reject_second_label_column(batches, self.builder, self.declared)
        declared = tuple((name, field) for name, field in zip(names, fields, strict=True) if field)
        add_named_rows(batches, self.builder, declared, is_table=True)

    def _name_cells(
        self, cells: list[str], names: list[str], last_field: str
    ) -> Record | RowParseError:
        width = len(names)
        if len(cells) > width and last_field in ("label", "labels") and self.task.unit != "span":
            cells = [*cells[: width - 1], ",".join(cells[width - 1 :])]  # an unquoted list
        if len(cells) > width:
            cause = f"expected {width} cells as in the header, got {len(cells)}"
            return RowParseError("columns", cause, "quote the cells that contain the delimiter")
        return dict(zip(names, cells + [""] * width, strict=False))

    def _add_row(self, line: Line) -> None:
        cells = line.cells
        has_raw_text = "text" in self.columns and line.delimiter == "\t"
        if has_raw_text:  # quotes in the text are not CSV quoting
            cells = [cell.strip(PADDING) for cell in line.text.rstrip(PADDING).split("\t")]
        for record in self._iter_records(cells):
            self.builder.add_record(record)
        if self.is_table or (has_raw_text and len(cells) >= len(self.columns)):
            return
        if line.text != "\t".join(cells) or len(cells) < len(self.layout.columns):
            self._report_formatting(line)

    def _iter_records(self, cells: list[str]) -> Iterator[Record]:
        """Yield the records of one row: one, unless it has a `spans` column."""
        record, label_cells = self._assign_cells(cells)
        if record["id"] not in self.valid_ids:
            self.valid_ids.add(parse_id(record["id"], strict=True))
        record.pop("text", None)
        if "labels" in self.columns:
            record["labels"] = self._split_labels(label_cells)
        elif "label" not in self.columns or (self.layout.is_boolean and label_cells == ["true"]):
            record["label"] = self.task.labels[0]
        else:  # with spaces as the delimiter, `loaded language` is two cells
            record["label"] = " ".join(filter(None, label_cells))
        if "groups" in record:
            self._check_groups(record["groups"], record.get("labels", [record.get("label")]))
        if "spans" not in record:
            yield self._convert_end(record)
            return
        spans = parse_nested_cell(record["spans"] or "[]")
        is_pairs = isinstance(spans, list) and all(isinstance(span, list | tuple) for span in spans)
        if not is_pairs or any(len(span) != 2 for span in spans):
            cause = f"expected a list of (start, end) pairs, got {quote_value(record['spans'])}"
            raise RowParseError("columns", cause, "write [(0, 12), (27, 46)] or []")
        self.builder.add_article(record["id"])
        for start, end in spans:
            yield self._convert_end(record | {"start": start, "end": end})

    def _assign_cells(self, cells: list[str]) -> tuple[Record, list[str]]:
        """Return the cells by column, and those that the other columns leave for the labels."""
        columns = self.columns
        missing_columns = columns[len(cells) :]
        if not set(missing_columns) <= {"labels", "groups", "spans", "text"}:
            raise self._create_width_error(len(cells))
        cells = cells + [""] * len(missing_columns)
        label_column = "labels" if "labels" in columns else "label"
        if label_column not in columns:
            if len(cells) > len(columns):
                raise self._create_width_error(len(cells))
            return dict(zip(columns, cells, strict=True)), []
        start = columns.index(label_column)
        stop = len(cells) - (len(columns) - start - 1)
        label_cells = [] if "labels" in missing_columns else cells[start:stop]
        if label_column == "label" and len(label_cells) > 1 and any(map(is_number, label_cells)):
            raise self._create_width_error(len(cells))
        return dict(zip(columns, [*cells[:start], "", *cells[stop:]], strict=True)), label_cells

    def _split_labels(self, cells: list[str]) -> list[str]:
        """Return the label names in the `cells` of a `labels` column."""
        names = [name for cell in cells for name in self.labels.split_names(cell)]
        if not self.is_table:
            self._report_label_separators(names, cells)
        if not self.layout.is_boolean:
            return names
        value = fold_label(" ".join(names))
        if value not in ("true", "false"):
            cause = f"expected true or false, got {quote_value(' '.join(names))}"
            raise RowParseError("label", cause, "end the row with one of them")
        return list(self.task.labels) if value == "true" else []

    def _report_label_separators(self, names: list[str], cells: list[str]) -> None:
        separator = self.layout.label_separator
        if names != cells and names == list(filter(None, cells)) and separator == "\t":
            self.context.report_recoverable("padding", "extra spaces or tabs", "remove them")
        elif separator.join(names) != self.layout.delimiter.join(cells):
            remedy = f"separate labels with {quote_value(separator)} alone"
            self.context.report_recoverable("label-list", "a malformed list of labels", remedy)

    def _convert_end(self, record: Record) -> Record:
        """Return `record` with an exclusive end."""
        if self.layout.inclusive_end and "end" in record:
            record["end"] = parse_integer(record["end"], "end", self.context.report_recoverable) + 1
        return record

    def _check_groups(self, cell: str, names: list[str]) -> None:
        expected = list_groups(self.task, filter(None, map(self.labels.find_label, names)))
        groups = {group.strip(PADDING) for group in cell.split(self.layout.group_separator)}
        if groups - {""} != set(expected):
            cause = f"the groups {quote_value(cell)} are not those of the row's labels"
            remedy = f"write {self.layout.group_separator.join(expected)}"
            self.context.report_tolerated("group-mismatch", cause, remedy)

    def _report_formatting(self, line: Line) -> None:
        """Report how `line` differs from its cells joined by the layout's delimiter."""
        context, cells, delimiter = self.context, line.cells, self.layout.delimiter
        joined = delimiter.join(cells)
        padded = joined + delimiter * (len(self.layout.columns) - len(cells))
        # The official scorer of frames requires exactly one tab after an id without labels.
        report_trailing = (
            context.report_recoverable if len(cells) == 1 else context.report_tolerated
        )
        if line.delimiter != delimiter and len(cells) > 1:
            cause = f"columns are separated by {quote_value(line.delimiter)}"
            context.report_recoverable("separator", cause, f"use {quote_value(delimiter)}")
        elif delimiter != "\t":
            return
        elif '"' in line.text:
            context.report_recoverable("quotes", "quoted cells", "remove the quotes")
        elif line.text == joined and self.layout.label_separator != "\t":
            report_trailing("empty-column", "the empty last column is missing", "end with a tab")
        elif line.text not in (padded, joined):
            report = report_trailing if line.text.rstrip() == joined else context.report_recoverable
            report("padding", "extra spaces or tabs", "remove them")

    def _create_width_error(self, cell_count: int) -> RowParseError:
        expected = format_count(len(self.columns), "column")
        cause = f"expected {expected} in a row of {self.task.name}, got {cell_count}"
        return RowParseError("columns", cause, f"write {', '.join(self.columns)}")


def _get_width(item: DelimitedItem) -> int:
    if isinstance(item, InvalidLine):
        return 0
    return len(item.columns if isinstance(item, Block) else item.cells)


def _is_rectangular(block: Block, names: list[str]) -> bool:
    """Return whether `block` has the width of the header `names`, and no blank or header line."""
    has_width = len(block.columns) == len(names) and None not in block.columns[-1]
    return has_width and "" not in block.columns[0] and names[0] not in block.columns[0]
