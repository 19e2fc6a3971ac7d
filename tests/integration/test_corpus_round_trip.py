"""Property: a corpus written in any format reads back equal, and without a log message."""

import logging
import random

import pytest

import checkthat
from checkthat import Corpus, Row, Task
from checkthat.core.records import Article
from checkthat.corpus.formats.registry import CORPUS_FORMATS

WORDS = [
    *(
        "lies",
        "Ложь",
        "كذب",
        "😀",
        "e\u0301",
        "text",
        "id",
        "12",
        "null",
        "None",
        "[1]",
        '{"a": 1}',
    ),
    *("=1+1", "'-a", "'", "@b", "+", '"', '""', ",", ";", "|", "\\n", "#", "```", "<b>", "sep=;"),
]
SEPARATORS = [" ", " ", " ", "  ", "\t", "\n", "\r\n", "\n\n", "\u00a0", "\u2028"]
TABLE_FORMATS = ["jsonl", "json", "csv", "tsv", "parquet"]
TASKS = ["spans", "genre", "frames", "paragraphs", "semeval2027-frames", "semeval2020-tc"]
CASES = [
    *((name, task) for name in [*TABLE_FORMATS, "folder"] for task in TASKS),
    *((name, task) for name in ("doccano", "label-studio") for task in ("spans", "genre")),
    ("documents", "semeval2027-frames"),
    ("documents", "slavic2025-detection"),
    ("brat", "spans"),
    ("conll", "spans"),
]
SUFFIXES = {"doccano": ".jsonl", "label-studio": ".json", "folder": "", "documents": "", "brat": ""}


def make_article(rng, number, task, format_name):
    """Return a random article, within the limits that the manual gives for the format."""
    is_conll = format_name == "conll"  # it stores only tokens, and spans of whole tokens
    text, word_offsets = "", []
    for _ in range(rng.randint(2, 8)):
        text += rng.choice([" "] if is_conll else SEPARATORS) if text else ""
        word = rng.choice(WORDS)
        word_offsets.append((len(text), len(text) + len(word)))
        text += word
    article_id = f"{rng.choice(['', 'a_', '00'])}{number}{task.id_ending}"
    language, part = rng.choice(["en", "pl", "pt-BR"]), rng.choice(["train", "dev", "test"])
    offsets = sorted(rng.sample(word_offsets, 2))
    segment_offsets = tuple(offsets) if task.kind == "segments" else None
    article = Article(article_id, language, text, part, segment_offsets=segment_offsets)
    if task.unit == "span":
        spans = offsets[: rng.randint(0, 2)]
        gold = [Row(article_id, rng.choice(task.labels), *span) for span in spans]
    else:
        gold = []
        for key in article.get_keys(task):
            count = rng.randint(0, min(2, len(task.labels))) if task.multilabel else 1
            gold += map(key.make_row, rng.sample(task.labels, count))
    return Article(**vars(article) | {"gold": tuple(gold)})


def summarize(corpus):
    return sorted(
        (item.id, item.language, item.part, item.text, sorted(item.gold), item.segment_offsets)
        for item in corpus
    )


def test_cases_cover_every_format_that_is_written_and_read():
    writable_formats = {
        name for name, corpus_format in CORPUS_FORMATS.items() if corpus_format.write
    }
    assert writable_formats - {"chat"} == {name for name, _ in CASES}


@pytest.mark.parametrize(("format_name", "task_name"), CASES)
def test_convert_random_corpus_reads_back_equal_without_log(
    tmp_path, caplog, format_name, task_name
):
    caplog.set_level(logging.INFO, "checkthat")
    task = Task.read(task_name)
    for seed in range(8):
        rng = random.Random(seed)
        articles = [make_article(rng, number, task, format_name) for number in range(1, 7)]
        path = tmp_path / f"corpus{seed}{SUFFIXES.get(format_name, f'.{format_name}')}"
        checkthat.convert(Corpus(articles, task), path, to=format_name, task=task)
        assert summarize(Corpus.read(path, task=task)) == summarize(articles), f"seed {seed}"
        assert caplog.text == "", f"seed {seed}"
