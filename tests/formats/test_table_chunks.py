"""Tests of `checkthat.formats.table_chunks`."""

import io

import pyarrow.parquet
import pytest

from checkthat.formats import table_chunks
from checkthat.formats.tables import serialize_table

# With batches of two records, each column changes its type, or first appears, in a later batch.
RECORDS = [
    {"id": 1, "text": "a", "score": None, "count": 1},
    {"id": 2, "text": 'b,"c"\n', "score": None, "count": 2},
    {"id": "x", "text": "=1+1", "score": 0.5, "count": 2.5},
    {"id": "y", "text": "é", "score": 1.0, "count": None},
    {"id": "z", "text": "", "score": None, "count": 3, "outlet": "Herald"},
]


@pytest.fixture
def serialize_in_chunks(monkeypatch):
    monkeypatch.setattr(table_chunks, "BATCH_SIZE", 2)
    return lambda records, suffix: b"".join(
        table_chunks.iter_table_chunks(lambda: map(dict, records), suffix, ["id", "label"])
    )


@pytest.mark.parametrize("record_count", [0, 2, 5])
@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".json", ".jsonl"])
def test_iter_table_chunks_text_format_equals_whole_table(
    serialize_in_chunks, suffix, record_count
):
    records = RECORDS[:record_count]
    assert serialize_in_chunks(records, suffix) == serialize_table(records, suffix, ["id", "label"])


def test_iter_table_chunks_parquet_unifies_column_types(serialize_in_chunks):
    table = pyarrow.parquet.read_table(io.BytesIO(serialize_in_chunks(RECORDS, ".parquet")))
    assert table.to_pydict() == {
        "id": ["1", "2", "x", "y", "z"],
        "label": [None] * 5,
        "text": ["a", 'b,"c"\n', "=1+1", "é", ""],
        "score": [None, None, 0.5, 1.0, None],
        "count": [1, 2, 2.5, None, 3],
        "outlet": [None, None, None, None, "Herald"],
    }
