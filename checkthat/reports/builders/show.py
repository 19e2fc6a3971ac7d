"""The report of `show`: counts and rates of a run's labels, without gold."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from heapq import nlargest
from typing import Any, NamedTuple

from checkthat.core.errors import format_count, format_option
from checkthat.core.highlighting import LABEL_COLORS, convert_rows_to_spans
from checkthat.core.records import Article
from checkthat.core.run import RunsByLanguage
from checkthat.core.tasks import Task
from checkthat.reports.builders.scores import get_label_term
from checkthat.reports.grouping import Dimension, group_articles
from checkthat.reports.renderers.viewer import (
    SpanMark,
    ViewerData,
    ViewerDocument,
    ViewerItem,
    build_filter_link,
)
from checkthat.reports.report import Report
from checkthat.reports.table import BarChart, Cell, StyledCell, Table

type Groups = Mapping[str, Mapping[str, Any]]
"""The JSON of each group of articles, by group name."""

_TRACK = "predicted"
_MAX_NOMINAL_GROUPS, _MAX_ORDINAL_GROUPS = 12, 36  # columns in a table of rates
_MAX_SUMMARY_INTERVALS = 3  # columns with intervals that fit a terminal


class _ArticleCounts(NamedTuple):
    word_count: int
    label_counts: Counter[str]


def build_show_report(
    task: Task,
    articles: Sequence[Article],
    runs: RunsByLanguage,
    groupings: Sequence[Sequence[Dimension]],
    run_name: str,
    draws: int | None,
    seed: int,
) -> Report:
    """Count all rows of `runs` by label, and by the crossed dimensions of each of `groupings`."""
    term, item_term = get_label_term(task), "span" if task.unit == "span" else "label"
    item_plural = f"{item_term}s"
    dimensions = [dimension for grouping in groupings for dimension in grouping]
    viewer = _build_viewer(task, articles, runs, dimensions, item_plural)
    article_counts = []
    for document in viewer.documents:
        label_counts = Counter(item.marks[0].label for item in document.items)
        article_counts.append(_ArticleCounts(len(document.article.text.split()), label_counts))
    totals, by = _sum_counts(article_counts), {}
    labels_table = _build_labels_table(totals["by_label"], term, item_plural)
    tables, summary_tables, charts = [labels_table], [], [labels_table]
    for grouping in groupings:
        names, groups = [dimension.name for dimension in grouping], {}
        for values, indices in group_articles(grouping).items():
            counts = [article_counts[index] for index in indices]
            groups[" / ".join(values)] = {
                "values": dict(zip(names, values, strict=True)),
                **_sum_counts(counts),
                **_estimate_rates(counts, task, draws, seed),
            }
        by[",".join(names)] = groups
        rates_table = _build_rates_table(groups, grouping, list(totals["by_label"]), task)
        groups_table = _build_groups_table(groups, grouping, item_plural)
        tables += [rates_table, groups_table]
        charts.append(rates_table)
        if len(groups) > _MAX_SUMMARY_INTERVALS:
            caption = f"{rates_table.caption} {format_option('table', 'rate')} adds the intervals."
            rates_table = replace(rates_table.drop_intervals(), caption=caption)
        summary_tables += [rates_table, groups_table]
    notes = ["These are a system's predictions. Words are counted between spaces."]
    if groupings:
        notes.append("Brackets hold 95% bootstrap intervals over articles, if there are several.")
    item_count = format_count(totals["count"], item_term)
    title = f"{item_count} in {format_count(len(articles), 'article')}"
    return Report(
        f"{run_name}: {title}" if run_name else title,
        {"task": task.name, "run": run_name, **totals, "by": by},
        tables,
        notes,
        viewer=viewer,
        summary_tables=summary_tables,
        charts=charts,
    )


def _build_viewer(
    task: Task,
    articles: Sequence[Article],
    runs: RunsByLanguage,
    dimensions: Sequence[Dimension],
    item_plural: str,
) -> ViewerData:
    """Color the marks by label group or, if there are enough colors, by label."""
    if task.groups:
        kinds = task.group_by_label
    elif len(task.labels) <= len(LABEL_COLORS):
        kinds = {label: label for label in task.labels}
    else:
        kinds = dict.fromkeys(task.labels, item_plural)
    term = get_label_term(task)
    items: dict[tuple[str, str], list[ViewerItem]] = defaultdict(list)
    for language, run in runs.items():
        language_articles = (article for article in articles if article.language == language)
        has_scores = run.has_scores
        for row in convert_rows_to_spans(task, run.rows, language_articles):
            marks = [SpanMark.from_row(_TRACK, row, has_scores)]
            item = ViewerItem(kinds[row.label], marks, {term: row.label})
            items[language, row.article].append(item)
    documents = []
    for index, article in enumerate(articles):
        facets = {dimension.name: dimension.values[index] for dimension in dimensions}
        documents.append(ViewerDocument(article, items[article.language, article.id], facets))
    facet_order = {name: order for name, _, order, is_ordinal in dimensions if is_ordinal}
    legend = dict.fromkeys(kinds.values(), "")
    return ViewerData(documents, [_TRACK], legend, item_plural, facet_order)


def _sum_counts(articles: Sequence[_ArticleCounts]) -> dict[str, Any]:
    """Return the totals of `articles`, with the labels in descending order of frequency."""
    row_counts = Counter(label for article in articles for label in article.label_counts.elements())
    article_counts = Counter(label for article in articles for label in article.label_counts)
    return {
        "articles": len(articles),
        "words": sum(article.word_count for article in articles),
        "count": row_counts.total(),
        "by_label": {
            label: {"count": row_counts[label], "articles": article_counts[label]}
            for label in sorted(row_counts, key=lambda label: (-row_counts[label], label))
        },
    }


def _estimate_rates(
    articles: Sequence[_ArticleCounts], task: Task, draws: int | None, seed: int
) -> dict[str, Any]:
    """Return the rates of one group, each with its bootstrap interval over `articles`."""
    import numpy as np

    from checkthat.scoring.bootstrap import compute_interval, resample_sums, resolve_draws

    labels = sorted({label for article in articles for label in article.label_counts})
    counts = np.array(
        [
            [1, word_count, label_counts.total(), *(label_counts[label] for label in labels)]
            for word_count, label_counts in articles
        ]
    )
    # Each row holds the observed sum of a column of `counts`, followed by its resampled sums.
    sums = np.vstack([counts.sum(axis=0), resample_sums(counts, resolve_draws(draws), seed)]).T
    article_sums, word_sums, row_sums, *label_sums = sums

    def estimate_rate(numerators: Any, denominators: Any, scale: int) -> dict[str, float | None]:
        rates = scale * numerators / denominators.clip(1)
        has_interval = len(articles) > 1 and rates[0] > 0
        low, high = compute_interval(rates[1:]) if has_interval else (None, None)
        return {"rate": float(rates[0]), "low": low, "high": high}

    label_unit = (article_sums, 100) if task.unit == "article" else (word_sums, 1000)
    return {
        "per_article": estimate_rate(row_sums, article_sums, 1),
        "per_1000_words": estimate_rate(row_sums, word_sums, 1000),
        "rate_by_label": {
            label: estimate_rate(numerators, *label_unit)
            for label, numerators in zip(labels, label_sums, strict=True)
        },
    }


def _build_rate_cell(estimate: Mapping[str, Any] | None) -> Cell:
    if not estimate:
        return 0.0
    interval = None if estimate["low"] is None else (estimate["low"], estimate["high"])
    return StyledCell(estimate["rate"], interval=interval)


def _build_labels_table(by_label: Mapping[str, Any], term: str, item_plural: str) -> Table:
    rows: list[list[Cell]] = []
    for label, counts in by_label.items():
        link = build_filter_link(facets={term: label})
        rows.append([label, StyledCell(counts["count"], link=link), counts["articles"]])
    chart = BarChart(item_plural, annotation_column="articles")
    return Table(f"By {term}", (term, item_plural, "articles"), rows, bar_chart=chart)


def _build_groups_table(groups: Groups, grouping: Sequence[Dimension], item_plural: str) -> Table:
    rows = [
        [
            name,
            group["articles"],
            StyledCell(group["count"], link=build_filter_link(facets=group["values"])),
            _build_rate_cell(group["per_article"]),
            _build_rate_cell(group["per_1000_words"]),
        ]
        for name, group in groups.items()
    ]
    names = [dimension.name for dimension in grouping]
    columns = (" / ".join(names), "articles", item_plural, "per article", "per 1,000 words")
    chart = BarChart(columns[-1], sort=not any(dimension.is_ordinal for dimension in grouping))
    return Table(f"By {' and '.join(names)}", columns, rows, digits=1, bar_chart=chart)


def _build_rates_table(
    groups: Groups, grouping: Sequence[Dimension], labels: Sequence[str], task: Task
) -> Table:
    """Return label × group as rates, since counts would mostly reflect the size of each group."""
    is_ordinal = any(dimension.is_ordinal for dimension in grouping)
    limit = _MAX_ORDINAL_GROUPS if is_ordinal else _MAX_NOMINAL_GROUPS
    largest = set(nlargest(limit, groups, key=lambda name: groups[name]["articles"]))
    columns = [name for name in groups if name in largest]
    rows = [
        [label, *(_build_rate_cell(groups[name]["rate_by_label"].get(label)) for name in columns)]
        for label in labels
    ]
    caption = "Per 100 articles" if task.unit == "article" else "Per 1,000 words"
    if len(groups) > limit:
        caption += f", for the {limit} of {len(groups):,} values with the most articles"
        caption += f"; {format_option('format', 'json')} has all"
    term = get_label_term(task)
    title = f"Rate of each {term} by {' and '.join(dimension.name for dimension in grouping)}"
    return Table(title, (term, *columns), rows, 1, caption=f"{caption}.", heatmap_columns=columns)
