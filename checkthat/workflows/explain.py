"""`explain`: classify the errors of a run."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Unpack

from checkthat.core.atomic_write import check_output_files, write_output_file
from checkthat.core.errors import CheckThatError, UsageError, format_option
from checkthat.core.files import StrPath
from checkthat.core.highlighting import convert_rows_to_spans
from checkthat.core.records import Article, Thresholds, group_by_language
from checkthat.core.run import Run, RunsByLanguage
from checkthat.corpus.discovery import extract_paths
from checkthat.reports.builders.explanation import SweepPoint, build_explanation_report
from checkthat.reports.report import Report
from checkthat.scoring.error_analysis import classify_spans
from checkthat.scoring.threshold_curve import compute_threshold_curve
from checkthat.submission.reference import Reference
from checkthat.submission.thresholds import apply_thresholds, find_best_common_threshold
from checkthat.workflows.shared.gold import load_gold_and_runs
from checkthat.workflows.shared.inputs import Inputs
from checkthat.workflows.shared.options import (
    ForceOption,
    GoldArgument,
    Option,
    RunArgument,
    ScoringOptions,
    command,
)

_SWEEP_STEP_COUNT = 40


@command
def explain(
    gold: GoldArgument,
    run: RunArgument,
    *,
    output: Annotated[StrPath | None, Option("PAGE", "The HTML page to write.", Path)] = None,
    force: ForceOption = False,
    **options: Unpack[ScoringOptions],
) -> Report:
    """Classify a run's errors, count label confusions, and write a page with both in the texts.

    The articles are required unless the gold is a corpus.

    >>> explain("semeval", run, output="errors.html")
    """
    check_output_files([Path(output)] if output else [], force)
    matched = load_gold_and_runs(Inputs(options), gold, [run])
    reference, (runs,) = matched.reference, matched.runs
    if not matched.corpus:
        raise UsageError(f"the gold contains no texts; pass them with {format_option('articles')}")
    articles_by_language = group_by_language(matched.corpus)
    if missing_languages := sorted(reference.gold.keys() - articles_by_language.keys()):
        raise CheckThatError(
            f"the gold has rows for {', '.join(missing_languages)}, but the articles do not;"
            f" select other languages with {format_option('languages')}"
        )
    predictions, outcomes, articles = matched.apply_thresholds(runs), {}, []
    for language, gold_run in reference.gold.items():
        language_articles = articles_by_language[language]
        outcomes[language] = classify_spans(
            _convert_to_span_run(gold_run, language_articles),
            _convert_to_span_run(predictions.get(language, Run(reference.task)), language_articles),
        )
        excluded_ids = reference.excluded_ids.get(language, ())
        articles += [article for article in language_articles if article.id not in excluded_ids]
    evaluation, sweep = matched.evaluate(runs), _sweep_thresholds(reference, runs)
    used_point = None
    if sweep:
        used_point = {
            "threshold": min(matched.get_thresholds(scored).common for scored in runs.values()),
            "f1": evaluation.compute_scores()["f1"],
            "bytes": max(len(predicted.to_bytes()) for predicted in predictions.values()),
        }
    run_name = "".join(map(str, extract_paths(run)))
    has_scores = any(scored.has_scores for scored in runs.values())
    report = build_explanation_report(
        evaluation, outcomes, articles, sweep, used_point, run_name, has_scores
    )
    report = matched.annotate_report(report, evaluation, runs)
    if output:
        write_output_file(Path(output), report.render("html").encode(), force)
    return report


def _convert_to_span_run(run: Run, articles: Sequence[Article]) -> Run:
    return replace(run, rows=convert_rows_to_spans(run.task, run.rows, articles))


def _sweep_thresholds(reference: Reference, runs: RunsByLanguage) -> list[SweepPoint]:
    """Return F1 and the largest file size at evenly spaced thresholds, and at the best one."""
    if not reference.task.multilabel or not all(run.scored for run in runs.values()):
        return []
    curve = compute_threshold_curve(reference.gold, runs, reference.task)
    if not curve.levels:
        return []
    lowest, level_range = curve.levels[0], curve.levels[-1] - curve.levels[0] or 1
    level_by_step = {
        round((level - lowest) / level_range * _SWEEP_STEP_COUNT): level
        for level in reversed(curve.levels)
    }
    thresholds = sorted({*level_by_step.values(), find_best_common_threshold(curve).common})
    return [
        {"threshold": threshold, "f1": curve.compute_f1(Thresholds(threshold)), "bytes": size}
        for threshold, size in zip(thresholds, _iter_max_file_sizes(runs, thresholds), strict=True)
    ]


def _iter_max_file_sizes(runs: RunsByLanguage, thresholds: Sequence[float]) -> Iterator[int]:
    """Yield the size of the largest language's file for each of the ascending `thresholds`.

    A file only shrinks, so it is not serialized if its previous size is below the maximum.
    """
    sizes = dict.fromkeys(runs, sys.maxsize)
    for threshold in map(Thresholds, thresholds):
        max_size = 0
        for language in sorted(sizes, key=lambda language: -sizes[language]):
            if sizes[language] > max_size:
                sizes[language] = len(apply_thresholds(runs[language], threshold).to_bytes())
                max_size = max(max_size, sizes[language])
        yield max_size
