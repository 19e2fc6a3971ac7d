"""A scored model and an unscored system, through a learned ensemble, to a valid upload."""

from dataclasses import replace

import pytest
from helpers import write_file, write_jsonl
from siblings import (
    ARTICLE_NUMBERS_BY_PART,
    SIBLING_TASKS,
    make_spans,
    make_text,
    write_sibling_corpus,
)

import checkthat
from checkthat import Task


def write_span_inputs():
    """Write a corpus, and each held-out part's gold spans as quotes in `<part>-answers`."""
    records = []
    for part, numbers in ARTICLE_NUMBERS_BY_PART.items():
        answers = []
        for number in numbers:
            text, ((label, start, end),) = make_text(number), make_spans(number, Task.read("spans"))
            metadata = {"id": number, "language": "en", "part": part}
            records.append(metadata | {"text": text, "labels": [[start, end, label]]})
            answers.append(
                {"id": number, "labels": [{"technique": label, "text": text[start:end]}]}
            )
        write_jsonl(f"{part}-answers.jsonl", answers)
    return write_jsonl("corpus.jsonl", records), "lexicon", ".jsonl"


def write_frame_inputs():
    """Write a corpus, and each held-out part's gold segment labels as a table."""
    task = Task.read("semeval2027-frames")
    for part, numbers in ARTICLE_NUMBERS_BY_PART.items():
        lines = ["id,start,end,label"]
        for number in numbers:
            text, label = make_text(number), make_spans(number, task)[0][0]
            line_end = text.index("\n")
            lines += [
                f"doc_{number}.txt,0,{line_end},{label}",
                f"doc_{number}.txt,{line_end + 1},{len(text) - 1},",
            ]
        write_file(f"{part}-answers.csv", "\n".join(lines))
    return write_sibling_corpus(task.name), "svm", ".csv"


@pytest.mark.parametrize(
    ("task", "write_inputs", "expected_row_count"),
    [("spans", write_span_inputs, 4), ("semeval2027-frames", write_frame_inputs, 4)],
)
def test_learned_ensemble_submits_valid_upload(cli, task, write_inputs, expected_row_count):
    data, recipe, suffix = write_inputs()
    members = "test-scores.txt", f"test-answers{suffix}"
    dev_options = "--dev-runs", "dev-scores.txt", f"dev-answers{suffix}", "--dev-gold", data
    for arguments in (
        ("train", data, "--task", task, "--recipe", recipe, "-o", "model"),
        ("predict", "model", data, "--part", "dev", "--scores", "-o", "dev-scores.txt"),
        ("predict", "model", data, "--part", "test", "--scores", "-o", "test-scores.txt"),
        ("ensemble", *members, "--articles", data, *dev_options, "-o", "both.txt"),
        ("submit", "both.txt", data, "-o", "upload"),
    ):
        result = cli(*arguments)
        assert result.code == 0, result.err
    report = checkthat.validate("upload/submission.zip", articles=data, task=task)
    assert report.ok
    assert report["files"][0]["rows"] == expected_row_count


@pytest.mark.parametrize("task", SIBLING_TASKS)
def test_learned_ensemble_with_perfect_member_submits_perfect_upload(cli, task):
    data = write_sibling_corpus(task)
    gold = checkthat.Corpus.read(data, task=task).select(part="dev").gold()
    ((language, perfect),) = gold.items()
    labels = perfect.task.labels
    wrong_rows = {row._replace(label=labels[-1], score=0.4) for row in perfect.rows[::2]}
    incorrect_run = replace(perfect, rows=sorted(wrong_rows), scored=True)
    if not perfect.task.multilabel:
        incorrect_run = replace(
            incorrect_run, rows=[key.make_row(labels[-1], 0.4) for key in perfect.keys]
        )
    members = [{language: incorrect_run}, {language: perfect}]
    checkthat.ensemble(members, "both.txt", dev_runs=members, dev_gold=data, task=task)
    checkthat.submit("both.txt", data, "upload", task=task, part="dev")
    assert checkthat.score(data, "upload/submission.zip", task=task, part="dev")["f1"] == 1
