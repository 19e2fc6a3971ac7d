"""Label Studio: its JSON, JSON-MIN and CSV exports, and the tasks and config that it imports."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from checkthat.annotation.annotators import CURATOR, group_versions, has_multiple_annotations
from checkthat.annotation.open_cases import OPEN_CASES_COLUMN
from checkthat.core.errors import CheckThatError, format_option, quote_value
from checkthat.core.records import Article
from checkthat.core.tasks import Task
from checkthat.corpus.formats.base import CorpusFormat
from checkthat.corpus.formats.label_studio_flat import (
    ANNOTATION_COLUMNS,
    ID_BACKUP_KEY,
    LABEL_CONTROL,
    FlatRowParser,
    list_label_names,
    normalize_column_name,
    normalize_csv_row,
)
from checkthat.corpus.formats.tables import NO_LABEL_COLUMN
from checkthat.corpus.formats.tool_exports import (
    AnnotationRecord,
    add_fallback_id,
    build_articles,
    build_unlabelled_record,
    get_gold_spans,
    log_skipped,
    require_object_list,
)
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import RecordCache
from checkthat.formats.columns import select_column
from checkthat.formats.context import RowParseError
from checkthat.formats.tables import Record, serialize_table

type Result = Mapping[str, Any]
"""One answer to one control of the labelling config."""

_URL_PATTERN = re.compile(r"[a-z][a-z0-9+.-]*://\S+|/data/.+")
_LABEL_COLORS = ("#c2291b", "#0b63b6", "#1a7f37", "#9a6700", "#8250df", "#0e7481", "#b4307f")


class _ExportedTask(NamedTuple):
    line: int
    data: Record
    results_by_user: dict[str, list[Result]]


def _is_export(path: Path, cache: RecordCache) -> bool:
    record = cache.read_first_record(path)
    names = {normalize_column_name(str(name)) for name in record}
    return isinstance(record.get("data"), dict) or names.issuperset(ANNOTATION_COLUMNS)


def _select_latest_results(entry: Record, skipped: Counter[str]) -> dict[str, list[Result]]:
    """Return the results of each user's last annotation. A ground truth is also the curator's."""
    results_by_user: dict[str, list[Result]] = {}
    raw_annotations = entry.get("annotations", entry.get("completions"))
    annotations = require_object_list(raw_annotations, "annotations")
    for annotation in sorted(annotations, key=lambda item: str(item.get("updated_at") or "")):
        if annotation.get("was_cancelled") or annotation.get("skipped"):
            skipped["cancelled annotations"] += 1
            continue
        user = annotation.get("completed_by")
        if isinstance(user, dict):
            user = user.get("email") or user.get("id")
        user = str(user or "")
        results = require_object_list(annotation.get("result"), "result")
        require_object_list([result.get("value") or {} for result in results], "value")
        skipped["annotations that a later one replaces"] += user in results_by_user
        results_by_user[user] = results
        if annotation.get("ground_truth") and len(annotations) > 1:
            results_by_user[CURATOR] = results
    return results_by_user


def _parse_tasks(
    path: Path, options: CorpusReadOptions, skipped: Counter[str]
) -> tuple[list[_ExportedTask], list[AnnotationRecord]]:
    """Return the valid tasks of an export, and the errors of the others."""
    records = list(options.cache.read_records(path))
    if options.cache.detect_table_format(path) in ("csv", "tsv", "xlsx"):
        records = [
            (line, normalize_csv_row(row) if isinstance(row, dict) else row)
            for line, row in records
        ]
    flat_rows = [row for _, row in records if isinstance(row, dict) and _is_flat(row)]
    flat_parser = FlatRowParser(flat_rows, str(path), options) if flat_rows else None
    tasks, invalid_entries = [], []
    for line, record in records:
        try:
            if isinstance(record, RowParseError):
                raise record
            entry = flat_parser.parse(record) if flat_parser and _is_flat(record) else record
            data = dict(require_object_list([entry["data"]], "data")[0])
            if (article_id := data.pop(ID_BACKUP_KEY, None)) not in (None, ""):
                data["id"] = article_id
            data = add_fallback_id(data, entry.get("id"), options)
            tasks.append(_ExportedTask(line, data, _select_latest_results(entry, skipped)))
        except RowParseError as error:
            invalid_entries.append(AnnotationRecord(line, error))
    return tasks, invalid_entries


def _is_flat(record: Record) -> bool:
    return "data" not in record or "annotation_id" in record


def _get_label_names(result: Result, task: Task) -> list[Any]:
    """Return the labels of `result`, if it has offsets exactly when `task` needs them."""
    value = result.get("value") or {}
    return list_label_names(value) if ("start" in value) == (task.unit != "article") else []


def _find_label_controls(
    results: Sequence[Result], source_name: str, options: CorpusReadOptions
) -> set[str]:
    """Return the controls of the labelling config whose answers are the task's labels."""
    task = options.task
    answers = {
        (str(result.get("from_name")), str(name))
        for result in results
        for name in _get_label_names(result, task)
    }
    all_controls = sorted({control for control, _ in answers})
    if not options.gold or options.label_column == NO_LABEL_COLUMN:
        return set()
    if options.label_column and all_controls:
        return {str(select_column(all_controls, "label", options.label_column, [], source_name))}
    controls = {control for control, name in answers if task.resolve_label(name)}
    # Spans with only unknown labels are an error; choices with only those are another question.
    return controls or set(all_controls if task.unit != "article" else ())


