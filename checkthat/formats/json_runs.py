"""Runs in JSON: the shapes that are read, and the two that uploads have."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched, groupby, repeat
from typing import Any

from checkthat.core.errors import quote_value
from checkthat.core.records import Row
from checkthat.core.run import Entry
from checkthat.core.tasks import Task
from checkthat.formats.columns import extract_fields, resolve_run_columns
from checkthat.formats.context import InvalidLine, ParseContext, RowParseError
from checkthat.formats.fields import LabelResolver
from checkthat.formats.tables import (
    BATCH_SIZE,
    NumberedRecords,
    Record,
    RecordBatch,
    serialize_table,
)

type NamedItem = RecordBatch | InvalidLine

_JSON_START = re.compile(r"\s*(```\w*\s*|//.*\n\s*)?(\{\s*[\"}]|\[\s*[]{\"0-9[])")
_ARRAY_START = re.compile(r"\s*\[\s*[]{]")
_UPLOAD_SPAN_KEYS = {"start", "end", "technique"}


@dataclass(frozen=True)
class ModelAnswer:
    """The text that a language model returned for one article."""

    text: str

    def parse_labels(self, labels: LabelResolver) -> list[Any]:
        """Return the span objects or label names in the answer, for the task of `labels`."""
        from checkthat.formats.answers import parse_answer  # compiles large patterns

        items = parse_answer(
            self.text, lambda name: labels.find_label(name) or labels.is_no_label(name)
        )
        if items is None:
            cause = f"expected spans or labels in the answer, got {quote_value(self.text)}"
            raise RowParseError("answer", cause, "send the request again")
        if labels.task.unit != "span":
            return [item.get("label", "") if isinstance(item, dict) else item for item in items]
        if len(labels.task.labels) == 1:
            return [item if isinstance(item, dict) else {"text": item} for item in items]
        return items


def is_json(text: str) -> bool:
    """Return whether `text` starts as JSON, optionally inside a Markdown code fence."""
    return _JSON_START.match(text) is not None


def is_json_array(text: str) -> bool:
    """Return whether `text` starts as a JSON array of objects."""
    return _ARRAY_START.match(text) is not None


def batch_records(records: NumberedRecords) -> Iterator[NamedItem]:
    """Yield `records` in batches of equal keys."""
    for chunk in batched(records, BATCH_SIZE, strict=False):
        lines, values = zip(*chunk, strict=True)
        start = 0
        for keys, group in groupby(
            [tuple(value) if isinstance(value, dict) else None for value in values]
        ):
            stop = start + len(list(group))
            if keys is None:
                yield from map(InvalidLine, lines[start:stop], values[start:stop], strict=True)
            else:
                columns = zip(*map(dict.values, values[start:stop]), strict=True)
                yield RecordBatch(
                    lines[start:stop], dict(zip(map(str, keys), columns, strict=True))
                )
            start = stop


def is_wrapped(item: NamedItem) -> bool:
    """Return whether the records of `item` may contain the run's records, and not be them."""
    if isinstance(item, InvalidLine):
        return False
    return _is_batch_output(item.columns) or "id" not in resolve_run_columns(tuple(item.columns))


def unwrap_items(items: Iterable[NamedItem]) -> Iterator[NamedItem]:
    """Yield `items`, replacing each wrapper object by the records that it contains."""
    for item in items:
        if isinstance(item, RecordBatch) and is_wrapped(item):
            yield from batch_records(
                (line, inner) for line, record in item.iter_records() for inner in _unwrap(record)
            )
        else:
            yield item


def _unwrap(record: Record) -> list[Record | RowParseError]:
    """Return the records of a batch response, of `{"results": [...]}`, or of `{id: labels}`."""
    if _is_batch_output(record):
        return [_unwrap_batch_output(record)]
    if not record or not all(isinstance(value, list) for value in record.values()):
        return [record]
    first_key, first_list = next(iter(record.items()))
    lists_records = all(
        isinstance(item, dict) and "id" in extract_fields(item) for item in first_list
    )
    if lists_records and len(record) == 1 and not re.search("[0-9]", first_key):
        return list(first_list)
    if extract_fields(record):
        return [record]
    return [{"id": article_id, "labels": labels} for article_id, labels in record.items()]


