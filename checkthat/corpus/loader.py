"""Load the articles of paths, DataFrames and lists, and infer their task."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from checkthat.core.errors import CheckThatError, UsageError, format_list, format_option
from checkthat.core.records import Article
from checkthat.core.tasks import Task
from checkthat.corpus.discovery import discover_corpora, extract_paths, list_members
from checkthat.corpus.formats.registry import CORPUS_FORMATS, detect_format
from checkthat.corpus.formats.tables import read_table
from checkthat.corpus.gold_columns import infer_record_tasks
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import TABLE_FORMATS, RecordCache
from checkthat.formats.tables import is_dataframe

_STREAMING_SAMPLE_SIZE = 1000


def load_articles(source: object, options: CorpusReadOptions) -> Iterator[Article]:
    """Yield the articles of paths, a DataFrame, or a list of texts or records."""
    paths = extract_paths(source)
    if not paths:
        name = "the DataFrame" if is_dataframe(source) else "the texts"
        yield from _assign_parts(read_table(source, name, options), name, options, None)
        return
    for path, format_name, path_options, part, requires_part in discover_corpora(paths, options):
        articles = CORPUS_FORMATS[format_name].read(path, path_options)
        for article in _assign_parts(articles, str(path), options, part):
            if requires_part and not article.part:
                raise CheckThatError(
                    f"cannot infer the part of '{path}'; put train, dev or test in its filename,"
                    " or add a 'part' field"
                )
            if options.annotator_from_path and not article.annotator:
                article = article.replace(annotator=path_options.default_annotator)
            yield article


def _assign_parts(
    articles: Iterable[Article], source_name: str, options: CorpusReadOptions, part: str | None
) -> Iterator[Article]:
    """Give `part` to the articles that have none; if it is None, train if others have a part."""
    remainder = iter(articles)
    sample = list(islice(remainder, _STREAMING_SAMPLE_SIZE if options.cache.streaming else None))
    if not part and any(article.part for article in sample):
        part = "train"
        if options.require_parts and (ids := [item.id for item in sample if not item.part]):
            raise CheckThatError(
                f"{source_name}: the articles {format_list(ids)} have no part; expected train, dev"
                " or test for each"
            )
    for article in chain(sample, remainder):
        yield article.replace(part=part) if part and not article.part else article


def infer_source_tasks(source: object, cache: RecordCache, label_column: str | None) -> list[Task]:
    """Return the built-in tasks whose gold `source`, or its first conclusive member, holds."""

    def infer_table_tasks(table: object) -> list[Task]:
        sample_size = _STREAMING_SAMPLE_SIZE if cache.streaming else None
        return infer_record_tasks(cache.sample_records(table, sample_size), label_column)

    paths = extract_paths(source)
    for path in filter(Path.exists, paths):
        format_name, tasks = detect_format(path, cache), []
        if format_name is None:
            tasks = infer_source_tasks(list_members(path, cache)[0], cache, label_column)
        elif format_name in TABLE_FORMATS:
            tasks = infer_table_tasks(path)
        elif infer_tasks := CORPUS_FORMATS[format_name].infer_tasks:
            tasks = infer_tasks(path, cache)
        if tasks:
            return tasks
    return [] if paths else infer_table_tasks(source)


def select_task(candidates: Sequence[Task], default: Task) -> Task:
    """Return the only candidate, or else `default` if it is a candidate or there is none."""
    if len(candidates) == 1:
        return candidates[0]
    if not candidates or default in candidates:
        return default
    names = " and ".join(task.name for task in candidates)
    raise UsageError(f"the corpus matches {names}; select one with {format_option('task')}")
