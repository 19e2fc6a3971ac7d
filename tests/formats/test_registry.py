"""Tests of `checkthat.formats.registry`."""

import pytest
from helpers import format_tsv_rows, write_file

import checkthat
from checkthat.formats.registry import ROW_FORMATS, RowFormat, create_tsv_format
from checkthat.formats.tsv_layouts import Layout


def parse_at_signs(text, context):
    for line_number, line in enumerate(text.splitlines(), 1):
        yield line_number, dict(zip(("label", "id", "start", "end"), line.split("@"), strict=True))


@pytest.mark.parametrize(
    "gold",
    [
        format_tsv_rows("7 Doubt 0 5"),
        "id,label,start,end\n7,Doubt,0,5\n",
        '{"id": "7", "labels": [{"start": 0, "end": 5, "technique": "Doubt"}]}',
    ],
)
def test_registered_layout_is_discovered_and_accepts_standard_gold(cli, monkeypatch, gold):
    row_format = create_tsv_format(Layout(("id", "start", "end", "label")))
    monkeypatch.setitem(ROW_FORMATS, "label-last", row_format._replace(suffix=".spans"))
    write_file("run/en.spans", format_tsv_rows("7 0 5 Doubt"))
    task = write_file("task.toml", 'base = "spans"\nformat = "label-last"')
    assert checkthat.score(write_file("gold.txt", gold), "run", task=task)["f1"] == 1


def test_registered_parser_reads_run(cli, monkeypatch):
    row_format = RowFormat(lambda task, entries: "", lambda task: "", parse=parse_at_signs)
    monkeypatch.setitem(ROW_FORMATS, "at-signs", row_format)
    task = write_file("task.toml", 'base = "spans"\nformat = "at-signs"')
    run = checkthat.Run.read(write_file("run.txt", "Doubt@7@0@5\n"), task=task)
    assert run.rows == (checkthat.Row("7", "Doubt", 0, 5),)
