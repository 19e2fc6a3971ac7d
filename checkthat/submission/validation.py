"""Validate uploads, and decide whether an invalid one can be repaired."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf

from checkthat.core.diagnostics import Diagnostic, Diagnostics, Severity
from checkthat.core.errors import format_count, format_list
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.core.offsets import merge_overlaps
from checkthat.core.records import Article, Row, RowKey, group_by_language
from checkthat.core.run import Run, Runs, RunsByLanguage
from checkthat.core.tasks import Task
from checkthat.formats.discovery import SKIPPED
from checkthat.formats.registry import get_row_format
from checkthat.formats.run_builder import RunBuilder
from checkthat.scoring.counting import count_overlapping_rows, group_offsets
from checkthat.scoring.metrics.registry import METRICS
from checkthat.submission.reference import Reference

# Spans of one label are seldom adjacent. A run that reaches both limits was split into fragments.
_MIN_ADJACENT_FRACTION = 0.2
_MIN_ADJACENT_COUNT = 2

type Violations = Iterator[tuple[Severity, str, str, str]]
"""The severity, code, cause and remedy of each diagnostic on a whole file."""


def validate_upload(
    run_builders: Sequence[RunBuilder], reference: Reference, diagnostics: Diagnostics
) -> Runs:
    """Return an upload's runs by language, and record its errors and warnings in `diagnostics`."""
    runs = reference.match_runs(run_builders, diagnostics)
    file_sizes = {builder.name: builder.byte_count for builder in run_builders}
    language_counts = Counter(run.name for run in runs.values())
    for language, run in runs.items():
        byte_count = file_sizes[run.name]
        if not byte_count or language_counts[run.name] > 1:  # The limit applies per language.
            byte_count = len(run.to_bytes())
        missing_keys = _find_missing_records(run, reference)
        if missing_keys:
            runs[language] = replace(run, keys=run.keys | missing_keys)
        for severity, code, cause, remedy in (
            *_check_file(run, byte_count),
            *_check_spans(run),
            *_check_article_ids(run, reference, missing_keys),
            *_check_label_counts(run, reference),
        ):
            diagnostics.add(Diagnostic(severity, code, run.name, 0, cause, remedy))
    if reference.gold and UNKNOWN_LANGUAGE in runs.keys() - reference.gold.keys():
        # These rows would count against no language, which would inflate the mean.
        name, cause = runs[UNKNOWN_LANGUAGE].name, "cannot infer the language of some articles"
        remedy = "pass one file per language, such as en.txt"
        diagnostics.add(Diagnostic(Severity.ERROR, "language", name, 0, cause, remedy))
    if not runs and not diagnostics.count(Severity.ERROR):
        name, cause = run_builders[0].name, "no file is in a language of the task"
        remedy = f"expected {', '.join(reference.article_ids)}"
        diagnostics.add(Diagnostic(Severity.ERROR, "language", name, 0, cause, remedy))
    return runs


def can_repair(runs: RunsByLanguage, diagnostics: Diagnostics) -> bool:
    """Return whether serializing `runs` gives a valid upload without inventing a label."""
    repairable_codes = {"missing-row"}
    if all(len(run.to_bytes()) <= (run.task.max_bytes or inf) for run in runs.values()):
        repairable_codes.add("size")
    has_required_labels = all(
        run.task.multilabel or {row.key for row in run.rows} == run.keys for run in runs.values()
    )
    error_codes = {group[0].code for group, _ in diagnostics.iter_groups(Severity.ERROR)}
    has_skipped_files = diagnostics.has_code(SKIPPED)
    return has_required_labels and error_codes <= repairable_codes and not has_skipped_files


def attach_articles(runs: RunsByLanguage, articles: Iterable[Article]) -> Runs:
    """Return `runs`, each with the `articles` of its language, which some row formats require."""
    groups = group_by_language(articles)
    return Runs(
        (language, replace(run, texts=groups.get(language, ()))) for language, run in runs.items()
    )


