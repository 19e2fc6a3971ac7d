"""The `fit` command: turn a scored run into an unscored run within the size limit."""

import logging
from dataclasses import replace
from typing import Annotated, Any, Unpack

from checkthat.core.errors import CheckThatError, UsageError, format_option
from checkthat.core.records import Thresholds
from checkthat.core.run import Runs
from checkthat.reports.builders.fit import build_fit_report
from checkthat.reports.report import Report
from checkthat.submission.size_limit import ThresholdTuner, fit_to_size_limit
from checkthat.submission.validation import attach_articles
from checkthat.workflows.shared.dev_runs import build_test_inputs, load_dev_runs
from checkthat.workflows.shared.gold import load_run_and_articles, validate_runs
from checkthat.workflows.shared.options import (
    ForceOption,
    MaxBytesOption,
    Option,
    OutputOption,
    RunOptions,
    command,
    make_argument,
    make_fraction_option,
)
from checkthat.workflows.shared.outputs import RunWriter

log = logging.getLogger(__name__)


@command
def fit(
    scored: Annotated[Any, make_argument("SCORED", "A scored run: a file, directory or zip.")],
    output: OutputOption,
    *,
    max_bytes: MaxBytesOption = None,
    threshold: Annotated[
        float | None, make_fraction_option("T", "The initial threshold; overrides the run's.")
    ] = None,
    dev_scores: Annotated[Any, Option("RUN", "A scored run to tune thresholds on.")] = None,
    dev_gold: Annotated[Any, Option("GOLD", "The gold of the dev scores.")] = None,
    force: ForceOption = False,
    **options: Unpack[RunOptions],
) -> Report:
    """Turn a scored run into a run within the size limit.

    Thresholds start at `threshold`, at the optimum for `dev_scores`, or at those stored in the run,
    and rise only as far as the limit requires.

    >>> fit("scored", "upload", dev_scores="dev-scored", dev_gold="semeval")
    """
    has_dev = dev_gold is not None
    if (dev_scores is not None) != has_dev or (has_dev and threshold is not None):
        raise UsageError(
            f"expected {format_option('dev_scores')} and {format_option('dev_gold')} together,"
            f" and without {format_option('threshold')}"
        )
    inputs = build_test_inputs(options, has_dev)
    run_builders, reference, articles = load_run_and_articles(inputs, scored)
    task = reference.task
    if task.has_single_label_segments and not articles:
        raise UsageError(
            f"task {task.name} requires {format_option('articles')}: a segment takes one label for"
            " each time that it is listed there, which a scored run does not record"
        )
    runs = attach_articles(_require_scores(validate_runs(run_builders, reference)), articles)
    max_bytes = max_bytes or task.max_bytes
    writer = RunWriter(output, task, runs, force)
    if task.unit != "span" and task.multilabel and not articles:
        message = "%ss that the run omits get no row; pass %s to add them"
        log.warning(message, task.unit, format_option("articles"))

    tuner = None
    if has_dev and task.multilabel:
        gold, (dev_runs,) = load_dev_runs(options, task, [dev_scores], dev_gold)
        tuner = ThresholdTuner(task, gold, _require_scores(dev_runs))
        fits = {language: tuner.fit_run(run, max_bytes) for language, run in runs.items()}
    else:
        override = None if threshold is None else Thresholds(threshold)
        if has_dev:
            log.warning("task %s takes the top label, so the dev scores are unused", task.name)
        if task.multilabel and not all(override or run.thresholds for run in runs.values()):
            message = "the run stores no thresholds, so they start at 0; pass %s to set one"
            log.warning(message, format_option("threshold"))
        fits = {
            language: fit_to_size_limit(run, override or run.thresholds or Thresholds(), max_bytes)
            for language, run in runs.items()
        }
    fitted_runs = Runs((language, fitted.run) for language, fitted in fits.items())
    writer.write(fitted_runs, {language: fitted.data for language, fitted in fits.items()})
    paths = {language: writer.get_language_path(language) for language in fits}
    return build_fit_report(writer.path, paths, fits, max_bytes, tuner)


def _require_scores(runs: Runs) -> Runs:
    """Return `runs` marked as scored. Raise `CheckThatError` if one has no score column."""
    for run in runs.values():
        if run.rows and not run.has_scores:
            raise CheckThatError(
                f"{run.name}: expected a last column of scores in [0, 1], as `predict` writes with"
                f" {format_option('scores', True)}; `checkthat submit` also takes an unscored run"
            )
    return Runs((language, replace(run, scored=True)) for language, run in runs.items())