def _extract_annotations(
    results: Sequence[Result], controls: set[str], task: Task, skipped: Counter[str]
) -> list[Any]:
    annotations: list[Any] = []
    for result in results:
        names = _get_label_names(result, task) if str(result.get("from_name")) in controls else []
        skipped["answers without a label of the task"] += not names
        if task.unit == "article" or not names:
            annotations += names
            continue
        value = result["value"]
        if "startOffset" in value:
            cause = "a span's offsets refer to the nodes of rendered HTML or of a dialogue"
            raise RowParseError("offsets", cause, "annotate plain text, with <Text> and <Labels>")
        span = {key: value.get(key) for key in ("start", "end", "text")}
        annotations += [span | {"label": name} for name in names]
    return annotations


def _unescape_quotes(spans: Sequence[Record], data: Record) -> None:
    r"""Restore the line breaks in the text of each span, which the editor exports as `\n`."""
    texts = [value for value in data.values() if isinstance(value, str)]
    for span in spans:
        quote, start, end = span["text"], span["start"], span["end"]
        if not isinstance(quote, str) or "\\n" not in quote:
            continue
        span["text"] = quote.replace("\\n", "\n")
        for text in texts if isinstance(start, int) and isinstance(end, int) else ():
            if re.sub("[\r\n]", r"\\n", text[start:end]) == quote:
                span["text"] = text[start:end]


def _read_export(path: Path, options: CorpusReadOptions) -> list[Article]:
    task, skipped = options.task, Counter[str]()
    exported_tasks, entries = _parse_tasks(path, options, skipped)
    versions = [item for exported in exported_tasks for item in exported.results_by_user.items()]
    all_results = [result for _, results in versions for result in results]
    controls = _find_label_controls(all_results, str(path), options)
    has_gold = bool(controls) or not all_results
    has_single_user = len({user for user, _ in versions} - {CURATOR}) == 1
    for line, data, results_by_user in exported_tasks:
        if not results_by_user:
            entries.append(AnnotationRecord(line, data, None, options.default_annotator))
        for user, results in results_by_user.items():
            annotator = f"annotator {user}" if user.isdigit() else user
            if has_single_user and (user.isdigit() or not user):
                # Each server numbers its users from 1, so the filename is the better identifier.
                annotator = options.default_annotator or annotator
            try:
                annotations = _extract_annotations(results, controls, task, skipped)
            except RowParseError as error:
                entries.append(AnnotationRecord(line, error))
                continue
            if task.unit != "article":
                _unescape_quotes(annotations, data)
            entries.append(
                AnnotationRecord(line, data, annotations if has_gold else None, annotator)
            )
    articles = list(build_articles(entries, str(path), options))
    if articles and all(_URL_PATTERN.fullmatch(article.text) for article in articles):
        raise CheckThatError(
            f"{path}: expected texts; got URLs such as {quote_value(articles[0].text)}, as with"
            ' valueType="url". Replace each URL with the contents of its file, or'
            f" select another column with {format_option('text_column')}"
        )
    if has_gold:
        log_skipped(path, skipped, options)
    return articles


