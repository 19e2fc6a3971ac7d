"""Build the report of the `ensemble` command."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from checkthat.core.run import Runs, RunsByLanguage
from checkthat.reports.report import Report
from checkthat.reports.table import Cell, StyledCell, Table

if TYPE_CHECKING:  # The module imports SciPy, which an unlearned ensemble does not need.
    from checkthat.submission.ensemble_selection import LearnedEnsemble


def build_ensemble_report(
    output: object,
    member_names: Sequence[str],
    members: Sequence[RunsByLanguage],
    combined: Runs,
    learned: LearnedEnsemble | None,
) -> Report:
    """Return the row counts by language and, for a `learned` ensemble, its dev results."""
    files = {
        language: {
            "rows_in": sum(len(member[language].rows) for member in members),
            "rows_out": len(run.rows),
        }
        for language, run in combined.items()
    }
    title = f"{output}: the scored ensemble of {len(members)} runs"
    data: dict[str, Any] = {"task": combined.task.name, "runs": len(members), "files": files}
    tables = [Table.from_records("Files", ("language", "rows in", "rows out"), files)]
    notes = ["`checkthat submit` turns it into an upload."]
    if learned:
        data["dev"] = _serialize_dev_results(learned, member_names)
        tables.insert(0, _build_member_table(learned, member_names))
        best_name, (gain, low, high) = member_names[learned.best_index], learned.gain
        notes[:0] = [
            f"Cross-validated gain over the best member, {best_name}: {gain:+.4f}"
            f" (95% interval {low:+.4f} to {high:+.4f}), on {learned.article_count:,} articles.",
            "A tuned F1 is cross-validated, after calibration and at a newly tuned threshold. The"
            " best member has the highest F1 of either kind.",
        ]
        if learned.is_fallback:
            title = f"{output}: {best_name} alone, which beats the ensemble on dev"
    return Report(title, data, tables, notes)


def _serialize_dev_results(learned: LearnedEnsemble, names: Sequence[str]) -> dict[str, Any]:
    members = [
        {"run": name, "weight": weight, **result._asdict(), "calibration": calibration._asdict()}
        for name, result, calibration, weight in zip(
            names, learned.members, *learned.stacker, strict=True
        )
    ]
    thresholds = {
        language: run.thresholds and asdict(run.thresholds)
        for language, run in learned.runs.items()
    }
    return {
        "articles": learned.article_count,
        "members": members,
        "best_member": names[learned.best_index],
        "f1": learned.f1._asdict(),
        "gain": learned.gain._asdict(),
        "fallback": learned.is_fallback,
        "thresholds": thresholds,
    }


def _build_member_table(learned: LearnedEnsemble, names: Sequence[str]) -> Table:
    rows: list[list[Cell]] = [
        [name, weight, *result]
        for name, weight, result in zip(
            names, learned.stacker.weights, learned.members, strict=True
        )
    ]
    f1, low, high = learned.f1
    rows.append(["ensemble", None, None, StyledCell(f1, interval=(low, high))])
    return Table("Members on dev", ("run", "weight", "F1 as given", "F1 tuned"), rows)
