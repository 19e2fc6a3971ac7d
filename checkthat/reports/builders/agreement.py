"""Build the report of the `agree` command."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from checkthat.annotation.merging import MergedCorpus, VotedArticle
from checkthat.annotation.voting import Verdict
from checkthat.core.errors import format_count, format_option
from checkthat.core.files import StrPath
from checkthat.core.highlighting import convert_rows_to_spans
from checkthat.core.tasks import Task
from checkthat.reports.renderers.viewer import (
    SpanMark,
    ViewerData,
    ViewerDocument,
    ViewerItem,
    build_filter_link,
)
from checkthat.reports.report import Report
from checkthat.reports.table import BarChart, Cell, StyledCell, Table

_CASE_KINDS = {
    "agreed": "all annotators marked it identically",
    "bounds": "all annotators marked it, with different boundaries",
    "label": "other annotators gave it another label",
    "missed": "other annotators did not mark it",
}
_ESTIMATE_COLUMNS = {
    "alpha": "α",
    "alpha_low": "α low",
    "alpha_high": "α high",
    "f1": "F1",
    "f1_low": "F1 low",
    "f1_high": "F1 high",
}
_ARTICLE_COUNT_NOTES = {
    "labelled_once": "Articles with one annotator, taken unchanged",
    "curated": "Articles taken from the curator",
    "without_gold": "Articles without gold, as nobody labelled them or no label has a majority",
}
_MAX_CONFUSION_ROWS = 10
_MAX_SUMMARY_CONFUSION_ROWS = 3
_MAX_EXCERPT_LENGTH = 80


def build_agreement_report(
    merged: MergedCorpus, agreement: Mapping[str, Any], task: Task, output: StrPath | None
) -> Report:
    """Return the report on `agreement`, the result of `measure_agreement`, and on the vote."""
    voted_articles = merged.voted_articles
    verdict_counts = Counter(
        case.verdict for voted in voted_articles if not voted.is_curated for case in voted.cases
    )
    data = {
        "task": task.name,
        "metric": task.metric,
        "file": output and str(output),
        **agreement,
        "confusions": _count_confusions(voted_articles),
        "open": [case for voted in voted_articles for case in _serialize_open_cases(voted, task)],
        "votes": {verdict.value: verdict_counts[verdict] for verdict in Verdict},
        "labelled_once": merged.single_annotator_count,
        "without_gold": sum(article.gold is None for article in merged.gold),
        "curated": merged.curated_count,
    }
    alpha = "undefined" if agreement["alpha"] is None else f"{agreement['alpha']:.3f}"
    title = (
        f"{format_count(len(agreement['annotators']), 'annotator')} on"
        f" {format_count(len(voted_articles), 'article')}: α {alpha}, F1 {agreement['f1']:.3f}"
    )
    tables, summary_tables = _build_tables(data, "label" if task.unit == "article" else "technique")
    notes, viewer = _build_notes(data, task), _build_viewer(voted_articles, task)
    return Report(title, data, tables, notes, viewer=viewer, summary_tables=summary_tables)


def _count_confusions(voted_articles: Sequence[VotedArticle]) -> list[dict[str, Any]]:
    """Return the pairs of labels that annotators gave to the same text, most frequent first."""
    pair_counts = Counter(
        (case.row.label, conflict.row.label)
        for voted in voted_articles
        for case in voted.cases
        for conflict in case.conflicts
        if case.row.label < conflict.row.label
    )
    ranked = sorted(pair_counts.items(), key=lambda item: (-item[1], item[0]))
    return [{"labels": list(pair), "count": count} for pair, count in ranked]


def _serialize_open_cases(voted: VotedArticle, task: Task) -> list[dict[str, Any]]:
    article, cases = voted.article, voted.open_cases
    spans = convert_rows_to_spans(task, [case.row for case in cases], [article])
    return [
        {
            "id": article.id,
            "language": article.language,
            "start": span.start,
            "end": span.end,
            "label": span.label,
            "marked_by": voted.list_voters(case),
            "annotators": voted.annotators,
            "text": article.text[span.start : span.end],
        }
        for case, span in zip(cases, spans, strict=True)
    ]


def _build_estimate_table(
    title: str, key_column: str, count_column: str, estimates: Mapping[str, Mapping[str, Any]]
) -> Table:
    rows: list[list[Cell]] = []
    for key, estimate in estimates.items():
        count = estimate[count_column]
        if count_column == "cases":
            count = StyledCell(count, link=build_filter_link(None, {"technique": key}))
        rows.append([key, count, *(estimate[name] for name in _ESTIMATE_COLUMNS)])
    has_all_alphas = all(None not in row[2:5] for row in rows)
    chart = BarChart("α", low="α low", high="α high") if has_all_alphas else None
    columns = (key_column, count_column, *_ESTIMATE_COLUMNS.values())
    return Table(title, columns, rows, digits=3, bar_chart=chart)


def _build_tables(data: Mapping[str, Any], label_column: str) -> tuple[list[Table], list[Table]]:
    """Return all tables, and the summary tables for a terminal."""
    by_language = data["by_language"] if len(data["by_language"]) > 1 else {}
    by_pair = {" and ".join(pair["annotators"]): pair for pair in data["by_pair"]}
    by_label = {label: entry for label, entry in data["by_label"].items() if entry["cases"]}
    language_table = _build_estimate_table(
        "By language", "language", "articles", {**by_language, "all": data}
    )
    pair_table = _build_estimate_table("By pair", "annotators", "articles", by_pair)
    label_title, confusion_columns = f"By {label_column}", (label_column, "with", "times")
    confusion_rows = [
        [*confusion["labels"], confusion["count"]] for confusion in data["confusions"]
    ]
    open_columns = ("id", "language", "start", "end", label_column, "marked by", "text")
    open_rows = [
        [
            *(case[key] for key in ("id", "language", "start", "end", "label")),
            ", ".join(case["marked_by"]),
            case["text"][:_MAX_EXCERPT_LENGTH],
        ]
        for case in data["open"]
    ]
    tables = [
        language_table,
        pair_table,
        _build_estimate_table(label_title, label_column, "cases", by_label),
        Table("Most often confused", confusion_columns, confusion_rows[:_MAX_CONFUSION_ROWS]),
        Table("For a curator", open_columns, open_rows),
    ]
    label_rows = [
        [label, entry["cases"], entry["alpha"], entry["f1"]] for label, entry in by_label.items()
    ]
    label_columns = (label_column, "cases", "α", "F1")
    summary_tables = [
        Table(label_title, label_columns, label_rows, digits=3, heatmap_columns=("α", "F1")),
        Table(
            "Most often confused", confusion_columns, confusion_rows[:_MAX_SUMMARY_CONFUSION_ROWS]
        ),
        *([pair_table] if len(by_pair) > 1 else []),
        language_table,
    ]
    return tables, summary_tables


def _build_notes(data: Mapping[str, Any], task: Task) -> list[str]:
    votes, unit = data["votes"], "word" if task.unit == "span" else task.unit
    notes = [
        f"α is Krippendorff's, on each {unit}. F1 is {task.metric}, with each annotator in turn as"
        " gold. Low and high bound 95% bootstrap intervals over articles.",
        f"The vote keeps {format_count(votes['kept'], 'case')}, drops {votes['outvoted']:,} and"
        f" leaves {votes['open']:,} open.",
    ]
    if votes["open"]:
        notes.append(
            "Open cases stay marked in the gold, so `audit` and `release` reject it."
            f" {format_option('curate')} exports them for a curator, and"
            f" {format_option('curated')} applies the curator's export."
        )
    notes += [f"{note}: {data[key]:,}." for key, note in _ARTICLE_COUNT_NOTES.items() if data[key]]
    if data["file"]:
        notes.append(f"The gold is in {data['file']}.")
    return notes


def _build_viewer(voted_articles: Sequence[VotedArticle], task: Task) -> ViewerData:
    """Return a viewer with one track for each annotator."""
    documents = []
    for voted in voted_articles:
        rows = [row for case in voted.cases for row in case.votes.values()]
        spans, annotators = (
            iter(convert_rows_to_spans(task, rows, [voted.article])),
            voted.annotators,
        )
        items = [
            ViewerItem(
                case.kind,
                [SpanMark(annotators[index], *next(spans)[1:4]) for index in case.votes],
                {"technique": case.row.label, "vote": case.verdict.value},
            )
            for case in voted.cases
        ]
        documents.append(
            ViewerDocument(voted.article, items, {"annotators": ", ".join(annotators)})
        )
    tracks = sorted({name for voted in voted_articles for name in voted.annotators})
    return ViewerData(documents, tracks, _CASE_KINDS, "cases")
