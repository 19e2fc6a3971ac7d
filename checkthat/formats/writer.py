"""Serialization of runs: as uploads, as scored rows, and as tables."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from checkthat.core.records import Article, Row, RowKey
from checkthat.core.run import Entry, Run, RunsByLanguage
from checkthat.formats.columns import is_reserved_column
from checkthat.formats.registry import get_row_format
from checkthat.formats.scored import format_metadata_line
from checkthat.formats.tables import ESCAPE_COLUMN, Record, serialize_table
from checkthat.formats.tsv_layouts import get_default_layout

if TYPE_CHECKING:
    import pandas as pd

_RUN_COLUMNS = (*Row._fields[1:], "labels", "text", "threshold", "scored", ESCAPE_COLUMN)


def serialize_run(run: Run) -> bytes:
    """Return the file of `run`: an upload in its task's format or, if it is scored, scored rows."""
    if not run.scored:
        return serialize_rows(run)
    empty_ids = []
    if get_row_format(run.task).requires_every_article:
        empty_ids = sorted(run.article_ids - {row.article for row in run.rows})
    return format_metadata_line(run.task, run.thresholds, empty_ids).encode() + serialize_rows(run)


def serialize_rows(run: Run) -> bytes:
    """Return the file of `run` without the metadata line of a scored run."""
    if run.scored:
        return get_default_layout(run.task).format_rows(run.iter_entries(), scored=True).encode()
    row_format = get_row_format(run.task)
    # Texts may have to be read from disk, so only a format that includes them gets them.
    texts = (
        {article.id: article.text for article in run.texts} if row_format.includes_text else None
    )
    entries: Iterable[Entry] = run.iter_entries(texts)
    if run.task.has_single_label_segments:
        # The official scorer requires segments with equal starts in the order of the corpus.
        listed_keys = (
            RowKey(article.id, *offsets)
            for article in run.texts
            for offsets in article.segment_offsets or ()
        )
        positions = {key: position for position, key in enumerate(listed_keys)}
        entries = sorted(entries, key=lambda entry: (entry.key[:2], positions.get(entry.key, 0)))
    return row_format.write(run.task, entries).encode()


def list_table_columns(run: Run) -> list[str]:
    """Return the columns of the table of `run`, without those of its articles."""
    columns = ["id", "language", "label"]
    if run.task.numbered:
        columns.append("paragraph")
    elif run.task.unit != "article":
        columns += ["start", "end"]
    columns.append("score")
    if run.thresholds:
        columns.append("threshold")
    elif run.scored != any(row.score != 1 for row in run.rows):
        columns.append("scored")  # a reader would infer the opposite from the scores
    return [*columns, "text"] if run.texts else columns


def iter_table_records(run: Run, columns: Iterable[str]) -> Iterator[Record]:
    """Yield a record for each row of `run`, with `columns` and the other columns of its article.

    A segment or article without labels has one record whose label is None.
    """
    articles = {article.id: article for article in run.texts}
    for key, rows, _ in run.iter_entries():
        article = articles.get(key.article)
        if not rows and run.task.unit != "span":
            rows = [key.make_row("")]
        for row in rows:
            values = row._asdict() | {
                "id": row.article,
                "language": run.language,
                "scored": run.scored,
            }
            if not row.label:
                values |= {"label": None, "score": None}
            elif run.thresholds:
                values["threshold"] = run.thresholds.get_threshold(row.label)
            user_columns = {}
            if article:
                user_columns = dict(article.columns)
                values["id"] = user_columns.pop("id", article.id)
                values["text"] = _get_labelled_text(article, row)
            yield {name: values.get(name) for name in columns} | {
                _rename_user_column(name): value for name, value in user_columns.items()
            }


def _get_labelled_text(article: Article, row: Row) -> str:
    if row.paragraph:
        return article.text.split("\n", row.paragraph)[row.paragraph - 1]
    return article.text[row.start : row.end or None]


@lru_cache(maxsize=1024)
def _rename_user_column(name: str) -> str:
    return f"article_{name}" if name in _RUN_COLUMNS or is_reserved_column(name) else name


def _build_table(runs: RunsByLanguage) -> tuple[list[Record], list[str]]:
    """Return the records of all `runs`, and the columns that the table starts with."""
    records: list[Record] = []
    column_lists = [list_table_columns(run) for run in runs.values()]
    columns = list(dict.fromkeys(name for names in column_lists for name in names))
    for language, run in runs.items():
        records += iter_table_records(replace(run, language=language), columns)
    return records, columns


def serialize_run_table(runs: RunsByLanguage, suffix: str) -> bytes:
    """Return the table of `runs` as a file with `suffix`, one of `TABLE_SUFFIXES`."""
    records, columns = _build_table(runs)
    return serialize_table(records, suffix, columns)


def build_dataframe(runs: RunsByLanguage) -> pd.DataFrame:
    """Return the table of `runs` as a DataFrame, with their task in its `attrs`."""
    import pandas as pd

    records, columns = _build_table(runs)
    frame = pd.DataFrame(records) if records else pd.DataFrame(columns=columns)
    frame.attrs["task"] = next((run.task.to_json() for run in runs.values()), None)
    return frame
