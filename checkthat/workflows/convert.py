"""`convert`: write a corpus, or a run, in another format."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Unpack, cast

from checkthat.annotation.annotators import select_final_versions
from checkthat.annotation.open_cases import OPEN_CASES_COLUMN, reject_open_cases
from checkthat.core.atomic_write import check_output_files, write_output_file
from checkthat.core.errors import UsageError, format_count, format_option, quote_value
from checkthat.core.files import StrPath
from checkthat.core.output_directory import OutputDirectory
from checkthat.core.records import PARTS, Article, Row, group_by_language
from checkthat.core.run import build_gold_runs
from checkthat.core.tasks import Task
from checkthat.corpus.corpus import read_corpus, require_articles
from checkthat.corpus.formats.base import CorpusWriter, count_lost_columns
from checkthat.corpus.formats.registry import CORPUS_FORMATS
from checkthat.corpus.segment_labels import convert_spans_to_segments
from checkthat.reports.report import Report
from checkthat.reports.table import Table
from checkthat.submission.thresholds import apply_thresholds
from checkthat.workflows.shared.gold import load_run_and_articles, validate_runs
from checkthat.workflows.shared.inputs import Inputs
from checkthat.workflows.shared.options import (
    CorpusArgument,
    ForceOption,
    Option,
    OutputOption,
    RunOptions,
    command,
    make_flag,
)
from checkthat.workflows.shared.outputs import RunWriter, is_file_output

log = logging.getLogger(__name__)

ROWS_FORMAT, CHAT_FORMAT = "rows", "chat"

_CORPUS_OUTPUT_FORMATS = [name for name in CORPUS_FORMATS if CORPUS_FORMATS[name].write]
_OUTPUT_FORMATS = (ROWS_FORMAT, *_CORPUS_OUTPUT_FORMATS, CHAT_FORMAT)
_SETTINGS_OPTION = Option("KEY=VALUE", "The template or window of chat prompts.", repeatable=True)
_FORMAT_OPTION = Option("FORMAT", f"One of {', '.join(_OUTPUT_FORMATS)}.", str, _OUTPUT_FORMATS)


@command
def convert(
    data: CorpusArgument,
    output: OutputOption,
    *,
    to: Annotated[str | None, _FORMAT_OPTION] = None,
    paragraphs: Annotated[bool, make_flag("Convert spans to paragraph labels.")] = False,
    run: Annotated[Any, Option("RUN", "Convert this run instead of the gold.")] = None,
    settings: Annotated[Mapping[str, Any] | None, _SETTINGS_OPTION] = None,
    force: ForceOption = False,
    **options: Unpack[RunOptions],
) -> Report:
    """Write one task's articles and gold, or a run, in another format.

    By default the output's suffix selects the format: .jsonl, .json, .csv, .parquet and .conll
    are corpora; .txt, .tsv and .zip get only the rows, which for a run is its upload; and a
    directory gets the organisers' layout or, with a single-file format, one file per part.
    The format chat has the prompts of the recipe llm with their gold answers, for fine-tuning.

    >>> convert("semeval", "corpus.jsonl", task="frames")
    """
    if settings and to != CHAT_FORMAT:
        raise UsageError(f"{format_option('settings')} requires {format_option('to', CHAT_FORMAT)}")
    inputs, is_run = Inputs({**options, "articles": data}), run is not None
    if is_run:
        task, articles, invalid_count = _load_run_as_gold(inputs, run)
    else:
        task, invalid_count = inputs.resolve_task(data=data), 0
        articles = _load_articles(inputs, data, task)
    if paragraphs:
        if task.unit != "span":
            raise UsageError(f"{format_option('paragraphs', True)} needs spans; got {task.name}")
        task, articles = task.to_paragraph_task(), list(map(convert_spans_to_segments, articles))
    format_name, loss_counts = to or _infer_format(output, task), Counter[str]()
    corpus_format = CORPUS_FORMATS.get(format_name)
    if not corpus_format or not corpus_format.supports_annotators:
        description = f"the format {format_name} stores one version of an article"
        articles = select_final_versions(articles, description)
    companion_files = _build_companion_files(format_name, task, output)
    check_output_files(companion_files, force)
    if corpus_format:
        write = (corpus_format.write_suggestions if is_run else None) or corpus_format.write
        assert write  # `_OUTPUT_FORMATS` has only formats with a writer
        _write_corpus(
            articles, task, format_name, write, corpus_format.suffix, output, loss_counts, force
        )
    elif format_name == CHAT_FORMAT:
        from checkthat.workflows.shared import chat_export  # imports NumPy

        articles = chat_export.select_chat_articles(articles, task, not is_file_output(output))
        write = chat_export.build_chat_writer(task, settings or {})
        _write_corpus(articles, task, format_name, write, ".jsonl", output, loss_counts, force)
    else:
        _write_rows(articles, task, output, loss_counts, force=force, is_run=is_run)
    if loss_counts[f"the column {OPEN_CASES_COLUMN}"]:  # the gold would seem complete
        reject_open_cases(articles, f"cannot write the format {format_name}")
    for path, content in companion_files.items():
        write_output_file(path, content, force)

    notes = [
        f"Not stored in this format: {name}, {count:,} times."
        for name, count in loss_counts.items()
    ]
    if invalid_count:
        notes.append(f"Omitted: {format_count(invalid_count, 'invalid row')}.")
    notes += [f"Also written: {path}." for path in companion_files]
    test_gold_count = 0
    if not is_run:
        test_gold_count = sum(item.part == "test" and item.gold is not None for item in articles)
    if test_gold_count:
        count = format_count(test_gold_count, "article")
        notes.append(f"The output contains the test gold of {count}: keep it from participants.")
    if format_name == CHAT_FORMAT:
        notes.append(f"Use the fine-tuned model with {format_option('settings', 'examples=0')}.")
    if not is_run and inputs.options.task is None:
        notes.append(f"One task is converted at a time; {format_option('task')} selects another.")
    counts = {
        language: {"articles": len(group), "rows": sum(len(item.gold or ()) for item in group)}
        for language, group in group_by_language(articles).items()
    }
    summary = {
        "file": str(output),
        "task": task.name,
        "format": format_name,
        "by_language": counts,
        "lost": dict(loss_counts),
        "test_gold": test_gold_count,
        "impossible": invalid_count,
    }
    table = Table.from_records("Written", ("language", "articles", "rows"), counts)
    return Report(f"{output}: {len(articles):,} articles, for {task.name}", summary, [table], notes)


def _load_articles(inputs: Inputs, data: object, task: Task) -> list[Article]:
    """Return the selected articles, labelled or not, each with the part it was selected as."""
    parts = [inputs.part] if inputs.part else PARTS
    options = inputs.build_read_options(
        task, parts=PARTS if inputs.split else parts, keep_annotators=not inputs.split
    )
    corpus = require_articles(read_corpus(data, options), replace(options, gold=False))
    if not inputs.split:
        return [replace(article, part=article.part or inputs.part) for article in corpus]
    return [
        replace(article, part=part)
        for part in parts
        for article in corpus.select(part=part, split=inputs.split, languages=inputs.languages)
    ]


def _load_run_as_gold(inputs: Inputs, run: object) -> tuple[Task, list[Article], int]:
    """Return the task, the articles with the rows of `run` as gold, and the invalid row count."""
    builders, reference, corpus = load_run_and_articles(inputs, run)
    runs = validate_runs(builders, reference)
    rows_by_article: dict[tuple[str, str], list[Row]] = {}
    for language, language_run in runs.items():
        for row in apply_thresholds(language_run).rows:
            rows_by_article.setdefault((language, row.article), []).append(row)
    articles = [
        replace(article, gold=tuple(rows_by_article.get((article.language, article.id), ())))
        for article in corpus
        if article.language in runs
    ]
    return reference.task, articles, sum(len(builder.invalid_rows) for builder in builders)


def _infer_format(output: StrPath, task: Task) -> str:
    """Return the format that the name of `output` selects."""
    if not is_file_output(output):
        return "documents" if task.id_ending and task.kind == "segments" else "folder"
    suffix = Path(output).suffix.lower().replace(".ndjson", ".jsonl")
    if suffix in (".txt", ".tsv", ".zip"):
        return ROWS_FORMAT
    for name, corpus_format in CORPUS_FORMATS.items():
        if corpus_format.suffix == suffix:
            return name
    raise UsageError(f"no format has the suffix {quote_value(suffix)}; pass {format_option('to')}")


def _build_companion_files(format_name: str, task: Task, output: StrPath) -> dict[Path, bytes]:
    corpus_format = CORPUS_FORMATS.get(format_name)
    if not corpus_format or not corpus_format.build_companion_files:
        return {}
    files = corpus_format.build_companion_files(task)
    return {Path(output).with_suffix(suffix): content for suffix, content in files.items()}


def _write_rows(
    articles: Sequence[Article],
    task: Task,
    output: StrPath,
    loss_counts: Counter[str],
    *,
    force: bool,
    is_run: bool,
) -> None:
    labelled = [article for article in articles if article.gold is not None]
    if not labelled:
        raise UsageError(f"found no {task.name} gold to write to {output}")
    if len({(article.language, article.id) for article in labelled}) < len(labelled):
        raise UsageError(
            f"several parts have the same ids; select one with {format_option('part')}"
        )
    count_lost_columns(labelled, loss_counts)
    runs = build_gold_runs(labelled, task)
    RunWriter(output, task, runs, force, upload=True).write(runs)
    for language, run in runs.items():
        if is_run and task.max_bytes and (byte_count := len(run.to_bytes())) > task.max_bytes:
            message = "%s has %s bytes, too many for an upload; `checkthat fit` cuts a scored run"
            log.warning(message, language, f"{byte_count:,}")


def _write_corpus(
    articles: Sequence[Article],
    task: Task,
    format_name: str,
    write: CorpusWriter,
    suffix: str | None,
    output: StrPath,
    loss_counts: Counter[str],
    force: bool,
) -> None:
    if suffix and not is_file_output(output):
        files = {}
        for part in (*PARTS, None):
            if part_articles := [article for article in articles if article.part == part]:
                filename = f"{part or 'corpus'}{suffix}"
                files[filename] = cast(bytes, write(part_articles, task, loss_counts))
        OutputDirectory(Path(output), f"{format_name} parts", force, files).write_files(files)
        return
    content = write(articles, task, loss_counts)
    if isinstance(content, bytes):
        write_output_file(Path(output), content, force)
    else:  # the organisers' directory holds one corpus for each kind of task
        kind = f"{format_name} {task.kind}"
        OutputDirectory(Path(output), kind, force, content).write_files(content)