def _is_batch_output(record: Record) -> bool:
    return "custom_id" in record and "response" in record


def _unwrap_batch_output(record: Record) -> Record | RowParseError:
    """Return the record for one line of an OpenAI batch output file."""
    try:
        text = _get_answer_text(record["response"]["body"])
    except KeyError, IndexError, TypeError:
        reason = quote_value(record.get("error") or record["response"], 120)
        cause = f"request {quote_value(record['custom_id'])} has no answer: {reason}"
        return RowParseError("request-failed", cause, "send the request again")
    return {"id": record["custom_id"], "labels": ModelAnswer(text)}


def _get_answer_text(body: Any) -> str:
    """Return the text in the response `body` of the Chat Completions or the Responses API."""
    if "choices" in body:
        return "".join([body["choices"][0]["message"]["content"]])
    messages = [item for item in body["output"] if item["type"] == "message"]
    return "".join(part["text"] for part in messages[-1]["content"])


def report_nonstandard_records(
    items: Iterable[NamedItem], task: Task, context: ParseContext
) -> None:
    """Report the records of a JSON upload of `task` that an official scorer would not read."""
    remedy, seen_ids = f"write {describe_record(task)}", set()
    for batch in items:
        if isinstance(batch, InvalidLine):
            continue
        columns = (batch.columns.get(key, repeat(None)) for key in ("id", "labels"))
        for context.line, article_id, labels in zip(batch.lines, *columns, strict=False):
            if article_id is None or not _is_upload_list(labels, task):
                context.report_recoverable("keys", "keys differ from an upload's", remedy)
            elif not isinstance(article_id, str):
                cause = f"the id {quote_value(article_id)} is not a string"
                context.report_recoverable("id-form", cause, "put it in quotation marks")
            elif task.unit == "span" and article_id in seen_ids and "conflict" not in task.accepts:
                cause = f"a second record for article {article_id}"
                context.report_recoverable("repeated-row", cause, "merge the records")
            else:
                seen_ids.add(article_id)


def _is_upload_list(labels: object, task: Task) -> bool:
    if not isinstance(labels, list):
        return False
    if task.unit != "span":
        return set(map(type, labels)) <= {str}
    return all(type(span) is dict and span.keys() >= _UPLOAD_SPAN_KEYS for span in labels)


def serialize_span(row: Row, text: str | None, quote_key: str = "text") -> Record:
    """Return `row` as a JSON object, with its slice of `text` under `quote_key` if known."""
    record = {"start": row.start, "end": row.end, "technique": row.label}
    if text is not None:
        record[quote_key] = text[row.start : row.end]
    return record


def _list_labels(task: Task, entry: Entry, quote_key: str) -> list[Any]:
    if task.unit == "span":
        return [serialize_span(row, entry.text, quote_key) for row in entry.rows]
    return [row.label for row in entry.rows]


def format_json_lines(task: Task, entries: Iterable[Entry]) -> str:
    """Return an upload with one JSON object per line and entry."""
    records = []
    for entry in entries:
        article_id, start, end, paragraph = entry.key
        record: Record = {"id": article_id}
        if end:
            record |= {"start": start, "end": end}
        if paragraph:
            record["paragraph"] = paragraph
        records.append(record | {"labels": _list_labels(task, entry, "text")})
    return serialize_table(records, ".jsonl").decode()


def format_json_array(task: Task, entries: Iterable[Entry]) -> str:
    """Return an upload that is one JSON array, with an object per entry."""
    records = []
    for entry in entries:
        record: Record = {"id": entry.key.article}
        if entry.text is not None:
            record["text"] = entry.text
        records.append(record | {"labels": _list_labels(task, entry, "text_fragment")})
    # ASCII, because some official scorers open the file in the system's encoding.
    return json.dumps(records, indent=1) + "\n"


def describe_record(task: Task) -> str:
    """Return the template of one object in a JSON upload of `task`."""
    label = '{"start": …, "end": …, "technique": …}' if task.unit == "span" else '"…"'
    position = ""
    if task.unit == "segment":
        position = '"paragraph": …, ' if task.numbered else '"start": …, "end": …, '
    return f'{{"id": …, {position}"labels": [{label}]}}'
