"""Tests of `checkthat.annotation.annotators`."""

import pytest
from annotation_helpers import (
    EMOJI_TEXT,
    EXPERTS,
    LIES,
    make_annotation,
    make_region,
    write_label_studio_export,
)
from helpers import format_tsv_rows, write_file

from checkthat import Corpus


@pytest.fixture(autouse=True)
def _write_double_annotation(cli):
    annotations = [
        make_annotation(1, make_region(LIES, "Doubt")),
        make_annotation(2, make_region(EXPERTS, "Doubt")),
    ]
    write_label_studio_export("both.json", ({"text": EMOJI_TEXT}, annotations))
    write_file("run.txt", format_tsv_rows("1 Doubt 7 11"))


@pytest.mark.parametrize(
    "arguments",
    [
        ("train", "both.json", "--recipe", "lexicon", "-o", "model"),
        ("score", "both.json", "run.txt"),
        ("convert", "both.json", "-o", "directory"),
    ],
)
def test_select_final_versions_multiple_annotations_points_to_agree(cli, arguments):
    assert "`checkthat agree`" in cli(*arguments).err


def test_audit_multiple_annotations_succeeds(cli):
    assert cli("audit", "both.json").code == 0


@pytest.mark.parametrize("format_name", ["brat", "label-studio", "doccano", "jsonl"])
def test_convert_multiple_annotations_keeps_each_version(cli, format_name):
    output = "out" if format_name == "brat" else "out.jsonl"
    assert cli("convert", "both.json", "--to", format_name, "-o", output).code == 0
    assert [article.gold[0][2:4] for article in Corpus.read(output)] == [LIES, EXPERTS]
