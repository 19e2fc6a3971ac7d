"""Tests of `checkthat.workflows.shared.gold_task`."""

import pandas as pd
import pytest
from helpers import format_tsv_rows, make_lies_records, write_file, write_jsonl
from siblings import write_sibling_corpus

import checkthat
from checkthat import CheckThatError, Corpus, Row, Run, Task

PREDICTIONS = "id,text,label,prediction\n1,A joke.,satire,satire\n2,A view.,opinion,satire\n"


@pytest.fixture(params=["corpus", "rows", "conll", "directory"])
def gold(cli, request):
    """Return gold with one Doubt span, in one of four forms."""
    corpus = write_jsonl("corpus.jsonl", make_lies_records([1]))
    path = {"rows": "gold.txt", "conll": "gold.conll", "directory": "gold"}.get(request.param)
    if path:
        checkthat.convert(corpus, path)
    return path or corpus


def test_score_run_with_wrong_label_under_other_key_keeps_task(gold):
    run = write_jsonl("run.jsonl", [{"id": "1", "pred": "Slogans", "start": 5, "end": 9}])
    report = checkthat.score(gold, run)
    assert (report["task"], report["f1"]) == ("spans", 0)


@pytest.mark.parametrize(
    "content", ["1\t5\t9\n", '# thresholds {"common": 0, "task": "semeval2020-si"}\n1\t5\t9\t1\n']
)
def test_score_unlabelled_spans_against_labelled_gold_raises(gold, content):
    with pytest.raises(CheckThatError, match="task="):
        checkthat.score(gold, write_file("run.txt", content))


def test_score_run_object_of_single_label_task_raises(gold):
    task = Task.read("semeval2020-si")
    with pytest.raises(CheckThatError, match=r"semeval2020-si.*task="):
        checkthat.score(gold, Run(task, [Row("1", task.labels[0], 5, 9)]))


def test_score_run_object_keeps_task_that_corpus_declares():
    corpus = Corpus.read(make_lies_records([1]), task="araieval2024")
    run = Run(Task.read("spans"), [Row("1", "Doubt", 5, 9)])
    assert checkthat.score(corpus, run)["task"] == "araieval2024"


@pytest.mark.parametrize(
    ("row", "expected_task"), [("1 Doubt 5 9", "spans"), ("1 satire", "genre")]
)
def test_score_gold_of_two_tasks_uses_task_of_run(cli, row, expected_task):
    gold = write_jsonl("gold.jsonl", make_lies_records([1], genre="satire"))
    report = checkthat.score(gold, write_file("run.txt", format_tsv_rows(row)))
    assert (report["task"], report["f1"]) == (expected_task, 1)


@pytest.mark.parametrize("task", ["semeval2020-si", "semeval2021-labels", "semeval2027-frames"])
def test_score_sibling_corpus_without_task_infers_task(cli, task):
    data = write_sibling_corpus(task)
    checkthat.convert(data, "run.txt", task=task, part="dev")
    report = checkthat.score(data, "run.txt")
    assert (report["task"], report["f1"]) == (task, 1)


def test_label_column_only_in_run_applies_to_run(cli):
    gold = write_file("gold.txt", format_tsv_rows("1 satire", "2 opinion"))
    report = checkthat.score(gold, write_file("run.csv", PREDICTIONS), label_column="prediction")
    assert report["micro"]["f1"] == 0.5


def test_label_column_only_in_gold_applies_to_gold(cli):
    gold = pd.DataFrame({"id": [1], "text": ["A joke."], "label": "opinion", "final": "satire"})
    run = write_file("run.txt", format_tsv_rows("1 satire"))
    assert checkthat.score(gold, run, label_column="final")["micro"]["f1"] == 1


def test_label_column_in_gold_and_run_requires_qualifiers(cli):
    table = write_file("table.csv", PREDICTIONS)
    with pytest.raises(CheckThatError, match="gold=NAME,run=NAME"):
        checkthat.score(table, table, label_column="prediction")
    report = checkthat.score(table, table, label_column="gold=label,run=prediction")
    assert report["micro"]["f1"] == 0.5


def test_input_format_with_qualifiers_applies_to_each_input(cli):
    gold = write_file("gold.data", "Such O\nlies B-Doubt\n")
    run = write_file("run.data", "id,label,start,end\n1,Doubt,5,9\n")
    assert checkthat.score(gold, run, input_format="gold=conll,run=csv")["f1"] == 1


def test_input_format_without_qualifier_applies_to_run(cli):
    gold = write_jsonl("gold.jsonl", make_lies_records([1]))
    run = write_file("run.data", "id,label,start,end\n1,Doubt,5,9\n")
    assert checkthat.score(gold, run, input_format="csv")["f1"] == 1


@pytest.mark.parametrize(
    ("gold_column", "run_column"),
    [("truth", "pred"), ("label", "output"), ("label", "model_label")],
)
def test_score_table_with_labels_in_unknown_column_names_both(cli, gold_column, run_column):
    rows = "1,satire,satire\n2,opinion,satire\n"
    table = write_file("table.csv", f"id,{gold_column},{run_column}\n{rows}")
    with pytest.raises(CheckThatError, match=f"'{gold_column}', '{run_column}'.*label_column"):
        checkthat.score(table, table)
    report = checkthat.score(table, table, label_column=f"gold={gold_column},run={run_column}")
    assert report["micro"]["f1"] == 0.5


def test_score_run_file_of_another_span_task_offers_both_tasks(cli):
    gold = write_jsonl("gold.jsonl", make_lies_records([1]))
    header = '# thresholds {"common": 0, "task": "araieval2024"}\n'
    result = cli("score", gold, write_file("run.txt", header + format_tsv_rows("1 Doubt 5 9 1")))
    assert result.code == 2
    assert "--task araieval2024 or --task spans" in result.err


@pytest.mark.parametrize(
    ("key", "span"),
    [("output", {"start": 0, "end": 4, "technique": "Slogans"}), ("pred_spans", [0, 4, "Doubt"])],
)
def test_score_run_that_copies_gold_beside_its_spans_names_both_keys(cli, key, span):
    gold = write_jsonl("gold.jsonl", make_lies_records([1]))
    run = write_jsonl("run.jsonl", make_lies_records([1], **{key: [span]}))
    with pytest.raises(CheckThatError, match=f"'labels', '{key}'"):
        checkthat.score(gold, run)
    assert checkthat.score(gold, run, label_column=key)["f1"] == 0


@pytest.mark.parametrize(
    "extra", [{"techniques": ["doubt"]}, {"raw": '[{"technique": "Doubt", "text": "lies"}]'}]
)
def test_score_run_with_second_key_that_repeats_its_labels_is_scored(cli, extra):
    gold = write_jsonl("gold.jsonl", make_lies_records([1]))
    run = write_jsonl("run.jsonl", make_lies_records([1], **extra))
    assert checkthat.score(gold, run)["f1"] == 1


def test_score_conlleval_file_with_txt_suffix_separates_gold_and_run(cli):
    rows = "Such O B-Doubt\nlies B-Doubt O\nare O O\nbad B-Slogans B-Slogans\n"
    path = write_file("output.txt", rows)
    assert checkthat.score(path, path)["f1"] == 0.5
