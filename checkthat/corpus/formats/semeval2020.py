"""The Propaganda Techniques Corpus of SemEval-2020: `train-articles/` and `train-*.labels`."""

from collections.abc import Iterator
from pathlib import Path

from checkthat.core.records import PARTS, Article
from checkthat.core.tasks import Task
from checkthat.corpus.formats.base import CorpusFormat
from checkthat.corpus.formats.listed_rows import attach_listed_rows, infer_listed_tasks
from checkthat.corpus.formats.plain_text import read_text_directory
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import RecordCache

_PART_BY_DIRECTORY_NAME = {f"{part}-articles": part for part in PARTS}


def _find_row_files(directory: Path) -> list[Path]:
    return list(directory.parent.glob(f"{_PART_BY_DIRECTORY_NAME[directory.name]}-task*"))


def _find_directories(root: Path) -> list[Path]:
    """Return the article directories of `root`, provided that one has files of rows next to it."""
    if root.absolute().name in _PART_BY_DIRECTORY_NAME:
        paths = [root.absolute()]
    else:
        parents = root, root / "datasets"
        paths = [parent / name for parent in parents for name in _PART_BY_DIRECTORY_NAME]
    directories = list(filter(Path.is_dir, paths))
    return directories if any(map(_find_row_files, directories)) else []


def _infer_tasks(root: Path, cache: RecordCache) -> list[Task]:
    paths = [path for directory in _find_directories(root) for path in _find_row_files(directory)]
    return infer_listed_tasks(paths, cache, id_ending="")


def _read(root: Path, options: CorpusReadOptions) -> Iterator[Article]:
    for directory in _find_directories(root):
        language, part = options.default_language, _PART_BY_DIRECTORY_NAME[directory.name]
        if options.is_selected(language, part):
            articles = list(read_text_directory(directory, language, part, cache=options.cache))
            yield from attach_listed_rows(articles, _find_row_files(directory), options)


SEMEVAL2020 = CorpusFormat(
    lambda path, cache: bool(_find_directories(path)), _read, infer_tasks=_infer_tasks
)
