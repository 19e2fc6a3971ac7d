"""Tests of `checkthat.workflows.submit`."""

import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from helpers import SAMPLE_PATH, format_tsv_rows, write_file, write_jsonl
from siblings import make_text, write_sibling_corpus

import checkthat
from checkthat.core.archives import build_zip


def test_submit_with_fixed_upload_filename_writes_zip_per_language(cli):
    data, task = write_sibling_corpus("semeval2027-frames"), ("--task", "semeval2027-frames")
    shutil.copytree(data / "test" / "EN", data / "test" / "PT")
    assert cli("train", data, *task, "--recipe", "svm", "-o", "model").code == 0
    for options in ((), ("--force",)):
        assert cli("submit", "model", data, "-o", "upload", *options).code == 0
    for language in ("en", "pt"):
        with zipfile.ZipFile(f"upload/{language}/submission.zip") as archive:
            assert archive.namelist() == ["subtask-1-participant.txt"]
    report = checkthat.validate("upload", articles=data, task=task[1])
    assert report.ok
    assert [entry["language"] for entry in report["files"]] == ["en", "pt"]


@pytest.fixture
def articles_path(cli):
    records = [
        {"id": "1", "language": "en", "part": "test", "text": "Such lies by so-called experts."},
        {"id": "2", "language": "en", "part": "test", "text": "The bus left."},
        {"id": "3", "language": "pl", "part": "test", "text": "Same kłamstwa."},
        {"id": "4", "language": "en", "part": "dev", "text": "More lies."},
    ]
    return write_jsonl("articles.jsonl", records)


def submit_run(cli, run, articles, *options):
    """Return the English upload's lines, separated by spaces."""
    result = cli("submit", run, articles, "-o", "upload", *options)
    assert result.code == 0, result.err
    with zipfile.ZipFile("upload/submission.zip") as archive:
        assert archive.read("en.txt") == Path("upload/en.txt").read_bytes()
    return Path("upload/en.txt").read_text().replace("\t", " ").splitlines()


@pytest.mark.parametrize(
    ("filename", "content"),
    [
        ("run.jsonl", '{"id": "1", "labels": [{"technique": "doubt", "text": "SO-CALLED"}]}\n'),
        ("run.csv", "Article ID;Technique;Start;End\r\n1;Doubt;13;22\r\n"),
        ("run/en.txt", "1\tDoubt\t13\t22\n"),
        ("run.txt", '# thresholds {"common": 0.3}\n1\tDoubt\t13\t22\t0.4\n1\tDoubt\t5\t9\t0.2\n'),
    ],
)
def test_submit_run_in_any_format_writes_upload(cli, articles_path, filename, content):
    source = write_file(filename, content).parts[0]
    assert submit_run(cli, source, articles_path) == ["1 Doubt 13 22"]
    assert json.loads(Path("upload/manifest.json").read_text())["run"]["name"] == source


def test_submit_zipped_run_writes_upload(cli, articles_path):
    write_file("run.zip", build_zip({"en.txt": b"1\tDoubt\t5\t9\n"}))
    assert submit_run(cli, "run.zip", articles_path) == ["1 Doubt 5 9"]


def test_submit_dataframe_splits_rows_by_language(articles_path):
    frame = pd.DataFrame({"id": [1, 3], "label": "Doubt", "start": 5, "end": [9, 13]})
    report = checkthat.submit(frame, articles_path, "upload")
    assert list(report["files"]) == ["en", "pl"]
    assert Path("upload/pl.txt").read_text() == "3\tDoubt\t5\t13\n"


def test_submit_run_with_dev_ids_uses_dev_part(cli, articles_path):
    run = write_file("run.txt", "4\tDoubt\t5\t9\n")
    assert submit_run(cli, run, articles_path) == ["4 Doubt 5 9"]


def test_submit_run_without_a_language_names_it(cli, articles_path):
    result = cli("submit", write_file("en.txt", "1\tDoubt\t5\t9\n"), articles_path, "-o", "upload")
    assert " pl" in result.err


def test_submit_scored_run_over_limit_keeps_highest_scores(cli, articles_path):
    run = write_file("run.txt", format_tsv_rows("1 Doubt 5 9 0.2", "2 Doubt 4 7 0.9"))
    assert submit_run(cli, run, articles_path, "--max-bytes", 15) == ["2 Doubt 4 7"]


