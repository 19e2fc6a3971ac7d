"""The report of `leaderboard`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from checkthat.competition.significance import MEAN_KEY
from checkthat.core.errors import format_count, format_list
from checkthat.core.tasks import Task
from checkthat.reports.report import Report
from checkthat.reports.table import BarChart, Cell, StyledCell, Table
from checkthat.scoring.evaluation import format_ranking_name
from checkthat.scoring.metrics.registry import METRICS

type Record = Mapping[str, Any]

_BASELINE_MARK, _INFLATED_F1_MARK, _MISSING_MARK = "*", "†", "‡"
_MAX_TERMINAL_ROWS = 30
_TABLE_OVERHEAD_ROWS = 4
_RANKING_COLUMNS = ("rank", "team", "F1", "low", "high", "ranks")
_TEST_COLUMNS = ("against the winner", "against the baseline")
_INTERVAL_CHART = BarChart("F1", low="low", high="high")
_METHOD_NOTE = (
    "Low and high bound 95% bootstrap intervals over articles. A difference is significant if a"
    " paired permutation test gives p < 0.05 after Holm's correction: over a team's comparisons"
    " with all other teams, or over all teams for the best baseline. A team's ranks are those that"
    " its significant differences do not rule out."
)


def build_leaderboard_report(data: Record, task: Task, notes: Sequence[str]) -> Report:
    """Build the report from `data`, the JSON of `Standings`, with additional `notes`."""
    correction = METRICS[task.metric].correction
    measure = f"{format_ranking_name(task)} ({task.metric})"
    overview = _build_overview_table(data, measure, correction)
    rankings = [
        _build_ranking_table(language, records, correction)
        for language, records in data["by_language"].items()
    ]
    rejections_table = Table(
        "Refused",
        ("team", "run", "reason"),
        [list(record.values()) for record in data["refused"]],
        row_template="{team}, {run}: {reason}",
    )
    changes = [
        _build_changes_table(language, records)
        for language, records in data.get("changes", {}).items()
    ]
    upload_columns = ("team", "run", "date", "status", "mean F1")
    run_columns = ("team", "language", "run", "F1", "counts as")
    tables = [
        overview,
        *rankings,
        _build_overall_table(data["overall"] if len(rankings) > 1 else []),
        *changes,
        _build_best_table(data),
        Table("Uploads", upload_columns, [list(record.values()) for record in data["uploads"]]),
        Table("Several runs", run_columns, [list(record.values()) for record in data["runs"]]),
        rejections_table,
    ]

    summary_tables = [rejections_table]
    row_count = sum(len(table.rows) + _TABLE_OVERHEAD_ROWS for table in rankings)
    if len(rankings) == 1 or row_count <= _MAX_TERMINAL_ROWS:
        summary_tables += map(_omit_test_columns, rankings)
    if len(rankings) > 1:
        summary_tables.append(overview)
    return Report(
        _format_title(data, measure),
        data,
        tables,
        [
            _METHOD_NOTE,
            *notes,
            *_describe_selection(data),
            *_describe_changes(data),
            data["signature"],
        ],
        summary_tables=[*summary_tables, *changes[:1]],
        charts=[overview],
    )


def _format_title(data: Record, measure: str) -> str:
    teams = [record for record in data["overall"] if not record["baseline"]]
    title = f"{data['task']}: {format_count(len(teams), 'team')} by {measure}"
    if not teams:
        return title
    winners = [record["team"] for record in teams if record["rank"] == 1]
    prefix = "tied for first are" if len(winners) > 1 else "first is"
    mean = "a mean of " if len(data["by_language"]) > 1 else ""
    return f"{title}; {prefix} {format_list(winners)}, with {mean}{teams[0]['mean_f1']:.4f}"


def _describe_selection(data: Record) -> list[str]:
    selected = dict.fromkeys(
        f"{record['team']}/{record['run']} ({record['counts_as']})"
        for record in data["runs"]
        if record["counts_as"]
    )
    return [f"Of several uploads, these count: {format_list(selected)}."] if selected else []


def _describe_changes(data: Record) -> list[str]:
    if "changes" not in data:
        return []
    moves = [
        f"{record['team']} from {record['previous_rank'] or 'unranked'} to"
        f" {record['rank'] or 'unranked'}"
        for record in next(iter(data["changes"].values()))
        if record["rank"] != record["previous_rank"]
    ]
    if not moves:
        return ["The correction moved no team's overall rank."]
    return [f"The correction moved {format_count(len(moves), 'team')}: {format_list(moves)}."]


def _format_team(record: Record) -> StyledCell:
    return StyledCell(record["team"], mark=_BASELINE_MARK if record["baseline"] else "")


def _format_f1(record: Record, bold: bool = False) -> StyledCell:
    return StyledCell(
        record["f1"], bold, _INFLATED_F1_MARK if record.get("gains_from_pieces") else ""
    )


def _format_rank_interval(record: Record) -> str:
    if record["baseline"]:
        return ""
    best, worst = record["best_rank"], record["worst_rank"]
    return str(best) if best == worst else f"{best}–{worst}"


def _format_test(test: Record | None) -> str:
    if test is None:
        return ""
    verdict = "not significant"
    if test["significant"]:
        verdict = f"significantly {'above' if test['difference'] > 0 else 'below'}"
    return f"{verdict} (p = {test['p_adjusted']:.3f})"


def _format_ranking_row(record: Record, f1: Cell) -> list[Cell]:
    """Return the cells of `_RANKING_COLUMNS` and `_TEST_COLUMNS`."""
    return [
        record["rank"],
        _format_team(record),
        f1,
        record["low"],
        record["high"],
        _format_rank_interval(record),
        _format_test(record["against_winner"]),
        _format_test(record["against_baseline"]),
    ]


def _explain_marks(records: Sequence[Record], correction: str = "") -> list[str]:
    sentences = []
    if any(record["baseline"] for record in records):
        sentences.append(f"{_BASELINE_MARK} A baseline, not ranked.")
    if any(record.get("gains_from_pieces") for record in records):
        sentences.append(
            f"{_INFLATED_F1_MARK} Owes part of its F1 to a quirk of the metric:"
            f" it is lower {correction}."
        )
    return sentences


def _build_ranking_table(language: str, records: Sequence[Record], correction: str) -> Table:
    rows = []
    for record in records:
        note = f"{record['sound_f1']:.4f} {correction}" if record.get("gains_from_pieces") else ""
        rows.append([*_format_ranking_row(record, _format_f1(record)), note])
    return Table(
        f"Ranking: {language}",
        (*_RANKING_COLUMNS, *_TEST_COLUMNS, "note"),
        rows,
        caption=" ".join(_explain_marks(records, correction)),
        bar_chart=_INTERVAL_CHART,
    )


def _omit_test_columns(ranking: Table) -> Table:
    """Narrow `ranking` so that its bars fit in an 80-column terminal."""
    rows = [row[: len(_RANKING_COLUMNS)] for row in ranking.rows]
    return replace(ranking, columns=_RANKING_COLUMNS, rows=rows, digits=3)


def _build_overall_table(records: Sequence[Record]) -> Table:
    columns = ("rank", "team", "mean F1", *_RANKING_COLUMNS[3:], *_TEST_COLUMNS)
    rows = [
        [
            *_format_ranking_row(record, record["mean_f1"]),
            record["pooled_f1"],
            ",".join(record["missing"]),
        ]
        for record in records
    ]
    return Table(
        "All languages",
        (*columns, "pooled F1", "no run for"),
        rows,
        caption=" ".join(_explain_marks(records)),
        bar_chart=_INTERVAL_CHART._replace(column="mean F1"),
    )


def _build_overview_table(data: Record, measure: str, correction: str) -> Table:
    """Build the table of teams by languages, as an overview paper prints it."""
    rankings = {
        language: {record["team"]: record for record in records}
        for language, records in data["by_language"].items()
    }
    score_columns = [*rankings, MEAN_KEY] if len(rankings) > 1 else list(rankings)
    rows = []
    for overall in data["overall"]:
        row: list[Cell] = [overall["rank"], _format_team(overall)]
        for ranking in rankings.values():
            if record := ranking.get(overall["team"]):
                row.append(_format_f1(record, bold=record["rank"] == 1))
            else:
                row.append(StyledCell(0.0, mark=_MISSING_MARK))
        if len(rankings) > 1:
            row.append(StyledCell(overall["mean_f1"], bold=overall["rank"] == 1))
        rows.append([*row, _format_rank_interval(overall)])
    sentences = [
        f"{measure[0].upper()}{measure[1:]}; the best team's is bold. Ranks are"
        " those that significant differences (p < 0.05) do not rule out."
    ]
    if any(overall["missing"] for overall in data["overall"]):
        sentences.append(f"{_MISSING_MARK} No run in this language, which counts as 0.")
    all_records = [record for records in data["by_language"].values() for record in records]
    return Table(
        "Overview",
        ("rank", "team", *score_columns, "ranks"),
        rows,
        digits=3,
        caption=" ".join([*sentences, *_explain_marks(all_records, correction)]),
        heatmap_columns=score_columns,
    )


def _build_changes_table(language: str, records: Sequence[Record]) -> Table:
    rows: list[list[Cell]] = []
    for record in records:
        previous_f1, f1 = record["previous_f1"], record["f1"]
        change = None if None in (previous_f1, f1) else f1 - previous_f1
        ranks = record["previous_rank"], record["rank"]
        rows.append([_format_team(record), *ranks, previous_f1, f1, change])
    return Table(
        "Changes" if language == MEAN_KEY else f"Changes: {language}",
        ("team", "previous rank", "rank", "previous F1", "F1", "change"),
        rows,
        caption=" ".join(_explain_marks(records)),
    )


def _build_best_table(data: Record) -> Table:
    languages = list(data["by_language"]) if len(data["by_language"]) > 1 else []
    rows: list[list[Cell]] = [
        [label, best["support"], best["f1"], best["team"], *map(best["by_language"].get, languages)]
        for label, best in data["best_by_label"].items()
        if best["support"]
    ]
    return Table(
        "Best by technique",
        ("technique", "support", "best F1", "team", *languages),
        rows,
        digits=3,
        caption="The highest F1 of any team's ranked upload: pooled, and in each language.",
        bar_chart=BarChart("best F1", annotation_column="support"),
    )
