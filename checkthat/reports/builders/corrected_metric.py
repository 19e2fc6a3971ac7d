"""Alternative scores that a report shows beside the ranking score."""

from collections.abc import Mapping
from dataclasses import replace

from checkthat.core.errors import format_count
from checkthat.core.offsets import merge_overlaps
from checkthat.reports.report import Report
from checkthat.scoring.evaluation import Evaluation, format_ranking_name
from checkthat.scoring.metrics.registry import METRICS


def add_scores(report: Report, scores: Mapping[str, float], *notes: str) -> Report:
    """Return `report` with `scores` added to its data, and with `notes` before its own."""
    return replace(report, data={**report.data, **scores}, notes=[*notes, *report.notes])


def add_corrected_scores(report: Report, evaluation: Evaluation) -> Report:
    """Add `sound_f1` and `unmerged_f1` to `report` if the metric of `evaluation` is biased."""
    metric = METRICS[evaluation.task.metric]
    if not metric.corrected_metric:
        return report
    corrected_f1 = evaluation.recount(metric.corrected_metric).compute_scores()["f1"]
    scores, notes = {"sound_f1": corrected_f1}, []
    if f"{corrected_f1:.4f}" != f"{report['f1']:.4f}":
        notes.append(f"F1 is {corrected_f1:.4f} {metric.correction}.")
    if metric.unmerged_metric and (merged_count := _count_merged_spans(evaluation)):
        scores["unmerged_f1"] = evaluation.recount(metric.unmerged_metric).compute_scores()["f1"]
        notes.append(
            f"Merged {format_count(merged_count, 'span')} into others with the same label. With"
            " shared characters counted twice, as the official scorer counts them, F1 is"
            f" {scores['unmerged_f1']:.4f}."
        )
    return add_scores(report, scores, *notes)


def _count_merged_spans(evaluation: Evaluation) -> int:
    return sum(
        len(spans) - len(merge_overlaps(spans))
        for pair in evaluation.run_pairs.values()
        for spans in pair.run_offsets.values()
    )


def add_upload_score(report: Report, evaluation: Evaluation) -> Report:
    """Add `upload_f1`, the score without invalid rows, to `report` if the run has any."""
    if not any(pair.run.invalid_rows for pair in evaluation.run_pairs.values()):
        return report
    upload_f1 = evaluation.recount(include_invalid=False).compute_scores()["f1"]
    note = (
        f"An upload omits the invalid rows, and its {format_ranking_name(evaluation.task)} is"
        f" {upload_f1:.4f}."
    )
    return add_scores(report, {"upload_f1": upload_f1}, note)
