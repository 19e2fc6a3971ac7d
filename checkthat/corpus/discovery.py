"""Discover the corpora at a user's paths, with the language, part and annotator in their names."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from checkthat.core.errors import CheckThatError, UsageError, format_list, format_option
from checkthat.core.filename_metadata import (
    PART_NAMES,
    infer_language,
    infer_part,
    parse_language_name,
)
from checkthat.core.files import to_path
from checkthat.core.languages import LANGUAGE_NAMES, UNKNOWN_LANGUAGE, get_primary_subtag
from checkthat.core.tasks import Task
from checkthat.corpus.formats.brat import contains_brat_collection
from checkthat.corpus.formats.listed_rows import matches_task_files
from checkthat.corpus.formats.registry import DIRECTORY_FORMATS, detect_format
from checkthat.corpus.formats.tables import is_corpus_record, is_table
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import TABLE_FORMATS, RecordCache, read_head
from checkthat.formats.columns import find_columns
from checkthat.formats.conll import is_conll
from checkthat.formats.discovery import is_auxiliary_file

log = logging.getLogger(__name__)

TASK_FILE = "task.toml"

_HELD_OUT_NAME = re.compile("h[eo]ld.?out", re.I)  # names a part, but not whether dev or test
_RELEASE_ENTRIES = ("SHA256SUMS", "baselines", "gold", "scorer", "templates")


class CorpusLocation(NamedTuple):
    """A file or directory in one format, with the options to read it with.

    `default_part` applies to articles that declare none. With `requires_part`, the paths next to
    this one are named after parts, so every article needs a part.
    """

    path: Path
    format_name: str
    options: CorpusReadOptions
    default_part: str | None
    requires_part: bool


def extract_paths(source: Any) -> list[Path]:
    """Return the paths that `source` is or lists, or an empty list if it is in memory."""
    items: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    if isinstance(source, str) or all(isinstance(item, os.PathLike) for item in items):
        return list(map(to_path, items))
    return []


def find_declared_task(source: object) -> Task | None:
    """Return the task in the task file of a directory, or of the release that contains a path."""
    for path in extract_paths(source)[:1]:
        parents = path.absolute().parents[:2]
        releases = [parent for parent in parents if (parent / "SHA256SUMS").is_file()]
        for directory in (path, *releases):
            if (directory / TASK_FILE).is_file():
                return Task.read(directory / TASK_FILE)
    return None


def contains_articles(path: Path, cache: RecordCache) -> bool:
    """Return whether `path` is a corpus that can hold gold, as opposed to rows or bare texts."""
    format_name = detect_format(path, cache) if path.exists() else "texts"
    if format_name is None:
        return any(contains_articles(member, cache) for member in list_members(path, cache)[0])
    if format_name in TABLE_FORMATS:
        return is_corpus_record(cache.read_first_record(path), cache.text_column)
    return format_name != "texts"


def list_members(
    directory: Path, cache: RecordCache, include_all_directories: bool = False
) -> tuple[list[Path], list[Path]]:
    """Return `(members, skipped)`: the entries of `directory` to read as corpora, and the others.

    A subdirectory is a member if it is named after a language or part, or is the only entry.
    """
    entries = sorted(path for path in directory.iterdir() if not is_auxiliary_file(path.name))
    ignored_names = {TASK_FILE, "annotation.conf", "visual.conf"}
    if directory / TASK_FILE in entries:
        ignored_names.update(_RELEASE_ENTRIES)
    files = [path for path in entries if path.name != TASK_FILE and _is_corpus_file(path, cache)]
    subdirectories = [path for path in entries if path.is_dir()]
    if files or not (len(subdirectories) == 1 or include_all_directories):
        subdirectories = list(filter(_is_corpus_subdirectory, subdirectories))
    members = files + subdirectories
    skipped = [path for path in set(entries) - set(members) if path.name not in ignored_names]
    return members, sorted(skipped)


def _is_corpus_subdirectory(path: Path) -> bool:
    is_language = parse_language_name(path.name, allow_rare=True)
    return bool(is_language or infer_part(path)) or contains_brat_collection(path)


def _is_corpus_file(path: Path, cache: RecordCache) -> bool:
    format_name = detect_format(path, cache) if path.is_file() else None
    if format_name in (None, "texts", *DIRECTORY_FORMATS):
        return False
    return format_name not in TABLE_FORMATS or not _is_metadata_file(path, cache)


def _is_metadata_file(path: Path, cache: RecordCache) -> bool:
    """Return whether `path` is a JSON object without a text, such as `dataset_info.json`."""
    if path.suffix.lower() != ".json" or find_columns(cache.read_first_record(path), "text"):
        return False
    return path.read_bytes().lstrip().startswith(b"{")


def discover_corpora(paths: Sequence[Path], options: CorpusReadOptions) -> Iterator[CorpusLocation]:
    """Yield each corpus at or below `paths`.

    A file in `paths` matches any part, unless the other files show that their names are parts.
    """
    has_siblings = len(paths) > 1
    parts_by_file = {}
    if has_siblings and options.parts_from_filenames:
        parts_by_file = {path: infer_part(path) for path in paths if path.is_file()}
    absolute_paths = {path: Path(os.path.normpath(path.absolute())) for path in paths}
    common_root = Path(os.path.commonpath(list(absolute_paths.values())))
    for path in paths:
        if not path.exists():
            raise CheckThatError(f"{path}: no such file or directory")
        language = _resolve_language(path, options, has_siblings)
        path_options = replace(options, default_language=language, has_siblings=has_siblings)
        if has_siblings:
            annotator = _extend_annotator(None, absolute_paths[path], common_root)
            path_options = replace(path_options, default_annotator=annotator)
        sibling_parts = {part for file, part in parts_by_file.items() if file.parent == path.parent}
        is_ambiguous = len(sibling_parts) > 1 and None in sibling_parts
        requires_part = is_ambiguous and is_table(path, options.cache)
        names_part = "train" in parts_by_file.values() or path.stem.lower() in PART_NAMES
        part = parts_by_file.get(path) if requires_part or names_part else None
        yield from _discover(path, path_options, part, requires_part)


def _resolve_language(path: Path, options: CorpusReadOptions, has_siblings: bool) -> str:
    """Return the default language of a user's path. A single selected language overrides a hint."""
    task = options.task
    language = infer_language(path.resolve(), task.language_codes)
    is_certain = has_siblings or _is_task_language(path.stem, task)
    if is_certain and language != UNKNOWN_LANGUAGE:
        return language
    return options.languages[0] if len(options.languages) == 1 else task.language or language