def test_submit_unscored_run_over_limit_reports_dropped_rows(articles_path):
    run = write_file("run.txt", format_tsv_rows("1 Doubt 5 9", "2 Doubt 4 7"))
    entry = checkthat.submit(run, articles_path, "upload", max_bytes=15)["files"]["en"]
    assert entry["rows"] == 1
    assert entry["dropped_for_size"] == 1


def test_submit_unlocatable_quote_requires_lenient(cli, articles_path):
    labels = [{"technique": "Doubt", "text": quote} for quote in ("lies", "a purple elephant")]
    run = write_jsonl("run.jsonl", [{"id": "1", "labels": labels}])
    assert "--lenient" in cli("submit", run, articles_path, "-o", "upload").err
    assert not Path("upload").exists()
    assert submit_run(cli, run, articles_path, "--lenient") == ["1 Doubt 5 9"]


def test_submit_multilabel_run_adds_empty_rows(cli, articles_path):
    run = write_file("en.txt", "1\tMorality\n")
    assert submit_run(cli, run, articles_path, "--task", "frames") == ["1 Morality", "2 "]


def test_submit_single_label_run_with_missing_row_fails(cli, articles_path):
    run = write_file("en.txt", "1\tsatire\n")
    assert "missing-row" in cli("submit", run, articles_path, "-o", "upload").err


def test_submit_overlapping_spans_are_merged_if_task_requires_it(cli, articles_path):
    run = write_file("en.txt", format_tsv_rows("1 0 9", "1 5 22"))
    cli("submit", run, articles_path, "--task", "semeval2020-si", "-o", "upload")
    (upload_path,) = Path("upload").glob("*.txt")
    assert upload_path.read_text() == format_tsv_rows("1 0 22")


def test_submit_run_in_language_without_articles_fails(cli, articles_path):
    result = cli(
        "submit", write_file("run/fr.txt", "9\tDoubt\t5\t9\n").parent, articles_path, "-o", "up"
    )
    assert result.code == 1
    assert "fr" in result.err
    assert not Path("up").exists()


def test_submit_table_of_labelled_segments_writes_every_segment(cli):
    data = write_sibling_corpus("semeval2027-frames")
    end = make_text(300).index("\n")
    run = write_file("run.csv", f"id,start,end,label\ndoc_300.txt,0,{end},Economic\n")
    assert cli("submit", run, data, "-o", "upload").code == 0
    lines = Path("upload/subtask-1-participant.txt").read_text().splitlines()
    assert len(lines) == 8
    assert lines[0] == f"doc_300.txt\t0\t{end}\tEconomic"


def test_submit_unknown_table_fails_before_loading_model(cli, articles_path, monkeypatch):
    cli("train", SAMPLE_PATH, "--recipe", "lexicon", "-o", "model")
    monkeypatch.setattr("checkthat.workflows.submit.load", None)
    assert cli("submit", "model", articles_path, "-o", "upload", "--table", "typo").code == 2
    assert not Path("upload").exists()


@pytest.mark.parametrize(
    ("phase_part", "parts", "expected_id"),
    [
        ("dev", ["train", "dev"], "dev"),
        ("dev", ["train", "dev", "test"], "test"),
        ("dev", ["train"], None),
        ("test", ["train", "dev"], None),
    ],
)
def test_submit_model_predicts_dev_only_for_declared_phase(cli, phase_part, parts, expected_id):
    write_file("kit/task.toml", f'base = "spans"\n[[phases]]\nname = "A"\npart = "{phase_part}"\n')
    labels = [{"start": 5, "end": 9, "technique": "Doubt"}]
    record = {"language": "en", "text": "Such lies.", "labels": labels}
    write_jsonl(
        "train.jsonl",
        [record | {"id": index, "text": f"Such lies {index}."} for index in range(20)],
    )
    for part in parts:
        write_jsonl(f"kit/{part}.jsonl", [record | {"id": part, "part": part}])
    assert cli("train", "train.jsonl", "--recipe", "lexicon", "-o", "model").code == 0
    result = cli("submit", "model", "kit", "-o", "upload")
    assert result.code == (expected_id is None)
    if expected_id:
        assert Path("upload/en.txt").read_text() == f"{expected_id}\tDoubt\t5\t9\n"
