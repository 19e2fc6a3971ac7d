"""A run: the rows of one system, or of the gold, in one language or several."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from checkthat.core.errors import UsageError
from checkthat.core.files import StrPath
from checkthat.core.highlighting import render_rows_html
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.core.records import Article, Row, RowKey, Thresholds, group_by_language
from checkthat.core.tasks import Task

if TYPE_CHECKING:
    import pandas as pd

type RunsByLanguage = Mapping[str, Run]

NO_LABEL = ""
"""The label of an invalid row whose label is not one of the task's."""

_CODEC_MODULE = "checkthat.formats.codec"
_ROW_ORDER = attrgetter("start", "end", "label", "score")


class RunCodec(NamedTuple):
    """The file operations that `Run` offers as methods, and that a higher layer implements."""

    read: Callable[..., Run | Runs]
    serialize: Callable[[Run], bytes]
    serialize_table: Callable[[RunsByLanguage, str], bytes]
    build_dataframe: Callable[[RunsByLanguage], pd.DataFrame]


def _load_codec() -> RunCodec:
    codec: RunCodec = import_module(_CODEC_MODULE).CODEC
    return codec


class Entry(NamedTuple):
    """An article or segment, with its sorted rows, and its article's text if that is known."""

    key: RowKey
    rows: list[Row]
    text: str | None


@dataclass(frozen=True)
class Run:
    """The rows of a task in one language.

    `keys` are the articles or segments that the run covers, with or without labels. If it is
    `scored`, its rows are candidates, to be filtered by `thresholds`. `texts` are its articles, if
    known. Each of `invalid_rows` counts as a wrong prediction.

    >>> Run(Task.read("spans"), [Row("7", "Doubt", 0, 9)]).to_bytes()
    b'7\\tDoubt\\t0\\t9\\n'
    """

    task: Task
    rows: Sequence[Row] = field(default=(), repr=False)
    keys: frozenset[RowKey] = field(default=frozenset(), repr=False)
    scored: bool = False
    thresholds: Thresholds | None = None
    name: str = field(default="", compare=False)
    language: str = field(default=UNKNOWN_LANGUAGE, compare=False)
    texts: Iterable[Article] = field(default=(), compare=False, repr=False)
    invalid_rows: Sequence[Row] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.task, Task):
            object.__setattr__(self, "task", Task.read(self.task))
        if not isinstance(self.rows, Iterable):
            raise UsageError(f"expected rows to be a list of Row, got {type(self.rows).__name__}")
        if self.rows and not self.keys:
            rows = tuple(Row(str(row[0]), *row[1:]) for row in self.rows)
            keys = (RowKey(row.article) if self.task.unit == "span" else row.key for row in rows)
            object.__setattr__(self, "rows", rows)
            object.__setattr__(self, "keys", frozenset(keys))

    @staticmethod
    def read(
        source: StrPath | pd.DataFrame,
        *,
        task: StrPath | Task | None = None,
        articles: Iterable[Article] | None = None,
        lenient: bool = False,
        label_map: Mapping[str, str] | None = None,
        label_column: str | None = None,
        input_format: str | None = None,
    ) -> Run | Runs:
        """Return the run in `source`; for a directory, a zip or several languages, one for each.

        With `articles`, a `Corpus`, ids and offsets are validated, quotes are located, and the rows
        get their texts. The other parameters are the command-line options of the same names.
        """
        articles = () if articles is None else articles
        return _load_codec().read(
            source, task, articles, lenient, label_map, label_column, input_format
        )

    @property
    def article_ids(self) -> set[str]:
        """The ids of the articles that the run covers."""
        return {key.article for key in self.keys}

    @property
    def has_scores(self) -> bool:
        """Whether the run is scored, or retains the scores of the run it was filtered from."""
        return self.scored or any(row.score != 1 for row in self.rows)

    def select_articles(self, articles: Container[str]) -> Run:
        """Return the run restricted to the ids in `articles`."""
        return replace(
            self,
            rows=tuple(row for row in self.rows if row.article in articles),
            keys=frozenset(key for key in self.keys if key.article in articles),
            invalid_rows=tuple(row for row in self.invalid_rows if row.article in articles),
        )

    def iter_entries(self, texts: Mapping[str, str] | None = None) -> Iterator[Entry]:
        """Yield the entry of each key, in sorted order.

        `texts` maps article ids to texts. In a span task, each of those articles has an entry.
        """
        texts, is_span_task = texts or {}, self.task.unit == "span"
        rows_by_key: dict[str | RowKey, list[Row]] = {}
        for row in self.rows:
            rows_by_key.setdefault(row.article if is_span_task else row.key, []).append(row)
        for key in sorted(self.keys.union(map(RowKey, texts)) if is_span_task else self.keys):
            rows = rows_by_key.get(key.article if is_span_task else key, ())
            yield Entry(key, sorted(rows, key=_ROW_ORDER), texts.get(key.article))

    def to_bytes(self) -> bytes:
        """Return the run's file: an upload in the task's format or, if `scored`, scored rows."""
        return _load_codec().serialize(self)

    def to_dataframe(self) -> pd.DataFrame:
        """Return a row for each span or label, with its score, text and article's other columns."""
        return _load_codec().build_dataframe({self.language: self})

    def _repr_html_(self) -> str | None:
        return render_rows_html(self.task, self.rows, self.texts, self.thresholds)


class Runs(dict[str, Run]):
    """A run for each language. Article ids are unique only within a language."""

    @property
    def task(self) -> Task:
        """The task of all runs."""
        return next(iter(self.values())).task

    @property
    def rows(self) -> list[Row]:
        """The rows of all languages."""
        return [row for run in self.values() for row in run.rows]

    def to_dataframe(self) -> pd.DataFrame:
        """Return a row for each span or label, with its score, text and article's other columns."""
        return _load_codec().build_dataframe(self)

    def to_table(self, suffix: str) -> bytes:
        """Return the table of `to_dataframe` as a CSV, JSON or Parquet file, by its `suffix`."""
        return _load_codec().serialize_table(self, suffix)

    def _repr_html_(self) -> str | None:
        return "".join(run._repr_html_() or "" for run in self.values()) or None


def build_gold_runs(articles: Iterable[Article], task: Task) -> Runs:
    """Return the gold of `articles` for `task`, as a run per language."""
    runs = Runs()
    for language, group in group_by_language(articles).items():
        rows = tuple(row for article in group for row in article.gold or ())
        keys = frozenset(key for article in group for key in article.get_keys(task))
        runs[language] = Run(task, rows, keys, language=language, texts=group)
    return runs
