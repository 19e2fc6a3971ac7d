"""Plain texts: one file, or a directory of `.txt` files."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from checkthat.core.errors import CheckThatError, format_list
from checkthat.core.filename_metadata import infer_part
from checkthat.core.files import decode_utf8
from checkthat.core.records import Article
from checkthat.corpus.formats.base import CorpusFormat
from checkthat.corpus.formats.tables import is_corpus_record, is_table
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import RecordCache
from checkthat.formats.discovery import is_auxiliary_file

log = logging.getLogger(__name__)

_ARTICLE_STEM = re.compile(r"article([\w-]+(\.txt)?)")
_NUMBERED_ARTICLE_STEM = re.compile("article[0-9]+")
_NON_ARTICLE_STEM = re.compile(r".*[-_]copy[-_0-9]*|.*-labels-.*", re.I)
_DOCUMENTATION_STEM = re.compile(r"licen[cs]es?([-_. ].*)?|copying|notice|changelog", re.I)
_BINARY_SUFFIXES = (".zip", ".gz", ".xls", ".ods", ".docx", ".pdf", ".arrow", ".pkl", ".feather")


def parse_article_id(stem: str) -> str | None:
    """Return the id in a stem such as `article123`, or None for a copy or a labels file."""
    match = _ARTICLE_STEM.fullmatch(stem)
    return match[1] if match and not _NON_ARTICLE_STEM.fullmatch(stem) else None


def _list_entries(directory: Path) -> list[Path]:
    entries = (path for path in directory.iterdir() if not is_auxiliary_file(path.name))
    return sorted(entries, key=lambda path: path.name)


def list_article_files(
    directory: Path, *, use_filename_as_id: bool = False
) -> tuple[dict[str, Path], list[Path]]:
    """Return the article files in `directory` by id, and its other non-auxiliary entries."""
    entries = _list_entries(directory)
    text_files = [path for path in entries if path.suffix.lower() == ".txt"]
    # In the organisers' layout any id follows `article`, but a user's `articles.txt` is not `s`.
    has_prefix = directory.name[:-1].endswith("-articles-subtask-") or any(
        _NUMBERED_ARTICLE_STEM.fullmatch(path.stem) for path in text_files
    )
    files: dict[str, Path] = {}
    for path in text_files:
        if use_filename_as_id:
            files[path.name] = path
        elif article_id := parse_article_id(path.stem) if has_prefix else path.stem:
            files.setdefault(article_id, path)
    filenames = {path.name for path in files.values()}
    return files, [path for path in entries if path.name not in filenames]


def read_text_directory(
    directory: Path,
    language: str,
    part: str | None = None,
    *,
    use_filename_as_id: bool = False,
    cache: RecordCache | None = None,
) -> Iterator[Article]:
    """Yield the articles in `directory`, with their line endings and byte-order marks intact."""
    cache = cache or RecordCache(streaming=True)
    files, skipped = list_article_files(directory, use_filename_as_id=use_filename_as_id)
    if skipped:
        names = format_list(path.name for path in skipped)
        log.warning("%s: skipped %s: not named like the article files", directory, names)
    for article_id, path in files.items():
        yield Article(article_id, language, decode_utf8(cache.read_bytes(path), str(path)), part)


def _read(path: Path, options: CorpusReadOptions) -> Iterator[Article]:
    language, cache = options.default_language, options.cache
    use_filename_as_id = bool(options.task.id_ending)
    if path.is_dir():
        yield from read_text_directory(
            path, language, use_filename_as_id=use_filename_as_id, cache=cache
        )
        return
    if path.suffix.lower() in _BINARY_SUFFIXES:
        raise CheckThatError(
            f"{path}: cannot read {path.suffix} files; unpack it, or export CSV, JSON Lines or text"
        )
    article_id = path.name if use_filename_as_id else path.stem
    if _NUMBERED_ARTICLE_STEM.fullmatch(article_id):
        article_id = article_id.removeprefix("article")
    yield Article(article_id, language, decode_utf8(cache.read_bytes(path), str(path)))


def _matches(path: Path, cache: RecordCache) -> bool:
    """Match any file, and a directory whose articles are text files and not rows of tables."""
    if not path.is_dir():
        return True
    entries = _list_entries(path)
    text_files = [
        entry
        for entry in entries
        if entry.suffix.lower() == ".txt" and not _DOCUMENTATION_STEM.fullmatch(entry.stem)
    ]
    if not text_files or cache.input_format:
        return bool(text_files)
    other_files = [entry for entry in entries if entry.suffix.lower() != ".txt"]
    if any(entry.suffix.lower() in (".jsonl", ".ndjson", ".parquet") for entry in other_files):
        return False
    if is_table(text_files[0], cache) and is_table(text_files[-1], cache):
        return not is_corpus_record(cache.read_first_record(text_files[0]), cache.text_column)
    table_files = [
        entry
        for entry in other_files
        if is_corpus_record(cache.read_first_record(entry), cache.text_column)
    ]
    return len(table_files) < len(text_files) and not any(map(infer_part, table_files))


PLAIN_TEXT = CorpusFormat(_matches, _read)
