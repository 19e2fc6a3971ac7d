"""Articles and their predicted rows in a temporary database, so that memory use stays flat."""

import os
import pickle
import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from itertools import chain
from pathlib import Path
from tempfile import gettempdir, mkstemp
from typing import Any, cast, overload

from checkthat.core.errors import CheckThatError, format_option
from checkthat.core.records import PARTS, Article, Row, RowKey
from checkthat.core.run import Run, Runs
from checkthat.core.tasks import Task

_BATCH_CHARACTERS = 100_000
_NO_PART = -1
_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE articles (language, id, digest, part, data, UNIQUE (language, id, digest));
CREATE TABLE positions (position INTEGER PRIMARY KEY, article);
CREATE TABLE predictions (position INTEGER PRIMARY KEY, data);
"""
# An article that is given twice counts once, in the later part.
_INSERT_ARTICLE = """
INSERT INTO articles VALUES (?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET part = excluded.part, data = excluded.data WHERE excluded.part > part
"""
_SELECT_ARTICLES = """
SELECT data FROM positions JOIN articles ON articles.rowid = article
WHERE position >= :start AND position < :stop AND (position - :start) % :step = 0 ORDER BY position
"""


class PredictionStore:
    """The articles of a test set, sorted by language and id, and the rows predicted for them.

    Call `add_articles` and `select_articles` once each, and then `append_rows` for each article.
    """

    def __init__(self) -> None:
        descriptor, filename = mkstemp(prefix="checkthat-", suffix=".sqlite")
        os.close(descriptor)
        with wrap_storage_errors():
            self._database = sqlite3.connect(filename, check_same_thread=False)
            weakref.finalize(self, _close_database, self._database, Path(filename))
            self._database.executescript(_SCHEMA)
        with suppress(OSError):  # where an open file can be unlinked, a kill leaves nothing behind
            Path(filename).unlink()
        self.digest = sha256()
        self.positions: dict[str, range] = {}  # of each language's articles
        self.predicted_count = 0

    def add_articles(self, articles: Iterable[Article]) -> None:
        """Store `articles`, and add them to `digest`."""
        self._database.executemany(_INSERT_ARTICLE, map(self._serialize_article, articles))

    def _serialize_article(self, article: Article) -> tuple[object, ...]:
        text_digest = sha256(article.text.encode()).digest()[:16]
        part_index = PARTS.index(article.part) if article.part else _NO_PART
        self.digest.update(f"{article.language}\t{article.id}\t{article.segment_offsets}".encode())
        self.digest.update(text_digest + bytes([part_index + 1]))
        return article.language, article.id, text_digest, part_index, pickle.dumps(article)

    def list_parts(self) -> list[str]:
        """Return the parts that the articles declare, in the order of `PARTS`."""
        part_indices = {index for (index,) in self._database.execute("SELECT part FROM articles")}
        return [part for index, part in enumerate(PARTS) if index in part_indices]

    def select_articles(self, corpus_name: str, part: str | None = None) -> None:
        """Number the articles of `part`, or of all parts. Raise if two of them share an id."""
        part_indices = (_NO_PART, PARTS.index(part)) if part else range(_NO_PART, len(PARTS))
        query = "SELECT language, id, part, rowid FROM articles ORDER BY language, id"
        previous_key, position = None, 0
        for language, article_id, part_index, row_id in self._database.execute(query):
            if part_index not in part_indices:
                continue
            if (language, article_id) == previous_key:
                raise CheckThatError(
                    f"{corpus_name}: two different {language} articles have the id {article_id};"
                    f" make the ids unique, or select one {format_option('part')}"
                )
            previous_key = language, article_id
            self._database.execute("INSERT INTO positions VALUES (?, ?)", (position, row_id))
            start = self.positions[language].start if language in self.positions else position
            position += 1
            self.positions[language] = range(start, position)

    @property
    def articles(self) -> Sequence[Article]:
        """The selected articles, in order."""
        return _StoredArticles(self, range(sum(map(len, self.positions.values()))))

    def append_rows(self, rows: Sequence[Row]) -> None:
        """Store `rows` as the prediction for the first article that has none."""
        position, data = self.predicted_count, pickle.dumps(list(map(tuple, rows)))
        self._database.execute("INSERT INTO predictions VALUES (?, ?)", (position, data))
        self.predicted_count += 1

    def iter_articles(self, positions: range) -> Iterator[Article]:
        """Yield the articles at `positions`, an ascending range."""
        bounds = {"start": positions.start, "stop": positions.stop, "step": positions.step}
        for (data,) in self._database.execute(_SELECT_ARTICLES, bounds):
            yield pickle.loads(data)

    def iter_row_lists(self, positions: range) -> Iterator[list[Row]]:
        """Yield the rows of each article at `positions`, a contiguous range."""
        query = (
            "SELECT data FROM predictions WHERE position >= ? AND position < ? ORDER BY position"
        )
        for (data,) in self._database.execute(query, (positions.start, positions.stop)):
            yield list(map(Row._make, pickle.loads(data)))

    def build_runs(self, task: Task) -> Runs:
        """Return a run for each language, whose rows, keys and texts are read on demand."""
        runs = Runs()
        for language, positions in self.positions.items():
            articles = _StoredArticles(self, positions)
            keys = cast(frozenset[RowKey], _StoredKeys(articles, task))
            rows = _StoredRows(self, positions)
            runs[language] = Run(task, rows, keys, language=language, texts=articles)
        return runs


@contextmanager
def wrap_storage_errors() -> Iterator[None]:
    """Convert a failure of the temporary database to an error that names its directory."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise CheckThatError(
            f"cannot write to the temporary directory '{gettempdir()}': {error}; free some space"
            " there, or set TMPDIR to another directory"
        ) from error


