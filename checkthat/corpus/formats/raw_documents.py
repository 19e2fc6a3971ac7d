"""The layout of SemEval-2027 and SlavicNLP 2025: `raw-documents/`, next to files of rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from checkthat.core.errors import CheckThatError, UsageError, format_option, quote_value
from checkthat.core.filename_metadata import infer_part, parse_language_name
from checkthat.core.languages import LANGUAGE_NAMES
from checkthat.core.records import Article
from checkthat.core.run import build_gold_runs
from checkthat.core.tasks import Task
from checkthat.corpus.formats.base import CorpusFormat, count_lost_columns
from checkthat.corpus.formats.listed_rows import (
    attach_listed_rows,
    infer_listed_tasks,
    matches_task_files,
)
from checkthat.corpus.formats.plain_text import read_text_directory
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import RecordCache

DIRECTORY_NAME = "raw-documents"

_DIRECTORY_PATTERN = re.compile(r"(raw|subtask-\w+)-documents")
_FILENAME = re.compile(r'[^./\\:*?"<>|][^/\\:*?"<>|]*\.txt')
_MAX_DEPTH = 3  # as in release/dev/EN/raw-documents


def _find_directories(root: Path) -> list[Path]:
    if not root.is_dir():
        return []
    if _DIRECTORY_PATTERN.fullmatch(root.absolute().name):
        return [root.absolute()]
    patterns = ("*/" * depth + "*-documents" for depth in range(_MAX_DEPTH + 1))
    return sorted(
        path
        for pattern in patterns
        for path in root.glob(pattern)
        if _DIRECTORY_PATTERN.fullmatch(path.name)
        and path.is_dir()
        and "__MACOSX" not in path.parts
    )


def _find_row_files(directory: Path) -> list[Path]:
    return [path for path in directory.parent.iterdir() if path.suffix.lower() in (".txt", ".tsv")]


def _infer_tasks(root: Path, cache: RecordCache) -> list[Task]:
    paths = [path for directory in _find_directories(root) for path in _find_row_files(directory)]
    return list(dict.fromkeys(infer_listed_tasks(paths, cache, id_ending=".txt")))


def _infer_language_and_part(
    parent: Path, root: Path, options: CorpusReadOptions
) -> tuple[str, str | None]:
    """Return the language and part that the nearest directories from `parent` up to `root` name."""
    components = parent.relative_to(root).parts if parent.is_relative_to(root) else ()
    names = [*reversed(components), (root if components else parent).resolve().name]
    words = [word for name in names for word in re.findall("[a-z]+", name.lower())]
    codes = options.task.language_codes
    tags = [parse_language_name(name, codes=codes) for name in names]
    tags += [
        tag for word in words if (tag := parse_language_name(word, codes=codes)) in LANGUAGE_NAMES
    ]
    part = next(filter(None, map(infer_part, map(Path, words))), None)
    return next(filter(None, tags), options.default_language), part


def _read(root: Path, options: CorpusReadOptions) -> Iterator[Article]:
    task = options.task
    for directory in _find_directories(root):
        language, part = _infer_language_and_part(directory.parent, root, options)
        is_for_task = directory.name == DIRECTORY_NAME or matches_task_files(task, directory.name)
        if not is_for_task or not options.is_selected(language, part):
            continue
        texts = read_text_directory(
            directory, language, part, use_filename_as_id=True, cache=options.cache
        )
        articles = attach_listed_rows(list(texts), _find_row_files(directory), options)
        if task.kind == "segments" and not any(article.segment_offsets for article in articles):
            raise CheckThatError(
                f"{directory.parent}: found no list of segments for {task.name} next to"
                f" {directory.name}; expected a filename that matches {task.files or '*'} and"
                " contains participant, template or annotations"
            )
        if not part and len({article.gold is None for article in articles}) > 1:
            articles = [
                replace(article, part="test" if article.gold is None else "train")
                for article in articles
            ]
        yield from articles


def _write(articles: Sequence[Article], task: Task, loss_counts: Counter[str]) -> dict[str, bytes]:
    """Return the files `[<part>/]<language>/raw-documents/<id>`, with the gold or a template."""
    if task.kind != "segments":
        raise UsageError(f"the format documents stores segments, and {task.name} has none")
    count_lost_columns(articles, loss_counts)
    files: dict[str, bytes] = {}
    articles_by_parent: dict[str, list[Article]] = {}
    for article in articles:
        if not _FILENAME.fullmatch(article.id):
            raise CheckThatError(
                f"the id {quote_value(article.id)} is not the name of a .txt file; write a table,"
                f" as with {format_option('to', 'jsonl')}"
            )
        parent = "/".join(filter(None, (article.part, article.language)))
        articles_by_parent.setdefault(parent, []).append(article)
        files[f"{parent}/{DIRECTORY_NAME}/{article.id}"] = article.text.encode()
    for parent, group in articles_by_parent.items():
        prefix = f"{parent}/{task.files.strip('*') or 'segments'}"
        labelled = [article for article in group if article.gold is not None]
        for gold in build_gold_runs(labelled, task).values():
            files[f"{prefix}-annotations.txt"] = gold.to_bytes()
        if len(labelled) < len(group):
            keys = (key for article in group for key in article.get_keys(task))
            rows = (f"{key.article}\t{key.start}\t{key.end}\n" for key in keys)
            files[f"{prefix}-participant.txt"] = "".join(rows).encode()
    return files


RAW_DOCUMENTS = CorpusFormat(
    lambda path, cache: bool(_find_directories(path)), _read, _write, infer_tasks=_infer_tasks
)
