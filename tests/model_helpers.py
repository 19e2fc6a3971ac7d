"""Corpora, settings and assertions for the tests of models and of the commands that train them."""

import json
import random
import re
from pathlib import Path

from helpers import REPOSITORY_ROOT, TINY_SETTINGS, read_records, write_file, write_jsonl

FORMAT1_DIRECTORY = REPOSITORY_ROOT / "tests" / "format1"
FORMAT1_CORPUS = FORMAT1_DIRECTORY / "corpus.jsonl"
# The stored models are overfitted on this record, so they predict exactly its gold.
MEMORIZED_RECORD = read_records(FORMAT1_CORPUS)[0]
MEMORIZED_TEXT = MEMORIZED_RECORD["text"]
MEMORIZED_SPANS = sorted(
    (span["start"], span["end"], span["technique"]) for span in MEMORIZED_RECORD["labels"]
)

FROZEN_SETTINGS = {"learning_rate": 0, "head_learning_rate": 0, "epochs": 1, "weight_decay": 0}
FAST_SETTINGS = TINY_SETTINGS | {"int8": False, "epochs": 40, "batch_tokens": 256}

_FILLER_WORDS = ["the", "vote", "is", "next", "week", "and", "a", "to", "of", "in"]


def read_tree(directory="."):
    """Return the bytes of every file under `directory`, by path."""
    return {str(path): path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def sort_spans(spans):
    """Return the `(start, end, label)` of each span, sorted."""
    return sorted(span[:3] for span in spans)


def predict_phrases(model, text, threshold=0.5):
    """Return the `(text, label)` pairs that `model` predicts in `text`."""
    return {(span.text, span.label) for span in model(text, threshold=threshold)}


def write_task_file(name, unit, labels, **aliases):
    lines = [f'unit = "{unit}"', f"labels = {json.dumps(labels)}", "[aliases]"]
    lines += [f"{label} = {json.dumps(names)}" for label, names in aliases.items()]
    return write_file(f"{name}.toml", "\n".join(lines))


def write_lies_corpus(path, article_ids, **fields):
    """Write one English article per id, each with a `Doubt` span on the word "lies"."""
    spans = [{"start": 5, "end": 9, "technique": "Doubt"}]
    records = [
        {"id": str(number), "language": "en", "text": f"Such lies {number}", "labels": spans}
        for number in article_ids
    ]
    return write_jsonl(path, [record | fields for record in records])


def generate_records(count, seed, **word_by_label):
    """Generate random texts that may contain "7" and "9", with a span on each labelled word."""
    rng, records = random.Random(seed), []
    for number in range(count):
        words = rng.choices(_FILLER_WORDS, k=8) + rng.sample(["7", "9"], rng.randint(0, 2))
        text = " ".join(rng.sample(words, len(words)))
        spans = [
            {"start": match.start(), "end": match.end(), "technique": label}
            for label, word in word_by_label.items()
            for match in re.finditer(word, text)
        ]
        records.append({"id": number, "language": "en", "text": text, "labels": spans})
    return records


def join_as_segments(records):
    """Join each pair of span records into one line with two labelled segments."""
    joined_records = []
    for first, second in zip(records[::2], records[1::2], strict=True):
        segments = [
            {
                "start": start,
                "end": start + len(record["text"]),
                "labels": [span["technique"] for span in record["labels"]],
            }
            for start, record in ((0, first), (len(first["text"]) + 1, second))
        ]
        text = f"{first['text']} {second['text']}"
        joined_records.append(
            {"id": first["id"], "language": "en", "text": text, "segments": segments}
        )
    return joined_records
