"""Tests of `checkthat.corpus.formats.tool_exports`."""

from operator import attrgetter

import pytest
from annotation_helpers import EMOJI_TEXT, EXPERTS, LIES, MULTILINE
from helpers import write_jsonl

from checkthat import Corpus

OUTPUT_BY_FORMAT = {"brat": "out", "label-studio": "out.json", "doccano": "out.jsonl"}
SPAN_OFFSETS = [LIES, LIES, MULTILINE, (0, 1), (11, 16), (3, 13), EXPERTS]
GOLD_BY_TASK = {
    "spans": {"labels": [[*offsets, "Doubt"] for offsets in SPAN_OFFSETS]},
    "paragraphs": {"paragraphs": {"2": ["Doubt", "Slogans"]}},
    "frames": {"frames": ["Morality"]},
    "semeval2027-frames": {
        "segments": [
            {"start": 0, "end": 11, "labels": ["Morality"]},
            {"start": 28, "end": 45, "labels": []},
        ]
    },
}


@pytest.mark.parametrize(
    ("format_name", "task"),
    [
        ("brat", "spans"),
        ("brat", "paragraphs"),
        *((name, task) for name in ("label-studio", "doccano") for task in GOLD_BY_TASK),
    ],
)
def test_convert_to_tool_format_round_trips(cli, format_name, task):
    gold = GOLD_BY_TASK[task]
    empty_gold = {key: type(value)() for key, value in gold.items()}
    records = [
        {"id": "a 1", "language": "en", "part": "train", "text": EMOJI_TEXT, **gold},
        {"id": "b", "language": "pl", "part": "dev", "text": "Cisza", **empty_gold},
        {"id": "c", "language": "pl", "part": "test", "text": "Nowy"},
    ]
    original = Corpus.read(write_jsonl("corpus.jsonl", records), task=task)
    output = OUTPUT_BY_FORMAT[format_name]
    assert (
        cli("convert", "corpus.jsonl", "--task", task, "--to", format_name, "-o", output).code == 0
    )
    get_fields = attrgetter("id", "language", "part", "text", "gold")
    assert list(map(get_fields, Corpus.read(output, task=task))) == list(map(get_fields, original))
