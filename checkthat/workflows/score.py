"""The `score` command."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

from checkthat.core.diagnostics import Diagnostics, DiagnosticsError, Severity
from checkthat.formats.quote_matching import MatchType
from checkthat.formats.run_builder import RunBuilder
from checkthat.reports.builders.corrected_metric import (
    add_corrected_scores,
    add_scores,
    add_upload_score,
)
from checkthat.reports.builders.scores import build_score_report
from checkthat.reports.report import Report
from checkthat.scoring.evaluation import evaluate
from checkthat.scoring.metrics.registry import METRICS
from checkthat.workflows.shared.gold import MatchedRuns, load_unvalidated_runs
from checkthat.workflows.shared.inputs import Inputs
from checkthat.workflows.shared.options import GoldArgument, RunArgument, ScoreViewOptions, command

# What an official scorer does instead of rejecting a run, for each code in `Task.scorer_accepts`.
_OFFICIAL_RULES = {
    "conflict": "uses the last of several rows for the same article or segment",
    "label": "ignores unknown labels",
    "past-end": "uses offsets as written, without checking them against the text",
}
_QUOTE_CODES = {"quote-missing", *(match_type.value[0] for match_type in MatchType)}


@command
def score(gold: GoldArgument, run: RunArgument, **options: Unpack[ScoreViewOptions]) -> Report:
    """Score a run against the gold: overall, by language and by label.

    Unambiguous formatting defects are corrected and logged. A single file whose name has a
    language is scored on that language only. If the official scorer tolerates a defect that is
    an error here, its score is shown too.

    >>> score("semeval", predict(model, "semeval", part="dev"))["micro"]["f1"]
    """
    matched = load_unvalidated_runs(Inputs(options), gold, [run])
    try:
        matched = matched.validate()
    except DiagnosticsError as error:
        if official := _compute_official_score(matched, run):
            raise DiagnosticsError(f"{error}\n{official[1]}", error.codes) from None
        raise
    (runs,) = matched.runs
    evaluation = matched.evaluate(runs)
    report = add_corrected_scores(build_score_report(evaluation), evaluation)
    if official := _compute_official_score(matched, run):
        official_f1, note = official
        report = add_scores(report, {"official_f1": official_f1}, note)
    return matched.annotate_report(add_upload_score(report, evaluation), evaluation, runs)


def _compute_official_score(matched: MatchedRuns, run: object) -> tuple[float, str] | None:
    """Return the official F1 of `run` and a note, if the scorer accepts all of its errors."""
    task, options = matched.reference.task, matched.inputs.options
    codes = _collect_codes(matched.builders_by_run[0])
    if codes & _QUOTE_CODES:
        codes.add("past-end")  # the same rule covers offsets that disagree with their quote
    if "label-count" in codes:
        codes.add("conflict")  # two rows for an article that takes a single label
    codes &= set(task.scorer_accepts)
    rules = [rule for code, rule in _OFFICIAL_RULES.items() if code in codes]
    if not rules or options.metric or options.groups or options.ignore_labels:
        return None
    inputs, diagnostics = matched.inputs.replace(lenient=False), Diagnostics()
    tolerant_task = replace(task, accepts=(*task.accepts, *task.scorer_accepts))
    builders = inputs.read_run(inputs.discover_run(run), tolerant_task)
    runs = matched.reference.match_runs(builders, diagnostics)
    if diagnostics.count(Severity.ERROR) or _collect_codes(builders) & _QUOTE_CODES:
        return None
    metric = METRICS[task.metric].unmerged_metric
    evaluation = evaluate(matched.reference.gold, matched.apply_thresholds(runs), metric=metric)
    f1 = evaluation.compute_scores()["f1"]
    return f1, f"The official scorer {' and '.join(rules)}, which gives {f1:.4f}."


def _collect_codes(builders: Iterable[RunBuilder]) -> set[str]:
    return {group[0].code for builder in builders for group, _ in builder.diagnostics.iter_groups()}
