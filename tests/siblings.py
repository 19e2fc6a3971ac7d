"""Invented corpora, in the layout that each sibling task's organisers publish."""

import json
import re
from pathlib import Path

from helpers import write_file, write_jsonl

from checkthat import Task

SIBLING_TASKS = [
    "semeval2027-frames",
    "slavic2025-techniques",
    "slavic2025-detection",
    "araieval2024",
    "semeval2020-si",
    "semeval2020-tc",
    "semeval2021-spans",
    "semeval2021-labels",
    "semeval2024",
]
ARTICLE_NUMBERS_BY_PART = {
    "train": range(100, 130),
    "dev": range(200, 206),
    "test": range(300, 304),
}
TRIGGER_PHRASES = ("vile schemes", "so-called experts")
LINES = ("They hatch {} daily.", "The bus left at {} today.")


def make_text(number):
    """Return two lines: the first contains one of `TRIGGER_PHRASES`, and the second none."""
    return f"{LINES[0].format(TRIGGER_PHRASES[number % 2])}\n{LINES[1].format(number)}\n"


def make_spans(number, task):
    """Return a list with the `(label, start, end)` of the cue in article `number`."""
    names = ("Economic", "Political") if "frames" in task.name else ("Loaded_Language", "Doubt")
    return [
        (
            task.resolve_label(names[number % 2]),
            *re.search(TRIGGER_PHRASES[number % 2], make_text(number)).span(),
        )
    ]


def format_tsv(lines):
    return "".join("\t".join(map(str, cells)) + "\n" for cells in lines)


def _write_raw_documents(root, task):
    subtask = 2 if task.name == "slavic2025-techniques" else 1
    for part, numbers in ARTICLE_NUMBERS_BY_PART.items():
        lines = []
        for number in numbers:
            text, name = make_text(number), f"doc_{number}.txt"
            write_file(root / part / "EN" / "raw-documents" / name, text)
            line_end, labels = text.index("\n"), [make_spans(number, task)[0][0]]
            first, second = (["true"], ["false"]) if "detection" in task.name else (labels, [])
            lines += [(name, 0, line_end, *first), (name, line_end + 1, len(text) - 1, *second)]
        kind = "participant" if part == "test" else "annotations"
        lines = [cells[:3] for cells in lines] if part == "test" else lines
        write_file(root / part / "EN" / f"subtask-{subtask}-{kind}.txt", format_tsv(lines))


def _write_semeval2020(root, task):
    for part, numbers in ARTICLE_NUMBERS_BY_PART.items():
        lines = []
        for number in numbers:
            write_file(root / f"{part}-articles" / f"article{number}.txt", make_text(number))
            ((label, start, end),) = make_spans(number, Task.read("semeval2020-tc"))
            # One span has two labels, and comes before a shorter one with the same start.
            lines += [(number, "Slogans", start, end + 6), (number, "Repetition", start, end + 6)]
            lines += [(number, label, start, end)]
        if part == "test":
            write_file(
                root / "test-task-tc-template.out",
                format_tsv((number, "?", *offsets) for number, _, *offsets in lines),
            )
        else:
            write_file(root / f"{part}-task-flc-tc.labels", format_tsv(lines))
            write_file(
                root / f"{part}-task-si.labels",
                format_tsv((number, *offsets) for number, _, *offsets in lines[2::3]),
            )


def _make_records(numbers, task, quote_key):
    for number in numbers:
        text = make_text(number)
        labels = [
            {"start": start, "end": end, "technique": label, quote_key: text[start:end]}
            if task.unit == "span"
            else label
            for label, start, end in make_spans(number, task)
        ]
        text = text.replace("\n", "\\n") if task.name == "semeval2024" else text
        yield {"id": str(number), "text": text} | ({"labels": labels} if number < 300 else {})


def _write_json_parts(root, task):
    for part, numbers in ARTICLE_NUMBERS_BY_PART.items():
        if task.name == "araieval2024":
            write_jsonl(
                root / f"araieval24_task1_{part}.jsonl", _make_records(numbers, task, "text")
            )
        elif task.name == "semeval2024":
            name = {"train": "release/subtask1/train.json", "dev": "gold/dev_subtask1_en.json"}
            name = name.get(part, "test_data/english/en_subtask1_test_unlabeled.json")
            write_file(root / name, json.dumps(list(_make_records(numbers, task, "")), indent=4))
        else:
            for subtask, task_name in ((1, "semeval2021-labels"), (2, "semeval2021-spans")):
                records = list(_make_records(numbers, Task.read(task_name), "text_fragment"))
                name = f"{part.replace('train', 'training')}_set_task{subtask}.txt"
                write_file(root / "data" / name, json.dumps(records, indent=4))


def write_sibling_corpus(name, root="corpus"):
    """Write the corpus of the task `name` to `root`, and return that path."""
    task = Task.read(name)
    if task.id_ending:
        _write_raw_documents(Path(root), task)
    elif "2020" in name:
        _write_semeval2020(Path(root), task)
    else:
        _write_json_parts(Path(root), task)
    return Path(root)
