"""The `validate` command: check whether an upload would be accepted."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Unpack

from checkthat.core.diagnostics import Diagnostic, Diagnostics, Severity, get_blocking_severities
from checkthat.core.errors import format_count, format_option
from checkthat.core.files import StrPath
from checkthat.core.tasks import BASE_TASKS
from checkthat.formats.loader import is_whole_upload
from checkthat.formats.run_builder import RunBuilder
from checkthat.reports.builders.diagnostics import build_diagnostics_table, serialize_diagnostics
from checkthat.reports.report import Report
from checkthat.reports.table import BarChart, Cell, Table
from checkthat.submission.validation import attach_articles, can_repair, validate_upload
from checkthat.workflows.shared.gold import load_run_and_articles, suggest_remedies
from checkthat.workflows.shared.inputs import Inputs
from checkthat.workflows.shared.options import (
    ForceOption,
    MaxBytesOption,
    Option,
    RunArgument,
    RunOptions,
    command,
)
from checkthat.workflows.shared.outputs import RunWriter


@command
def validate(
    run: RunArgument,
    *,
    fix: Annotated[StrPath | None, Option("OUT", "Write the repaired upload here.", Path)] = None,
    max_bytes: MaxBytesOption = None,
    force: ForceOption = False,
    **options: Unpack[RunOptions],
) -> Report:
    """Check whether an upload would be accepted, and list every problem.

    With `articles`, also check ids, offsets and missing rows. With `fix`, write the repaired
    upload if the repair is unambiguous; the report's `ok` then says whether it was written.

    >>> validate("run.zip", articles="checkthat24").ok
    """
    run_builders, reference, articles = load_run_and_articles(Inputs(options), run)
    task = replace(reference.task, max_bytes=max_bytes or reference.task.max_bytes)
    reference = replace(reference, task=task, numeric_ids=task.name in BASE_TASKS)
    for builder in run_builders:
        builder.task = task
    diagnostics = Diagnostics()
    runs = attach_articles(validate_upload(run_builders, reference, diagnostics), articles)
    missing_languages = sorted(reference.article_index.keys() - runs.keys())
    if missing_languages and runs and is_whole_upload(run, task):
        name, remedy = run_builders[0].name, "add one file per language"
        cause = f"no file for {', '.join(missing_languages)}, which would score zero"
        diagnostics.add(Diagnostic(Severity.WARNING, "missing-language", name, 0, cause, remedy))

    blocking = get_blocking_severities(strict=True)
    problem_count = diagnostics.count(*blocking)
    name = os.fspath(run) if isinstance(run, str | os.PathLike) else "the run"
    title, notes, fixed_path = f"{name}: valid", [], None
    if problem_count:
        title = f"{name}: would be rejected, with {format_count(problem_count, 'problem')}"
    if not articles:
        notes.append(f"Ids and offsets were not checked; pass {format_option('articles')}.")
    if fix and can_repair(runs, diagnostics):
        RunWriter(fix, task, runs, force, upload=True).write(runs)
        fixed_path = str(fix)
        format_fix_count = sum(
            count for group, count in diagnostics.iter_groups() if group[0].tidied
        )
        changes = format_count(problem_count + format_fix_count, "change")
        title = f"{fix}: written and valid, with {changes} to {name}"
        notes += _describe_repair(run_builders, diagnostics)
    elif fix:
        notes += ["Nothing was written: the repair is ambiguous.", *suggest_remedies(run_builders)]
    elif problem_count and not diagnostics.count(Severity.ERROR):
        notes.append(f"{format_option('fix', 'OUT')} repairs all of these.")
    else:
        notes += suggest_remedies(run_builders)

    file_sizes = {builder.name: builder.byte_count for builder in run_builders}
    columns = ("language", "rows", "articles", "bytes")
    rows: list[list[Cell]] = [
        [language, len(parsed.rows), len(parsed.article_ids), file_sizes[parsed.name]]
        for language, parsed in runs.items()
    ]
    data = {
        "task": task.name,
        "valid": not problem_count,
        "fixed": fixed_path,
        "max_bytes": task.max_bytes,
        "counts": {severity: diagnostics.count(severity) for severity in Severity},
        "files": [dict(zip(columns, row, strict=True)) for row in rows],
        "problems": serialize_diagnostics(diagnostics),
    }
    size_chart = BarChart("bytes", limit=task.max_bytes, sort=False)
    tables = [
        build_diagnostics_table("Changes" if fixed_path else "Problems", diagnostics, *blocking),
        build_diagnostics_table("Warnings", diagnostics, Severity.WARNING),
        Table("Files", columns, rows, bar_chart=size_chart),
    ]
    return Report(title, data, tables, notes, ok=bool(fixed_path) if fix else not problem_count)


def _describe_repair(run_builders: Sequence[RunBuilder], diagnostics: Diagnostics) -> list[str]:
    """Return notes on the rows that the repair added or dropped."""
    notes = []
    if diagnostics.has_code("missing-row"):
        notes.append("Each missing row was added empty: it predicts no label.")
    if dropped_count := sum(len(builder.invalid_rows) for builder in run_builders):
        return [*notes, f"Rows are sorted; dropped {format_count(dropped_count, 'invalid row')}."]
    return [*notes, "Rows are sorted; no label or span was added or dropped."]
