"""The report of `score`."""

from collections.abc import Mapping
from typing import Any

from checkthat.core.errors import format_list, format_option
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.core.tasks import FRAMES, GENRE, SPANS, Task
from checkthat.reports.report import Report
from checkthat.reports.table import BarChart, Cell, StyledCell, Table
from checkthat.scoring.evaluation import Evaluation, format_ranking_name, rewards_absent_labels
from checkthat.scoring.label_views import LABEL_GROUPS

type ScoreData = Mapping[str, Any]
"""A part of `Evaluation.to_json()`."""

_SCORE_COLUMNS = {"precision": "precision", "recall": "recall", "f1": "F1"}
_SIZE_COLUMNS = {"support": "support", "predicted": "predicted"}
_GOLD_RECALL_COLUMN = {"gold_recall": "gold recall"}
_F1_BAR_CHART = BarChart("F1", annotation_column="support")


def get_label_term(task: Task) -> str:
    """Return `technique`, `frame`, `genre` or `label`, by the inventory closest to `task`'s."""
    shared_counts = {
        term: sum(bool(task.resolve_label(label)) for label in base_task.labels)
        for term, base_task in (("technique", SPANS), ("frame", FRAMES), ("genre", GENRE))
    }
    term = max(shared_counts, key=shared_counts.__getitem__)
    return term if shared_counts[term] else "label"


def build_score_report(evaluation: Evaluation) -> Report:
    """Return the scores of `evaluation`: overall, by language, by label and by group."""
    task, data = evaluation.task, evaluation.to_json()
    term = "group" if evaluation.label_view == LABEL_GROUPS else get_label_term(task)
    by_language = data["by_language"]
    # Only a metric that discounts partly credited gold spans has two different recalls.
    has_gold_recall = task.unit == "span" and data["gold_recall"] < data["micro"]["recall"] - 1e-9
    total_columns = _SIZE_COLUMNS | (_GOLD_RECALL_COLUMN if has_gold_recall else {})
    tables = [_build_averages_table(data, task, term, has_gold_recall)]
    if list(by_language) != [UNKNOWN_LANGUAGE]:
        tables.append(_build_language_table(by_language, task, total_columns))
    tables.append(_build_breakdown_table(term, data["by_label"]))
    if task.groups:
        tables.append(_build_breakdown_table("group", data["by_group"]))
    if len(by_language) > 1:
        tables.append(_build_heatmap_table(by_language, task, term))
    notes = []
    if has_gold_recall:
        notes.append(
            "Gold recall divides the credit by all gold spans. The metric's recall does not count"
            " the uncredited part of a matched span as missed."
        )
    if rewards_absent_labels(task) and data["macro_occurring"] != data["macro"]:
        notes.append(
            f"The official macro average gives F1 = 1 to a {term} in neither gold nor run."
        )
    unassigned_count = data["predicted"] - sum(
        scores["predicted"] for scores in by_language.values()
    )
    if unassigned_count:
        notes.append(
            f"{unassigned_count:,} predictions are in articles without gold spans, and count only"
            f" in the pooled scores; {format_option('articles')} assigns them a language."
        )
    return Report(
        f"{task.name}: {format_ranking_name(task)} {data['f1']:.4f} ({task.metric})",
        data,
        tables,
        [*notes, data["signature"]],
        summary_tables=[
            _build_label_summary(data, task, term),
            _build_language_summary(data, task, total_columns),
        ],
        charts=[build_f1_chart(term, data["by_label"])],
    )


def build_f1_chart(term: str, scores_by_name: ScoreData) -> Table:
    """Return a chart of the F1 and support of the labels or languages that occur."""
    rows = [
        [name, scores["f1"], scores["support"]]
        for name, scores in scores_by_name.items()
        if _is_present(scores)
    ]
    return Table(f"F1 by {term}", (term, "F1", "support"), rows, digits=3, bar_chart=_F1_BAR_CHART)


def get_displayed_f1(scores: ScoreData) -> Cell:
    """Return the F1 in a label's `scores`, or None if the label is in neither gold nor run."""
    return scores["f1"] if _is_present(scores) else None


def _is_present(scores: ScoreData) -> bool:
    return bool(scores["support"] or scores["predicted"])


