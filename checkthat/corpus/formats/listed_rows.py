"""Attach the gold, or the segments to label, that files of rows list for a set of articles."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from checkthat.core.diagnostics import Severity
from checkthat.core.errors import CheckThatError, format_list, format_option, quote_value
from checkthat.core.files import decode_utf8
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.core.offsets import Offsets
from checkthat.core.records import Article, Row
from checkthat.core.tasks import Task, list_task_names, load_builtin_task
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import RecordCache
from checkthat.formats.context import ParseContext, RowParseError
from checkthat.formats.delimited import split_cells
from checkthat.formats.discovery import RunSource
from checkthat.formats.fields import normalize_id, parse_offsets
from checkthat.formats.loader import RunSources, discover_run, load_runs
from checkthat.formats.quote_matching import is_same_text
from checkthat.formats.run_builder import RunBuilder

log = logging.getLogger(__name__)

_TEMPLATE_NAME = re.compile("template|participant|mentions", re.I)
_GOLD_NAME = re.compile("annotation|label|gold", re.I)
_WITH_TEXT_NAME = re.compile("with[-_](paragraphs?|texts?)", re.I)
_OTHER_SUBTASK_NAME = re.compile("for[-_]subtask", re.I)
_MAX_END_EXCESS = 2  # the last segment may include a line ending that its file lacks
_MAX_LABEL_WORDS = 8


class RowFiles(NamedTuple):
    """The files of rows for one task.

    `reissued` files are its gold as published for another subtask, and may be incomplete.
    """

    gold: list[Path]
    templates: list[Path]
    reissued: list[Path]


def matches_task_files(task: Task, name: str) -> bool:
    """Return whether a filename or relative path matches the pattern `task.files`."""
    return fnmatchcase(name.lower(), task.files.lower() or "*")


def _classify_files(paths: Iterable[Path], task: Task) -> RowFiles:
    files = RowFiles([], [], [])
    for path in sorted(paths):
        if not path.is_file() or not matches_task_files(task, path.name.partition("-for-")[0]):
            continue
        if _OTHER_SUBTASK_NAME.search(path.name):
            files.reissued.append(path)
        elif _TEMPLATE_NAME.search(path.name):
            files.templates.append(path)
        elif _GOLD_NAME.search(path.name):
            files.gold.append(path)
    files.gold[:] = [
        path for path in files.gold if not _WITH_TEXT_NAME.search(path.name)
    ] or files.gold
    return files


def infer_listed_tasks(paths: Sequence[Path], cache: RecordCache, id_ending: str) -> list[Task]:
    """Return the built-in tasks with `id_ending` that the files of rows in `paths` belong to."""
    tasks = map(load_builtin_task, list_task_names())
    files_by_task = {
        task: _classify_files(paths, task)
        for task in tasks
        if task.files and task.id_ending == id_ending
    }
    tasks_by_file: dict[Path, list[Task]] = {}
    has_gold = any(files.gold for files in files_by_task.values())
    for task, files in files_by_task.items():
        for path in (files.gold if has_gold else files.templates)[:1]:
            tasks_by_file.setdefault(path, []).append(task)
    return [
        task for path in tasks_by_file for task in _filter_tasks(tasks_by_file[path], path, cache)
    ]


def _filter_tasks(tasks: list[Task], path: Path, cache: RecordCache) -> list[Task]:
    """Return those of `tasks` that the file fits best. Several may share a filename pattern."""
    if len(tasks) == 1:
        return tasks
    rows = [cells for _, cells in _split_rows(path, cache)][:200]
    cells = {cell for cells in rows for cell in cells[1:]}
    if cells & {"true", "false"}:
        return [task for task in tasks if len(task.labels) == 1] or tasks
    multiclass_tasks = [task for task in tasks if len(task.labels) > 1]
    return (
        [task for task in multiclass_tasks if any(map(task.resolve_label, cells))]
        or [task for task in tasks if task.upload == path.name]
        or tasks
    )


def attach_listed_rows(
    articles: list[Article], paths: Iterable[Path], options: CorpusReadOptions
) -> list[Article]:
    """Return `articles` with the gold in `paths`, or else with the segments that a template lists.

    For a task of given segments, articles that no file lists are omitted.
    """
    task = options.task
    has_segments = task.kind == "segments"
    if not options.gold and not has_segments:
        return articles
    files = _classify_files(paths, task)
    for candidates in (files.gold, files.templates if has_segments else []):
        if len(candidates) > 1:
            names = format_list(path.name for path in candidates)
            raise CheckThatError(
                f"{candidates[0].parent}: expected one file for {task.name}, found {names}; keep"
                f" one, or select another task with {format_option('task')}"
            )
    if files.gold:
        articles = list(attach_gold(articles, files.gold, options))
    if not has_segments or not (files.gold or files.templates):
        return articles
    if files.templates:
        offsets_by_id = _read_template(files.templates[0], articles, options)
        articles = [
            replace(article, segment_offsets=tuple(offsets_by_id[article.id]))
            if article.id in offsets_by_id and not article.segment_offsets
            else article
            for article in articles
        ]
    if options.gold and files.reissued and not files.gold:
        articles = _attach_complete_gold(articles, files.reissued[0], options)
    return [article for article in articles if article.segment_offsets]


def _attach_complete_gold(
    articles: list[Article], path: Path, options: CorpusReadOptions
) -> list[Article]:
    """Return `articles` with the gold in `path`, provided that it labels exactly their segments."""
    listed = [article for article in articles if article.segment_offsets]
    labelled = {article.id: article for article in attach_gold(articles, [path], options)}
    task = options.task
    if all(
        labelled[article.id].gold is not None
        and set(labelled[article.id].get_keys(task)) == set(article.get_keys(task))
        for article in listed
    ):
        return [replace(article, gold=labelled[article.id].gold) for article in listed]
    log.warning("%s: not read as gold, because it does not label every listed segment", path)
    return articles


def attach_gold(
    articles: list[Article], paths: Sequence[Path], options: CorpusReadOptions
) -> Iterator[Article]:
    """Yield `articles`, all of one language, with the gold that the rows in `paths` give them."""
    task = options.task
    has_segments = task.kind == "segments"
    bounds = {article.id: article.get_bounds(task) for article in articles}
    if has_segments:
        bounds = {
            article_id: bound._replace(length=bound.length + _MAX_END_EXCESS)
            for article_id, bound in bounds.items()
        }
    rows_by_id: dict[str, list[Row]] = {}
    offsets_by_id: dict[str, list[Offsets]] = {}

    def validate(sources: RunSources) -> list[RunBuilder]:
        builders = load_runs(sources, task)
        for builder in builders:
            builder.normalize_ids(bounds)
            builder.validate_against_articles(bounds)
        return builders

    builders = []
    if len(paths) > 1:  # one file per article: their concatenation is parsed several times faster
        contents = (options.cache.read_bytes(path).rstrip(b"\r\n") for path in paths)
        builders = validate([RunSource("", UNKNOWN_LANGUAGE, b"\n".join(filter(None, contents)))])
    if not builders or any(builder.diagnostics.count(Severity.ERROR) for builder in builders):
        builders = [
            item for path in paths for item in validate(_discover_rows(path, articles, options))
        ]
    for builder in builders:
        # The user cannot act on recoverable deviations in the organisers' files.
        options.diagnostics.merge(builder.diagnostics, Severity.ERROR)
        for article_id in builder.article_ids:
            rows_by_id.setdefault(article_id, [])
        for row in builder.rows:
            rows_by_id[row.article].append(row)
        if has_segments:
            row_keys = [row.key for row in builder.rows]
            for key in row_keys if task.has_single_label_segments else builder.keys:
                offsets_by_id.setdefault(key.article, []).append((key.start, key.end))
    for article in articles:
        # An article without a row has no spans, but in a label task it is unlabelled.
        if task.unit == "span" or article.id in rows_by_id:
            article = replace(article, gold=tuple(sorted(rows_by_id.get(article.id, ()))))
        if article.id in offsets_by_id:
            article = replace(article, segment_offsets=tuple(offsets_by_id[article.id]))
        yield article


def _split_rows(path: Path, cache: RecordCache) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and cells of each row. A first line without a digit is a header."""
    text = decode_utf8(cache.read_bytes(path), str(path)).removeprefix("\ufeff")
    for number, line in enumerate(re.split("\r\n?|\n", text), 1):
        cells = line.split("\t") if _WITH_TEXT_NAME.search(path.name) else split_cells(line)[0]
        if any(cells) and (number > 1 or re.search("[0-9]", line)):
            yield number, cells


