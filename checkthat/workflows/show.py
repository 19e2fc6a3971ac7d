"""`show`: count and highlight a run's labels in its articles, without gold."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Unpack

from checkthat.core.atomic_write import check_output_files, write_output_file
from checkthat.core.errors import CheckThatError, format_count, format_option
from checkthat.core.filename_metadata import infer_language
from checkthat.core.files import StrPath
from checkthat.core.records import Thresholds
from checkthat.core.run import Run, Runs
from checkthat.corpus.corpus import Corpus
from checkthat.corpus.discovery import extract_paths
from checkthat.reports.builders.show import build_show_report
from checkthat.reports.grouping import resolve_dimensions
from checkthat.reports.report import Report
from checkthat.submission.thresholds import filter_rows_by_threshold
from checkthat.workflows.shared.gold import load_run_and_articles, validate_runs
from checkthat.workflows.shared.inputs import Inputs
from checkthat.workflows.shared.options import (
    ArticlesArgument,
    DrawsOption,
    ForceOption,
    Option,
    RunArgument,
    SeedOption,
    SelectionOptions,
    ThresholdOption,
    command,
    make_flag,
)

log = logging.getLogger(__name__)


class ShowOptions(SelectionOptions, total=False):
    """The options that select the rows of the run."""

    threshold: ThresholdOption
    lenient: Annotated[bool, make_flag("Skip invalid rows.")]


@command
def show(
    articles: ArticlesArgument,
    run: RunArgument,
    *,
    output: Annotated[StrPath | None, Option("PAGE", "The HTML page to write.", Path)] = None,
    by: Annotated[
        str | Sequence[str] | None,
        Option(
            "COLUMN[,COLUMN]",
            "Give rates by a column of the articles, or by several crossed. A date column is"
            " grouped by month; month, year, day and COLUMN:PERIOD choose the period.",
            repeatable=True,
        ),
    ] = None,
    draws: DrawsOption = None,
    seed: SeedOption = 0,
    force: ForceOption = False,
    **options: Unpack[ShowOptions],
) -> Report:
    """Count a run's labels, and write a page with them highlighted in the articles.

    A scored run is filtered by its own thresholds. No gold is needed. Each rate has a 95%
    bootstrap interval over articles.

    >>> show(news, predict(model, news), output="page.html", by="outlet,month")
    """
    check_output_files([Path(output)] if output else [], force)
    inputs = Inputs({**options, "articles": articles})
    builders, reference, corpus = load_run_and_articles(inputs, run)
    loaded_runs, threshold = validate_runs(builders, reference), options.get("threshold")
    runs = Runs(
        (language, _filter_rows(loaded_runs[language], threshold))
        for language in loaded_runs
        if language in reference.article_ids
    )
    if not runs:
        raise CheckThatError(
            f"the run and the articles share no language: the run has {', '.join(loaded_runs)},"
            f" and the articles have {', '.join(reference.article_ids)}"
        )
    run_name = "".join(map(str, extract_paths(run)))
    corpus = _select_articles(corpus, runs, run_name)
    specifications = [by] if isinstance(by, str) else dict.fromkeys(by or ())
    groupings = [resolve_dimensions(corpus, str(specification)) for specification in specifications]
    report = build_show_report(reference.task, corpus, runs, groupings, run_name, draws, seed)
    report = replace(report, notes=[*_build_notes(loaded_runs, threshold), *report.notes])
    if output:
        write_output_file(Path(output), report.render("html").encode(), force)
    return report


def _filter_rows(run: Run, threshold: float | None) -> Run:
    """Keep the rows that reach `threshold`, or else the run's own thresholds."""
    thresholds = run.thresholds if threshold is None else Thresholds(threshold)
    return replace(run, rows=filter_rows_by_threshold(run, thresholds or Thresholds()))


def _select_articles(corpus: Corpus, runs: Runs, run_name: str) -> Corpus:
    """Return the articles that `runs` covers: all, unless `run_name` names its only language."""
    if list(runs) == [infer_language(Path(run_name))]:
        return corpus.select(languages=list(runs))
    if missing_languages := sorted({article.language for article in corpus} - runs.keys()):
        log.warning(
            "the run has no rows for %s, whose articles count as unlabelled; %s selects languages",
            *(", ".join(missing_languages), format_option("languages")),
        )
    return corpus


def _build_notes(runs: Runs, threshold: float | None) -> list[str]:
    notes = []
    scored_runs = [run for run in runs.values() if run.scored]
    if runs.task.multilabel:
        if threshold is not None:
            notes.append(f"The run was filtered at the threshold {threshold:g}.")
        elif not all(run.thresholds for run in scored_runs):
            hint = f"{format_option('threshold')} sets a minimum score"
            notes.append(f"The run has scores but no thresholds, so all its rows count; {hint}.")
        elif scored_runs:
            notes.append("The run has scores, and was filtered at its own thresholds.")
    if invalid_count := sum(len(run.invalid_rows) for run in runs.values()):
        notes.append(f"Skipped {format_count(invalid_count, 'invalid row')}.")
    return notes
