"""Tests of `checkthat.corpus.formats.raw_documents`."""

import pytest
from helpers import write_file
from siblings import write_sibling_corpus

import checkthat
from checkthat import CheckThatError, Corpus, Row, Task
from checkthat.workflows.shared.inputs import Inputs

TASK = "semeval2027-frames"
TEXT = "Prices rose, again.\nA quiet day."
TEMPLATE = "a.txt\t0\t19\na.txt\t20\t32\n"
GOLD = "a.txt\t0\t19\tEconomic\tPolitical\na.txt\t20\t32\n"
GOLD_ROWS = (Row("a.txt", "Economic", 0, 19), Row("a.txt", "Political", 0, 19))


def write_language_directory(files):
    write_file("en/raw-documents/a.txt", TEXT)
    for name, content in files.items():
        write_file(f"en/subtask-1-{name}.txt", content)
    return "en"


@pytest.mark.parametrize("path", ["en", "en/raw-documents", "."])
def test_read_with_segment_list_returns_only_listed_segments(cli, path):
    write_file("en/raw-documents/article1.txt", "One.\r\nTwo.")
    write_file("en/raw-documents/unlisted.txt", "Three.")
    template = "\ufeffarticle1.txt\t6\t11\t\r\narticle1.txt\t0\t4\r\n\r\n"
    write_file("en/subtask-1-participant.txt", template)
    (article,) = Corpus.read(path, task=TASK)
    assert (article.id, article.language, article.gold) == ("article1.txt", "en", None)
    assert article.segment_offsets == ((6, 11), (0, 4))


def test_read_without_segment_list_raises(cli):
    with pytest.raises(CheckThatError, match=r"\*subtask-1\*"):
        Corpus.read(write_language_directory({}), task=TASK)


@pytest.mark.parametrize("other_files", [{}, {"annotations": GOLD}, {"participant": TEMPLATE}])
@pytest.mark.parametrize(
    "first_row",
    ["Economic\tPolitical\tPrices rose, again.", "Prices rose, again.\tEconomic\tPolitical"],
)
def test_read_gold_with_text_column_returns_labels(cli, other_files, first_row):
    rows = f"a.txt\t0\t19\t{first_row}\na.txt\t20\t32\tA quiet day.\n"
    (article,) = Corpus.read(
        write_language_directory({"annotations-with-paragraphs": rows} | other_files)
    )
    assert article.gold == GOLD_ROWS
    assert article.segment_offsets == ((0, 19), (20, 32))


@pytest.mark.parametrize(
    ("rows", "expected_gold"), [(GOLD, GOLD_ROWS), (GOLD.splitlines(keepends=True)[0], None)]
)
def test_read_gold_for_other_subtask_keeps_listed_segments(cli, rows, expected_gold):
    files = {"participant": TEMPLATE, "annotations-for-subtask-2b-participant": rows}
    (article,) = Corpus.read(write_language_directory(files), task=TASK)
    assert article.segment_offsets == ((0, 19), (20, 32))
    assert article.gold == expected_gold


@pytest.mark.parametrize("task", [TASK, "slavic2025-detection", "slavic2025-techniques"])
def test_audit_without_task_infers_task(cli, task):
    report = checkthat.audit(write_sibling_corpus(task))
    assert report.ok
    assert list(report["counts"]) == [task]


def test_resolve_upload_task_for_frames_model_returns_segment_task(cli):
    data = write_language_directory({"participant": TEMPLATE})
    assert Inputs({}).resolve_upload_task(data, Task.read("frames")).name == TASK


def test_submit_article_model_without_task_writes_no_article_rows(cli):
    records = [{"text": f"Prices rose {number}", "frames": ["Economic"]} for number in range(10)]
    checkthat.train(records, "model", recipe="majority")
    result = cli("submit", "model", write_language_directory({"participant": TEMPLATE}), "-o", "up")
    assert result.code == 2
    assert TASK in result.err


def test_submit_model_of_other_labels_without_task_requires_task(cli):
    records = [{"text": f"A joke {number}", "genre": "satire"} for number in range(10)]
    checkthat.train(records, "model", recipe="majority")
    result = cli("submit", "model", write_language_directory({"participant": TEMPLATE}), "-o", "up")
    assert result.code == 2
    assert TASK in result.err
    assert "--task" in result.err


def test_convert_run_to_directory_keeps_filename_ids(cli):
    data, run = write_language_directory({"participant": TEMPLATE}), write_file("run.txt", GOLD)
    assert cli("convert", data, "--run", run, "--task", TASK, "-o", "out/").code == 0
    (article,) = Corpus.read("out")
    assert (article.id, article.language, article.text) == ("a.txt", "en", TEXT)
    assert article.gold == GOLD_ROWS
