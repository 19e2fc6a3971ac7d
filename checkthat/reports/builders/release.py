"""The reports of `release` and `bundle`, and the tables in a kit's README."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from checkthat.competition.codabench.bundle import format_time
from checkthat.competition.phases import ScheduledPhase
from checkthat.competition.starter_kit import FINAL_KIT, ArticlesByPart, KitPlan
from checkthat.core.errors import format_count, format_option
from checkthat.core.records import PARTS
from checkthat.core.tasks import Task
from checkthat.reports.report import Report
from checkthat.reports.table import Cell, Table
from checkthat.submission.reference import Reference

type BaselineScores = Mapping[str, Mapping[str, Mapping[str, float]]]
"""Scores by part, baseline and language."""


def render_kit_tables(articles_by_part: ArticlesByPart, baseline_scores: BaselineScores) -> str:
    """Return Markdown tables of a kit's article counts, and of the baselines on its parts."""
    tables = _build_data_tables(articles_by_part, baseline_scores)
    return Report("", {}, tables).render("markdown").partition("\n")[2].strip()


def build_release_report(
    output: Path,
    task: Task,
    plans: Sequence[KitPlan],
    articles_by_part: ArticlesByPart,
    leaks: Sequence[Mapping[str, str]],
    notes: Sequence[str],
    baseline_scores: BaselineScores,
) -> Report:
    """Build the report of `release`. `leaks` are the records of the articles that it dropped."""
    kits: list[dict[str, Any]] = [
        {
            "phase": plan.phase,
            "path": str(output / plan.directory if len(plans) > 1 else output),
            "texts": [part for part in articles_by_part if part in plan.text_parts],
            "gold": [part for part in articles_by_part if part in plan.gold_parts],
        }
        for plan in plans
    ]
    kit_rows: list[list[Cell]] = [
        [kit["phase"], kit["path"], ", ".join(kit["texts"]), ", ".join(kit["gold"])] for kit in kits
    ]
    tables = [
        Table("Kits", ("phase", "path", "texts", "gold"), kit_rows),
        *_build_data_tables(articles_by_part, baseline_scores),
    ]
    if leaks:
        tables.append(Table("Left out", list(leaks[0]), [list(leak.values()) for leak in leaks]))
    if len(plans) > 1:
        notes = [f"Publish each kit when its phase opens, and never all of {output}.", *notes]
    gold = "without the test gold"
    if FINAL_KIT in plans:
        gold = "with all gold"
        notes = ["This kit has the test gold: publish it after the last phase has ended.", *notes]
    article_count = format_count(sum(map(len, articles_by_part.values())), "article")
    data = {
        "folder": str(output),
        "task": task.name,
        "kits": kits,
        "articles": _count_articles(articles_by_part),
        "baselines": baseline_scores.get("dev", {}),
        "test_baselines": baseline_scores.get("test", {}),
        "left_out": leaks,
    }
    return Report(f"{output}: {article_count} for {task.name}, {gold}", data, tables, notes)


def build_bundle_report(
    output: Path, phases: Sequence[ScheduledPhase], references: Sequence[Reference], has_kit: bool
) -> Report:
    """Build the report of `bundle`, with the steps that remain for the organiser."""
    task = references[0].task
    records: list[dict[str, Any]] = [
        {
            "name": phase.name,
            "start": format_time(phase.start),
            "end": format_time(phase.end),
            "hide_scores": phase.hide_scores,
            "uploads": phase.uploads,
            "uploads_per_day": phase.uploads_per_day,
            "gold_rows": {language: len(run.rows) for language, run in reference.gold.items()},
        }
        for phase, reference in zip(phases, references, strict=True)
    ]
    rows: list[list[Cell]] = [
        [
            phase.name,
            *(f"{time:%Y-%m-%d %H:%M}" if time else "" for time in (phase.start, phase.end)),
            sum(record["gold_rows"].values()),
            "hidden" if phase.hide_scores else "shown",
            phase.uploads,
            phase.uploads_per_day,
        ]
        for phase, record in zip(phases, records, strict=True)
    ]
    columns = ("phase", "start (UTC)", "end", "gold rows", "scores", "uploads", "per day")
    gold_rows = records[-1]["gold_rows"]
    data = {"file": str(output), "task": task.name, "metric": task.metric}
    return Report(
        f"{output}: a Codabench competition for {task.name} ({task.metric})",
        {**data, "gold_rows": gold_rows, "phases": records},
        [
            Table("Phases", columns, rows),
            Table("Gold", ("language", "rows"), list(gold_rows.items())),
        ],
        _list_next_steps(phases, has_kit),
    )


def _list_next_steps(phases: Sequence[ScheduledPhase], has_kit: bool) -> list[str]:
    steps = ["The zip contains the gold: upload it to Codabench, and publish it nowhere else."]
    if has_kit and len(phases) > 1:
        steps.append(
            f"It has the kit of {phases[0].name} alone, because Codabench offers every phase's kit"
            " from the first day. Add a later phase's kit when that phase opens; `release` with"
            f" {format_option('phase')} writes it as a zip."
        )
    for phase in phases:
        if phase.hide_scores and phase.end:
            steps.append(
                f"To show the scores of {phase.name} after its end, select the submissions that"
                " `leaderboard` counts, and choose 'Rerun selected submissions'. Do not rerun the"
                " phase: Codabench shows whichever submission of a team it scored last."
            )
        elif phase.hide_scores:
            steps.append(
                f"{phase.name} has no end, so Codabench never shows its scores. Rank it with"
                " `leaderboard`, or set an end or hide_scores = false in the task file."
            )
    return steps


def _count_articles(articles_by_part: ArticlesByPart) -> dict[str, dict[str, int]]:
    """Return the number of articles by language and part."""
    counts = Counter(
        (article.language, part)
        for part, articles in articles_by_part.items()
        for article in articles
    )
    languages = sorted({language for language, _ in counts})
    return {language: {part: counts[language, part] for part in PARTS} for language in languages}


def _build_data_tables(
    articles_by_part: ArticlesByPart, baseline_scores: BaselineScores
) -> list[Table]:
    rows: list[list[Cell]] = [
        [language, *(counts[part] for part in articles_by_part)]
        for language, counts in _count_articles(articles_by_part).items()
    ]
    tables = [Table("Articles", ("language", *articles_by_part), rows)]
    for part, scores in baseline_scores.items():
        if scores and part in articles_by_part:
            columns = ("baseline", *next(iter(scores.values())))
            tables.append(Table.from_records(f"Baselines: F1 on {part}", columns, scores))
    return tables
