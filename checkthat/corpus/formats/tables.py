"""Corpora with one record per article: JSON, JSON Lines, CSV, Parquet, Excel and DataFrames."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, cast

from checkthat.core.diagnostics import Severity
from checkthat.core.errors import format_list, format_option, quote_value
from checkthat.core.records import Article
from checkthat.core.tasks import Task
from checkthat.core.text import fold_label
from checkthat.corpus.article_parser import SAMPLE_RECORD_COUNT, ArticleParser
from checkthat.corpus.formats.base import CorpusFormat
from checkthat.corpus.gold import GoldParser, has_quote, serialize_gold
from checkthat.corpus.gold_columns import (
    GOLD_KEYS,
    could_hold_gold,
    find_gold_key,
    find_indicator_columns,
    holds_gold,
    parse_boolean,
    sample_values,
)
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import RecordCache
from checkthat.formats.columns import extract_fields, find_columns, identify_field, select_column
from checkthat.formats.context import RowParseError
from checkthat.formats.fields import parse_id
from checkthat.formats.tables import TABLE_SUFFIXES, Record, serialize_table

NO_LABEL_COLUMN = "none"
"""The value of `label_column` that declares a table to have no gold."""

_ID_SUFFIX = re.compile(r"idx?$")  # after `fold_label`


def is_table(path: Path, cache: RecordCache) -> bool:
    """Return whether `path` is a file of records."""
    return cache.detect_table_format(path) is not None


def is_corpus_record(record: Record, text_column: str | None = None) -> bool:
    """Return whether `record` is an article, and not a row of a run."""
    fields, names = extract_fields(record), list(map(str, record))
    if "start" in fields or str(fields.get("paragraph")).isdigit():
        return False
    if text_column and fold_label(text_column) in map(fold_label, names):
        return True
    return bool(find_columns(names, "text"))


class GoldColumnFilter:
    """Removes gold from articles' columns, so that it is not copied into predictions."""

    def __init__(self, options: CorpusReadOptions, sample_records: Sequence[Mapping[str, Any]]):
        self._task, self._sample_records = options.task, sample_records
        self._label_column = fold_label(options.label_column or "")
        self._is_gold: dict[str, bool] = {}

    def remove_gold(self, article: Article) -> Article:
        """Return `article` without the columns that hold gold of any task."""
        columns = article.columns
        other_columns = {
            name: value
            for name, value in columns.items()
            if not self._is_gold_column(name, columns)
        }
        return (
            article
            if len(other_columns) == len(columns)
            else replace(article, columns=other_columns)
        )

    def _is_gold_column(self, name: str, columns: Mapping[str, Any]) -> bool:
        if name not in self._is_gold:
            if name == "id":
                return False
            is_declared = bool(name) and fold_label(str(name)) == self._label_column
            values = sample_values([*self._sample_records, columns], name)
            if not values and not is_declared:  # decided when the column first has a value
                return name in GOLD_KEYS[self._task.kind] or columns[name] in ([], "[]")
            self._is_gold[name] = is_declared or holds_gold(str(name), values, self._task)
        return self._is_gold[name]


class _GoldReader:
    """Moves the gold of one table from each article's columns to its `gold`."""

    def __init__(self, source_name: str, options: CorpusReadOptions, records: Sequence[Record]):
        self._task = options.task
        self._parser = GoldParser(options.task, source_name, options.diagnostics)
        self._is_declared = options.label_column is not None
        self._label_column = _resolve_label_column(source_name, options, records)
        self._header_column = _find_header_column(self._task, records)
        self._indicator_columns: dict[str, str] = {}
        if self._task.unit == "article" and not self._is_declared:
            self._indicator_columns = find_indicator_columns(records, self._task)

    def attach_gold(self, line: int, article: Article) -> Article | None:
        """Return `article` with its gold, or report an error at `line` and return None."""
        self._parser.context.line = line
        try:
            value = self._pop_gold(cast(Record, article.columns))
            if type(value) is list and self._task.unit == "span":
                rows = self._parser.convert_clean_spans(article.id, article.text, value)
                if rows is not None:  # the article is not shared yet, and a copy is slow
                    object.__setattr__(article, "gold", tuple(rows))
                    if rows and has_quote(value[0]) and "span-text" not in self._task.accepts:
                        object.__setattr__(article, "has_quoted_gold", True)
                    return article
            return article if value is None else self._parser.parse(article, value)
        except RowParseError as error:
            self._parser.context.report_error(error)
            return None

    def _pop_gold(self, columns: Record) -> Any:
        if self._label_column:
            value = columns.pop(self._label_column, None)
            return None if value == "" else value
        if self._is_declared and self._task.kind != "segments":
            return None
        if self._header_column:  # as in the task's rows, an empty cell means no label
            value = columns.pop(self._header_column, None)
            if value in (None, ""):
                return [] if self._task.multilabel else None
            return value
        if key := find_gold_key(columns, self._task):
            return columns.pop(key)
        if self._indicator_columns:
            return self._pop_indicated_labels(columns)
        if self._task.unit == "span":
            fields = extract_fields(columns)
            has_offsets = {"start", "end"} <= fields.keys()
            if has_offsets and self._parser.labels.find_label(str(fields.get("label"))):
                remedy = 'expected one record per article, with a list of spans under "labels"'
                raise RowParseError("gold-key", "the record is a single span", remedy)
        return None

    def _pop_indicated_labels(self, columns: Record) -> list[str] | None:
        cells = {name: columns.pop(name, None) for name in self._indicator_columns}
        cells = {name: cell for name, cell in cells.items() if cell not in (None, "")}
        for name, cell in cells.items():
            if parse_boolean(cell) is None:
                cause = f"the column {quote_value(name)} has {quote_value(cell)}"
                raise RowParseError("label", cause, "expected 0 or 1")
        labels = [self._indicator_columns[name] for name in cells if parse_boolean(cells[name])]
        return labels if cells else None

    def report_unread_gold(self, column_records: Sequence[Mapping[str, Any]]) -> None:
        """Report each column that could hold the gold of a table that yielded none."""
        if self._is_declared:
            return
        task, context = self._task, self._parser.context
        context.line = 0
        names = [
            name
            for name in dict.fromkeys(chain.from_iterable(column_records))
            if name != "id"
            and could_hold_gold(str(name), sample_values(column_records, name), task)
        ]
        names = names or list(find_indicator_columns(column_records, task))
        if names:
            cause = (
                f"found no {task.name} gold, but {format_list(map(quote_value, names))} may hold it"
            )
            remedy = (
                f"select the column with {format_option('label_column', names[0])} and its task"
                f" with {format_option('task')}, or declare the table unlabelled with"
                f" {format_option('label_column', NO_LABEL_COLUMN)}"
            )
            context.report(Severity.ERROR, "gold-key", cause, remedy)


