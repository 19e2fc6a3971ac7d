"""Export gold as chat conversations, with the prompts of the `llm` recipe, for fine-tuning."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from checkthat.core.errors import UsageError, format_list, format_option
from checkthat.core.records import Article
from checkthat.core.tasks import Task
from checkthat.corpus.formats.base import CorpusWriter
from checkthat.corpus.splits import disambiguate_ids, select_fold_articles
from checkthat.formats.tables import serialize_table
from checkthat.models.architectures.llm import LlmRecipe
from checkthat.models.architectures.llm_prompts import Prompt, iter_gold_examples, read_template
from checkthat.models.registry import load_recipe

_PROMPT_SETTINGS = ("template", "window")


def select_chat_articles(articles: Sequence[Article], task: Task, by_part: bool) -> list[Article]:
    """Return the labelled articles to export, so that no training file holds evaluation gold.

    Duplicates of dev and test articles are excluded from the train part. The dev and test parts
    themselves are kept only if they get their own files (`by_part`), or if there is no other part.
    """
    articles = disambiguate_ids(articles)
    if len({article.part for article in articles}) > 1:
        evaluation = [article for article in articles if article.part in ("dev", "test")]
        articles = select_fold_articles(articles, with_dev=False) + (evaluation if by_part else [])
    if not (labelled := [article for article in articles if article.gold is not None]):
        raise UsageError(
            f"found no {task.name} gold to export; select other articles with"
            f" {format_option('part')} or {format_option('task')}"
        )
    return labelled


def build_chat_writer(task: Task, settings: Mapping[str, Any]) -> CorpusWriter:
    """Return a writer of JSON Lines with one `messages` list per passage, ending in its answer."""
    if unknown := [key for key in settings if key not in _PROMPT_SETTINGS]:
        raise UsageError(
            f"expected the settings {' or '.join(_PROMPT_SETTINGS)}; got {format_list(unknown)}"
        )
    recipe = load_recipe("llm", task, settings)
    assert isinstance(recipe, LlmRecipe)
    prompt = Prompt(read_template(recipe.template))

    def write(articles: Sequence[Article], task: Task, loss_counts: Counter[str]) -> bytes:
        records = []
        for article in articles:
            for example in iter_gold_examples(article, task, recipe.window):
                answer = {"role": "assistant", "content": example.answer}
                records.append({"messages": [*prompt.build_messages(task, example.text), answer]})
        return serialize_table(records, ".jsonl")

    return write
