"""Build the reports of `train` and `info`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from checkthat.core.run import RunsByLanguage
from checkthat.models.card import Card
from checkthat.models.readme import (
    format_headline,
    format_interval,
    format_parent_score,
    list_cautions,
    summarize_card,
)
from checkthat.reports.builders.scores import build_score_report
from checkthat.reports.report import Report
from checkthat.reports.table import BarChart, Cell, LineChart, StyledCell, Table
from checkthat.scoring.evaluation import evaluate, format_ranking_name

_TRAINING_TABLE_COUNT = 3  # overall, by language and by label


def build_held_out_report(gold: RunsByLanguage, run: RunsByLanguage) -> Report:
    """Return the score tables that `train` shows for `run`; none if `gold` is empty."""
    if not gold:
        return Report("", {})
    report = build_score_report(evaluate(gold, run))
    return replace(
        report,
        tables=report.tables[:_TRAINING_TABLE_COUNT],
        summary_tables=report.summary_tables[-1:],
    )


def build_training_report(model_name: str, card: Card, held_out_report: Report) -> Report:
    """Add the title, notes and statistics of a new model to `held_out_report`."""
    data = {"model": model_name, "thresholds": asdict(card.thresholds), "training": card.training}
    if not held_out_report.tables:
        article_count = card.training["articles"]
        return Report(f"{model_name}: trained on {article_count:,} articles, none held out", data)
    task = card.task
    notes = ["The score is slightly optimistic: checkpoint and thresholds were chosen on it."]
    if task.unit != "article":
        notes.append("Labels that a language was not annotated for are not counted there.")
    if parent_score := format_parent_score(card):
        notes.insert(0, f"The parent model scores {parent_score}.")
    return replace(
        held_out_report,
        title=f"{model_name}: trained; held-out {format_ranking_name(task)}"
        f" {held_out_report['f1']:.4f} ({task.metric}){format_interval(card)}",
        data={**held_out_report.data, **data},
        notes=[*notes, *held_out_report.notes],
    )


def build_model_report(model_name: str, card: Card, readme_lines: Sequence[str]) -> Report:
    """Describe one model. `readme_lines` are the lines that a user added to its README."""
    properties = list(summarize_card(card).items())
    labels = [[label, card.task.definitions.get(label)] for label in card.task.labels]
    tables = [
        Table("Model", ("fact", "value"), properties, row_template="{fact}: {value}"),
        Table("Labels", ("label", "definition"), labels),
    ]
    return Report(
        f"{model_name}: {format_headline(card)}",
        _serialize_card(model_name, card),
        tables,
        [*list_cautions(card), *(f"README: {line}" for line in readme_lines)],
        charts=_build_learning_curves({model_name: card}),
    )


def build_models_report(cards: Mapping[str, Card]) -> Report:
    """Set the models of `cards` side by side, with the recipe settings in which they differ."""
    score_rows: list[list[Cell]] = []
    for name, card in cards.items():
        interval = card.training.get("held_out_interval")
        f1 = StyledCell(_get_held_out_f1(card), interval=tuple(interval) if interval else None)
        counts = [card.training.get(key) for key in ("held_out", "articles", "tokens")]
        score_rows.append([name, card.task.name, f1, *counts, ", ".join(card.languages)])
    columns = ("model", "task", "held-out F1", "held out", "trained on", "tokens", "languages")
    score_table = Table("Models", columns, score_rows, bar_chart=BarChart("held-out F1"))

    differences = _find_differing_settings(cards)
    setting_rows = [
        [key, *(None if value is None else str(value) for value in values.values())]
        for key, values in differences.items()
    ]
    tables = [score_table, Table("Settings that differ", ("setting", *cards), setting_rows)]
    notes = [] if differences else ["The models have the same settings."]
    is_comparable = len({(card.task.name, card.tuned_on) for card in cards.values()}) == 1
    if not is_comparable or not all(card.tuned_on for card in cards.values()):
        notes.append(
            "The held-out scores are not known to be from the same articles, so they do not rank"
            " the models; `checkthat compare GOLD MODEL MODEL` scores them on one test set."
        )
    data = {
        "models": [_serialize_card(name, card) for name, card in cards.items()],
        "differences": differences,
    }
    charts = _build_learning_curves(cards) or [score_table]
    return Report(f"{len(cards)} models", data, tables, notes, charts=charts)


def _find_differing_settings(cards: Mapping[str, Card]) -> dict[str, dict[str, Any]]:
    """Return each setting that differs, with its value (or None) for each model."""
    settings = {name: asdict(card.recipe) for name, card in cards.items()}
    differences = {}
    for key in dict.fromkeys(key for recipe in settings.values() for key in recipe):
        values = {name: recipe.get(key) for name, recipe in settings.items()}
        first_value, *other_values = values.values()
        if any(value != first_value for value in other_values):
            differences[key] = values
    return differences


def _build_learning_curves(cards: Mapping[str, Card]) -> list[Table]:
    """Return one table with the loss and held-out F1 by step, or none if no card stores them."""
    rows: list[list[Cell]] = []
    groups: list[str] = []
    for name, card in cards.items():
        losses = dict(card.training.get("losses", ()))
        scores = dict(card.training.get("evaluations", ()))
        if losses and not scores:  # a run with one check scores only its final weights
            scores = {max(losses): _get_held_out_f1(card)}
        steps = sorted(losses.keys() | scores.keys())
        rows += [[step, losses.get(step), scores.get(step)] for step in steps]
        groups += [name] * len(steps) if len(cards) > 1 else []
    if not rows:
        return []
    columns = ("step", "loss", "held-out F1")
    return [
        Table("Learning curve", columns, rows, groups=groups, line_chart=LineChart(columns[1:]))
    ]


def _get_held_out_f1(card: Card) -> float | None:
    return card.held_out_f1 if card.training.get("held_out") else None


def _serialize_card(model_name: str, card: Card) -> dict[str, Any]:
    return {
        "model": model_name,
        "task": card.task.name,
        "labels": list(card.task.labels),
        "languages": list(card.languages),
        "held_out_f1": _get_held_out_f1(card),
        "thresholds": asdict(card.thresholds),
        "recipe": asdict(card.recipe),
        "training": card.training,
        "terms": card.task.terms,
    }
