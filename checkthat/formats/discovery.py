"""The discover step: the run files in a file, a directory or a zip, which is read in memory."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from pathlib import Path, PurePath, PurePosixPath

from checkthat.core.archives import MAX_FILE_COUNT, ZIP_SIGNATURE, ZipArchive
from checkthat.core.diagnostics import Diagnostic, Severity
from checkthat.core.errors import CheckThatError, format_list
from checkthat.core.filename_metadata import (
    LanguageCodes,
    infer_language,
    infer_languages,
    parse_language_name,
)
from checkthat.core.files import read_bytes
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.formats import parsing
from checkthat.formats.registry import ROW_FORMATS
from checkthat.formats.tables import TABLE_SUFFIXES, XLSX_SUFFIX

type FileReaders = Mapping[PurePath, Callable[[], bytes]]
"""For each relative path, a function that returns the file's contents."""


SKIPPED = "skipped"

_TEXT_SUFFIXES = (".txt", ".tab", ".out", ".labels", ".conll", ".bio", ".iob", "")
_AUXILIARY_NAME = re.compile(
    r"\..*|__MACOSX|metadata|~\$.*|thumbs\.db|desktop\.ini|manifest\.json|cache\.sqlite"
    r"|(readme([-_.]\w+)?|licen[cs]e|((system|method|model)[-_ ]?)?description)(\.\w+)?",
    re.I,
)
_PER_ARTICLE_NAME = re.compile(r"article[\w-]+(-labels-.*|\.[\w-]+\.labels)")


@dataclass(eq=False)
class RunSource:
    """One run as `data`: a file's bytes, a DataFrame or a list of records.

    With `pooled`, its article ids override `language`. With `error`, the file is not read.
    `rediscover` returns the sources of the same path under a task's `language_codes`.
    """

    name: str
    language: str
    data: object = field(repr=False)
    pooled: bool = False
    error: Diagnostic | None = None
    input_format: str | None = None
    rediscover: Callable[[LanguageCodes], list[RunSource]] | None = field(default=None, repr=False)

    @cached_property
    def parsed(self) -> parsing.ParsedRun:
        """The records, which are parsed on first use."""
        return parsing.parse_run(self.data, self.name, self.input_format)


def is_directory_or_zip(path: Path) -> bool:
    """Return whether `path` is a directory or a zip, and so may hold a file per language."""
    return path.is_dir() or path.suffix.lower() == ".zip"


def is_auxiliary_file(name: str) -> bool:
    """Return whether `name` is that of a hidden file, a README or other metadata."""
    return _AUXILIARY_NAME.fullmatch(name) is not None


def discover_files(path: Path, input_format: str | None = None) -> list[RunSource]:
    """Return the sources at `path`: one per language, or one that may pool several."""
    parsing.check_input_format(input_format)
    if path.is_dir():
        paths = list(islice(path.rglob("*"), MAX_FILE_COUNT + 1))
        if len(paths) > MAX_FILE_COUNT:
            raise CheckThatError(f"{path}: exceeds the limit of {MAX_FILE_COUNT:,} files")
        files: FileReaders = {
            file.relative_to(path): partial(read_bytes, file) for file in paths if file.is_file()
        }
        return select_run_files(path, files, input_format)
    data = read_bytes(path)
    is_workbook = path.suffix.lower() == XLSX_SUFFIX or input_format == "xlsx"
    if is_directory_or_zip(path) or (data.startswith(ZIP_SIGNATURE) and not is_workbook):
        return _discover_in_zip(path, data, input_format)
    source = RunSource(str(path), UNKNOWN_LANGUAGE, data, input_format=input_format)

    def assign_language(codes: LanguageCodes) -> list[RunSource]:
        source.language = infer_language(path.absolute(), codes)
        source.pooled = not parse_language_name(path.stem, codes=codes)
        return [source]

    source.rediscover = assign_language
    return assign_language(None)


def _discover_in_zip(path: Path, data: bytes, input_format: str | None) -> list[RunSource]:
    archive = ZipArchive(data, str(path))  # in memory, so it need not be closed
    if "[Content_Types].xml" in archive.sizes:
        raise CheckThatError(
            f"{path}: is an Office document; save a run as {XLSX_SUFFIX} or as tab-separated text"
        )
    files: FileReaders = {
        PurePosixPath(name): partial(archive.read, name) for name in archive.sizes
    }
    return _RunDirectory(path, files, input_format).select_sources(None)


