"""Serialize a table in chunks, without holding all its records in memory."""

import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, chain, islice
from typing import Any

from checkthat.formats.tables import (
    ESCAPE_COLUMN,
    JSON_SUFFIXES,
    Record,
    escape_formula,
    serialize_table,
)

BATCH_SIZE = 4096

type Batches = Iterable[Sequence[Record]]


def iter_table_chunks(
    iter_records: Callable[[], Iterable[Record]], suffix: str, columns: Sequence[str]
) -> Iterator[bytes]:
    """Yield the table that `serialize_table` returns for the records of `iter_records()`.

    A format with a header or a schema calls `iter_records` twice: first to find the columns.
    """

    def iter_batches() -> Iterator[Sequence[Record]]:
        return batched(iter_records(), BATCH_SIZE, strict=False)

    remaining_batches = iter_batches()
    first_batches = list(islice(remaining_batches, 2))
    batches = chain(first_batches, remaining_batches)
    if len(first_batches) < 2:
        yield serialize_table(list(chain(*first_batches)), suffix, columns)
    elif suffix == ".json":
        for index, batch in enumerate(batches):
            elements = serialize_table(batch, suffix).removeprefix(b"[").removesuffix(b"\n]\n")
            yield (b"," if index else b"[") + elements
        yield b"\n]\n"
    elif suffix in JSON_SUFFIXES:
        yield from (serialize_table(batch, suffix) for batch in batches)
    elif suffix == ".parquet":
        yield from _iter_parquet_chunks(batches, iter_batches(), columns)
    else:
        names = _list_csv_columns(batches, columns)
        header = serialize_table([], suffix, names)
        yield header
        yield from (
            serialize_table(batch, suffix, names)[len(header) :] for batch in iter_batches()
        )


def _list_csv_columns(batches: Batches, columns: Sequence[str]) -> list[str]:
    names, has_escapes = dict.fromkeys(columns), False
    for record in chain.from_iterable(batches):
        names |= record
        has_escapes = has_escapes or any(
            isinstance(value, str) and escape_formula(value) != value for value in record.values()
        )
    return [*names, ESCAPE_COLUMN] if has_escapes else list(names)


def _iter_parquet_chunks(
    schema_batches: Batches, batches: Batches, columns: Sequence[str]
) -> Iterator[bytes]:
    """Unify the column types of `schema_batches`, then yield `batches` as row groups."""
    import pyarrow
    import pyarrow.parquet

    def convert_batch(batch: Sequence[Record], names: Iterable[str]) -> Any:
        data = serialize_table(batch, ".parquet", names)
        return pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data)).read()

    fields: dict[str, Any] = {}
    mixed_names = set()
    for batch in schema_batches:
        for field in convert_batch(batch, columns).schema:
            schemas = [pyarrow.schema([fields.get(field.name, field)]), pyarrow.schema([field])]
            try:
                fields[field.name] = pyarrow.unify_schemas(schemas, promote_options="permissive")[0]
            except pyarrow.ArrowException:
                fields[field.name] = pyarrow.field(field.name, pyarrow.string())
                mixed_names.add(field.name)

    schema, buffer = pyarrow.schema(fields.values()), io.BytesIO()
    with pyarrow.parquet.ParquetWriter(buffer, schema) as writer:
        for batch in batches:
            for record in batch:
                for name in mixed_names:
                    if not isinstance(record.get(name), str | None):
                        record[name] = json.dumps(record[name], ensure_ascii=False, default=str)
            writer.write_table(convert_batch(batch, fields).cast(schema))
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()
