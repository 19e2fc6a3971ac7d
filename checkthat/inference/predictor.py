"""The interface of a trained model, and collecting its predictions into runs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from checkthat.core.errors import CheckThatError, summarize_exception
from checkthat.core.progress import create_progress_bar
from checkthat.core.records import Article, Row, Thresholds
from checkthat.core.run import Run, build_gold_runs
from checkthat.core.tasks import Task
from checkthat.inference import distributed

ArticleRows = Iterable[list[Row]]


@dataclass(frozen=True)
class Predictor:
    """A model's weights and inference code. Subclasses implement `predict_rows` and `save`."""

    task: Task

    def predict_rows(self, articles: Sequence[Article]) -> ArticleRows:
        """Return the scored rows of each article, in order."""
        raise NotImplementedError

    def save(self, directory: Path) -> None:
        """Write the files that the recipe's `load` reads."""
        raise NotImplementedError

    def for_task(self, task: Task) -> Self:
        """Return a predictor with the same weights for `task`, which its card must allow."""
        return replace(self, task=task)

    def count_tokens(self, text: str) -> int:
        """Return the length of `text` in tokens, or 0 if thresholds must not be adapted."""
        return 0

    def sweep_thresholds(
        self, articles: Sequence[Article]
    ) -> Iterator[tuple[Thresholds | None, ArticleRows]]:
        """Yield `(None, rows)`, then the rows at higher thresholds if those need new decoding."""
        yield None, self.predict_rows(articles)

    def quantize(self, articles: Sequence[Article], directory: Path) -> Self:
        """Return an int8 predictor, calibrated on `articles`, with its files in `directory`."""
        raise NotImplementedError


def gather_article_rows(
    articles: Sequence[Article], shard_rows: ArticleRows
) -> Iterator[tuple[Article, list[Row]]]:
    """Yield every article with its rows, given the rows of this process's shard of `articles`."""
    all_rows = distributed.merge_shards(shard_rows, len(articles))
    with create_progress_bar("predicting", len(articles), "article") as bar:
        for article, rows in zip(articles, all_rows, strict=True):
            yield article, rows
            bar.update()


def build_scored_runs(
    articles: Sequence[Article],
    shard_rows: ArticleRows,
    task: Task,
    thresholds: Thresholds | None = None,
) -> dict[str, Run]:
    """Return a scored run for each language, given the rows of this process's shard."""
    rows_by_language: dict[str, list[Row]] = {}
    for article, rows in gather_article_rows(articles, shard_rows):
        rows_by_language.setdefault(article.language, []).extend(rows)
    return {
        language: replace(
            run, rows=tuple(rows_by_language[language]), scored=True, thresholds=thresholds
        )
        for language, run in build_gold_runs(articles, task).items()
    }


@contextmanager
def wrap_exceptions(message: str) -> Iterator[None]:
    """Re-raise any exception as a one-line `CheckThatError` that starts with `message`."""
    try:
        yield
    except Exception as error:  # many libraries raise the bare `Exception`
        raise CheckThatError(f"{message} ({summarize_exception(error)})") from error
