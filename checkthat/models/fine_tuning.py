"""Fine-tune a trained model: its recipe, its weights, and the articles that it has seen."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from checkthat.core.errors import UsageError, format_option
from checkthat.core.files import StrPath, hash_file
from checkthat.core.labels import map_shared_labels
from checkthat.core.records import Article
from checkthat.core.run import RunsByLanguage
from checkthat.core.tasks import Task
from checkthat.core.text import fingerprint_text
from checkthat.corpus.splits import deduplicate_articles, select_originals, split_train_validation
from checkthat.models.card import Ancestor, Card
from checkthat.models.detection import CARD_FILE
from checkthat.models.loading import ModelSource
from checkthat.models.model import Model, get_model_source
from checkthat.models.registry import build_recipe, load_recipe
from checkthat.training.config import Recipe, WindowRecipe
from checkthat.training.job import TrainingJob, WarmStart
from checkthat.training.labelling import get_label_source
from checkthat.training.tuning import tune_predictor

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ParentModel:
    """A trained model that supplies the initial weights of another."""

    source: ModelSource
    card: Card

    @classmethod
    def open(cls, model: StrPath | Model) -> ParentModel:
        """Read the card of `model`, and raise if its architecture cannot be fine-tuned."""
        source = get_model_source(model)
        card = source.read_card()
        if not isinstance(card.recipe, WindowRecipe):
            raise UsageError(
                f"cannot fine-tune '{source.name}', a {card.recipe.model} model;"
                f" {format_option('from_model')} expects a tagger, probe or classifier"
            )
        return cls(source, card)

    def build_recipe(self, name: StrPath | None, task: Task, settings: Mapping[str, Any]) -> Recipe:
        """Return the recipe `name` on the parent's encoder, with `settings` applied.

        Without `name`, the parent's own recipe is used, shortened for fine-tuning.
        """
        from_option = format_option("from_model")
        if "encoder" in settings:
            raise UsageError(
                f"got encoder '{settings['encoder']}', but {from_option} uses the parent's encoder"
            )
        parent_settings = asdict(self.card.recipe.for_fine_tuning())
        if name is None:
            return build_recipe(parent_settings | dict(settings), task, parent_settings["name"])
        if not isinstance(load_recipe(str(name), task), WindowRecipe):
            raise UsageError(f"recipe {name} cannot fine-tune a model; omit it, or {from_option}")
        encoder_settings = {key: parent_settings[key] for key in ("encoder", "layers")}
        return load_recipe(str(name), task, encoder_settings | dict(settings))

    def fetch_weights(self, recipe: Recipe, task: Task) -> WarmStart:
        """Fetch and verify the float weights that initialize a model of `recipe` for `task`."""
        float_card = replace(self.card, recipe=self.card.recipe.without_int8())
        directory = self.source.fetch_weights(float_card)
        same_architecture = recipe.model == self.card.recipe.model
        shared_count = len(map_shared_labels(task, self.card.task)) if same_architecture else 0
        message = "fine-tuning %s, which was trained on %d of the %d labels"
        log.info(message, self.source.name, shared_count, len(task.labels))
        return WarmStart(directory, self.card.task, same_architecture)

    def predict_held_out(self, job: TrainingJob) -> RunsByLanguage | None:
        """Return the parent's run on `job.held_out`, or None if it cannot predict `job.task`.

        Its thresholds are tuned on those articles, as the new model's will be.
        """
        try:
            self.card.adapt_to_task(job.task)
        except UsageError as error:
            log.info("the parent model is not scored: %s", error)
            return None
        recipe = self.card.recipe.without_int8()
        predictor = recipe.load(self.source.fetch_files([]), self.card.task, None)
        parent = tune_predictor(predictor.for_task(job.task), job, recipe)
        log.info("held-out F1 of %s before fine-tuning: %.4f", self.source.name, parent.f1)
        return parent.run

    @cached_property
    def lineage(self) -> tuple[Ancestor, ...]:
        """The parent's ancestors, followed by the parent."""
        card_digest = hash_file(self.source.fetch_files([CARD_FILE]) / CARD_FILE)
        name = Path(self.source.name).resolve().name
        return *self.card.lineage, Ancestor(name, self.card.task.name, card_digest)

    def select_validation_articles(
        self, articles: Sequence[Article], recipe: Recipe
    ) -> list[Article]:
        """Return the parent's held-out articles among `articles`, and a sample of the new ones."""
        seen_texts, tuned_on = set(self.card.texts), set(self.card.tuned_on)
        seen_articles: list[Article] = []
        new_articles: list[Article] = []
        for article in articles:
            is_seen = fingerprint_text(article.text) in seen_texts
            (seen_articles if is_seen else new_articles).append(article)
        if tuned_on:
            validation = [
                article
                for article in deduplicate_articles(seen_articles)
                if fingerprint_text(article.text) in tuned_on
            ]
        else:  # format 1 does not list them, but the same articles and seed give the same sample
            validation = _sample_validation(seen_articles, self.card.recipe)
        validation += _sample_validation(select_originals(new_articles), recipe)
        if validation:
            return validation
        message = "%s was trained on the held-out articles, so the held-out score is optimistic"
        log.warning(message, self.source.name)
        return _sample_validation(articles, recipe)

    def find_replay_indices(self, articles: Sequence[Article], task: Task) -> frozenset[int]:
        """Return the indices of the `articles` that an ancestor was trained on, for their task.

        The result is empty if that holds for all of them, since nothing new is then mixed in.
        """
        seen_texts = set(self.card.texts)
        seen_tasks = {ancestor.task for ancestor in self.lineage}
        indices = frozenset(
            index
            for index, article in enumerate(articles)
            if fingerprint_text(article.text) in seen_texts
            and get_label_source(article, task).task.name in seen_tasks
        )
        return indices if len(indices) < len(articles) else frozenset()


def _sample_validation(articles: Sequence[Article], recipe: Recipe) -> list[Article]:
    _, validation = split_train_validation(articles, recipe.held_out, recipe.seed)
    return validation
