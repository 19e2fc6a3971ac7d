"""Tuning a trained predictor on held-out articles, and checking its quantized version."""

import logging
from dataclasses import replace
from typing import NamedTuple

from checkthat.core.errors import CheckThatError
from checkthat.core.records import Row, Thresholds, group_by_language
from checkthat.core.run import RunsByLanguage
from checkthat.inference.predictor import Predictor
from checkthat.submission.thresholds import (
    apply_thresholds,
    compute_f1_at_thresholds,
    tune_thresholds,
)
from checkthat.training.config import Recipe
from checkthat.training.job import TrainingJob

log = logging.getLogger(__name__)

INT8_TOLERANCE = 0.003
# By task unit: the factor by which a model must beat its own predictions moved to other text.
_MIN_RATIO_TO_CHANCE = {"span": 1.6, "segment": 1.1, "article": 1.02}


class TunedPredictor(NamedTuple):
    """A predictor, its tuned thresholds, and its run and F1 on the held-out articles."""

    predictor: Predictor
    thresholds: Thresholds
    run: RunsByLanguage
    f1: float


def tune_predictor(predictor: Predictor, job: TrainingJob, recipe: Recipe) -> TunedPredictor:
    """Return `predictor` with the thresholds that are best on `job.held_out`."""
    scored_runs = job.predict_held_out(predictor)
    calibrated = recipe.calibrated and job.task.unit == "span"
    thresholds = recipe.get_fixed_thresholds()
    if thresholds is None:
        thresholds = tune_thresholds(job.gold, scored_runs, job.task, calibrated)
    runs = {language: apply_thresholds(run, thresholds) for language, run in scored_runs.items()}
    f1 = compute_f1_at_thresholds(job.gold, scored_runs, job.task, thresholds)
    return TunedPredictor(predictor, thresholds, runs, f1)


def tune_quantized_predictor(
    float_model: TunedPredictor, job: TrainingJob, recipe: Recipe
) -> TunedPredictor | None:
    """Return `float_model` in int8, or None if the export fails or loses too much F1."""
    log.info("exporting to int8, and scoring the export on the held-out articles")
    try:
        quantized = float_model.predictor.quantize(job.train, job.work_directory)
        int8_model = tune_predictor(quantized, job, recipe)
    except CheckThatError as error:
        cause = str(error)
    else:
        job.statistics.update(float_f1=float_model.f1, int8_f1=int8_model.f1)
        cause = f"held-out F1 {int8_model.f1:.4f}, against {float_model.f1:.4f} in float"
        if int8_model.f1 >= float_model.f1 - INT8_TOLERANCE:
            log.info("int8 is enabled: %s", cause)
            return int8_model
    log.warning("int8 is disabled: %s; the model will predict in float, which is slower", cause)
    return None


def warn_if_near_chance(model: TunedPredictor, job: TrainingJob) -> None:
    """Log a warning if `model` barely beats its own predictions moved to other text."""
    shifted_runs = _shift_predictions(model.run, job)
    chance_f1 = compute_f1_at_thresholds(job.gold, shifted_runs, job.task, model.thresholds)
    if model.f1 <= chance_f1 * _MIN_RATIO_TO_CHANCE[job.task.unit]:
        log.warning(
            "the model is near chance level: held-out F1 %.3f, against %.3f for the same"
            " predictions on other text; raise tokens, add articles, or change learning_rate",
            model.f1,
            chance_f1,
        )


def _shift_predictions(runs: RunsByLanguage, job: TrainingJob) -> RunsByLanguage:
    """Return `runs` with each span moved by half its article, or each label to the next key."""
    shifted_runs = {}
    for language, articles in group_by_language(job.held_out).items():
        run = runs[language]
        if job.task.unit == "span":
            text_lengths = {article.id: len(article.text) for article in articles}
            rows = [_shift_span(row, text_lengths[row.article]) for row in run.rows]
        else:
            keys = sorted(run.keys)
            next_keys = dict(zip(keys, keys[1:] + keys[:1], strict=True))
            rows = [next_keys[row.key].make_row(row.label) for row in run.rows]
        shifted_runs[language] = replace(run, rows=tuple(rows))
    return shifted_runs


def _shift_span(span: Row, text_length: int) -> Row:
    span_length = span.end - span.start
    position_count = text_length - span_length + 1
    start = (span.start + position_count // 2) % position_count
    return span._replace(start=start, end=start + span_length)
