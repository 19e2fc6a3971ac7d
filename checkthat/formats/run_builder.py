"""The validate step: rows accumulate in a builder, which checks them together and against texts."""

from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import repeat
from operator import itemgetter
from typing import Any

from checkthat.core.diagnostics import Severity
from checkthat.core.errors import format_option, quote_value
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.core.records import ArticleBounds, Row, RowKey, Thresholds
from checkthat.core.run import NO_LABEL, Run
from checkthat.formats.context import FatalParseError, RowParseError
from checkthat.formats.fields import match_ids, parse_id, parse_integer, parse_score
from checkthat.formats.quote_matching import MatchType, Quote, locate_quotes
from checkthat.formats.row_validator import RowValidator, check_paragraph, check_span_bounds

MAX_INVALID_ROWS = 100_000

# Errors that are not one wrong prediction, so that `lenient` does not apply to them.
_FILE_ERROR_CODES = ("conflict", "label-count", "thresholds", "unreadable", "request-failed")


class RunBuilder:
    """Accumulates the valid rows of one file, or of one of its languages, with their lines.

    An invalid row is an error or, with `lenient`, a wrong prediction. With `pooled`, the article
    ids override `language`. Spans that have quotes are final only after
    `validate_against_articles` or `reject_unresolved_quotes`.
    """

    def __init__(
        self,
        validator: RowValidator,
        language: str = UNKNOWN_LANGUAGE,
        pooled: bool = True,
        lenient: bool = False,
        byte_count: int = 0,
    ):
        self.validator, self.task, self.context = validator, validator.task, validator.context
        self.name, self.diagnostics = self.context.path, self.context.diagnostics
        self.language, self.pooled, self.lenient = language, pooled, lenient
        self.byte_count = byte_count
        self.usable, self.scored = True, False
        self.trusts_offsets = False  # whether offsets within the text override their quote
        self.thresholds: Thresholds | None = None
        self.rows: list[Row] = []
        self.lines: list[int] = []
        self.keys: dict[RowKey, int] = {}  # the first line of each
        self.invalid_rows: list[Row] = []
        self.by_language: dict[str, RunBuilder] = {}  # for the rows that name their language
        # Adds the rows that cannot be computed without the texts, such as those of bare tokens.
        self.add_deferred_rows: Callable[[Mapping[str, str]], None] | None = None
        self._quotes: dict[int, str | Quote] = {}  # by row index; a `Quote` has a start hint
        self._labels_by_key: dict[RowKey, list[str]] = {}

    @property
    def article_ids(self) -> set[str]:
        """The ids of the articles that the rows cover."""
        return {key.article for key in self.keys}

    @property
    def row_count(self) -> int:
        """The number of valid rows, including those that name a language."""
        return len(self.rows) + sum(len(builder.rows) for builder in self.by_language.values())

    def build_run(self) -> Run:
        """Return the run of the rows so far."""
        return Run(
            self.task,
            tuple(self.rows),
            frozenset(self.keys),
            self.scored,
            self.thresholds,
            self.name,
            self.language,
            invalid_rows=tuple(self.invalid_rows),
        )

    def reject_file(self, error: FatalParseError) -> None:
        """Record `error` for the whole file, and mark the builder as unusable."""
        self.report(Severity.ERROR, "unreadable", *error.args)
        self.usable = False

    def report(self, severity: Severity, code: str, cause: str, remedy: str) -> None:
        """Record a diagnostic of the whole file."""
        self.context.line = 0
        self.context.report(severity, code, cause, remedy)

    def reject_row(self, error: RowParseError, row: Row | None = None) -> None:
        """Record that the current line is invalid. `row` holds the fields that could be parsed."""
        code, cause, remedy = error.args
        if code == "label" and code in self.task.accepts:
            self.context.report_tolerated(code, cause, remedy)
            return
        if code not in _FILE_ERROR_CODES:
            self.invalid_rows.append(row or Row("", NO_LABEL))
        if self.lenient and code not in _FILE_ERROR_CODES:
            self.context.report_recoverable(code, f"invalid row: {cause}", remedy)
        else:
            self.context.report_error(error)
        if len(self.invalid_rows) >= MAX_INVALID_ROWS:
            cause = f"stopped after {MAX_INVALID_ROWS:,} invalid rows"
            raise FatalParseError(cause, "check that the file is a run of this task")

    def get_language_builder(self, language: str) -> RunBuilder:
        """Return the builder for the rows of this file that name `language`."""
        if language not in self.by_language:
            self.by_language[language] = RunBuilder(self.validator, language, False, self.lenient)
        return self.by_language[language]

    def split_by_language(self) -> list[RunBuilder]:
        """Return the builders of the languages that rows name, and this one unless it is empty."""
        builders = list(self.by_language.values())
        return [*builders, self] if self.keys or self.invalid_rows or not builders else builders

    def add_article(self, article_id: object) -> None:
        """Cover an article of a span task, which may have no row."""
        self.keys.setdefault(RowKey(parse_id(article_id)), self.context.line)

    def add_clean_rows(self, lines: Sequence[int], columns: Mapping[str, Sequence[Any]]) -> bool:
        """Add the rows on `lines` if `RowValidator.convert_columns` accepts all their `columns`."""
        converted = self.validator.convert_columns(columns)
        if not converted:
            return False
        self.scored |= "score" in columns
        if self.task.unit == "span":
            rows = list(map(tuple.__new__, repeat(Row), zip(*converted, strict=False)))
            self._add_spans(rows, lines, columns.get("quote", ()))
            return True
        article_ids, label_lists, *positions, scores = converted
        keys = map(tuple.__new__, repeat(RowKey), zip(article_ids, *positions, strict=False))
        context, is_complete = self.context, "label" not in columns
        for context.line, key, labels, score in zip(lines, keys, label_lists, scores, strict=False):
            try:
                self._add_labels(key, labels, score, is_complete)
            except RowParseError as error:
                self.reject_row(error)
        return True

    def _add_spans(
        self, rows: Sequence[Row], lines: Sequence[int], quotes: Iterable[str | Quote]
    ) -> None:
        self._quotes.update(enumerate(quotes, len(self.rows)))
        self.rows += rows
        self.lines += lines
        for article_id, line in dict(zip(map(itemgetter(0), rows), lines, strict=True)).items():
            self.keys.setdefault(RowKey(article_id), line)

    def add_record(self, record: Mapping[str, Any]) -> None:
        """Validate and add the row on the current line, from its values as written.

        `record` has `id`; `start` and `end`, or `paragraph`, as the task requires; `label`, or the
        complete list of `labels`; and optionally `score`. A span's `text` may replace its offsets.
        """
        article_id, score = "", 1.0
        try:
            article_id = parse_id(record.get("id"))
            if "score" in record:
                score, self.scored = parse_score(record["score"]), True
            if self.task.unit == "span":
                self._add_span(article_id, record, score)
            else:
                self._add_named_labels(self.validator.parse_key(article_id, record), record, score)
        except RowParseError as error:
            label = self.validator.labels.find_label(str(record.get("label"))) or NO_LABEL
            self.reject_row(error, Row(article_id, label, score=score))

    def _add_span(self, article_id: str, record: Mapping[str, Any], score: float) -> None:
        if "label" in self.task.accepts:
            self.add_article(article_id)
        labels = self.validator.labels.resolve_labels([record.get("label")])
        if not labels:
            self.add_article(article_id)
            return
        start, end, quote = record.get("start"), record.get("end"), record.get("text")
        offsets = (0, 0)
        quotes: list[str | Quote] = []
        if type(quote) in (str, int) and str(quote).strip():
            quotes = [str(quote)]
            if start is not None:
                with suppress(RowParseError):  # beside a quote, offsets are only a hint
                    start = parse_integer(start, "start", self.context.report_recoverable)
                    quotes = [Quote(str(quote), labels[0], start)]
                    offsets = self.validator.parse_offsets(start, end)
                    quotes = [str(quote)]
        elif start is None and end is None:
            remedy = 'give "start" and "end", or the quote as "text"'
            raise RowParseError("number", "a span has neither offsets nor a quote", remedy)
        else:
            offsets = self.validator.parse_offsets(start, end)
        self._add_spans(
            [Row(article_id, labels[0], *offsets, 0, score)], [self.context.line], quotes
        )

    def _add_named_labels(self, key: RowKey, record: Mapping[str, Any], score: float) -> None:
        labels, unknown_count = [], 0
        for name in record["labels"] if "labels" in record else [record["label"]]:
            try:
                labels += [] if name is None else self.validator.labels.resolve_labels([name])
            except RowParseError as error:
                unknown_count += 1
                self.reject_row(error, key.make_row(NO_LABEL, score))
        self._add_labels(key, labels, score, "labels" in record, unknown_count)

    def _add_labels(
        self,
        key: RowKey,
        labels: list[str],
        score: float,
        is_complete: bool,
        unknown_count: int = 0,
    ) -> None:
        """Add `labels` to `key`. With `is_complete`, they are all of its labels."""
        task, context = self.task, self.context
        # Such a segment has one label for each time that it is listed, so repeats count.
        allows_repeats = not task.multilabel and task.unit == "segment" and not self.scored
        if len(labels) > 1 and len(labels) > len(set(labels)) and not allows_repeats:
            report = context.report_tolerated if task.multilabel else context.report_recoverable
            report("repeated-label", "a label is listed twice", "list each label once")
            labels = list(dict.fromkeys(labels))
        previous_labels = self._labels_by_key.setdefault(key, [])
        is_second_row = key in self.keys and not allows_repeats
        if is_second_row and self._is_duplicate(key, labels, previous_labels, is_complete):
            return
        if not task.multilabel and not self.scored:
            self.validator.check_label_count(len({*previous_labels, *labels}) or unknown_count)
        if labels or task.multilabel or self.lenient or "label" in task.accepts:
            self.keys.setdefault(key, context.line)
        previous_labels += labels
        for label in labels:
            self.rows.append(key.make_row(label, score))
            self.lines.append(context.line)

    def _is_duplicate(
        self, key: RowKey, labels: list[str], previous_labels: list[str], is_complete: bool
    ) -> bool:
        """Return whether a second row for `key` adds nothing. Raise if it contradicts the first."""
        if is_complete and not self.scored and set(labels) != set(previous_labels):
            cause = f"a second row for {key} has different labels"
            raise RowParseError("conflict", cause, "remove one of the rows")
        if labels and set(labels).isdisjoint(previous_labels):
            return False
        if self.scored and labels:
            cause = f"a second score for {labels[0]} in {key}"
            raise RowParseError("conflict", cause, "remove one of the rows")
        report = self.context.report_recoverable
        if "conflict" in (*self.task.accepts, *self.task.scorer_accepts):  # the last row counts
            report = self.context.report_tolerated
        report("repeated-row", "a duplicate row", "remove it")
        return True

    def normalize_ids(self, known_ids: Collection[str], numeric_ids: bool = False) -> None:
        """Replace each id by its spelling in `known_ids`. `numeric_ids` is as in `match_ids`."""
        replacements = match_ids(self.article_ids, known_ids, numeric_ids)
        if not replacements:
            return
        context = self.context
        keys: dict[RowKey, int] = {}
        for key, context.line in self.keys.items():
            if new_id := replacements.get(key.article):
                cause = f"id written as {quote_value(key.article)}"
                context.report_recoverable("id-form", cause, f"write {new_id}")
                key = key._replace(article=new_id)
            if key in keys and self.task.unit != "span":
                context.report(Severity.ERROR, "conflict", f"a second row for {key}", "remove one")
            keys.setdefault(key, context.line)
        self.keys = keys
        for rows in (self.rows, self.invalid_rows):
            rows[:] = [Row(replacements.get(row.article, row.article), *row[1:]) for row in rows]

    def validate_against_articles(self, articles: Mapping[str, ArticleBounds]) -> None:
        """Locate the quotes in `articles`, and reject the ids, paragraphs and offsets they lack."""
        texts = {name: bounds.text for name, bounds in articles.items() if bounds.text is not None}
        if texts:
            self._locate_quotes(texts)
        self.reject_unresolved_quotes()
        key_errors = {}
        for key in self.keys:
            try:
                if key.article not in articles:
                    cause = f"unknown article {quote_value(key.article)}"
                    remedy = "check the id, the language and the part"
                    raise RowParseError("unknown-article", cause, remedy)
                if key.paragraph:
                    check_paragraph(key, articles[key.article].keys)
            except RowParseError as error:
                key_errors[key] = error
        self.reject_keys(key_errors)
        lengths = {article_id: articles[article_id].length for article_id in self.article_ids}
        row_errors = {}
        for index, row in enumerate(self.rows):
            # A segment that the corpus lists is valid as listed.
            if row.end > lengths[row.article] and row.key not in articles[row.article].keys:
                try:
                    check_span_bounds(row.article, row.end, lengths[row.article])
                except RowParseError as error:
                    row_errors[index] = error
        if "past-end" not in self.task.accepts:
            self._reject_rows(row_errors)
            return
        for index, row_error in row_errors.items():
            self.context.line = self.lines[index]
            self.context.report_tolerated(*row_error.args)

    def _locate_quotes(self, texts: Mapping[str, str]) -> None:
        if self.add_deferred_rows:
            self.add_deferred_rows(texts)
        context, errors = self.context, {}
        for article_id, indices in self._group_unverified_quotes(texts).items():
            quotes = list(map(self._get_quote, indices))
            for index, match in zip(indices, locate_quotes(texts[article_id], quotes), strict=True):
                if not match:
                    cause = (
                        f"{quote_value(self._get_quote(index).text)} is not in article {article_id}"
                    )
                    errors[index] = RowParseError("quote-missing", cause, "quote the text verbatim")
                    continue
                (start, end), match_type = match
                _, label, _, _, _, score = self.rows[index]
                self.rows[index] = tuple.__new__(Row, (article_id, label, start, end, 0, score))
                if match_type:
                    context.line, is_moved = self.lines[index], match_type is MatchType.MOVED
                    report = context.report_tolerated if is_moved else context.report_recoverable
                    report(*match_type, f"write the offsets {start} and {end}")
        self._quotes, self.add_deferred_rows = {}, None
        self._reject_rows(errors)

    def _group_unverified_quotes(self, texts: Mapping[str, str]) -> dict[str, list[int]]:
        """Return the row indices of the quotes in each article where one differs from its span."""
        indices: dict[str, list[int]] = {}
        unverified_ids = set()
        accepts_past_end = "past-end" in self.task.accepts
        for index, quote in self._quotes.items():
            article_id, _, start, end, _, _ = self.rows[index]
            text = texts.get(article_id)
            if text is None or (isinstance(quote, str) and quote.isspace()):
                continue
            is_trusted = accepts_past_end or (self.trusts_offsets and end <= len(text))
            if not (end and is_trusted):
                indices.setdefault(article_id, []).append(index)
                if text[start:end] != quote or end > len(text):
                    unverified_ids.add(article_id)
        return {name: rows for name, rows in indices.items() if name in unverified_ids}

    def _get_quote(self, index: int) -> Quote:
        (_, label, start, end, _, _), quote = self.rows[index], self._quotes[index]
        if not isinstance(quote, str):
            return quote
        return tuple.__new__(Quote, (quote, label, start if end else None, end or None))

    def reject_unresolved_quotes(self) -> None:
        """Accept offsets unverified. Record a `no-texts` error if a span has only a quote."""
        indices = {index for index in self._quotes if not self.rows[index].end}
        if indices or self.add_deferred_rows:
            self.context.line = self.lines[min(indices)] if indices else 0
            cause = "spans without offsets require the texts of their articles"
            remedy = f"pass them as {format_option('articles')}"
            self.context.report(Severity.ERROR, "no-texts", cause, remedy)
            self._remove_rows(indices)
        self._quotes, self.add_deferred_rows = {}, None

    def reject_keys(self, errors: Mapping[RowKey, RowParseError]) -> None:
        """Reject each key in `errors`, and its rows."""
        if not errors:
            return
        is_span_task = self.task.unit == "span"
        row_keys = [RowKey(row.article) if is_span_task else row.key for row in self.rows]
        self._reject_rows(
            {index: errors[key] for index, key in enumerate(row_keys) if key in errors}
        )
        severity = Severity.RECOVERABLE if self.lenient else Severity.ERROR
        for key in sorted(errors.keys() - set(row_keys)):
            self.context.line = self.keys[key]
            self.context.report(severity, *errors[key].args)
        self.keys = {key: line for key, line in self.keys.items() if key not in errors}

    def remove_articles(self, article_ids: Container[str]) -> None:
        """Remove the keys and rows, valid or not, of `article_ids`, without a diagnostic."""
        self._remove_rows(
            {index for index, row in enumerate(self.rows) if row.article in article_ids}
        )
        self.keys = {key: line for key, line in self.keys.items() if key.article not in article_ids}
        self.invalid_rows = [row for row in self.invalid_rows if row.article not in article_ids]

    def _reject_rows(self, errors: Mapping[int, RowParseError]) -> None:
        for index, error in errors.items():
            self.context.line = self.lines[index]
            self.reject_row(error, self.rows[index])
        self._remove_rows(errors)

    def _remove_rows(self, indices: Collection[int]) -> None:
        if not indices:
            return
        remaining = [index for index in range(len(self.rows)) if index not in indices]
        self.rows = [self.rows[index] for index in remaining]
        self.lines = [self.lines[index] for index in remaining]
        self._quotes = {
            new_index: self._quotes[index]
            for new_index, index in enumerate(remaining)
            if index in self._quotes
        }
