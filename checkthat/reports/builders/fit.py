"""Build the report on fitting runs to a size limit."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.reports.report import Report
from checkthat.reports.table import BarChart, Cell, Table
from checkthat.submission.size_limit import FittedRun, ThresholdTuner


def build_fit_table(fits: Mapping[str, FittedRun], max_bytes: int | None) -> Table:
    """Return each language's threshold, row counts and file size, charted against `max_bytes`."""
    columns = ("language", "threshold", "rows kept", "below threshold", "dropped for size", "bytes")
    rows: list[list[Cell]] = [
        [language, fitted.thresholds.common, *_get_counts(fitted).values()]
        for language, fitted in fits.items()
    ]
    return Table("Files", columns, rows, bar_chart=BarChart("bytes", limit=max_bytes, sort=False))


def build_fit_notes(fits: Mapping[str, FittedRun]) -> list[str]:
    """Return a note if the table omits per-label thresholds."""
    if any(fitted.thresholds.by_label for fitted in fits.values()):
        return ["The table shows the common threshold; the JSON has the per-label thresholds."]
    return []


def build_fit_report(
    output: Path,
    paths: Mapping[str, Path],
    fits: Mapping[str, FittedRun],
    max_bytes: int | None,
    tuner: ThresholdTuner | None,
) -> Report:
    """Return the report of `fit`. `paths` and `fits` are keyed by language."""
    tables, notes = [build_fit_table(fits, max_bytes)], build_fit_notes(fits)
    costs, dev_f1 = {}, None
    if tuner:
        costs, dev_f1 = _compute_limit_costs(tuner, fits), tuner.compute_f1(tuner.optima[0])
        notes.append(f"Tuned on {', '.join(tuner.gold)}, where F1 is {dev_f1:.4f} without a limit.")
    if costs:
        columns = ("language", "F1 without limit", "F1", "cost")
        tables.append(Table.from_records("What the limit costs on dev", columns, costs))
    files = {
        language: {
            "file": str(paths[language]),
            "thresholds": asdict(fitted.thresholds),
            **_get_counts(fitted),
            "dev": costs.get(language),
        }
        for language, fitted in fits.items()
    }
    task = next(iter(fits.values())).run.task
    data = {"task": task.name, "max_bytes": max_bytes, "dev_f1": dev_f1, "files": files}
    limit_text = "" if max_bytes is None else f", within {max_bytes:,} bytes per language"
    return Report(f"{output}: written{limit_text}", data, tables, notes)


def _get_counts(fitted: FittedRun) -> dict[str, int]:
    return {
        "kept": len(fitted.run.rows),
        "below_threshold": fitted.below_threshold_count,
        "dropped_for_size": fitted.dropped_for_size_count,
        "bytes": len(fitted.data),
    }


def _compute_limit_costs(
    tuner: ThresholdTuner, fits: Mapping[str, FittedRun]
) -> dict[str, dict[str, float]]:
    """Return the dev F1 with and without the size limit, for each language with dev gold."""
    costs = {}
    for language, fitted in fits.items():
        is_pooled = len(fits) == 1 and UNKNOWN_LANGUAGE in (language, *tuner.gold)
        if is_pooled or language in tuner.gold:
            dev_language = None if is_pooled else language
            best_f1 = tuner.compute_f1(tuner.optima[0], dev_language)
            f1 = tuner.compute_f1(fitted.thresholds, dev_language)
            costs[language] = {"f1_without_limit": best_f1, "f1": f1, "cost": best_f1 - f1}
    return costs
