"""Invented annotations, shared by the tests of voting and of the annotation tools' formats."""

import json

from helpers import write_file

from checkthat import Corpus

WORDS_TEXT = "one two three four five six seven eight nine ten"
EMOJI_TEXT = "😀 Such lies\r\nand more lies. So-called experts!"
LIES, MULTILINE, EXPERTS = (7, 11), (7, 21), (28, 45)


def make_version(annotator, *spans, text=WORDS_TEXT, article_id="1"):
    """Return one annotator's record. Each span is `(start, end, label)`."""
    labels = [list(span) for span in spans]
    return {"id": article_id, "text": text, "annotator": annotator, "labels": labels}


def read_spans(path, **options):
    """Return each article's sorted `(start, end, label)` spans by id; None without gold."""
    return {
        article.id: None
        if article.gold is None
        else sorted((row.start, row.end, row.label) for row in article.gold)
        for article in Corpus.read(path, **options)
    }


def make_region(offsets, *labels, control="label"):
    """Return a Label Studio result on `EMOJI_TEXT`, with line breaks escaped as the tool does."""
    quote = EMOJI_TEXT[slice(*offsets)].replace("\r", "\\n").replace("\n", "\\n")
    value = {"start": offsets[0], "end": offsets[1], "text": quote, "labels": list(labels)}
    return {"from_name": control, "to_name": "text", "type": "labels", "value": value}


def make_annotation(user, *results, **fields):
    """Return a Label Studio annotation."""
    return {"completed_by": user, "result": list(results), "was_cancelled": False, **fields}


def write_label_studio_export(path, *tasks):
    """Write a JSON export of `(data, annotations)` pairs."""
    entries = [
        {"id": number, "annotations": annotations, "predictions": [], "data": data}
        for number, (data, annotations) in enumerate(tasks, 1)
    ]
    return write_file(path, json.dumps(entries))