def _is_task_language(name: str, task: Task | None = None) -> bool:
    """Return whether all of `name` denotes one of the shared tasks' languages."""
    tag = parse_language_name(name, codes=task.language_codes if task else None)
    return get_primary_subtag(tag or "") in LANGUAGE_NAMES


def _discover(
    path: Path, options: CorpusReadOptions, part: str | None, requires_part: bool
) -> Iterator[CorpusLocation]:
    if options.excluded_paths and path.resolve() in options.excluded_paths:
        return
    format_name = detect_format(path, options.cache)
    if format_name in DIRECTORY_FORMATS and not path.is_dir():
        raise UsageError(f"{path}: {format_option('input_format', format_name)} needs a directory")
    if format_name == "texts" and options.text_column and path.is_file():
        format_name = "csv"
    elif format_name == "texts" and not options.cache.input_format and is_conll(read_head(path)):
        format_name = "conll"
    if format_name:
        yield CorpusLocation(path, format_name, options, part, requires_part)
        return
    members, skipped = list_members(path, options.cache, options.annotator_from_path)
    other_files = [
        member
        for member in members
        if member.is_file() and not matches_task_files(options.task, member.name)
    ]
    if len(other_files) < sum(map(Path.is_file, members)):  # the directory holds several subtasks
        members = [member for member in members if member not in other_files]
        skipped = skipped + other_files
    if skipped:
        log.warning("%s: skipped %s", path, format_list(entry.name for entry in skipped))
    has_parts = any(infer_part(member) or _HELD_OUT_NAME.search(member.name) for member in members)
    for member, language in zip(members, _infer_member_languages(members, options), strict=True):
        member_options = options
        if len(members) > 1:
            annotator = _extend_annotator(options.default_annotator, member, path)
            member_options = replace(options, has_siblings=True, default_annotator=annotator)
        if language != UNKNOWN_LANGUAGE:
            member_options = replace(member_options, default_language=language)
        # A language's directory needs no part itself, because its files may have one.
        member_requires_part = requires_part or (has_parts and member.is_file())
        yield from _discover(
            member, member_options, infer_part(member) or part, member_requires_part
        )


def _infer_member_languages(members: Sequence[Path], options: CorpusReadOptions) -> list[str]:
    """Return the language of each member. An annotator such as `ben` looks like a rare code."""
    codes = options.task.language_codes
    directories = [path for path in members if path.is_dir()]
    has_annotators = options.annotator_from_path or any(map(contains_brat_collection, directories))
    allow_rare = not has_annotators or any(parse_language_name(path.name) for path in directories)
    return [
        (path.is_dir() and parse_language_name(path.name, allow_rare=allow_rare, codes=codes))
        or infer_language(Path(path.name), codes)
        for path in members
    ]


def _extend_annotator(annotator: str | None, path: Path, root: Path) -> str | None:
    """Append to `annotator` the components of `path` below `root` that are no language or part."""
    relative = path.relative_to(root)
    names = [*relative.parent.parts, relative.name if path.is_dir() else relative.stem]
    names = [name for name in names if not _is_task_language(name) and name not in PART_NAMES]
    return "/".join(filter(None, [annotator, *names])) or None
