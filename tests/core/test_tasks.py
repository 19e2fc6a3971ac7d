"""Tests of `checkthat.core.tasks` and `checkthat.core.task_validation`."""

import re
import tomllib

import pytest
from helpers import format_tsv_rows, write_file

import checkthat
from checkthat import CheckThatError, Task
from checkthat.core.tasks import SPANS, TASKS_DIRECTORY, list_task_names, parse_task

ARTICLE_TASK = 'unit = "article"\nlabels = ["A", "B"]\n'
PHASE = 'base = "spans"\n[[phases]]\nname = "A"\npart = "dev"\n'


@pytest.mark.parametrize("name", list_task_names())
def test_parse_task_builtin_file_is_valid_and_round_trips(name):
    path, task = TASKS_DIRECTORY / f"{name}.toml", Task.read(name)
    assert parse_task(tomllib.loads(path.read_text("utf-8")), path) == task
    assert parse_task(task.to_json(), path) == task
    assert Task.from_json(task.to_json()) == task
    assert set(task.definitions) == set(task.labels)


@pytest.mark.parametrize("name", ["semeval2020-tc", "semeval2021-spans", "semeval2024"])
def test_builtin_task_aliases_are_span_labels(name):
    task = Task.read(name)
    assert {alias for aliases in task.aliases.values() for alias in aliases} <= set(SPANS.labels)
    assert set(task.labels[:14]) <= set(map(task.resolve_label, SPANS.labels))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("loaded language", "Loaded_Language"),
        ("LoadedLanguage", "Loaded_Language"),
        ("Flagwaving", "Flag_Waving"),
        ("Who_tabout ism", None),
        ("NameCalling", "Name_Calling-Labeling"),
        ("Name_Calling,Labeling", None),
        ("-", None),
    ],
)
def test_resolve_label_ignores_case_and_word_separators(name, expected):
    assert SPANS.resolve_label(name) == expected


@pytest.mark.parametrize(
    ("name", "expected"), [("1", "1"), ("1.0", "1"), ("-1", None), ("0.1", None)]
)
def test_resolve_label_numeric_name_matches_equal_integer(cli, name, expected):
    task = Task.read(write_file("task.toml", 'unit = "article"\nlabels = [0, 1]'))
    assert task.resolve_label(name) == expected


def test_task_file_defines_labels_metric_and_size_limit(cli):
    task = 'unit = "span"\nlabels = ["Hype", "Smear"]\nmetric = "exact"\nmax_bytes = 20\n'
    write_file("2028.toml", task)
    write_file("gold.txt", format_tsv_rows("1 Hype 0 5", "1 Smear 6 9"))
    write_file("run.txt", format_tsv_rows("1 Hype 0 5", "1 Smear 6 8"))
    report = checkthat.score("gold.txt", "run.txt", task="2028.toml")
    assert report["task"] == "2028"
    assert report["f1"] == 0.5
    assert list(report["by_label"]) == ["Hype", "Smear"]
    problems = checkthat.validate("run.txt", task="2028.toml")["problems"]
    assert [problem["code"] for problem in problems] == ["size"]


def test_task_file_with_hierarchy_scores_ancestors(cli):
    write_file(
        "task.toml",
        'unit = "article"\nlabels = ["Cat", "Dog", "Oak"]\n[hierarchy]\n'
        'Pet = ["Cat", "Dog"]\nLife = ["Pet", "Oak"]',
    )
    write_file("gold.txt", format_tsv_rows("1 Cat", "2 Dog"))
    write_file("run.txt", format_tsv_rows("1 Dog", "2 Pet"))
    micro = checkthat.score("gold.txt", "run.txt", task="task.toml")["micro"]
    assert (micro["precision"], micro["recall"]) == (4 / 5, 4 / 6)


@pytest.mark.parametrize(
    "definition",
    [
        'unit = "article"\nlabels = ["Economic", "Morality", "C", "D", "E"]',
        'base = "frames"\nlabels = ["Economic", "Morality", "C", "D", "E"]',
        'base = "frames"',
    ],
)
def test_task_file_ranked_by_macro_gives_empty_run_zero(cli, definition):
    task = write_file("task.toml", definition + '\nranked_by = "macro"')
    gold = write_file("gold.txt", format_tsv_rows("1 Economic", "2 Morality"))
    empty_run = write_file("run.txt", format_tsv_rows("1 ", "2 "))
    assert checkthat.score(gold, empty_run, task=task)["f1"] == 0
    assert checkthat.score(gold, gold, task=task)["f1"] == 1


def test_task_file_with_unchanged_base_keeps_official_metric(cli):
    assert (
        Task.read(write_file("task.toml", 'base = "frames"\nstrict = true')).metric == "semeval2023"
    )


@pytest.mark.parametrize(
    ("definition", "expected_value"),
    [
        ("unit = span", "TOML"),
        ('unit = "span"', "labels"),
        ('base = "span"', "'spans'"),
        ('base = "spans"\nmax_byte = 5', "'max_bytes'"),
        ('base = "genre"\nmetric = "exact"', "semeval2023"),
        ('unit = "span"\nlabels = ["a b", "A_B"]', "'A_B'"),
        ('unit = "span"\nlabels = ["0.5"]', "'0.5'"),
        ('base = "frames"\n[hierarchy]\nA = ["B"]\nB = ["A"]', "cycle"),
        ('base = "frames"\n[hierarchy]\nA = ["Economy"]', "'Economy'"),
        ('base = "spans"\n[hierarchy]\nA = ["Doubt"]', "hierarchy"),
        ('base = "spans"\nupload = "../run.txt"', "'../run.txt'"),
        ('base = "spans"\nlanguage = "English"', "'English'"),
        ('base = "spans"\nwithdrawn = { English = [7] }', "'English'"),
        ('base = "spans"\nformat = "att"', "'att'"),
        ('base = "spans"\nmetric = "hlf"', "'hlf'"),
        ('base = "spans"\nformat = "tsv-places"', "jsonl"),
        (ARTICLE_TASK + 'positive_label = "C"', "'C'"),
        (ARTICLE_TASK + 'ranked_by = "binary"', "positive_label"),
        (ARTICLE_TASK + 'ranked_by = "samples"', "document-f1"),
        (ARTICLE_TASK + 'header = ["id", "labels"]', "columns"),
        (ARTICLE_TASK + 'columns = ["id", "lables"]', "'labels'"),
        (ARTICLE_TASK + 'columns = ["id", "start", "labels"]', "['id', 'labels']"),
        (ARTICLE_TASK + 'columns = ["id", "groups", "labels"]', "groups"),
        (ARTICLE_TASK + 'columns = ["id", "labels"]\nheader = ["id"]', "header"),
        (ARTICLE_TASK + 'columns = ["labels", "id"]\nlabel_separator = "\\t"', "label_separator"),
        (PHASE + 'start = "soon"', "'soon'"),
        (PHASE + "upload = 3", "'uploads'"),
    ],
)
def test_task_file_with_invalid_value_raises(cli, definition, expected_value):
    with pytest.raises(CheckThatError, match=re.escape(expected_value)):
        checkthat.validate(write_file("run.txt", ""), task=write_file("task.toml", definition))
    assert cli("validate", "run.txt", "--task", "task.toml").code == 1