def select_run_files(
    root: Path, files: FileReaders, input_format: str | None = None
) -> list[RunSource]:
    """Return the sources among the `files` of the directory `root`, or in its only zip."""
    zip_paths = [path for path in files if path.suffix.lower() == ".zip" and path.name[0] != "."]
    if len(zip_paths) == 1 and not any(map(_is_run_file, files)):
        return _discover_in_zip(root / zip_paths[0], files[zip_paths[0]](), input_format)
    return _RunDirectory(root, files, input_format).select_sources(None)


def _is_auxiliary_path(path: PurePath) -> bool:
    return any(map(is_auxiliary_file, path.parts))


def _is_run_file(path: PurePath) -> bool:
    format_suffixes = (row_format.suffix for row_format in ROW_FORMATS.values())
    suffixes = (*_TEXT_SUFFIXES, *TABLE_SUFFIXES, XLSX_SUFFIX, *format_suffixes)
    return path.suffix.lower() in suffixes and not _is_auxiliary_path(path)


class _RunDirectory:
    """The files of a directory or zip. The per-article files of one directory form one run."""

    def __init__(self, root: Path, files: FileReaders, input_format: str | None):
        self.root, self.files, self.input_format = root, files, input_format
        self.members: dict[PurePath, list[PurePath]] = {}
        self.sources: dict[PurePath, RunSource] = {}
        for path in sorted(filter(_is_run_file, files)):
            run_path = path.parent / "*.txt" if _PER_ARTICLE_NAME.match(path.name) else path
            self.members.setdefault(run_path, []).append(path)
        if not self.members:
            raise CheckThatError(f"{root}: contains no run file, such as .txt, .csv or .jsonl")

    def select_sources(self, codes: LanguageCodes) -> list[RunSource]:
        """Return the source of each language, and one with a warning for each skipped file."""
        paths_by_language: dict[str, list[PurePath]] = {}
        run_paths = list(self.members)
        for path, language in zip(run_paths, infer_languages(run_paths, codes), strict=True):
            paths_by_language.setdefault(language, []).append(path)
        skipped_paths = []
        if len(paths_by_language) > 1:
            for path in paths_by_language.pop(UNKNOWN_LANGUAGE, []):
                if path.stem == UNKNOWN_LANGUAGE:
                    paths_by_language.setdefault(UNKNOWN_LANGUAGE, []).append(path)
                else:
                    skipped_paths.append(path)
        pooled = list(paths_by_language) == [UNKNOWN_LANGUAGE]
        sources = [
            self._get_source(paths, language, pooled, codes)
            for language, paths in sorted(paths_by_language.items())
        ]
        for path in skipped_paths:
            sources.append(self._skip_file(path, SKIPPED, "its filename has no language"))
        for path in sorted(self.files):
            if not (
                _is_run_file(path) or _is_auxiliary_path(path) or path.name == "submission.zip"
            ):
                # `SKIPPED` blocks a repair; a report or a script beside the runs need not.
                has_language = infer_language(PurePath(path.name), codes) != UNKNOWN_LANGUAGE
                reason = f"{path.suffix} is not the suffix of a run"
                sources.append(
                    self._skip_file(path, SKIPPED if has_language else "other-file", reason)
                )
        for source in sources:
            source.rediscover = self.select_sources
        return sources

    def _get_source(
        self, paths: list[PurePath], language: str, pooled: bool, codes: LanguageCodes
    ) -> RunSource:
        """Return the source of `language`, which has an error unless `paths` has one element."""
        path, name = paths[0], str(self.root / paths[0])
        if len(paths) > 1:
            scope = "without a language" if language == UNKNOWN_LANGUAGE else f"for {language}"
            cause = f"several files {scope}: {format_list(map(str, paths))}"
            remedy = "give one file per language, named like en.txt"
            error = Diagnostic(Severity.ERROR, "several-files", name, 0, cause, remedy)
            return RunSource(name, language, b"", error=error)
        if path not in self.sources:
            contents = [self.files[member]() for member in self.members[path]]
            data = contents[0] if len(contents) == 1 else b"".join(map(_end_with_newline, contents))
            self.sources[path] = RunSource(name, language, data, input_format=self.input_format)
        if pooled:
            language = infer_language(self.root.absolute() / path, codes)
        if pooled and language == UNKNOWN_LANGUAGE:
            language = infer_language(self.root.absolute(), codes)
        source = self.sources[path]
        source.language, source.pooled = language, pooled
        return source

    def _skip_file(self, path: PurePath, code: str, reason: str) -> RunSource:
        name, remedy = str(self.root / path), "if it is a run, name it like en.txt"
        warning = Diagnostic(Severity.WARNING, code, name, 0, f"skipped: {reason}", remedy)
        return RunSource(name, UNKNOWN_LANGUAGE, b"", error=warning)


def _end_with_newline(data: bytes) -> bytes:
    return data if data.endswith(b"\n") or not data else data + b"\n"
