"""The interface of a corpus format."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from checkthat.core.records import Article
from checkthat.core.tasks import Task
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import RecordCache

type CorpusWriter = Callable[[Sequence[Article], Task, Counter[str]], bytes | Mapping[str, bytes]]
"""Returns one file, or a directory's files by name, and counts what the format cannot store."""


class CorpusFormat(NamedTuple):
    """A storage format for articles and their gold.

    Attributes:
        matches: Returns whether a file or directory is in this format.
        suffix: The output suffix that selects this format, if it writes a single file.
        supports_annotators: Whether it can store several annotators' versions of an article.
        write_suggestions: Writes a run as predictions for annotators to correct.
        build_companion_files: Returns the files to write next to the output, by suffix.
        infer_tasks: Returns the built-in tasks that a path has gold or segment lists for.
    """

    matches: Callable[[Path, RecordCache], bool]
    read: Callable[[Path, CorpusReadOptions], Iterable[Article]]
    write: CorpusWriter | None = None
    suffix: str | None = None
    supports_annotators: bool = False
    write_suggestions: CorpusWriter | None = None
    build_companion_files: Callable[[Task], Mapping[str, bytes]] | None = None
    infer_tasks: Callable[[Path, RecordCache], list[Task]] | None = None


def count_lost_columns(articles: Iterable[Article], loss_counts: Counter[str]) -> None:
    """Add the articles' extra columns to `loss_counts`, for a format that cannot store them."""
    for article in articles:
        loss_counts.update(f"the column {name}" for name in article.columns if name != "id")
        if article.source:
            loss_counts["the source of a translation"] += 1
