"""Train a model of any recipe, and write its directory."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from checkthat.core.dependencies import report_missing_dependencies
from checkthat.core.errors import CheckThatError
from checkthat.core.output_directory import OutputDirectory
from checkthat.core.records import Article, group_by_language
from checkthat.core.run import RunsByLanguage
from checkthat.core.tasks import Task
from checkthat.core.text import fingerprint_text
from checkthat.corpus.segment_labels import convert_spans_to_segments
from checkthat.corpus.splits import select_originals
from checkthat.inference import distributed
from checkthat.models.architectures.llm import LlmRecipe
from checkthat.models.card import README_FILE, Card
from checkthat.models.detection import CARD_FILE
from checkthat.models.fine_tuning import ParentModel
from checkthat.models.readme import render_readme
from checkthat.scoring.bootstrap import compare_runs
from checkthat.scoring.evaluation import evaluate
from checkthat.training.config import Recipe, WindowRecipe
from checkthat.training.job import TrainingJob, WarmStart
from checkthat.training.labelling import get_label_source
from checkthat.training.tuning import (
    TunedPredictor,
    tune_predictor,
    tune_quantized_predictor,
    warn_if_near_chance,
)
from checkthat.training.workspace import open_workspace

log = logging.getLogger(__name__)


class TrainingResult(NamedTuple):
    """The card of a new model, with the held-out gold and the model's run on it."""

    card: Card
    gold: RunsByLanguage
    run: RunsByLanguage


@report_missing_dependencies()
def train_model(
    train: Sequence[Article],
    held_out: Sequence[Article],
    task: Task,
    recipe: Recipe,
    output_directory: Path,
    *,
    parent: ParentModel | None = None,
    resume: bool = False,
    force: bool = False,
) -> TrainingResult:
    """Train on `train`, tune thresholds on `held_out`, and write `output_directory` atomically.

    `parent` supplies the initial weights. `resume` continues from the checkpoint of an
    interrupted call, and `force` replaces that checkpoint and an existing model.
    """
    destination = OutputDirectory(output_directory, CARD_FILE, force)
    if not recipe.augmented:
        train = select_originals(train)
    check_training_articles(train, held_out, task, recipe)
    if isinstance(recipe, LlmRecipe) and not any(article.gold for article in held_out):
        recipe = replace(recipe, held_out=0.0)  # no labels to tune thresholds on
    languages = ", ".join(group_by_language(train)) or "no gold"
    message = "recipe %s: %d articles (%s), %d held out"
    log.info(message, recipe.name, len(train), languages, len(held_out))
    warm_start = parent.fetch_weights(recipe, task) if parent else None
    replay_indices = parent.find_replay_indices(train, task) if parent else ()
    if replay_indices:
        log.info("replaying %d articles that the parent model was trained on", len(replay_indices))

    parent_digest = parent.lineage[-1].sha256 if parent else None
    # `int8` is excluded, so that a run that failed in the export can be resumed without it.
    inputs = task, recipe.without_int8(), train, held_out, parent_digest
    with open_workspace(output_directory, inputs, resume=resume, force=force) as work_directory:
        statistics = {"articles": len(train), "held_out": len(held_out)}
        job = TrainingJob(
            task, train, held_out, work_directory, statistics, warm_start, replay_indices
        )
        parent_run = parent.predict_held_out(job) if parent else None
        local_recipe = _use_parent_encoder(warm_start, recipe).drop_unsupported_int8(work_directory)
        float_model = tune_predictor(local_recipe.train(job), job, recipe)
        int8_model = None
        if local_recipe.int8:
            int8_model = tune_quantized_predictor(float_model, job, recipe)
        model = int8_model or float_model
        if recipe.must_beat_chance:
            warn_if_near_chance(model, job)
        if held_out:
            job.statistics.update(_bootstrap_held_out_f1(job.gold, model.run, parent_run))

        recipe = replace(recipe, **job.resolved_settings)
        card = _build_card(model, job, recipe if int8_model else recipe.without_int8())
        if parent:
            card = _add_lineage(card, parent, train)
        variants = [float_model, int8_model] if int8_model else [float_model]
        distributed.run_on_main_process(partial(_write_model, destination, card, variants))
    return TrainingResult(card, job.gold, model.run)


