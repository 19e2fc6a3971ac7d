"""`audit`: count a corpus's contents and report its defects."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Unpack

from checkthat.core.diagnostics import Diagnostics, Severity
from checkthat.core.errors import CheckThatError, format_count
from checkthat.core.records import PARTS, Article, group_by_language
from checkthat.core.tasks import Task
from checkthat.corpus.audit import Finding, audit_corpus
from checkthat.corpus.corpus import iter_articles
from checkthat.corpus.discovery import extract_paths
from checkthat.reports.builders.diagnostics import build_diagnostics_table, serialize_diagnostics
from checkthat.reports.report import Report
from checkthat.reports.table import Table
from checkthat.workflows.shared.inputs import Inputs
from checkthat.workflows.shared.options import CorpusArgument, CorpusOptions, command

_FINDING_TEMPLATE = "{severity}: {number} {what} ({where}); {remedy} (code: {code})"


@command
def audit(data: CorpusArgument, **options: Unpack[CorpusOptions]) -> Report:
    """Count a corpus's articles and labels, and list each known defect with its remedy.

    The report's `ok` is false if the gold has errors or does not match its texts.
    """
    inputs, diagnostics = Inputs(options), Diagnostics()
    corpora: dict[Task, list[Article]] = {}
    has_gold = False
    for task in inputs.resolve_tasks(data):
        read_options = inputs.build_read_options(task, keep_annotators=True)
        articles = list(iter_articles(data, read_options))
        diagnostics.merge(read_options.diagnostics)
        if any(article.gold is not None for article in articles):
            corpora[task], has_gold = articles, True
        elif articles and not corpora:
            corpora[task] = articles
    path = next(iter(extract_paths(data)), None)
    name = path or "the corpus"
    if not corpora and not diagnostics.count():
        raise CheckThatError(f"{name}: found no articles; expected a corpus directory or a table")
    findings = audit_corpus(path, corpora, inputs.cache)

    counts = {task.name: _count_articles(task, articles) for task, articles in corpora.items()}
    tables = [table for task in corpora for table in _build_count_tables(task, counts[task.name])]
    tables.append(Table("Findings", Finding._fields, findings, row_template=_FINDING_TEMPLATE))
    tables.append(build_diagnostics_table("Problems in the gold", diagnostics))
    result = {
        "counts": counts,
        "findings": [finding._asdict() for finding in findings],
        "problems": serialize_diagnostics(diagnostics),
    }
    error_count = diagnostics.count(Severity.ERROR)
    error_count += sum(finding.severity == "error" for finding in findings)
    verdict = "usable" if has_gold else "texts without gold"
    if error_count:
        verdict = format_count(error_count, "error")
    return Report(f"{name}: {verdict}", result, tables, ok=not error_count)


def _count_articles(task: Task, articles: list[Article]) -> dict[str, dict[str, Any]]:
    """Return each language's article counts by part, and its gold row counts by label."""
    counts = {}
    for language, group in group_by_language(articles).items():
        parts = Counter(article.part for article in group)
        labels = Counter(row.label for article in group for row in article.gold or ())
        counts[language] = {
            **{part or "no_part": parts[part] for part in (*PARTS, None)},
            "labelled": sum(article.gold is not None for article in group),
            "rows": labels.total(),
            "by_label": {label: labels[label] for label in task.labels},
        }
    return counts


def _build_count_tables(task: Task, counts: dict[str, dict[str, Any]]) -> Iterator[Table]:
    columns = ("language", *PARTS, "no part", "labelled", "gold rows")
    yield Table.from_records(f"Articles: {task.name}", columns, counts)
    if languages := [language for language in counts if counts[language]["rows"]]:
        rows = [
            [label, *(counts[language]["by_label"][label] for language in languages)]
            for label in task.labels
        ]
        yield Table(f"Labels: {task.name}", ("label", *languages), rows)
