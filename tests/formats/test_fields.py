"""Tests of `checkthat.formats.fields`."""

import pytest
from helpers import format_tsv_rows, write_file

import checkthat
from checkthat import CheckThatError, Row, Run


@pytest.mark.parametrize(
    ("unit", "lines"),
    [
        ("span", ["1 Name_Calling,Labeling 0 5"]),
        ("article", ["1 Doubt,Name_Calling,Labeling", "2 Name_Calling,Labeling"]),
    ],
)
def test_score_label_containing_comma_is_not_split(cli, unit, lines):
    task = write_file("t.toml", f'unit = "{unit}"\nlabels = ["Name_Calling,Labeling", "Doubt"]')
    run = write_file("run.txt", format_tsv_rows(*lines))
    report = checkthat.score(run, run, task=task)
    assert report["by_label"]["Name_Calling,Labeling"]["support"] == len(lines)
    assert checkthat.validate(run, task=task).ok


@pytest.mark.parametrize(
    ("name", "label"), [("LoadedLanguage", "Loaded_Language"), ("Flagwaving", "Flag_Waving")]
)
def test_resolve_label_without_word_separators_returns_label(cli, name, label):
    assert Run.read(write_file("run.txt", f"1\t{name}\t0\t5\n")).rows == (Row("1", label, 0, 5),)


@pytest.mark.parametrize(
    ("task", "text"),
    [
        ("spans", "1\tno_technique\t0\t5\n"),
        ("spans", '{"id": 1, "labels": [{"start": 0, "end": 0, "technique": "no_technique"}]}'),
        ("paragraphs", "1\t1\tno_technique\n"),
        ("frames", "1\tNone\n"),
        ("semeval2027-frames", "1\t0\t5\tNone\n"),
        ("semeval2027-frames", '{"id": 1, "start": 0, "end": 5, "labels": ["None"]}'),
        ("semeval2027-frames", "label,id,start,end\nNone,1,0,5\n"),
    ],
)
def test_resolve_labels_no_label_name_covers_key_without_row(cli, task, text):
    run = Run.read(write_file("run.txt", text), task=task)
    assert run.rows == ()
    assert run.article_ids == {"1"}


def test_resolve_labels_task_with_label_no_technique_returns_it(cli):
    task = write_file("t.toml", 'unit = "article"\nlabels = ["no_technique", "Doubt"]')
    run = Run.read(write_file("run.txt", "1\tno_technique\n"), task=task)
    assert run.rows == (Row("1", "no_technique"),)


def test_resolve_labels_no_label_in_single_label_task_raises(cli):
    with pytest.raises(CheckThatError) as error_info:
        Run.read(write_file("run.txt", "1\tNone\n"), task="genre")
    assert error_info.value.codes == {"label-count"}


def test_run_read_label_map_to_empty_string_drops_rows(cli):
    text = format_tsv_rows(*["1 Doubt 0 5", "1 neutral 6 9", "1 Slogans 0 5"] * 9)
    run = Run.read(
        write_file("run.txt", text), task="spans", label_map={"neutral": "", "Doubt": ""}
    )
    assert run.rows == (Row("1", "Slogans", 0, 5),) * 9


@pytest.mark.parametrize(("name", "suggests"), [("Red_Hering", True), ("Ad hominem", False)])
def test_resolve_label_unknown_name_suggests_only_near_label(cli, name, suggests):
    run = write_file("run.txt", f"1\tDoubt\t0\t5\n1\t{name}\t0\t5\n")
    (problem,) = checkthat.validate(run)["problems"]
    assert problem["code"] == "label"
    assert ("Red_Herring" in problem["remedy"]) == suggests
