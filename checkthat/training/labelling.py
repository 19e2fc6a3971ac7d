"""Recording each article's corpus and task, for training on several corpora at once."""

from dataclasses import dataclass
from typing import NamedTuple

from checkthat.core.records import Article
from checkthat.core.tasks import Task


class LabelSource(NamedTuple):
    """The name of a corpus, and the task that its gold was annotated for."""

    corpus: str
    task: Task


@dataclass(frozen=True, kw_only=True)
class SourcedArticle(Article):
    """An article with the source of its gold."""

    label_source: LabelSource


def get_label_source(article: Article, task: Task) -> LabelSource:
    """Return the label source of `article`; by default an unnamed corpus of `task`."""
    return article.label_source if isinstance(article, SourcedArticle) else LabelSource("", task)