def complete_runs(runs: RunsByLanguage, reference: Reference) -> Runs:
    """Return `runs` with the changes that an upload needs and that leave their score unchanged.

    Each key without a row gets an empty one, and overlapping spans are merged if the task requires
    it. Raise `DiagnosticsError` if a segment has the wrong number of labels.
    """
    completed, diagnostics = Runs(), Diagnostics()
    for language, run in runs.items():
        for severity, code, cause, remedy in _check_label_counts(run, reference):
            diagnostics.add(Diagnostic(severity, code, run.name, 0, cause, remedy))
        rows, required_keys = run.rows, reference.get_required_keys(language)
        if run.task.unit != "span" and (missing_keys := required_keys - run.keys):
            cause = f"added {format_count(len(missing_keys), 'row')} without a label"
            remedy = "check that the run is complete"
            diagnostics.add(Diagnostic(Severity.WARNING, "missing-row", run.name, 0, cause, remedy))
        if run.task.unit == "span" and _requires_disjoint_spans(run.task) and not run.has_scores:
            rows = [
                Row(article_id, label, *offsets)
                for (article_id, label), spans in group_offsets(rows).items()
                for offsets in merge_overlaps(spans)
            ]
        completed[language] = replace(run, rows=rows, keys=run.keys | required_keys)
    diagnostics.raise_on_errors()
    return completed


def _requires_disjoint_spans(task: Task) -> bool:
    """Return whether the official scorer of `task` miscounts or rejects overlapping spans."""
    return bool(METRICS[task.metric].unmerged_metric or get_row_format(task).omits_label)


def _find_missing_records(run: Run, reference: Reference) -> frozenset[RowKey]:
    """Return the articles without a record, if the row format requires one for each article."""
    if run.task.unit != "span" or run.scored or not get_row_format(run.task).requires_every_article:
        return frozenset()
    return reference.get_required_keys(run.language) - run.keys


def _check_file(run: Run, byte_count: int) -> Violations:
    max_bytes = run.task.max_bytes
    if run.scored:
        cause = "expected an unscored run; got a score column"
        yield Severity.ERROR, "scored", cause, "create the upload with `checkthat submit`"
    elif max_bytes is not None and byte_count > max_bytes:
        cause = f"expected at most {max_bytes:,} bytes; got {byte_count:,}"
        yield Severity.ERROR, "size", cause, "add a score column and run `checkthat submit`"
    if run.task.unit != "span" and not run.keys:
        remedy = f"write a row for each {run.task.unit}, even without a label"
        yield Severity.ERROR, "empty", "the file has no rows", remedy


def _check_spans(run: Run) -> Violations:
    if run.task.unit != "span":
        return
    duplicate_count = len(run.rows) - len({row[:4] for row in run.rows})
    if duplicate_count:
        cause = format_count(duplicate_count, "duplicate row")
        yield Severity.WARNING, "repeated-span", cause, "remove the duplicates"
    elif _requires_disjoint_spans(run.task) and (overlap_count := count_overlapping_rows(run)):
        cause = (
            f"{format_count(overlap_count, 'span')} overlapping another of the same label;"
            " checkthat merges them, but an official scorer may count them twice or reject the file"
        )
        yield Severity.WARNING, "overlapping-spans", cause, "merge them"
    adjacent_count = sum(
        0 <= next_start - end <= 1
        for spans in group_offsets(run.rows).values()
        for (_, end), (next_start, _) in pairwise(spans)
    )
    if adjacent_count >= max(_MIN_ADJACENT_COUNT, _MIN_ADJACENT_FRACTION * len(run.rows)):
        cause = (
            f"{adjacent_count:,} spans are adjacent to the previous span of the same label, and"
            " splitting spans inflates precision under overlap2019"
        )
        yield Severity.WARNING, "touching-spans", cause, "join the fragments"


def _check_article_ids(
    run: Run, reference: Reference, missing_keys: frozenset[RowKey]
) -> Violations:
    if missing_keys:
        cause = f"no record for {format_list(sorted(key.article for key in missing_keys), 3)}"
        remedy = "write a record for each article, with [] if it has no span"
        yield Severity.RECOVERABLE, "missing-record", cause, remedy
    suffix = run.task.id_ending
    if suffix and not reference.article_ids:
        bare_ids = [article_id for article_id in run.article_ids if not article_id.endswith(suffix)]
        if bare_ids:
            cause = f"expected ids that end in {suffix}; got {min(bare_ids)}"
            yield Severity.WARNING, "id-form", cause, "use the ids of the organisers' list"


def _check_label_counts(run: Run, reference: Reference) -> Violations:
    if not run.task.has_single_label_segments or run.scored:
        return
    if run.language in reference.gold:
        expected_counts = Counter(row.key for row in reference.gold[run.language].rows)
    else:
        expected_counts = Counter(
            RowKey(article_id, *offsets)
            for article_id, bounds in reference.article_index.get(run.language, {}).items()
            for offsets in bounds.segment_offsets or ()
        )
    for key, count in sorted(Counter(row.key for row in run.rows).items()):
        if expected_counts[key] not in (0, count):
            cause = f"{key} has {format_count(count, 'label')}, expected {expected_counts[key]}"
            yield Severity.ERROR, "label-count", cause, "write one label for each time it is listed"
