"""The report of `compare`: systems by language, their intervals, and the pairwise tests."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from checkthat.reports.builders.crossval import POOLED_KEY, get_f1_by_language, summarize_mean_sd
from checkthat.reports.builders.scores import get_label_term
from checkthat.reports.report import Report
from checkthat.reports.table import BarChart, Cell, StyledCell, Table
from checkthat.scoring.bootstrap import SIGNIFICANCE_LEVEL, Comparison, Difference
from checkthat.scoring.evaluation import Evaluation, format_ranking_name

type SystemEvaluations = Mapping[str, Sequence[Evaluation]]
"""For each system name, an evaluation per seed."""

_MEAN_KEY = "mean"
_WORSE_MARK = "†"


def build_comparison_report(
    systems: SystemEvaluations, comparisons: Mapping[str, Comparison], signature: str
) -> Report:
    """Build the report. `comparisons` has `POOLED_KEY`, and each language if there are several."""
    names, pooled = list(systems), comparisons[POOLED_KEY]
    task, columns = systems[names[0]][0].task, _build_f1_columns(systems, comparisons)
    has_seeds = any(len(evaluations) > 1 for evaluations in systems.values())
    caption = "Mean ± sd over seeds. " if has_seeds else ""
    caption += f"The best is in bold, and {_WORSE_MARK} is significantly below it"
    caption += f" (p < {SIGNIFICANCE_LEVEL})."
    if _MEAN_KEY in columns:
        caption += " All pools the languages; mean averages them, and is not tested."
    rows = list(zip(names, *columns.values(), strict=True))
    systems_table = Table("Systems", ("system", *columns), rows, 3, caption=caption)
    runs_table, labels_table = _build_runs_table(systems, pooled), _build_labels_table(systems)
    differences_table, differences_summary = _build_differences_tables(names, pooled)
    summary_tables = [runs_table, differences_summary]
    if len(columns) > 1 and has_seeds:  # transposed: cells with an sd are too wide for a terminal
        rows = [(language, *cells) for language, cells in columns.items()]
        summary_tables.insert(0, replace(systems_table, columns=("language", *names), rows=rows))
    elif len(columns) > 1:
        summary_tables.insert(0, systems_table)
    seed_test = " or, if that is higher, Welch's test over seeds" if has_seeds else ""
    method_note = (
        "Low and high bound 95% bootstrap intervals over articles. p is from a paired permutation"
        f" test{seed_test}, adjusted by Holm's method over the pairs of systems."
    )
    data = {
        "task": task.name,
        "metric": task.metric,
        "signature": signature,
        "systems": [
            {"system": name, "seeds": len(systems[name])}
            | dict(zip(("f1", "low", "high"), pooled.estimates[index], strict=True))
            | {"by_language": {key: _serialize_cell(columns[key][index]) for key in columns}}
            for index, name in enumerate(names)
        ],
        "differences": [_serialize_difference(pair, names) for pair in pooled.differences],
    }
    heatmap = replace(systems_table, heatmap_columns=list(columns))
    return Report(
        f"{task.name}: {format_ranking_name(task)} ({task.metric})",
        data,
        [heatmap, runs_table, differences_table, labels_table],
        [method_note, signature],
        summary_tables=summary_tables,
        charts=[runs_table, labels_table],
    )


def _build_f1_columns(
    systems: SystemEvaluations, comparisons: Mapping[str, Comparison]
) -> dict[str, list[StyledCell]]:
    """Return a cell per system for each language, for their mean and for the pooled F1."""
    languages = [key for key in comparisons if key != POOLED_KEY]
    scores = [list(map(get_f1_by_language, evaluations)) for evaluations in systems.values()]
    if languages:
        for f1_by_language in (seed for seeds in scores for seed in seeds):
            f1_by_language[_MEAN_KEY] = fmean(f1_by_language[language] for language in languages)
    columns = {}
    for key in [*languages, _MEAN_KEY, POOLED_KEY] if languages else [POOLED_KEY]:
        values = [[seed[key] for seed in seeds] for seeds in scores]
        means = list(map(fmean, values))
        best = {index for index, mean in enumerate(means) if mean == max(means)}
        differences = comparisons[key].differences if key in comparisons else []
        significant_pairs = [{pair.first, pair.second} for pair in differences if pair.significant]
        outperformed = {index for pair in significant_pairs if pair & best for index in pair - best}
        columns[key] = [
            summarize_mean_sd(seed_values)._replace(
                bold=index in best and len(systems) > 1,
                mark=_WORSE_MARK if index in outperformed else "",
            )
            for index, seed_values in enumerate(values)
        ]
    return columns


def _serialize_cell(cell: StyledCell) -> dict[str, Any]:
    return {"f1": cell.value, "sd": cell.sd, "best": cell.bold, "worse": bool(cell.mark)}


def _serialize_difference(difference: Difference, names: Sequence[str]) -> dict[str, Any]:
    return {
        "first": names[difference.first],
        "second": names[difference.second],
        **dict(zip(("difference", "low", "high"), difference.estimate, strict=True)),
        "p": difference.p,
        "p_adjusted": difference.p_adjusted,
        "significant": difference.significant,
    }


def _build_runs_table(systems: SystemEvaluations, pooled: Comparison) -> Table:
    rows: list[list[Cell]] = []
    for (name, evaluations), estimate in zip(systems.items(), pooled.estimates, strict=True):
        missing = {language for seed in evaluations for language in seed.missing_languages}
        seed_count = len(evaluations) if len(evaluations) > 1 else None
        rows.append([name, seed_count, *estimate, ",".join(sorted(missing))])
    columns = ("run", "seeds", "F1", "low", "high", "no run for")
    return Table("Runs", columns, rows, bar_chart=BarChart("F1", "low", "high"))


def _build_differences_tables(names: Sequence[str], pooled: Comparison) -> tuple[Table, Table]:
    """Return the full table, and a narrower one that leaves a terminal room for its bars."""
    rows: list[list[Cell]] = []
    summary_rows: list[list[Cell]] = []
    for pair in pooled.differences:
        cells: list[Cell] = [f"{names[pair.first]} less {names[pair.second]}", *pair.estimate]
        rows.append([*cells, pair.p, pair.p_adjusted, "yes" if pair.significant else "no"])
        summary_rows.append([*cells, StyledCell(pair.p_adjusted, bold=pair.significant)])
    columns = ("runs", "difference", "low", "high", "p")
    chart = BarChart("difference", "low", "high", sort=False)
    return (
        Table("Differences", (*columns, "p adjusted", "significant"), rows, bar_chart=chart),
        Table("Differences", columns, summary_rows, digits=3, bar_chart=chart),
    )


def _build_labels_table(systems: SystemEvaluations) -> Table:
    scores = [[seed.compute_scores()["by_label"] for seed in seeds] for seeds in systems.values()]
    evaluation = next(iter(systems.values()))[0]
    term = "group" if evaluation.label_view == "groups" else get_label_term(evaluation.task)
    rows: list[list[Cell]] = []
    for label, label_scores in scores[0][0].items():
        if support := label_scores["support"]:
            mean_f1s = (fmean(seed[label]["f1"] for seed in seeds) for seeds in scores)
            rows.append([label, *mean_f1s, support])
    return Table(f"By {term}", (term, *systems, "support"), rows, 3, heatmap_columns=list(systems))