def _index_articles(articles: Sequence[Article]) -> Mapping[str, Article]:
    """Return `articles` by id and by normalized id."""
    by_normalized_id = {normalize_id(article.id): article for article in articles}
    return by_normalized_id | {article.id: article for article in articles}


def _discover_rows(
    path: Path, articles: Sequence[Article], options: CorpusReadOptions
) -> RunSources:
    """Return the source of a gold file, without the cell that has the segment's text, if any."""
    if not _WITH_TEXT_NAME.search(path.name):
        return discover_run(path)
    articles_by_id, records = _index_articles(articles), []
    for _, cells in _split_rows(path, options.cache):
        article_id, start, end, *names = [*cells, "", ""]
        article, text = articles_by_id.get(normalize_id(article_id)), ""
        if article and start.isdecimal() and end.isdecimal():
            text = article.text[int(start) : int(end)]
        names = [name for name in names if 0 < len(name.split()) <= _MAX_LABEL_WORDS]
        labels = ",".join(name for name in names if not is_same_text(name, text))
        records.append({"id": article_id, "start": start, "end": end, "labels": labels})
    return discover_run(records, name=str(path))


def _read_template(
    path: Path, articles: Sequence[Article], options: CorpusReadOptions
) -> dict[str, list[Offsets]]:
    """Return the offsets of the segments that `path` lists, by article id."""
    task, context = options.task, ParseContext(str(path), options.diagnostics)
    articles_by_id = _index_articles(articles)
    offsets_by_id: dict[str, list[Offsets]] = {}
    for context.line, cells in _split_rows(path, options.cache):
        if "start" in task.columns:
            start_index = task.columns.index("start")
        else:  # a placeholder for the label may precede the offsets
            start_index = 2 if len(cells) > 3 and not cells[1][:1].isdigit() else 1
        start, end, *_ = (*cells[start_index:], None, None)
        try:
            if task.inclusive_end and end and end.isdecimal():
                end = str(int(end) + 1)
            offsets = parse_offsets(start, end, lambda *_: None)
            article = articles_by_id.get(cells[0]) or articles_by_id.get(normalize_id(cells[0]))
            if not article:
                cause = f"unknown article {quote_value(cells[0])}"
                raise RowParseError("unknown-article", cause, "add its text file")
        except RowParseError as error:
            context.report_error(error)
        else:
            offsets_by_id.setdefault(article.id, []).append(offsets)
    return offsets_by_id