def _close_database(database: sqlite3.Connection, path: Path) -> None:
    with suppress(sqlite3.Error):
        database.close()
    path.unlink(missing_ok=True)


def iter_run_batches(run: Run) -> Iterator[Run]:
    """Yield a stored `run` as small in-memory runs of consecutive articles; any other run whole."""
    if not isinstance(run.rows, _StoredRows):
        yield run
        return
    predictions = zip(run.texts, run.rows.iter_row_lists(), strict=True)
    while True:
        articles, rows, character_count = [], [], 0
        for article, article_rows in predictions:
            articles.append(article)
            rows += article_rows
            character_count += len(article.text) + 100  # an empty article has a cost too
            if character_count >= _BATCH_CHARACTERS:
                break
        if not articles:
            return
        keys = frozenset(key for article in articles for key in article.get_keys(run.task))
        yield replace(run, rows=rows, keys=keys, texts=articles)


@dataclass(frozen=True)
class _StoredArticles(Sequence[Article]):
    store: PredictionStore
    positions: range

    def __len__(self) -> int:
        return len(self.positions)

    def __iter__(self) -> Iterator[Article]:
        return self.store.iter_articles(self.positions)

    @overload
    def __getitem__(self, index: int) -> Article: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Article]: ...
    def __getitem__(self, index: int | slice) -> Article | Sequence[Article]:
        if isinstance(index, int):
            position = self.positions[index]
            return next(self.store.iter_articles(range(position, position + 1)))
        if self.positions[index].step < 0:  # the query returns ascending positions
            return list(self)[index]
        return _StoredArticles(self.store, self.positions[index])

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


@dataclass(frozen=True, eq=False)
class _StoredRows(Sequence[Row]):
    """Iterating holds the rows of one article at a time; indexing loads all of them."""

    store: PredictionStore
    positions: range

    def iter_row_lists(self) -> Iterator[list[Row]]:
        return self.store.iter_row_lists(self.positions)

    @cached_property
    def _rows(self) -> tuple[Row, ...]:
        return tuple(iter(self))

    @cached_property
    def _row_count(self) -> int:
        return sum(map(len, self.iter_row_lists()))

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(self.iter_row_lists())

    def __len__(self) -> int:
        return self._row_count

    def __getitem__(self, index: Any) -> Any:
        return self._rows[index]

    def __eq__(self, other: object) -> bool:
        return self._rows == other

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._rows,)


@dataclass(frozen=True, eq=False)
class _StoredKeys(Set[RowKey]):
    """A lazy proxy for the frozenset of the keys of `articles`."""

    articles: Sequence[Article]
    task: Task

    @cached_property
    def _keys(self) -> frozenset[RowKey]:
        return frozenset(key for article in self.articles for key in article.get_keys(self.task))

    @classmethod
    def _from_iterable(cls, keys: Iterable[Any]) -> frozenset[Any]:
        return frozenset(keys)

    def __bool__(self) -> bool:
        return any(article.get_keys(self.task) for article in self.articles)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[RowKey]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._keys, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return frozenset, (self._keys,)
