"""The meme texts of SemEval-2021 and SemEval-2024: one JSON array per part and subtask."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from checkthat.core.errors import CheckThatError, format_option
from checkthat.core.filename_metadata import infer_language, infer_part
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.core.records import Article
from checkthat.core.tasks import Task, load_builtin_task
from checkthat.corpus.formats.base import CorpusFormat
from checkthat.corpus.formats.listed_rows import matches_task_files
from checkthat.corpus.formats.tables import read_table
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import RecordCache

_TASK_NAMES = ("semeval2021-spans", "semeval2021-labels", "semeval2024")
_SEMEVAL2021_PATTERN = "*_set_task[12].txt"
_DETECTION_PATTERNS = (
    _SEMEVAL2021_PATTERN,
    f"data/{_SEMEVAL2021_PATTERN}",
    "*subtask1*.json",
    "subtask1/train.json",
    "*/subtask1/train.json",
)


def _is_meme_file(path: Path, cache: RecordCache) -> bool:
    is_semeval2024 = path.suffix == ".json" and "subtask" in path.parent.name + path.name
    has_meme_name = is_semeval2024 or path.match(_SEMEVAL2021_PATTERN)
    return has_meme_name and "text" in cache.read_first_record(path)


def _find_typical_files(root: Path, cache: RecordCache) -> Iterator[Path]:
    """Yield `root` if it is a meme file, or else the meme files at their usual paths below it."""
    paths = [root]
    if root.is_dir():
        paths = [path for pattern in _DETECTION_PATTERNS for path in root.glob(pattern)]
    return (path for path in paths if _is_meme_file(path, cache))


def _belongs_to_task(path: Path, task: Task) -> bool:
    return matches_task_files(task, f"{path.absolute().parent.name}/{path.name}")


def _infer_tasks(root: Path, cache: RecordCache) -> list[Task]:
    paths = list(_find_typical_files(root, cache))
    tasks = map(load_builtin_task, _TASK_NAMES)
    return [task for task in tasks if any(_belongs_to_task(path, task) for path in paths)]


def _read(root: Path, options: CorpusReadOptions) -> Iterator[Article]:
    if not root.is_dir():
        yield from _read_file(root, options)
        return
    task = options.task
    paths = [
        path
        for path in sorted(root.rglob("*"))
        if infer_part(path) and _belongs_to_task(path, task) and _is_meme_file(path, options.cache)
    ]
    if not paths or not task.files:
        raise CheckThatError(
            f"{root}: contains data of SemEval-2021 or SemEval-2024, but none of {task.name};"
            f" select its task with {format_option('task')}"
        )
    parts = {path: infer_part(path) for path in paths}
    validation_paths = [path for path in paths if "validation" in path.stem.lower()]
    if any(part == "dev" and path not in validation_paths for path, part in parts.items()):
        parts |= dict.fromkeys(validation_paths, "train")  # 2024 ranks on its dev set
    articles: dict[tuple[str, str | None, str], Article] = {}
    for path in paths:
        language, part = infer_language(Path(path.name)), parts[path]
        if language == UNKNOWN_LANGUAGE:
            language = options.default_language
        if not options.is_selected(language, part):
            continue
        for article in _read_file(path, replace(options, default_language=language)):
            key = article.language, part, article.id
            # A part is published without labels first, and again with them.
            if key not in articles or "unlabel" not in path.name:
                articles[key] = article.replace(part=part)
    yield from articles.values()


def _read_file(path: Path, options: CorpusReadOptions) -> Iterator[Article]:
    for article in read_table(path, str(path), options):
        # 2024 escapes line breaks. Span offsets count the escapes, so those stay in a span task.
        if options.task.unit == "article" and "\\n" in article.text:
            article = article.replace(text=article.text.replace("\\n", "\n"))
        yield article


MEMES = CorpusFormat(
    lambda path, cache: any(_find_typical_files(path, cache)), _read, infer_tasks=_infer_tasks
)