def _find_header_column(task: Task, records: Sequence[Record]) -> str | None:
    """Return the task's own name for its label column, if `records` have values under it."""
    for name, role in zip(task.header, task.columns, strict=False):
        is_gold = role == "spans" or (task.unit == "article" and role in ("label", "labels"))
        if is_gold and name not in GOLD_KEYS[task.kind] and sample_values(records, name):
            return name
    return None


def _resolve_label_column(
    source_name: str, options: CorpusReadOptions, records: Sequence[Record]
) -> str | None:
    """Return the declared label column. A file among others may lack it, and is unlabelled."""
    declared = options.label_column
    names = list(dict.fromkeys(map(str, chain.from_iterable(records))))
    if declared is None or not names:
        return None
    is_optional = options.has_siblings or not options.gold or declared == NO_LABEL_COLUMN
    if is_optional and fold_label(declared) not in map(fold_label, names):
        return None
    return select_column(names, "label", declared, [], source_name)


def _infer_unique_id_column(
    source: object, sample: Sequence[Record], cache: RecordCache
) -> str | None:
    """Return the only column such as `post_id`, if it has a distinct id in every record.

    Return None if the table has a standard id column, which `ArticleParser` resolves.
    """
    names = list(dict.fromkeys(map(str, chain.from_iterable(sample))))
    candidates = [
        name
        for name in names
        if identify_field(name) == "id" and _ID_SUFFIX.search(fold_label(name))
    ]
    if len(candidates) != 1 or find_columns(names, "id"):
        return None
    try:
        ids = [parse_id(record.get(candidates[0])) for record in cache.scan_records(source)]
    except RowParseError:
        return None
    return candidates[0] if len(set(ids)) == len(ids) else None


def read_table(source: object, source_name: str, options: CorpusReadOptions) -> Iterator[Article]:
    """Yield the articles of a table file, a DataFrame, or a list of texts or records."""
    cache = options.cache
    sample = cache.sample_records(source, SAMPLE_RECORD_COUNT)
    if options.id_column is None and (id_column := _infer_unique_id_column(source, sample, cache)):
        cache.log_inference(source_name, "id_column", id_column)
        options = replace(options, id_column=id_column)
    parser = ArticleParser(source_name, options, sample)
    gold_filter = GoldColumnFilter(options, sample)
    gold_reader = None
    if options.gold or options.task.kind == "segments":  # segments are stored with their gold
        needs_all_names = options.label_column is not None and not cache.streaming
        records = cache.sample_records(source, None) if needs_all_names else sample
        gold_reader = _GoldReader(source_name, options, records)
    unread_columns: list[Mapping[str, Any]] | None = [] if options.gold else None
    for line, record in cache.read_records(source):
        article = parser.parse(line, record)
        if article and gold_reader and options.is_selected(article.language, article.part):
            article = gold_reader.attach_gold(line, article)
            if not article or article.gold is not None:
                unread_columns = None
            elif unread_columns is not None:
                unread_columns.append(article.columns)
        if article:
            yield article if options.gold else gold_filter.remove_gold(article)
    if gold_reader and unread_columns:
        gold_reader.report_unread_gold(unread_columns)


def serialize_article(article: Article, task: Task) -> Record:
    """Return the record that is read back as `article`."""
    record: Record = {"id": article.id, "language": article.language}
    if article.part:
        record["part"] = article.part
    if article.source:
        record["source"] = {"language": article.source[0], "id": article.source[1]}
    record["text"] = article.text
    if (gold := serialize_gold(article, task)) is not None:
        record[GOLD_KEYS[task.kind][0]] = gold
    for name, value in article.columns.items():
        record[f"other_{name}" if name in record and name != "id" else name] = value
    if article.annotator:
        record.setdefault("annotator", article.annotator)
    return record


def make_table_format(suffix: str) -> CorpusFormat:
    """Return the format that writes files with `suffix`. It reads tables with any suffix."""

    def read(path: Path, options: CorpusReadOptions) -> Iterator[Article]:
        return read_table(path, str(path), options)

    def write(articles: Sequence[Article], task: Task, loss_counts: Counter[str]) -> bytes:
        return serialize_table([serialize_article(article, task) for article in articles], suffix)

    if suffix not in TABLE_SUFFIXES:
        return CorpusFormat(is_table, read)
    return CorpusFormat(is_table, read, write, suffix, supports_annotators=True)
