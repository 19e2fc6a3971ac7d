"""The Slavic persuasion corpus: CSV files with one row per segment of a document."""

from collections.abc import Iterator
from pathlib import Path

from checkthat.core.filename_metadata import PART_NAMES
from checkthat.core.offsets import Offsets
from checkthat.core.records import Article, Row, RowKey
from checkthat.core.tasks import Task, load_builtin_task
from checkthat.corpus.formats.base import CorpusFormat
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import RecordCache
from checkthat.formats.context import RowParseError
from checkthat.formats.fields import LabelResolver, parse_id
from checkthat.formats.row_validator import RowValidator
from checkthat.formats.tables import parse_nested_cell

_TASK_NAMES = ("slavic2025-techniques", "slavic2025-detection")
_REQUIRED_COLUMNS = {"filename", "start", "end", "content"}
_MAX_OFFSET = 1_000_000  # the gaps between segments are filled with white space


def _find_tables(root: Path, cache: RecordCache) -> list[Path]:
    """Return `root` if it is a segment table, or else the tables in it that are named as parts."""
    paths = [root / f"{name}.csv" for name in PART_NAMES] if root.is_dir() else [root]
    paths = [path for path in paths if path.suffix.lower() == ".csv" and path.is_file()]
    return [path for path in paths if cache.read_first_record(path).keys() >= _REQUIRED_COLUMNS]


def _infer_tasks(root: Path, cache: RecordCache) -> list[Task]:
    has_gold = any(
        "techniques" in cache.read_first_record(path) for path in _find_tables(root, cache)
    )
    return list(map(load_builtin_task, _TASK_NAMES)) if has_gold else []


def _read(root: Path, options: CorpusReadOptions) -> Iterator[Article]:
    for path in _find_tables(root, options.cache):
        part = PART_NAMES[path.stem] if root.is_dir() else None
        if options.is_selected(options.default_language, part):
            yield from _read_table(path, part, options)


def _read_table(path: Path, part: str | None, options: CorpusReadOptions) -> Iterator[Article]:
    validator = RowValidator(options.task, str(path), options.diagnostics)
    has_segments, label_column = (
        options.task.kind == "segments",
        options.label_column or "techniques",
    )
    segments_by_id: dict[str, dict[Offsets, str]] = {}
    rows_by_id: dict[str, set[Row]] = {}
    for validator.context.line, record in options.cache.read_records(path):
        try:
            if isinstance(record, RowParseError):
                raise record
            article_id = parse_id(record["filename"])
            start, end = validator.parse_offsets(record["start"], record["end"])
            if end > _MAX_OFFSET:
                cause = f"expected end <= {_MAX_OFFSET:,}, got {end:,}"
                raise RowParseError("offsets", cause, "count from the start of the segment's file")
            segments_by_id.setdefault(article_id, {})[start, end] = record["content"]
            if options.gold and has_segments and label_column in record:
                labels = _parse_labels(record[label_column], validator.labels)
                rows = map(RowKey(article_id, start, end).make_row, labels)
                rows_by_id.setdefault(article_id, set()).update(rows)
        except RowParseError as error:
            validator.context.report_error(error)
    for article_id, segments in segments_by_id.items():
        yield Article(
            article_id,
            options.default_language,
            _reconstruct_text(segments),
            part,
            gold=tuple(sorted(rows_by_id[article_id])) if article_id in rows_by_id else None,
            segment_offsets=tuple(sorted(segments)) if has_segments else None,
        )


def _parse_labels(cell: str, resolver: LabelResolver) -> list[str]:
    names = parse_nested_cell(cell)
    if not isinstance(names, list):
        names = resolver.split_names(cell)
    if len(resolver.task.labels) == 1:  # detection asks whether there is any technique
        return list(resolver.task.labels) if names else []
    return resolver.resolve_labels(names)


def _reconstruct_text(segments: dict[Offsets, str]) -> str:
    """Return a text with each segment at its offsets, and a blank line in each gap."""
    fragments, position = [], 0
    for (start, end), content in sorted(segments.items()):
        if start > position:
            fragments.append("\n".ljust(start - position - 1).ljust(start - position, "\n"))
        fragments.append(content.ljust(end - start)[max(position - start, 0) : end - start])
        position = max(position, end)
    return "".join(fragments)


SLAVIC = CorpusFormat(
    lambda path, cache: bool(_find_tables(path, cache)), _read, infer_tasks=_infer_tasks
)
