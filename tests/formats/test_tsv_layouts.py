"""Tests of `checkthat.formats.tsv_layouts`: layouts that a task file declares."""

from dataclasses import replace

import pytest
from helpers import write_file

import checkthat
from checkthat import Corpus, Row, Run, Task
from checkthat.core.records import RowKey

SUBJECTIVITY = """
unit = "article"
multilabel = false
labels = ["OBJ", "SUBJ"]
columns = ["id", "label"]
header = ["sentence_id", "label"]
"""
ENTITY_ROLES = """
unit = "segment"
columns = ["id", "text", "start", "end", "groups", "labels"]
label_separator = "\\t"
inclusive_end = true
groups = { Antagonist = ["Tyrant", "Spy"], Innocent = ["Victim"] }
"""
NARRATIVES = """
unit = "article"
columns = ["id", "groups", "labels"]
label_separator = ";"
groups = { War = ["War: blame, and more", "War: praise"], Climate = ["Climate: doubt"] }
"""
TRIGGER_SPANS = """
unit = "span"
labels = ["Manipulation"]
columns = ["id", "spans"]
header = ["id", "trigger_words"]
delimiter = ","
"""
BINARY = 'unit = "article"\nmultilabel = false\nlabels = ["0", "1"]'
NUMERIC_SEGMENTS = 'unit = "segment"\nlabels = ["0", "1", "2"]'
TEXTS = [{"id": "a", "text": '"Big" Bob lied.'}, {"id": "b", "text": "Fine."}]
CASES = {
    "header": (
        SUBJECTIVITY,
        "sentence_id\tlabel\na\tSUBJ\nb\tOBJ\n",
        [Row("a", "SUBJ"), Row("b", "OBJ")],
    ),
    "text, groups and inclusive end": (
        ENTITY_ROLES,
        'a\t"Big" Bob\t0\t8\tAntagonist\tSpy\tTyrant\nb\tFine\t0\t3\tInnocent\tVictim\n',
        [Row("a", "Spy", 0, 9), Row("a", "Tyrant", 0, 9), Row("b", "Victim", 0, 4)],
    ),
    "label separator": (
        NARRATIVES,
        "a\tClimate;War\tClimate: doubt;War: blame, and more\nb\t\t\n",
        [Row("a", "Climate: doubt"), Row("a", "War: blame, and more")],
    ),
    "spans cell": (
        TRIGGER_SPANS,
        'id,trigger_words\na,"[(0, 5), (10, 14)]"\nb,[]\n',
        [Row("a", "Manipulation", 0, 5), Row("a", "Manipulation", 10, 14)],
    ),
    "numeric labels": (BINARY, "a\t1\nb\t0\n", [Row("a", "1"), Row("b", "0")]),
    "numeric labels after offsets": (
        NUMERIC_SEGMENTS,
        "a\t0\t5\t0\t1\nb\t0\t4\t1\t2\n",
        [Row("a", "0", 0, 5), Row("a", "1", 0, 5), Row("b", "1", 0, 4), Row("b", "2", 0, 4)],
    ),
}
each_case = pytest.mark.parametrize(("task_text", "upload", "rows"), CASES.values(), ids=CASES)


def read_task(text):
    return Task.read(write_file("task.toml", text))


@each_case
def test_run_read_declared_layout_returns_rows(cli, task_text, upload, rows):
    task = read_task(task_text)
    run = Run.read(write_file("run.txt", upload), task=task)
    assert list(run.rows) == rows
    assert not run.scored
    assert checkthat.validate("run.txt", task=task)["problems"] == []


@each_case
def test_to_bytes_declared_layout_returns_upload(cli, task_text, upload, rows):
    run = Run(read_task(task_text), rows, texts=Corpus.read(TEXTS))
    if run.task.unit == "article":
        run = replace(run, keys=frozenset({RowKey("a"), RowKey("b")}))
    assert run.to_bytes().decode() == upload


@each_case
def test_to_bytes_scored_run_in_declared_layout_reads_back_equal(cli, task_text, upload, rows):
    run = Run(read_task(task_text), [row._replace(score=0.5) for row in rows], scored=True)
    assert Run.read(write_file("run.txt", run.to_bytes()), task=run.task).rows == run.rows


@pytest.mark.parametrize("text", ["a\tSUBJ\n", "id\tlabel\na\tSUBJ\n"])
def test_validate_without_declared_header_reports_header(cli, text):
    report = checkthat.validate(write_file("run.txt", text), task=read_task(SUBJECTIVITY))
    assert not report.ok
    assert [problem["code"] for problem in report["problems"]] == ["header"]


@pytest.mark.parametrize(
    ("task_text", "text", "row"),
    [
        (SUBJECTIVITY, "sentence\tlabel\tsentence_id\nSo bad.\tSUBJ\ta\n", Row("a", "SUBJ")),
        (
            TRIGGER_SPANS,
            'id,trigger_words,Usage\na,"[(0, 5)]",Public\nb,,Private\n',
            Row("a", "Manipulation", 0, 5),
        ),
        (BINARY, '{"id": "a", "label": 1}', Row("a", "1")),
        (BINARY, '{"id": "a", "label": 0}', Row("a", "0")),
        (BINARY, "id,label\na,1.0\n", Row("a", "1")),
        (ENTITY_ROLES, "a\t0\t9\tSpy\n", Row("a", "Spy", 0, 9)),
    ],
)
def test_run_read_other_format_under_declared_task_returns_rows(cli, task_text, text, row):
    assert Run.read(write_file("run.txt", text), task=read_task(task_text)).rows == (row,)


def test_validate_groups_that_contradict_labels_warns(cli):
    run = write_file("run.txt", "a\tClimate\tWar: praise\n")
    report = checkthat.validate(run, task=read_task(NARRATIVES))
    assert report.ok
    assert [problem["code"] for problem in report["problems"]] == ["group-mismatch"]