def _build_task_data(article: Article, task: Task) -> Record:
    record = build_unlabelled_record(article, task)
    return record | {ID_BACKUP_KEY: record["id"]}


def _build_results(
    article: Article, task: Task, *, with_scores: bool = False, comments: Sequence[str] = ()
) -> list[Result]:
    """Return the gold of `article` as results. `comments`, if given, has one for each row."""
    control = {"from_name": LABEL_CONTROL, "to_name": "text"}
    if task.unit == "article":
        labels = [row.label for row in article.gold or ()]
        return [{**control, "type": "choices", "value": {"choices": labels}}] if labels else []
    results: list[Result] = []
    for index, row in enumerate(get_gold_spans(article, task)):
        quote = article.text[row.start : row.end]
        value = {"start": row.start, "end": row.end, "text": quote, "labels": [row.label]}
        result: Record = {**control, "id": f"r{index + 1}", "type": "labels", "value": value}
        if with_scores:
            result["score"] = row.score
        if comments:
            result["meta"] = {"text": [comments[index]]}
        results.append(result)
    return results


def _write_annotations(articles: Sequence[Article], task: Task, loss_counts: Counter[str]) -> bytes:
    has_versions, entries = has_multiple_annotations(articles), []
    for versions in group_versions(articles) if has_versions else ([item] for item in articles):
        annotations = []
        for version in versions:
            if version.gold is not None:
                author = {"completed_by": {"email": version.annotator}} if has_versions else {}
                annotations.append({"result": _build_results(version, task), **author})
        entries.append({"data": _build_task_data(versions[0], task), "annotations": annotations})
    return serialize_table(entries, ".json")


def build_prediction_task(article: Article, task: Task, comments: Sequence[str] = ()) -> Record:
    """Return a task with the gold of `article` as predictions, and a comment on each region."""
    results = _build_results(article, task, with_scores=True, comments=comments)
    prediction = {"model_version": "checkthat", "result": results}
    return {"data": _build_task_data(article, task), "predictions": [prediction]}


def _write_predictions(articles: Sequence[Article], task: Task, loss_counts: Counter[str]) -> bytes:
    return serialize_table([build_prediction_task(article, task) for article in articles], ".json")


def build_labelling_config(task: Task, *, show_open_cases: bool = False) -> bytes:
    """Return the XML config, with a color for each label group and definitions as hints."""
    tag, choice_attribute = "Label", ""
    if task.unit == "article":
        tag, choice_attribute = "Choice", f' choice="{"multiple" if task.multilabel else "single"}"'
    lines = ["<View>", "  <Style>.htx-text { white-space: pre-wrap; }</Style>"]
    if show_open_cases:
        lines.append(f'  <Text name="votes" value="${OPEN_CASES_COLUMN}"/>')
    lines.append(f'  <{tag}s name="{LABEL_CONTROL}" toName="text"{choice_attribute}>')
    groups = list(task.groups) or list(task.labels)
    for label in task.labels:
        attributes = {"value": label, "hint": task.definitions.get(label)}
        if task.unit != "article":
            group_index = groups.index(task.group_by_label.get(label, label))
            attributes["background"] = _LABEL_COLORS[group_index % len(_LABEL_COLORS)]
        formatted = " ".join(
            f'{key}="{escape(value)}"' for key, value in attributes.items() if value
        )
        lines.append(f"    <{tag} {formatted}/>")
    lines += [f"  </{tag}s>", '  <Text name="text" value="$text"/>', "</View>\n"]
    return "\n".join(lines).encode()


LABEL_STUDIO = CorpusFormat(
    _is_export,
    _read_export,
    _write_annotations,
    supports_annotators=True,
    write_suggestions=_write_predictions,
    build_companion_files=lambda task: {".xml": build_labelling_config(task)},
)
