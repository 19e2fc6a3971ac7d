"""Validation of single rows against a task. Gold and runs share it."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import repeat
from operator import itemgetter, lt
from typing import Any

from checkthat.core.diagnostics import Diagnostics
from checkthat.core.records import Row, RowKey
from checkthat.core.tasks import Task
from checkthat.formats import fields
from checkthat.formats.columns import resolve_run_columns
from checkthat.formats.context import ParseContext, RowParseError

_PARAGRAPH_REMEDY = "paragraphs are line numbers from 1, and blank lines count"


class RowValidator:
    """Converts the field values in the file `path` to those of `task`.

    An invalid value raises `RowParseError`. A recoverable one is recorded in `diagnostics`, at
    `context.line`. `label_map` maps further names to the task's labels.
    """

    def __init__(
        self,
        task: Task,
        path: str,
        diagnostics: Diagnostics | None = None,
        label_map: Mapping[str, str] | None = None,
    ):
        self.task = task
        self.context = ParseContext(path, diagnostics or Diagnostics(), 0, task.accepts)
        self.labels = fields.LabelResolver(task, self.context.report_recoverable, label_map)
        self._clean_ids: dict[str | int, str] = {}

    def parse_offsets(self, start: object, end: object) -> tuple[int, int]:
        """Return `(start, end)` as half-open offsets."""
        return fields.parse_offsets(start, end, self.context.report_recoverable)

    def parse_paragraph(self, value: object) -> int:
        """Return `value` as a 1-based paragraph number."""
        number = fields.parse_integer(value, "paragraph", self.context.report_recoverable)
        if not number:
            cause = "expected paragraph >= 1, got 0"
            raise RowParseError("unknown-paragraph", cause, _PARAGRAPH_REMEDY)
        return number

    def parse_key(self, article_id: str, record: Mapping[str, Any]) -> RowKey:
        """Return the key of the article, paragraph or segment that `record` labels."""
        if self.task.numbered:
            return RowKey(article_id, 0, 0, self.parse_paragraph(record.get("paragraph")))
        if self.task.unit != "article":
            return RowKey(article_id, *self.parse_offsets(record.get("start"), record.get("end")))
        if str(record.get("end")).isdigit():
            cause = f"offsets in a row of {self.task.name}, which labels whole articles"
            self.context.report_recoverable("keys", cause, "remove start and end")
        return RowKey(article_id)

    def check_label_count(self, label_count: int) -> None:
        """Raise unless one key of the task may have `label_count` distinct labels."""
        if self.task.multilabel or label_count == 1:
            return
        if not (label_count and self.task.has_single_label_segments):
            cause = f"expected 1 label in {self.task.name}, got {label_count}"
            raise RowParseError("label-count", cause, "give exactly one")

    def validate_labels(self, names: Iterable[object]) -> list[str]:
        """Return the distinct labels that `names` denote, as the complete list of one key."""
        labels = list(dict.fromkeys(self.labels.resolve_labels(names)))
        self.check_label_count(len(labels))
        return labels

    def convert_columns(self, columns: Mapping[str, Sequence[Any]]) -> list[Iterable[Any]] | None:
        """Return a column for each field of `Row`, or None if any value would need a diagnostic.

        This is the fast path of every format; after None, validate the rows one at a time.
        `columns` are by field. In a label task, each value of `label` or `labels` is a list.
        """
        task, get_label = self.task, self.labels.exact_labels.__getitem__
        starts: Iterable[int] = repeat(0)
        ends = paragraphs = starts
        try:
            if task.unit == "span":
                labels: list[Any] = list(map(get_label, columns["label"]))
            else:
                name_lists = columns.get("label") or columns["labels"]
                labels = [list(map(get_label, names)) if names else [] for names in name_lists]
            quotes = columns.get("quote", ())  # beside offsets, a quote of whitespace is ignored
            if not all(map(str.__len__ if "start" in columns else str.strip, quotes)):
                return None
            if task.numbered:
                paragraphs = _convert_integers(columns["paragraph"], minimum=1)
            elif task.unit != "article" and columns.keys() & {"start", "end", "quote"} != {"quote"}:
                starts, ends = (
                    _convert_integers(columns["start"]),
                    _convert_integers(columns["end"]),
                )
                if not all(map(lt, starts, ends, strict=True)):
                    return None
            elif task.unit == "segment" or "end" in columns:
                return None
            scores = _convert_scores(columns["score"]) if "score" in columns else repeat(1.0)
            return [self._convert_ids(columns["id"]), labels, starts, ends, paragraphs, scores]
        except KeyError, TypeError, ValueError, OverflowError, RowParseError:
            return None

    def _convert_ids(self, values: Sequence[Any]) -> list[str]:
        """Return `values` as ids. Raise `KeyError` if one is not written as its id."""
        if not set(map(type, values)) <= {str, int}:
            raise TypeError
        for value in set(values).difference(self._clean_ids):
            if fields.parse_id(value, strict=True) == str(value):
                self._clean_ids[value] = str(value)
        return list(map(self._clean_ids.__getitem__, values))

    def convert_clean_spans(
        self, article_id: str, text: str, spans: Sequence[Any]
    ) -> list[Row] | None:
        """Return the gold `spans` of one article as rows, or None if any needs a diagnostic.

        Unless the task accepts `span-text`, each span must lie within `text` and equal its quote.
        """
        if not spans or type(spans[0]) is not dict:
            return None if spans else []
        labels, checks_text = self.labels.exact_labels, "span-text" not in self.task.accepts
        max_end = len(text) if checks_text else fields.MAX_OFFSET
        rows = []
        try:  # an article has few spans, so a loop is faster than `convert_columns`
            get_values, quote_key = _resolve_span_keys(tuple(spans[0]))
            key_count = len(spans[0])
            for span in spans:
                name, start, end = get_values(span)
                if type(start) is not int or type(end) is not int or len(span) != key_count:
                    return None
                if not 0 <= start < end <= max_end:
                    return None
                if checks_text and quote_key and span[quote_key] != text[start:end]:
                    return None
                rows.append(tuple.__new__(Row, (article_id, labels[name], start, end, 0, 1.0)))
        except KeyError, TypeError:
            return None
        return rows


@lru_cache(maxsize=64)
def _resolve_span_keys(keys: tuple[str, ...]) -> tuple[Callable[[Any], Any], str | None]:
    """Return a getter of a span's label, start and end, and the key of its quote if it has one."""
    columns = resolve_run_columns(keys)
    get_values = itemgetter(columns["label"], columns["start"], columns["end"])
    return get_values, columns.get("quote") or columns.get("text")


