"""The resolve step: parsed records become the rows of one task."""

from checkthat.core.diagnostics import Severity
from checkthat.core.errors import format_option, quote_value
from checkthat.core.tasks import Task
from checkthat.formats.columns import DeclaredColumns
from checkthat.formats.context import FatalParseError, RowParseError
from checkthat.formats.delimited import iter_lines
from checkthat.formats.json_runs import report_nonstandard_records
from checkthat.formats.named_rows import add_named_rows
from checkthat.formats.parsing import FORMAT_TITLES, ParsedRun
from checkthat.formats.registry import get_row_format
from checkthat.formats.run_builder import RunBuilder
from checkthat.formats.tables import NumberedRecords
from checkthat.formats.tsv import add_delimited_rows
from checkthat.formats.tsv_layouts import get_default_layout


def add_parsed_rows(
    parsed: ParsedRun,
    builder: RunBuilder,
    label_column: str | None = None,
    *,
    use_default_layout: bool = False,
) -> None:
    """Add the records of `parsed` to `builder`. If they are unreadable, make it unusable.

    Delimited rows are in the layout of the task's uploads, unless `use_default_layout` is set.
    """
    try:
        if parsed.error:
            raise parsed.error
        if label_column and parsed.column_names and not parsed.has_column(label_column):
            cause = f"found no column {quote_value(label_column)}"
            raise FatalParseError(cause, f"check {format_option('label_column')}")
        declared = _list_declared_columns(builder.task, label_column)
        if parsed.format in ("tsv", "xlsx"):
            _add_delimited(parsed, builder, declared, use_default_layout)
        elif parsed.format == "conll":
            from checkthat.formats.conll_rows import add_conll_rows

            _report_format(builder, parsed.format)
            add_conll_rows(parsed.items, builder)
        else:
            _add_named(parsed, builder, declared)
    except FatalParseError as error:
        builder.reject_file(error)


def add_custom_rows(records: NumberedRecords, builder: RunBuilder) -> None:
    """Add the `records` that a row format's own parser yields to `builder`."""
    try:
        for builder.context.line, record in records:
            if isinstance(record, RowParseError):
                builder.reject_row(record)
            else:
                builder.add_record(record)
    except FatalParseError as error:
        builder.reject_file(error)


def _list_declared_columns(task: Task, label_column: str | None) -> DeclaredColumns:
    """Return the column names that the task's header and `label_column` assign to fields."""
    fields = {
        name: "labels" if role == "spans" else role
        for name, role in zip(task.header, task.columns, strict=False)
        if role != "groups" and not (label_column and role in ("label", "labels", "spans"))
    }
    if label_column:
        fields[label_column] = "label"
    return tuple(fields.items())


def _report_format(builder: RunBuilder, input_format: str) -> None:
    """Report that the file is in `input_format`, which is not that of the task's uploads."""
    remedy = f"an upload is {get_row_format(builder.task).describe(builder.task)}"
    builder.context.line = 0
    builder.context.report_recoverable("format", f"read as {FORMAT_TITLES[input_format]}", remedy)


def _copy_diagnostics(parsed: ParsedRun, builder: RunBuilder, strict_code: str = "") -> None:
    """Report the parser's diagnostics for the task. Those with `strict_code` are not tolerated."""
    context = builder.context
    for group, _ in parsed.diagnostics.iter_groups():
        for severity, code, _, context.line, cause, remedy, _ in group:
            if code == "quotes" and builder.task.delimiter != "\t":
                continue
            if severity is Severity.RECOVERABLE or code == strict_code:
                context.report_recoverable(code, cause, remedy)
            else:
                context.report_tolerated(code, cause, remedy)


def _add_delimited(
    parsed: ParsedRun, builder: RunBuilder, declared: DeclaredColumns, use_default_layout: bool
) -> None:
    row_format = get_row_format(builder.task)
    layout = row_format.layout
    if not layout or use_default_layout or parsed.metadata_line:
        layout = get_default_layout(builder.task)
    is_table = add_delimited_rows(parsed.items, builder, layout, declared)
    if parsed.format == "xlsx":
        for code in ("header", "padding", "empty-column", "quotes", "label-list"):
            builder.diagnostics.discard_code(code)  # cells have no formatting to report
        _report_format(builder, "xlsx")
        return
    if is_table:
        _report_format(builder, "csv")
        return
    # The official scorer of frames fails on a final id that has its tab but no newline.
    last_lines = list(iter_lines(parsed.items[-1:])) if builder.task.kind == "frames" else []
    ends_in_bare_id = any(line.text == "\t".join([*line.cells[:1], ""]) for line in last_lines[-1:])
    _copy_diagnostics(parsed, builder, "final-newline" if ends_in_bare_id else "")
    is_empty_upload = not parsed.items and row_format.input_format == "jsonl"
    is_other_format = use_default_layout or row_format.input_format != "tsv"
    if is_other_format and not is_empty_upload and not parsed.metadata_line:
        _report_format(builder, "tsv")


def _add_named(parsed: ParsedRun, builder: RunBuilder, declared: DeclaredColumns) -> None:
    if parsed.format == get_row_format(builder.task).input_format and not parsed.wrapped:
        _copy_diagnostics(parsed, builder)
        report_nonstandard_records(parsed.items, builder.task, builder.context)
        builder.trusts_offsets = "span-text" in builder.task.accepts  # as the official scorer does
    elif parsed.format in FORMAT_TITLES:
        _report_format(builder, parsed.format)
    is_table = parsed.format in ("parquet", "dataframe")
    add_named_rows(parsed.items, builder, declared, is_table=is_table)