def _build_averages_table(data: ScoreData, task: Task, term: str, has_gold_recall: bool) -> Table:
    averages: dict[str, Any] = {name: data[name] for name in ("micro", "macro", task.ranked_by)}
    if data["macro_occurring"] != data["macro"]:
        averages[f"macro, {term}s that occur"] = data["macro_occurring"]
    if len(data["by_language"]) > 1:
        averages[f"{task.ranked_by}, mean of languages"] = data["mean"][task.ranked_by]
    if has_gold_recall:
        averages["gold recall"] = dict.fromkeys(_SCORE_COLUMNS) | {"recall": data["gold_recall"]}
    return Table.from_records("Overall", ("average", *_SCORE_COLUMNS.values()), averages)


def _build_breakdown_table(term: str, scores_by_name: ScoreData) -> Table:
    columns = _SCORE_COLUMNS | _SIZE_COLUMNS
    rows = [[name, *map(scores.get, columns)] for name, scores in scores_by_name.items()]
    return Table(f"By {term}", (term, *columns.values()), rows, bar_chart=_F1_BAR_CHART)


def _build_language_table(
    by_language: ScoreData, task: Task, total_columns: Mapping[str, str]
) -> Table:
    other_average = "macro" if task.ranked_by == "micro" else "micro"
    flags = {"missing": "no run", "unseen": "unseen"}
    rows = [
        [
            language,
            *scores[task.ranked_by].values(),
            scores[other_average]["f1"],
            *map(scores.get, total_columns),
            ", ".join(text for key, text in flags.items() if scores.get(key)),
        ]
        for language, scores in by_language.items()
    ]
    score_names = (*_SCORE_COLUMNS.values(), f"{other_average}-F1")
    columns = ("language", *score_names, *total_columns.values(), "note")
    return Table("By language", columns, rows, bar_chart=_F1_BAR_CHART)


def _build_heatmap_table(by_language: ScoreData, task: Task, term: str) -> Table:
    rows = [
        [label, *(get_displayed_f1(scores["by_label"][label]) for scores in by_language.values())]
        for label in task.labels
    ]
    title = f"F1 by {term} and language"
    return Table(title, (term, *by_language), rows, digits=3, heatmap_columns=list(by_language))


def _build_label_summary(data: ScoreData, task: Task, term: str) -> Table:
    """Return the labels that occur, under their groups, by language if there are several."""
    by_language = data["by_language"] if len(data["by_language"]) > 1 else {}
    score_columns = _SCORE_COLUMNS | _SIZE_COLUMNS

    def build_row(breakdown: str, name: str) -> list[Cell]:
        pooled = data[breakdown][name]
        if not by_language:
            return [name, *map(pooled.get, score_columns)]
        language_cells = (
            None if scores["missing"] else get_displayed_f1(scores[breakdown][name])
            for scores in by_language.values()
        )
        return [name, *language_cells, pooled["f1"], pooled["support"]]

    absent_labels = [label for label in task.labels if not _is_present(data["by_label"][label])]
    group_by_label = task.group_by_label
    ungrouped_labels = [label for label in task.labels if label not in group_by_label]
    rows, row_groups = [], []
    for group, labels in [*task.groups.items(), ("", ungrouped_labels)]:
        group_rows = [
            build_row("by_label", label) for label in labels if label not in absent_labels
        ]
        if group and group_rows:
            group_rows.insert(0, build_row("by_group", group))
        rows += group_rows
        row_groups += [group] * len(group_rows)
    caption = ""
    if absent_labels:
        limit = 1 if len(absent_labels) > 2 else 2
        caption = f"In neither gold nor run: {format_list(absent_labels, limit)}"
    if not by_language:
        return Table(
            f"Scores by {term}",
            (term, *score_columns.values()),
            rows,
            digits=3,
            caption=caption,
            groups=row_groups,
            bar_chart=_F1_BAR_CHART,
        )
    return Table(
        f"F1 by {term} and language",
        (term, *by_language, "all", "support"),
        rows,
        digits=3 if len(by_language) <= 5 else 2,
        caption=caption,
        groups=row_groups,
        heatmap_columns=(*by_language, "all"),
        bar_chart=BarChart("all"),
    )


def _build_language_summary(data: ScoreData, task: Task, total_columns: Mapping[str, str]) -> Table:
    """Return a row for each language, for their mean, and in bold for the pooled scores."""
    by_language = data["by_language"]
    table = _build_language_table(
        {**by_language, "mean": data["mean"], "all": data}, task, total_columns
    )
    pooled_row: list[Cell] = [StyledCell(cell.value, bold=True) for cell in table.cells[-1]]
    if len(by_language) > 1:
        rows = [*table.rows[:-1], pooled_row]
        return Table(table.title, table.columns, rows, bar_chart=_F1_BAR_CHART)
    return Table("Overall", ("average", *table.columns[1:]), [[task.ranked_by, *pooled_row[1:]]])
