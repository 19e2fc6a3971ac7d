"""Write the invented data that the guides in docs/ run on: `write_example_data.py DIRECTORY`.

All of it derives from the demo's sample, which a language model wrote and labelled.
"""

import csv
import json
import random
import re
import sys
from pathlib import Path
from typing import Any

import checkthat
from checkthat.workflows.demo import SAMPLE_CORPUS

type Record = dict[str, Any]

LANGUAGES = ("en", "fr", "ru")
ARTICLE_NUMBERS_BY_PART = {"train": range(30), "dev": range(30, 40), "test": range(40, 52)}
SENTENCES_PER_ARTICLE = 6
EDITION_LABELS = {
    "Name_Calling-Labeling": "Smear",
    "Doubt": "Doubt",
    "Loaded_Language": "Hype",
}


def list_sentences(sample: list[Record], language: str) -> list[Record]:
    """Return the sentences of `sample` in `language`, each with its spans and its offset."""
    return [
        {
            "text": match[0],
            "offset": match.start(),
            "labels": [
                span
                for span in record["labels"]
                if match.start() <= span["start"] and span["end"] <= match.end()
            ],
        }
        for record in sample
        if record["language"] == language
        for match in re.finditer(r"\w[^.!?\n]*[.!?]", record["text"])
    ]


def build_articles(sample: list[Record], language: str, part: str) -> list[Record]:
    """Return the articles of `part`. They share sentences, so that `lexicon` can learn them."""
    sentences, articles = list_sentences(sample, language), []
    for number in ARTICLE_NUMBERS_BY_PART[part]:
        article_id = f"{LANGUAGES.index(language) + 1}{number:02}"
        text, spans = "", []
        for sentence in random.Random(article_id).sample(sentences, SENTENCES_PER_ARTICLE):
            shift = len(text) - sentence["offset"]
            spans += [
                span | {"start": span["start"] + shift, "end": span["end"] + shift}
                for span in sentence["labels"]
            ]
            text += sentence["text"] + "\n"
        articles.append(
            {"id": article_id, "language": language, "part": part, "text": text, "labels": spans}
        )
    return articles


def write_task_directories(parts: dict[str, list[Record]], directory: Path) -> None:
    """Write `semeval` with train and dev gold, and `checkthat24` with train gold and test texts."""
    labelled = parts["train"] + parts["dev"]
    checkthat.convert(labelled, directory / "semeval")
    train = [record | {"part": "train"} for record in labelled]
    test = [
        {key: value for key, value in record.items() if key != "labels"} for record in parts["test"]
    ]
    checkthat.convert(train + test, directory / "checkthat24")


def write_answers(records: list[Record], path: Path) -> None:
    """Write quotes without offsets, as a language model would. One is not in its article."""
    answers = [
        {
            "id": record["id"],
            "labels": [
                {"technique": span["technique"], "text": span["text"]}
                for span in record["labels"][1:]
            ],
        }
        for record in records
    ]
    answers[0]["labels"].append({"technique": "Doubt", "text": "words that the article lacks"})
    lines = [json.dumps(answer, ensure_ascii=False) + "\n" for answer in answers]
    path.write_text("".join(lines), encoding="utf-8", newline="\n")


def write_news_table(records: list[Record], path: Path) -> None:
    """Write the English articles without labels, each with an outlet and a date."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "outlet", "published", "text"])
        for index, record in enumerate(record for record in records if record["language"] == "en"):
            outlet = "Post" if index % 2 else "Herald"
            date = f"2026-{1 + index // 6:02}-{1 + index:02}"
            writer.writerow([record["id"], outlet, date, record["text"]])


def write_annotator_export(records: list[Record], path: Path, skipped_id_suffix: str = "") -> None:
    """Write a Label Studio export, without the first span where an id has `skipped_id_suffix`."""
    tasks = []
    for record in records:
        spans = [span for span in record["labels"] if span["technique"] in EDITION_LABELS]
        if skipped_id_suffix and record["id"].endswith(skipped_id_suffix):
            spans = spans[1:]
        values = [
            {key: span[key] for key in ("start", "end", "text")}
            | {"labels": [EDITION_LABELS[span["technique"]]]}
            for span in spans
        ]
        result = [{"from_name": "label", "type": "labels", "value": value} for value in values]
        data = {key: record[key] for key in ("id", "language", "text")}
        tasks.append({"data": data, "annotations": [{"completed_by": 1, "result": result}]})
    path.write_text(json.dumps(tasks), encoding="utf-8")


def write_example_data(directory: Path) -> None:
    """Create `directory`, and write the inputs of all guides into it."""
    lines = SAMPLE_CORPUS.read_text("utf-8").splitlines()
    sample = [json.loads(line) for line in lines]
    parts = {
        part: [
            record for language in LANGUAGES for record in build_articles(sample, language, part)
        ]
        for part in ARTICLE_NUMBERS_BY_PART
    }
    directory.mkdir(parents=True)
    write_task_directories(parts, directory)
    write_answers(parts["dev"], directory / "dev-answers.jsonl")
    write_answers(parts["test"], directory / "answers.jsonl")
    write_news_table(parts["test"], directory / "news.csv")
    edition_records = [record for record in sample if record["language"] in ("en", "de")]
    write_annotator_export(edition_records, directory / "anna.json")
    write_annotator_export(edition_records, directory / "ben.json", skipped_id_suffix="2")
    write_annotator_export(edition_records, directory / "curator.json")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: write_example_data.py DIRECTORY")
    write_example_data(Path(sys.argv[1]))
