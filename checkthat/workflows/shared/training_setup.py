"""The recipe and the train and held-out articles that a command's options select."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from checkthat.core.errors import UsageError, format_option
from checkthat.core.files import StrPath
from checkthat.core.records import Article
from checkthat.core.tasks import Task
from checkthat.corpus.corpus import drop_withdrawn
from checkthat.corpus.splits import (
    Split,
    deduplicate_articles,
    exclude_related_articles,
    split_train_validation,
)
from checkthat.models.architectures.llm import LlmRecipe
from checkthat.models.fine_tuning import ParentModel
from checkthat.models.registry import load_recipe, select_default_recipe
from checkthat.training.config import Recipe
from checkthat.training.labelling import get_label_source

log = logging.getLogger(__name__)


def select_recipe(
    name: StrPath | None,
    task: Task,
    encoder: StrPath | None,
    settings: Mapping[str, Any] | None,
    parent: ParentModel | None = None,
) -> Recipe:
    """Return the recipe `name` for `task`, with `encoder` and `settings` applied.

    `name` defaults to the recipe of `parent`, or else to the one that suits this machine.
    """
    if not isinstance(settings, Mapping | None):
        raise UsageError(
            f"expected a mapping for {format_option('settings')}; got {type(settings).__name__}"
        )
    overrides = {"encoder": str(encoder)} if encoder else {}
    overrides |= settings or {}
    if parent:
        return parent.build_recipe(name, task, overrides)
    recipe = load_recipe(str(name or select_default_recipe()), task, overrides)
    if isinstance(recipe, LlmRecipe):
        recipe.check_environment()
    for key in ("layers", "learning_rate"):
        value = getattr(recipe, key, 0)
        if encoder and value and key not in overrides:
            message = "%s=%s was chosen for the recipe's default encoder; %s overrides it"
            log.info(message, key, value, format_option("settings"))
    return recipe


def split_training_articles(
    articles: Sequence[Article],
    split: Split | None,
    languages: Sequence[str],
    recipe: Recipe,
    task: Task,
    parent: ParentModel | None = None,
) -> tuple[list[Article], list[Article]]:
    """Return `(train, held_out)`. The held-out articles have gold in the unit of `task`.

    They are the dev part of `split` if it has one, and otherwise a sample of the train articles.
    """
    train, validation = _apply_split(articles, split, languages) if split else (articles, [])
    train, validation = drop_withdrawn(train, task), drop_withdrawn(validation, task)
    if not validation:
        candidates = _select_same_kind(train, task)
        if parent:
            validation = parent.select_validation_articles(candidates, recipe)
        else:
            _, validation = split_train_validation(candidates, recipe.held_out, recipe.seed)
    train = exclude_related_articles(deduplicate_articles(train), validation)
    return train, _select_same_kind(validation, task)


def _select_same_kind(articles: Sequence[Article], task: Task) -> list[Article]:
    return [
        article for article in articles if get_label_source(article, task).task.kind == task.kind
    ]


def _apply_split(
    articles: Sequence[Article], split: Split, languages: Sequence[str]
) -> tuple[list[Article], list[Article]]:
    """Return the train and dev parts of `split`, with translations that are newer than it."""
    train, dev = (split.select(articles, part, languages) for part in ("train", "dev"))
    train_origins = {article.origin for article in train}
    translations = [
        article
        for article in articles
        if article.source in train_origins
        and article.language not in split.unseen_languages
        and (not languages or article.language in languages)
    ]
    test_keys = {
        (language, article_id) for language, ids in split.ids["test"].items() for article_id in ids
    }
    test = [article for article in articles if (article.language, article.id) in test_keys]
    return exclude_related_articles([*train, *translations], test), dev
