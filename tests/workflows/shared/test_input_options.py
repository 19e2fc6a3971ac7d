"""Tests of `checkthat.workflows.shared.input_options`."""

import pytest
from helpers import format_tsv_rows, write_file

import checkthat
from checkthat import CheckThatError
from checkthat.cli.call import import_command
from checkthat.cli.commands import COMMANDS
from checkthat.workflows.shared.options import get_options


@pytest.mark.parametrize("content", ["mine,label\nsneer,Doubt\n,\n", "doubt\tsneer\tsure\n"])
def test_read_label_map_with_header_or_swapped_columns_maps_labels(cli, content):
    gold = write_file("gold.txt", format_tsv_rows("1 Doubt 0 34"))
    run = write_file("run.txt", format_tsv_rows("1 Sneer 0 3.40E+01"))
    assert checkthat.score(gold, run, label_map=write_file("map.csv", content))["f1"] == 1


@pytest.mark.parametrize("label_map", ["other\t\n", "name,label\nother,-\n", {"other": None}])
def test_read_label_map_with_empty_label_maps_to_no_label(cli, label_map):
    gold = write_file("gold.txt", format_tsv_rows("1 Economic", "2 "))
    run = write_file("run.txt", format_tsv_rows("1 Economic", "2 other"))
    if isinstance(label_map, str):
        label_map = write_file("map.csv", label_map)
    assert checkthat.score(gold, run, label_map=label_map)["f1"] == 1


def test_read_label_map_with_unknown_label_raises(cli):
    gold = write_file("gold.txt", format_tsv_rows("1 Doubt 0 5"))
    with pytest.raises(CheckThatError, match="'Sarcasm'"):
        checkthat.score(gold, gold, label_map={"sneer": "Sarcasm"})


@pytest.mark.parametrize("value", ["yaml", "run=brat"])
def test_input_format_with_unknown_value_exits_with_2(cli, value):
    gold = write_file("gold.txt", format_tsv_rows("1 Doubt 0 5"))
    result = cli("score", gold, gold, "--input-format", value)
    assert result.code == 2
    assert f"'{value.removeprefix('run=')}'" in result.err


def test_commands_with_text_column_accept_input_format_and_label_column():
    options_by_command = {name: get_options(import_command(name)) for name in COMMANDS}
    readers = [name for name, options in options_by_command.items() if "text_column" in options]
    assert {"score", "train", "predict", "audit", "leaderboard"} <= set(readers)
    for name in readers:
        assert {"input_format", "label_column"} <= options_by_command[name].keys(), name


@pytest.mark.parametrize("delimiter", [",", ";", "\t", ", "])
def test_read_label_map_with_spaces_in_names_maps_labels(cli, delimiter):
    gold = write_file("gold.txt", format_tsv_rows("1 Doubt 0 5", "1 Red_Herring 6 9"))
    run = write_file("run.txt", "1\tAd hominem\t0\t5\n1\tDecoy\t6\t9\n")
    content = "Ad hominem|Doubt\nDecoy|red herring\n".replace("|", delimiter)
    assert checkthat.score(gold, run, label_map=write_file("map.csv", content))["f1"] == 1


@pytest.mark.parametrize(
    "content",
    [
        "Our labels,\n,\nname,label\nother,\nsneer,Doubt\n",
        "sep=;\nname;label\nsneer;Doubt\nother;-\n",
        "Mapping,\nVersion 2,\nours,theirs\nname,label\nsneer,Doubt\nother,\n",
        "sep=,\nOur labels,\nDoubt,sneer\nSlogans,chant\n",
    ],
)
def test_read_label_map_with_preamble_maps_labels(cli, content):
    gold = write_file("gold.txt", format_tsv_rows("1 Doubt 0 5"))
    rows = ["1 sneer 0 5", *(["1 other 6 9"] if "other" in content else [])]
    run = write_file("run.txt", format_tsv_rows(*rows))
    assert checkthat.score(gold, run, label_map=write_file("map.csv", content))["f1"] == 1


def test_read_label_map_with_preamble_reports_only_unknown_label(cli):
    gold = write_file("gold.txt", format_tsv_rows("1 Doubt 0 5"))
    label_map = write_file("map.csv", "Title,\nours,theirs\nsneer,Doubt\njibe,Sarcasm\n")
    with pytest.raises(CheckThatError, match="'Sarcasm'") as error:
        checkthat.score(gold, gold, label_map=label_map)
    assert "theirs" not in str(error.value)