def _convert_integers(values: Sequence[Any], minimum: int = 0) -> Sequence[int]:
    """Return `values`, all integers or all ASCII digit strings, as integers from `minimum`."""
    if type(values[0]) is not int or set(map(type, values)) != {int}:
        digits = "".join(values)
        if not (digits.isascii() and digits.isdigit()):
            raise ValueError(digits)
        values = list(map(int, values))
    if min(values) < minimum or max(values) > fields.MAX_OFFSET:
        raise ValueError(values)
    return values


def _convert_scores(values: Sequence[Any]) -> list[float]:
    scores = list(map(float, values))
    if bool in set(map(type, values)) or not all(0 <= score <= 1 for score in scores):
        raise ValueError(values)
    return scores


def check_span_bounds(article_id: str, end: int, text_length: int) -> None:
    """Raise if the offset `end` exceeds `text_length`, the length of article `article_id`."""
    if end > text_length:
        cause = f"end {end} exceeds the {text_length:,} characters of article {article_id}"
        raise RowParseError("past-end", cause, "count code points in the unmodified text")


def check_paragraph(key: RowKey, keys: Container[RowKey]) -> None:
    """Raise if the paragraph `key` is not among `keys`, the paragraphs of its article."""
    if key not in keys:
        cause = f"article {key.article} has no paragraph {key.paragraph}"
        raise RowParseError("unknown-paragraph", cause, _PARAGRAPH_REMEDY)
