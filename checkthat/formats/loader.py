"""Loading of runs, in one direction: discover, parse once, resolve, validate."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from checkthat.core.diagnostics import Diagnostics, Severity
from checkthat.core.errors import CheckThatError, UsageError, format_option, quote_value
from checkthat.core.files import StrPath, to_path
from checkthat.core.languages import UNKNOWN_LANGUAGE, normalize_language_tag
from checkthat.core.records import Article, Row, group_by_language
from checkthat.core.run import Run, Runs
from checkthat.core.tasks import SPANS, Task, list_task_names
from checkthat.formats.context import FatalParseError
from checkthat.formats.discovery import RunSource, discover_files, is_directory_or_zip
from checkthat.formats.parsing import FORMAT_TITLES, decode_text
from checkthat.formats.registry import TSV, get_row_format
from checkthat.formats.resolution import add_custom_rows, add_parsed_rows
from checkthat.formats.row_validator import RowValidator
from checkthat.formats.run_builder import RunBuilder
from checkthat.formats.scored import parse_task_name
from checkthat.formats.tables import is_dataframe
from checkthat.formats.task_detection import explain_task_mismatch, infer_task

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

type RunSources = Sequence[RunSource | Run]
"""The files or objects of one run."""


def discover_run(
    run: object, input_format: str | None = None, name: str = "the records"
) -> RunSources:
    """Return the sources of `run`: a path, a DataFrame, records, a `Run`, or runs by language.

    `input_format` overrides the detected format of files. `name` identifies a list of records.
    """
    if isinstance(run, str | os.PathLike):
        return discover_files(to_path(run), input_format)
    if isinstance(run, Run):
        return [run]
    if is_dataframe(run):
        return [RunSource("the DataFrame", UNKNOWN_LANGUAGE, run, pooled=True)]
    if isinstance(run, list) and run and all(isinstance(record, dict) for record in run):
        return [RunSource(name, UNKNOWN_LANGUAGE, run, pooled=True)]
    if isinstance(run, Mapping) and run and all(isinstance(item, Run) for item in run.values()):
        return [
            replace(language_run, language=normalize_language_tag(str(language)) or language)
            for language, language_run in run.items()
        ]
    raise UsageError(
        "expected run to be a path, a DataFrame, a list of records, a Run, or a mapping from"
        f" languages to runs; got {type(run).__name__}"
    )


def has_file_per_language(run: object) -> bool:
    """Return whether `run` is a directory, a zip or a mapping from languages to runs."""
    if isinstance(run, str | os.PathLike):
        return is_directory_or_zip(Path(run))
    return isinstance(run, Mapping)


def is_whole_upload(run: object, task: Task) -> bool:
    """Return whether `run` must cover all languages. Some tasks take one zip per language."""
    return has_file_per_language(run) and ("{language}" in task.upload or not task.upload)


def _list_unloaded(sources: RunSources) -> list[RunSource]:
    return [source for source in sources if isinstance(source, RunSource) and not source.error]


def has_column(sources: RunSources, name: str) -> bool:
    """Return whether any of `sources` has the column or key `name`."""
    return any(source.parsed.has_column(name) for source in _list_unloaded(sources))


def get_declared_task(sources: RunSources) -> Task | None:
    """Return the task of a `Run` or of its DataFrame, or the built-in task a scored run names."""
    for source in sources:
        if isinstance(source, Run):
            return source.task
        if is_dataframe(source.data) and isinstance(source.data.attrs.get("task"), dict):
            return Task.from_json(source.data.attrs["task"])
        task_name = parse_task_name(source.parsed.metadata_line)
        if task_name in list_task_names():
            return Task.read(task_name)
    return None


def detect_task(
    sources: RunSources, label_column: str | None = None, preferred: Sequence[Task] = ()
) -> Task | None:
    """Return the built-in task that the rows of `sources` fit, or None."""
    for source in _list_unloaded(sources):
        if task_name := parse_task_name(source.parsed.metadata_line):
            raise UsageError(
                f"{source.name} is a run of {quote_value(task_name)}, which is not built in;"
                f" pass its task file as {format_option('task')}"
            )
    return infer_task(
        (source.parsed for source in _list_unloaded(sources)), label_column, preferred
    )


def load_runs(
    sources: RunSources,
    task: Task,
    *,
    lenient: bool = False,
    label_map: Mapping[str, str] | None = None,
    label_column: str | None = None,
) -> list[RunBuilder]:
    """Return the rows of `sources` as rows of `task`, in a builder per source and language."""
    if task.language_codes and sources and isinstance(sources[0], RunSource):
        sources = sources[0].rediscover(task.language_codes) if sources[0].rediscover else sources
    builders = []
    for source in sources:
        if isinstance(source, Run):
            builders.append(_load_run_object(source, task, lenient))
        else:
            builders += load_run_file(
                source, task, lenient=lenient, label_map=label_map, label_column=label_column
            )
    return builders


def load_run_file(
    source: RunSource,
    task: Task,
    *,
    lenient: bool = False,
    label_map: Mapping[str, str] | None = None,
    label_column: str | None = None,
) -> list[RunBuilder]:
    """Return the rows of `source` in one builder or, if they name languages, in one for each."""

    def create_builder() -> RunBuilder:
        validator = RowValidator(task, source.name, label_map=label_map)
        byte_count = len(source.data) if isinstance(source.data, bytes) else 0
        return RunBuilder(validator, source.language, source.pooled, lenient, byte_count)

    builder, row_format = create_builder(), get_row_format(task)
    if source.error:
        builder.diagnostics.add(source.error)
        builder.usable = False
        return [builder]
    parsed = source.parsed
    is_plain_text = parsed.format == "tsv" and not parsed.error and not parsed.metadata_line
    if row_format.parse and is_plain_text and isinstance(source.data, bytes):
        text = decode_text(source.data, builder.context)
        add_custom_rows(row_format.parse(text, builder.context), builder)
    else:
        add_parsed_rows(parsed, builder, label_column)
    if builder.invalid_rows and not builder.row_count and row_format is not TSV and is_plain_text:
        # The runs and gold of any task may be in the default layout.
        fallback = create_builder()
        add_parsed_rows(parsed, fallback, label_column, use_default_layout=True)
        if fallback.row_count and not fallback.invalid_rows:
            builder = fallback
    has_no_valid_row = builder.invalid_rows and not builder.row_count
    if has_no_valid_row and (cause := explain_task_mismatch(parsed, builder)):
        builder = create_builder()
        builder.report(Severity.ERROR, "task", cause, f"pass its task as {format_option('task')}")
        builder.usable = False
    _log_detected_format(source, row_format.input_format)
    return builder.split_by_language()


def _log_detected_format(source: RunSource, expected_format: str) -> None:
    """Log the format of `source`, unless an option, its suffix or the task implies it."""
    detected_format = source.parsed.format
    is_implied = detected_format in ("tsv", expected_format, source.input_format)
    suffix = Path(source.name).suffix.lower()
    is_named = detected_format in suffix or (detected_format == "jsonl" and "json" in suffix)
    if detected_format in FORMAT_TITLES and not is_implied and not is_named:
        title, option = FORMAT_TITLES[detected_format], format_option("input_format")
        log.info("%s: read as %s; %s overrides this", source.name, title, option)


def _load_run_object(run: Run, task: Task, lenient: bool) -> RunBuilder:
    """Return a builder with the rows of `run`. Only a row that looks invalid is validated anew."""
    if run.task.kind != task.kind:
        raise CheckThatError(f"expected a run of {task.name}, got a run of {run.task.name}")
    validator = RowValidator(task, run.name or f"the {run.language} run")
    builder = RunBuilder(validator, run.language, run.language == UNKNOWN_LANGUAGE, lenient)
    builder.scored, builder.thresholds = run.scored, run.thresholds
    builder.keys, builder.invalid_rows = dict.fromkeys(run.keys, 0), list(run.invalid_rows)
    labels = {label: label for label in task.labels}
    has_offsets, is_numbered = task.unit == "span", task.numbered
    for row in run.rows:
        _, label, start, end, paragraph, score = row
        is_positioned = 0 <= start < end or not (has_offsets or end)
        if is_positioned and label in labels and 0 <= score <= 1 and (is_numbered or not paragraph):
            if not (type(label) is str and type(start) is type(end) is type(paragraph) is int):
                # The values may be enums or NumPy scalars.
                row = Row(row.article, labels[label], int(start), int(end), int(paragraph), score)
            builder.rows.append(row)
            builder.lines.append(0)
        else:
            builder.add_record(row._asdict() | {"id": row.article})
    builder.scored = run.scored  # a record with a score sets it
    return builder


def read_run(
    source: StrPath | pd.DataFrame,
    task: StrPath | Task | None,
    articles: Iterable[Article],
    lenient: bool,
    label_map: Mapping[str, str] | None,
    label_column: str | None,
    input_format: str | None,
) -> Run | Runs:
    """Implement `Run.read`, which documents the parameters."""
    if isinstance(articles, str | os.PathLike) or is_dataframe(articles):
        raise UsageError(
            f"expected articles to be a Corpus, got {type(articles).__name__}; use Corpus.read"
        )
    sources = discover_run(source, input_format)
    task = Task.read(
        task or get_declared_task(sources) or detect_task(sources, label_column) or SPANS
    )
    articles_by_language = group_by_language(articles)
    all_articles = [article for group in articles_by_language.values() for article in group]
    diagnostics, runs = Diagnostics(), Runs()
    for builder in load_runs(
        sources, task, lenient=lenient, label_map=label_map, label_column=label_column
    ):
        texts = articles_by_language.get(builder.language, all_articles)
        try:
            if texts:
                builder.normalize_ids({article.id for article in texts})
                bounds = {article.id: article.get_bounds(task) for article in texts}
                builder.validate_against_articles(bounds)
        except FatalParseError as error:
            builder.reject_file(error)
        builder.reject_unresolved_quotes()
        diagnostics.merge(builder.diagnostics)
        if builder.usable:
            runs[builder.language] = replace(builder.build_run(), texts=texts)
    diagnostics.raise_on_errors()
    if len(runs) == 1 and not has_file_per_language(source):
        return next(iter(runs.values()))
    return runs
