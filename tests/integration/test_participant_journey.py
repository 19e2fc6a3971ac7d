"""From a task's directory, through an `llm` model and a detector, to a learnt ensemble's upload."""

import json
import shlex
from pathlib import Path

import pytest
from helpers import format_tsv_rows, write_file
from llm_server import MODEL_NAME, format_spans, get_text, serve_llm

# The language model knows the first phrase, which is new in dev and test. The detector learns the
# second, which the language model misses. Only their ensemble finds both.
PHRASES = ("so-called experts", "vile schemes")
LABELS = {"spans": ("Doubt", "Loaded_Language"), "semeval2027-frames": ("Political", "Economic")}
NUMBERS_BY_PART = {"train": range(100, 130), "dev": range(200, 230), "test": range(300, 304)}
COMMANDS = """
train data --task {task} --recipe llm --set llm={llm} --set samples=3 -o llm
train data --task {task} --recipe {detector} -o detector
predict llm data --part dev --scores -o llm-dev
predict detector data --part dev --scores -o detector-dev
predict llm data --part test --scores -o llm-test
predict detector data --part test --scores -o detector-test
ensemble llm-test detector-test --dev-runs llm-dev detector-dev --dev-gold data -o both
submit both data -o upload
validate upload/submission.zip --articles data --task {task}
"""


def make_article(task, part, number):
    """Return a text of three lines, and the label and offsets of each gold row."""
    first_line = "The bus left early." if part == "train" else f"Those {PHRASES[0]} spoke."
    lines = [first_line, f"They hatch {PHRASES[1]} daily.", f"It rained on day {number}."]
    text = "\n".join(lines) + "\n"
    if task == "spans":
        pairs = [pair for pair in zip(LABELS[task], PHRASES, strict=True) if pair[1] in text]
    else:
        pairs = zip(
            ("" if part == "train" else LABELS[task][0], LABELS[task][1], ""), lines, strict=True
        )
    return text, [
        (label, text.index(quote), text.index(quote) + len(quote)) for label, quote in pairs
    ]


def format_rows(task, part, with_labels=True):
    """Return the gold of `part` in the task's row format."""
    lines = []
    for number in NUMBERS_BY_PART[part]:
        for label, start, end in make_article(task, part, number)[1]:
            if task == "spans":
                lines.append(f"{number} {label} {start} {end}")
            else:
                lines.append(f"doc_{number}.txt {start} {end} {label * with_labels}".strip())
    return format_tsv_rows(*lines)


def write_task_directory(task):
    for part, numbers in NUMBERS_BY_PART.items():
        if task == "spans":
            article_pattern = f"data/en/{part}-articles-subtask-3/article{{}}.txt"
            gold_path = f"data/en/{part}-labels-subtask-3-spans.txt"
        else:
            article_pattern = f"data/{part}/EN/raw-documents/doc_{{}}.txt"
            gold_path = f"data/{part}/EN/subtask-1-annotations.txt"
        for number in numbers:
            write_file(article_pattern.format(number), make_article(task, part, number)[0])
        if part != "test":
            write_file(gold_path, format_rows(task, part))
    if task != "spans":
        write_file("data/test/EN/subtask-1-participant.txt", format_rows(task, "test", False))


@pytest.mark.parametrize(
    ("task", "detector"), [("spans", "lexicon"), ("semeval2027-frames", "svm")]
)
def test_submit_learnt_ensemble_of_llm_and_detector_uploads_rows_of_both(
    cli, tmp_path, monkeypatch, task, detector
):
    def respond(request):
        labels = [LABELS[task][0]] if PHRASES[0] in get_text(request) else []
        if task == "spans":
            return format_spans(*((PHRASES[0], label) for label in labels))
        return json.dumps({"labels": labels})

    write_task_directory(task)
    with serve_llm(tmp_path / "cache", monkeypatch) as server:
        server.respond = respond
        for line in (
            COMMANDS.format(task=task, llm=MODEL_NAME, detector=detector).strip().split("\n")
        ):
            result = cli(*shlex.split(line))
            assert result.code == 0, f"{line}\n{result.err}"
    (upload,) = Path("upload").rglob("*.txt")
    rows = {tuple(line.split()) for line in upload.read_text().splitlines()}
    assert rows == {tuple(line.split()) for line in format_rows(task, "test").splitlines()}
