"""Parse each corpus file once, for format detection, task inference and article building."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from checkthat.core.errors import CheckThatError, UsageError, format_option, quote_value
from checkthat.core.files import read_bytes, read_text
from checkthat.formats import record_parsers, tables
from checkthat.formats.columns import find_columns, is_corpus_header
from checkthat.formats.context import RowParseError
from checkthat.formats.tables import NumberedRecords, Record

log = logging.getLogger(__name__)

TABLE_FORMATS = ("jsonl", "json", "csv", "tsv", "parquet", "xlsx")

_JSON_START = re.compile(r'\s*\[?\s*\{\s*"')
_SNIFF_BYTES = 1000
_MAX_HEADER_CELL_WORDS = 3
_MIN_STREAMED_BYTES = 1_000_000

type NumberedRecord = tuple[int, Record | RowParseError]


class _RecordBuffer:
    """The records that a lazy parser has produced so far, and the parser for the remainder."""

    def __init__(self, records: NumberedRecords) -> None:
        self.records: list[NumberedRecord] = []
        self._remainder = iter(records)
        self._error: CheckThatError | None = None

    def fill(self, record_count: int | None) -> None:
        """Parse until `record_count` records are buffered, or all records if it is None."""
        if self._error:
            raise self._error
        missing_count = None if record_count is None else max(record_count - len(self.records), 0)
        try:
            self.records.extend(islice(self._remainder, missing_count))
        except CheckThatError as error:
            self._error = error
            raise

    def stream(self) -> Iterator[NumberedRecord]:
        """Return all records without buffering the remainder."""
        self.fill(0)
        return chain(self.records, self._remainder)


class RecordCache:
    """The parsed contents of the corpus inputs of one command. Callers must not mutate records.

    `input_format` and `text_column` are the user's declarations, which decide how a file is
    parsed. With `streaming`, only the records that were sampled stay in memory.
    """

    def __init__(
        self,
        input_format: str | None = None,
        text_column: str | None = None,
        *,
        streaming: bool = False,
    ) -> None:
        self.input_format, self.text_column, self.streaming = input_format, text_column, streaming
        self._results: dict[tuple[object, Path], Any] = {}
        self._buffers: dict[Path | int, _RecordBuffer] = {}
        self._objects: list[object] = []  # referenced so that their ids are not reused
        self._logged: set[tuple[str, str]] = set()

    def memoize[Result](self, function: Callable[..., Result], path: Path, *args: object) -> Result:
        """Return `function(path, *args)`, calling it once for each `function` and `path`."""
        if (function, path) not in self._results:
            self._results[function, path] = function(path, *args)
        result: Result = self._results[function, path]
        return result

    def read_records(self, source: object) -> Iterator[NumberedRecord]:
        """Return the `(line, record)` pairs of a table file, a DataFrame or a list."""
        buffer = self._get_buffer(source)
        if self.streaming and isinstance(source, Path):
            del self._buffers[source]
            return buffer.stream()
        buffer.fill(None)
        return iter(buffer.records)

    def sample_records(self, source: object, record_count: int | None) -> list[Record]:
        """Return the valid records among the first `record_count`. Errors wait for the reader."""
        buffer = self._get_buffer(source)
        with suppress(CheckThatError):
            buffer.fill(record_count)
        return [record for _, record in buffer.records[:record_count] if isinstance(record, dict)]

    def scan_records(self, source: object) -> Iterator[Record]:
        """Return all valid records, without consuming or buffering a streamed file."""
        if self.streaming and isinstance(source, Path) and source.is_file():
            return (record for _, record in self._parse_file(source) if isinstance(record, dict))
        return iter(self.sample_records(source, None))

    def read_first_record(self, path: Path) -> Record:
        """Return the first record of a table file, or an empty record for any other path."""
        if not self.detect_table_format(path):
            return {}
        return next(iter(self.sample_records(path, 1)), {})

    def read_bytes(self, path: Path) -> bytes:
        """Return the contents of a file that is not a table, such as an article."""
        return read_bytes(path) if self.streaming else self.memoize(read_bytes, path)

    def detect_table_format(self, path: Path) -> str | None:
        """Return the one of `TABLE_FORMATS` that `path` is in, or None if it is not a table."""
        return self.memoize(self._detect_table_format, path)

    def log_inference(self, source_name: object, option_name: str, value: str) -> None:
        """Log, once for each value, what was inferred and the option that overrides it."""
        if (option_name, value) not in self._logged:
            self._logged.add((option_name, value))
            description, option = option_name.replace("_", " "), format_option(option_name)
            message = "%s: inferred the %s %s; %s overrides it"
            log.info(message, source_name, description, quote_value(value), option)

    def _detect_table_format(self, path: Path) -> str | None:
        if path.is_dir():
            return None
        if self.input_format in TABLE_FORMATS:
            return self.input_format
        suffix = path.suffix.lower().replace(".ndjson", ".jsonl").removeprefix(".")
        if suffix in TABLE_FORMATS and suffix not in ("csv", "tsv"):
            return suffix
        head = read_head(path)
        if _JSON_START.match(head):
            return "json"
        if suffix in TABLE_FORMATS:
            return suffix
        return "csv" if self._starts_with_header(head) else None

    def _starts_with_header(self, head: str) -> bool:
        """Return whether a file without a table's suffix starts with a corpus header."""
        first_line = head.lstrip().partition("\n")[0]
        delimiter = max("\t,;|", key=first_line.count)
        names = [name.strip('" \r') for name in first_line.split(delimiter)]
        if len(names) < 2 or any(len(name.split()) > _MAX_HEADER_CELL_WORDS for name in names):
            return False
        if self.text_column in names:
            return True
        # A headline may contain commas and the word "text", but not a tab or "id" as well.
        has_id_or_tab = delimiter == "\t" or bool(find_columns(names, "id"))
        return has_id_or_tab and bool(find_columns(names, "text"))

    def _get_buffer(self, source: object) -> _RecordBuffer:
        key = source if isinstance(source, Path) else id(source)
        if key not in self._buffers:
            if isinstance(source, Path):
                self._buffers[key] = _RecordBuffer(self._parse_file(source))
            else:
                self._buffers[key] = _RecordBuffer(_iter_object_records(source))
                self._objects.append(source)
        return self._buffers[key]

    def _parse_file(self, path: Path) -> Iterator[NumberedRecord]:
        table_format = self.detect_table_format(path)
        is_header = partial(is_corpus_header, declared=[self.text_column])
        if table_format == "parquet":
            yield from record_parsers.parse_parquet_records(path)
        elif table_format == "xlsx":
            yield from record_parsers.parse_xlsx_records(read_bytes(path), is_header)
        elif table_format in ("json", "jsonl"):
            yield from record_parsers.parse_json_records(
                path if _is_large(path) else read_text(path)
            )
        else:
            yield from record_parsers.parse_csv_records(
                path if _is_large(path) else read_text(path), is_header
            )


def read_head(path: Path) -> str:
    """Return the start of a regular file. A pipe is not sniffed, as it can be read only once."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_SNIFF_BYTES).decode("utf-8-sig", "replace")
    return ""


def _is_large(path: Path) -> bool:
    """Return whether to stream `path`. Sampling many small files must not leave them all open."""
    return path.is_file() and path.stat().st_size >= _MIN_STREAMED_BYTES


def _iter_object_records(source: Any) -> NumberedRecords:
    """Return the records of a DataFrame, a Series of texts, or an iterable of texts or records."""
    if tables.is_dataframe(source):
        return record_parsers.iter_dataframe_records(source)
    if hasattr(source, "to_frame"):
        return record_parsers.iter_dataframe_records(
            source.rename_axis("id").rename("text").to_frame()
        )
    if isinstance(source, Iterable) and not isinstance(source, dict | bytes):
        items = list(source)
        if all(isinstance(item, str | dict) for item in items):
            records = ({"text": item} if isinstance(item, str) else item for item in items)
            return enumerate(records, 1)
    raise UsageError(
        "expected the articles as a path, a DataFrame, a Corpus, or a list of texts or records;"
        f" got {type(source).__name__}"
    )
