"""The directory layout of SemEval-2023 and CheckThat! 2024: articles and gold by language."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from checkthat.core.errors import CheckThatError, format_option, quote_value
from checkthat.core.filename_metadata import parse_language_name
from checkthat.core.languages import SEMEVAL_LANGUAGE_CODES, UNKNOWN_LANGUAGE
from checkthat.core.records import Article
from checkthat.core.run import build_gold_runs
from checkthat.core.tasks import BASE_TASKS, Task
from checkthat.corpus.formats.base import CorpusFormat, count_lost_columns
from checkthat.corpus.formats.listed_rows import attach_gold
from checkthat.corpus.formats.plain_text import parse_article_id, read_text_directory
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import RecordCache

SUBTASK_BY_KIND = {"genre": 1, "frames": 2, "paragraphs": 3, "spans": 3, "segments": 3}

_DIRECTORY_NAME = re.compile(r"(train|dev|test)-articles-subtask-([123])")
_MAX_DEPTH = 4


@dataclass(frozen=True)
class ArticleDirectory:
    """The directory with the articles of one language, part and subtask."""

    path: Path
    language: str
    part: str
    subtask: int

    def get_labels_path(self, suffix: str) -> Path:
        """Return the path of the labels file or directory whose name ends in `suffix`."""
        return self.path.with_name(f"{self.part}-labels-subtask-{self.subtask}{suffix}")

    def find_gold_files(self, task: Task) -> list[Path]:
        """Return the merged gold file of `task` if it exists, or else the files per article."""
        merged_file = self.get_labels_path(f"{_get_kind_suffix(task)}.txt")
        if merged_file.is_file():
            return [merged_file]
        directory = self.get_labels_path(_get_kind_suffix(task))
        paths = directory.glob(f"article*-labels-subtask-{self.subtask}.*")
        return sorted(paths, key=lambda path: path.name)


def _get_kind_suffix(task: Task) -> str:
    return f"-{task.kind}" if task.kind in ("spans", "segments") else ""


def find_article_directories(root: Path) -> list[ArticleDirectory]:
    """Return the shallowest article directories at or below `root`."""
    root = root.absolute()
    for depth in range(_MAX_DEPTH + 1 if root.is_dir() else 0):
        paths = sorted(root.glob("*/" * (depth - 1) + "*-articles-subtask-?")) if depth else [root]
        directories: dict[tuple[str, str, int], ArticleDirectory] = {}
        for path in paths:
            match = _DIRECTORY_NAME.fullmatch(path.name)
            if not match or not path.is_dir() or "__MACOSX" in path.parts:
                continue
            language = parse_language_name(path.parent.resolve().name, allow_rare=depth > 1)
            key = language or UNKNOWN_LANGUAGE, match[1], int(match[2])
            if key in directories:
                raise CheckThatError(
                    f"both {directories[key].path} and {path} contain {key[0]} {key[1]} articles;"
                    " expected one corpus, with a directory per language code"
                )
            directories[key] = ArticleDirectory(path, *key)
        if directories:
            return list(directories.values())
    return []


def _infer_tasks(root: Path, cache: RecordCache) -> list[Task]:
    directories = cache.memoize(find_article_directories, root)
    return [
        task
        for task in BASE_TASKS.values()
        if any(
            directory.subtask == SUBTASK_BY_KIND[task.kind] and directory.find_gold_files(task)
            for directory in directories
        )
    ]


def _read(root: Path, options: CorpusReadOptions) -> Iterator[Article]:
    task = options.task
    for directory in options.cache.memoize(find_article_directories, root):
        language, part = directory.language, directory.part
        if language == UNKNOWN_LANGUAGE:
            language = options.default_language
        if directory.subtask != SUBTASK_BY_KIND[task.kind] or not options.is_selected(
            language, part
        ):
            continue
        articles = read_text_directory(directory.path, language, part, cache=options.cache)
        needs_gold = options.gold or task.kind == "segments"  # only the gold lists the segments
        gold_files = directory.find_gold_files(task) if needs_gold else []
        yield from attach_gold(list(articles), gold_files, options) if gold_files else articles


def _write(articles: Sequence[Article], task: Task, loss_counts: Counter[str]) -> dict[str, bytes]:
    """Return the files of the layout by path. An article without a part is written to train."""
    count_lost_columns(articles, loss_counts)
    articles_by_directory: dict[ArticleDirectory, list[Article]] = {}
    for article in articles:
        if not parse_article_id(f"article{article.id}"):
            raise CheckThatError(
                f"the id {quote_value(article.id)} is not valid in a filename; write a table, as"
                f" with {format_option('to', 'jsonl')}"
            )
        part, subtask = article.part or "train", SUBTASK_BY_KIND[task.kind]
        code = SEMEVAL_LANGUAGE_CODES.get(article.language, article.language)
        path = Path(code, f"{part}-articles-subtask-{subtask}")
        directory = ArticleDirectory(path, article.language, part, subtask)
        articles_by_directory.setdefault(directory, []).append(article)
    files: dict[str, bytes] = {}
    for directory, group in articles_by_directory.items():
        for article in group:
            files[f"{directory.path.as_posix()}/article{article.id}.txt"] = article.text.encode()
        labelled = [article for article in group if article.gold is not None]
        if not labelled:
            continue
        if task.unit == "span" and len(labelled) < len(group):
            raise CheckThatError(
                f"{directory.path} would mix labelled and unlabelled articles, which a file of"
                " spans cannot distinguish; assign them to different parts"
            )
        gold = build_gold_runs(labelled, task)[directory.language]
        files[directory.get_labels_path(f"{_get_kind_suffix(task)}.txt").as_posix()] = (
            gold.to_bytes()
        )
    return files


SEMEVAL2023 = CorpusFormat(
    lambda path, cache: bool(cache.memoize(find_article_directories, path)),
    _read,
    _write,
    infer_tasks=_infer_tasks,
)