def check_training_articles(
    train: Sequence[Article], held_out: Sequence[Article], task: Task, recipe: Recipe
) -> None:
    """Raise `CheckThatError` unless `recipe` can be trained on `train` and tuned on `held_out`."""
    requires_labels = not isinstance(recipe, LlmRecipe)
    if requires_labels:
        _require_labels(train, "training")
    for corpus_name, corpus_task in {get_label_source(article, task) for article in train}:
        is_same_task = (corpus_task.kind, corpus_task.labels) == (task.kind, task.labels)
        if not is_same_task and not recipe.mixes_tasks:
            raise CheckThatError(
                f"corpus '{corpus_name}' is labelled for task {corpus_task.name}; a"
                f" {recipe.model} model requires gold with the unit and all labels of {task.name}"
            )
    if requires_labels and recipe.held_out:
        _require_labels(held_out, "held-out")


def _require_labels(articles: Sequence[Article], role: str) -> None:
    if not any(article.gold for article in articles):
        raise CheckThatError(
            f"none of the {len(articles)} {role} articles has a label; pass more labelled articles"
        )


def _use_parent_encoder(warm_start: WarmStart | None, recipe: Recipe) -> Recipe:
    if warm_start and isinstance(recipe, WindowRecipe):
        return replace(recipe, encoder=str(warm_start.directory / "encoder"))
    return recipe


def _bootstrap_held_out_f1(
    gold: RunsByLanguage, run: RunsByLanguage, parent_run: RunsByLanguage | None
) -> dict[str, Any]:
    """Return the 95% interval of the F1 of `run` and, with `parent_run`, its gain over that."""
    if parent_run is None:
        (estimate,) = compare_runs([evaluate(gold, run)], []).estimates
        return {"held_out_interval": [estimate.low, estimate.high]}
    comparison = compare_runs([evaluate(gold, run), evaluate(gold, parent_run)], [(0, 1)])
    estimate, parent_estimate = comparison.estimates
    gain = comparison.differences[0].estimate
    return {
        "held_out_interval": [estimate.low, estimate.high],
        "parent_f1": parent_estimate.value,
        "gain_interval": [gain.low, gain.high],
    }


def _build_card(model: TunedPredictor, job: TrainingJob, recipe: Recipe) -> Card:
    paragraph_thresholds, token_count = None, 0
    if job.task.unit == "span":
        token_count = sum(model.predictor.count_tokens(article.text) for article in job.held_out)
        if isinstance(recipe, WindowRecipe) and "paragraphs" in recipe.kinds:
            task = job.task.to_paragraph_task()
            held_out = list(map(convert_spans_to_segments, job.held_out))
            paragraph_job = replace(job, task=task, held_out=held_out)
            predictor = replace(model.predictor, task=task)
            paragraph_thresholds = tune_predictor(predictor, paragraph_job, recipe).thresholds
    row_count = sum(len(run.rows) for run in model.run.values())
    return Card(
        task=job.task,
        recipe=recipe,
        thresholds=model.thresholds,
        languages=tuple(group_by_language(select_originals(job.train))),
        rows_per_token=row_count / token_count if token_count else 0.0,
        held_out_f1=model.f1,
        training=job.statistics,
        texts=tuple(sorted(_fingerprint_articles([*job.train, *job.held_out]))),
        paragraph_thresholds=paragraph_thresholds,
        tuned_on=tuple(sorted(_fingerprint_articles(job.held_out))),
    )


def _fingerprint_articles(articles: Sequence[Article]) -> set[str]:
    return {fingerprint_text(article.text) for article in articles}


def _add_lineage(card: Card, parent: ParentModel, train: Sequence[Article]) -> Card:
    """Return `card` extended with the languages, texts and ancestors of `parent`."""
    parent_card = parent.card
    trained_on = _fingerprint_articles(train) | ({*parent_card.texts} - {*parent_card.tuned_on})
    return replace(
        card,
        languages=tuple(sorted({*parent_card.languages, *card.languages})),
        texts=tuple(sorted({*parent_card.texts, *card.texts})),
        tuned_on=tuple(sorted({*parent_card.tuned_on, *card.tuned_on} - trained_on)),
        lineage=parent.lineage,
    )


def _write_model(
    destination: OutputDirectory, card: Card, variants: Sequence[TunedPredictor]
) -> None:
    """Write the weights of all `variants` (float, and int8 if kept), the README and `card`."""
    with destination.stage_files() as staging_directory:
        for variant in variants:
            variant.predictor.save(staging_directory)
        (staging_directory / README_FILE).write_bytes(render_readme(card).encode())
        card.write(staging_directory)
