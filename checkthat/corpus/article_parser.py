"""Build articles from records: resolve the columns, then parse id, text, language and part."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from checkthat.core.diagnostics import Severity
from checkthat.core.errors import UsageError, format_option, quote_value
from checkthat.core.filename_metadata import PART_NAMES
from checkthat.core.languages import normalize_language_tag
from checkthat.core.records import Article
from checkthat.corpus.options import CorpusReadOptions
from checkthat.formats.columns import find_columns, identify_field, select_column
from checkthat.formats.context import ParseContext, RowParseError
from checkthat.formats.fields import parse_id
from checkthat.formats.tables import Record, parse_nested_cell

SAMPLE_RECORD_COUNT = 50

_MAX_NAME_WORDS = 3  # more words than this make a sentence, not a name
_PART_COLUMNS = ("part", "split")
_GENERIC_PART_COLUMNS = ("subset", "partition", "set")  # only if the value is the name of a part


class ArticleParser:
    """Converts the records of one source into articles without gold.

    The text and id columns are resolved from `sample_records`. Records without an id column are
    numbered from 1. All remaining keys of a record become the article's `columns`.
    """

    def __init__(
        self, source_name: str, options: CorpusReadOptions, sample_records: Sequence[Record]
    ) -> None:
        self._options = options
        self._context = ParseContext(source_name, options.diagnostics)
        self._id_prefix = f"{Path(source_name).stem}-" if options.has_siblings else ""
        self._record_count = 0
        self._seen_keys: set[tuple[str | None, ...]] = set()
        self._metadata_columns: dict[tuple[str, ...], tuple[str | None, list[str]]] = {}
        self._text_column, self._id_column = "text", None
        if sample_records:
            self._text_column, self._id_column = _resolve_columns(
                sample_records, source_name, options
            )

    def parse(self, line: int, record: Record | RowParseError) -> Article | None:
        """Return the article of `record`, or report an error at `line` and return None."""
        self._context.line = line
        self._record_count += 1
        try:
            if isinstance(record, RowParseError):
                raise record
            article = self._build_article(dict(record))
            key = article.language, article.part, article.id, article.annotator
            if key in self._seen_keys:
                cause = f"duplicate article id {quote_value(article.id)}"
                raise RowParseError("id", cause, "make ids unique")
        except RowParseError as error:
            self._context.report_error(error)
            return None
        self._seen_keys.add(key)
        return article

    def _build_article(self, columns: Record) -> Article:
        """Remove the article's fields from `columns`, and keep the remainder as its columns."""
        if self._id_column:
            raw_id = columns.pop(self._id_column, None)
        else:
            raw_id = f"{self._id_prefix}{self._record_count}"
        text = self._pop_text(columns)
        language_column, part_columns = self._find_metadata_columns(tuple(columns))
        language = self._options.default_language
        if language_column and (language_name := columns.pop(language_column)):
            language = _parse_language(language_name)
        part = self._parse_part(columns, part_columns) if part_columns else None
        source = _pop_source(columns) if "source" in columns else None
        if "id" in columns:
            columns["other_id"] = columns.pop("id")
        if not isinstance(raw_id, str):
            columns["id"] = raw_id  # written tables keep the id's type
        annotator = None if columns.get("annotator") in (None, "") else str(columns["annotator"])
        return Article(
            parse_id(raw_id),
            language,
            text,
            part,
            None,
            source,
            columns=columns,
            annotator=annotator,
        )

    def _pop_text(self, columns: Record) -> str:
        name = self._text_column
        if name not in columns:
            raise RowParseError("json", f'"{name}" is missing', "expected a string")
        value = columns.pop(name)
        if value is None or value == "":
            self._context.report(Severity.WARNING, "empty-text", "empty text", "check the export")
            return ""
        if isinstance(value, list | dict | bool):
            raise RowParseError("json", f'"{name}" is {quote_value(value)}', "expected a string")
        text = str(value)
        try:
            text.encode()
        except UnicodeEncodeError as error:
            cause = f'"{name}" has an unpaired surrogate at offset {error.start}'
            raise RowParseError("json", cause, "expected valid Unicode") from error
        return text

    def _find_metadata_columns(self, names: tuple[str, ...]) -> tuple[str | None, list[str]]:
        """Return the language column and the candidate part columns among `names`."""
        if names not in self._metadata_columns:
            by_lowercase = {str(name).lower(): name for name in names}
            part_names = (*_PART_COLUMNS, *_GENERIC_PART_COLUMNS)
            self._metadata_columns[names] = (
                by_lowercase.get("language") or by_lowercase.get("lang"),
                [by_lowercase[name] for name in part_names if name in by_lowercase],
            )
        return self._metadata_columns[names]

    def _parse_part(self, columns: Record, part_columns: Sequence[str]) -> str | None:
        for name in part_columns:
            value = columns[name]
            if part := PART_NAMES.get(str(value).strip().lower()):
                if name == "part":
                    del columns[name]
                return part
            if name.lower() in _PART_COLUMNS:
                if self._options.gold and value not in (None, ""):
                    cause = f"unknown {name} {quote_value(value)}"
                    raise RowParseError("part", cause, "expected train, dev or test")
                break
        return None


def _parse_language(name: object) -> str:
    if tag := normalize_language_tag(str(name)):
        return tag
    cause = f"unknown language {quote_value(name)}"
    raise RowParseError("language", cause, "expected a tag such as en or pt-BR")


def _pop_source(columns: Record) -> tuple[str, str] | None:
    """Return the original of a translation. Any other `source`, such as a website, is kept."""
    source = parse_nested_cell(columns["source"])
    if not isinstance(source, dict) or "language" not in source:
        return None
    del columns["source"]
    return _parse_language(source["language"]), parse_id(source.get("id"))


def _resolve_columns(
    records: Sequence[Record], source_name: str, options: CorpusReadOptions
) -> tuple[str, str | None]:
    """Return the text and id columns: as declared, or else the only candidates."""
    names = list(dict.fromkeys(map(str, chain.from_iterable(records))))
    candidates = find_columns(names, "text") or _find_prose_columns(names, records)
    text_column = select_column(names, "text", options.text_column, candidates, source_name) or ""
    if options.text_column is None and len(text_column.split()) > _MAX_NAME_WORDS:
        raise UsageError(
            f"{source_name}: expected a header in the first row, got {quote_value(text_column)};"
            f" add a header such as id,text, or pass {format_option('text_column')}"
        )
    candidates = find_columns(names, "id")
    id_column = select_column(
        names, "id", options.id_column, candidates, source_name, required=False
    )
    if options.text_column is None and text_column != "text":
        options.cache.log_inference(source_name, "text_column", text_column)
    if options.id_column is None and id_column and id_column != "id":
        options.cache.log_inference(source_name, "id_column", id_column)
    return text_column, id_column


def _find_prose_columns(names: Sequence[str], records: Sequence[Record]) -> list[str]:
    """Return the columns with several words if any has a sentence, else those of no other field."""
    word_counts = {
        name: max(
            len(value.split()) if type(value := record.get(name)) is str else 0
            for record in records
        )
        for name in names
    }
    if any(count > _MAX_NAME_WORDS for count in word_counts.values()):
        return [name for name, count in word_counts.items() if count > 1]
    return [
        name for name in names if identify_field(name) not in ("id", "language", "label", "labels")
    ]
