"""Build the report of `zeroshot`."""

from collections.abc import Mapping

from checkthat.reports.builders.scores import get_displayed_f1, get_label_term
from checkthat.reports.report import Report
from checkthat.reports.table import Cell, Table
from checkthat.scoring.evaluation import Evaluation, format_ranking_name


def build_zeroshot_report(evaluations: Mapping[str, Evaluation], recipe_name: str) -> Report:
    """Compare `evaluations` of one test set, by condition: `seen`, `unseen` and any `adapted`."""
    task, signature = evaluations["seen"].task, evaluations["seen"].signature
    scores = {condition: evaluation.to_json() for condition, evaluation in evaluations.items()}
    conditions = list(scores)
    by_language = {
        language: {condition: scores[condition]["by_language"][language] for condition in scores}
        for language in scores["seen"]["by_language"]
    }
    means = {condition: scores[condition]["mean"]["f1"] for condition in conditions}
    rows: list[list[Cell]] = []
    for language, by_condition in by_language.items():
        f1s = [by_condition[condition]["f1"] for condition in conditions]
        rows.append([language, *f1s, by_condition["seen"]["support"]])
    rows.append(["mean", *means.values(), None])
    tables = [Table("By language", ("language", *conditions, "support"), rows)]

    label_term = get_label_term(task)
    for language, by_condition in by_language.items():
        rows = []
        for label, seen_scores in by_condition["seen"]["by_label"].items():
            label_scores = [by_condition[condition]["by_label"][label] for condition in conditions]
            rows.append([label, *map(get_displayed_f1, label_scores), seen_scores["support"]])
        columns = (label_term, *conditions, "support")
        tables.append(Table(f"By {label_term}: {language}", columns, rows))

    notes = [signature]
    if "adapted" in conditions:
        notes.insert(0, "Adapted is unseen, with the thresholds that `submit` would use.")
    title = f"{task.name}: {format_ranking_name(task)} in seen and unseen languages"
    title += f" (recipe {recipe_name})"
    data = {"task": task.name, "metric": task.metric, "signature": signature, "recipe": recipe_name}
    return Report(title, data | {"mean": means, "by_language": by_language}, tables, notes)
