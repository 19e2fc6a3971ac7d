"""Build the report of `crossval`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from checkthat.core.errors import format_count
from checkthat.reports.report import Report
from checkthat.reports.table import BarChart, Cell, StyledCell, Table
from checkthat.scoring.evaluation import Evaluation, format_ranking_name

POOLED_KEY = "all"


def summarize_mean_sd(values: Sequence[float]) -> StyledCell:
    """Return a cell with the mean of `values` and, for several, their sample standard deviation."""
    return StyledCell(fmean(values), sd=stdev(values) if len(values) > 1 else None)


def get_f1_by_language(evaluation: Evaluation) -> dict[str, float]:
    """Return the ranking F1 of each language, and the pooled one under `POOLED_KEY`."""
    f1s = {language: evaluation.compute_scores(language)["f1"] for language in evaluation.articles}
    return f1s | {POOLED_KEY: evaluation.compute_scores()["f1"]}


def build_crossval_report(
    by_model: Mapping[str, Evaluation],
    by_seed: Mapping[int, Evaluation],
    recipe_name: str,
    gold_path: Path,
) -> Report:
    """Report the F1 of each model on its fold, and of each seed on all folds pooled."""
    model_f1s = {name: get_f1_by_language(evaluation) for name, evaluation in by_model.items()}
    seed_f1s = [get_f1_by_language(evaluation) for evaluation in by_seed.values()]
    languages = list(seed_f1s[0])
    scores: dict[str, Any] = {}
    language_rows: list[list[Cell]] = []
    for language in languages:
        per_fold = summarize_mean_sd(
            [f1s[language] for f1s in model_f1s.values() if language in f1s]
        )
        out_of_fold = summarize_mean_sd([f1s[language] for f1s in seed_f1s])
        scores[language] = {
            "mean": per_fold.value,
            "sd": per_fold.sd,
            "out_of_fold": out_of_fold.value,
            "out_of_fold_sd": out_of_fold.sd,
        }
        language_rows.append([language, per_fold, out_of_fold])
    language_table = Table(
        "By language",
        ("language", "F1", "out of fold"),
        language_rows,
        digits=3,
        caption="F1 is the mean ± sd over all models, each on its own fold. Out of fold is the F1"
        " of all folds' rows together, as the mean ± sd over seeds.",
        bar_chart=BarChart("F1", sort=False),
    )
    model_rows = [[name, *map(f1s.get, languages)] for name, f1s in model_f1s.items()]
    model_table = Table("By model", ("model", *languages), model_rows, digits=3)

    first_seed, evaluation = next(iter(by_seed.items()))
    task, pooled_scores = evaluation.task, scores.pop(POOLED_KEY)
    fold_count = len(by_model) // len(by_seed)
    title = (
        f"{task.name}: {format_ranking_name(task)} {pooled_scores['mean']:.4f}"
        f" ± {pooled_scores['sd']:.4f} over {fold_count} folds and"
        f" {format_count(len(by_seed), 'seed')} (recipe {recipe_name})"
    )
    data = {
        "task": task.name,
        "metric": task.metric,
        "signature": evaluation.signature,
        "recipe": recipe_name,
        "folds": fold_count,
        "seeds": list(by_seed),
        **pooled_scores,
        "by_language": scores,
        "by_model": model_f1s,
    }
    run_path = gold_path.with_name(f"seed-{first_seed}")
    note = f"`checkthat fit` can tune thresholds on {run_path} and {gold_path}."
    tables = [language_table, model_table]
    return Report(title, data, tables, [note], summary_tables=[language_table])
