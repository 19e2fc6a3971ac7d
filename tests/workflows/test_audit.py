"""Tests of `checkthat.workflows.audit`."""

import pandas as pd
import pytest
from helpers import (
    SAMPLE_PATH,
    format_tsv_rows,
    read_records,
    write_file,
    write_jsonl,
    write_semeval_corpus,
)
from siblings import write_sibling_corpus

import checkthat

JSON = "--format", "json"


def run_audit(cli, data="corpus"):
    result = cli("audit", data, *JSON)
    return result.code, {finding["code"]: finding for finding in result.json["findings"]}


def write_shifted_corpus(deltas):
    records = read_records()
    for record in records:
        record["labels"] = [
            {
                "technique": span["technique"],
                "start": span["start"] + deltas[0],
                "end": span["end"] + deltas[1],
            }
            for span in record["labels"]
        ]
    return write_jsonl("corpus.jsonl", records)


def test_audit_valid_corpus_reports_counts_and_notes(cli):
    write_semeval_corpus("corpus")
    code, findings = run_audit(cli)
    assert code == 0
    assert set(findings) == {"side-files", "no-spans", "absent-labels"}
    assert (findings["side-files"]["number"], findings["no-spans"]["number"]) == (28, 2)
    english = cli("audit", "corpus", *JSON).json["counts"]["spans"]["en"]
    assert (english["train"], english["dev"], english["by_label"]["Slogans"]) == (9, 3, 3)


def test_audit_converted_line_ends_reports_error_and_train_fails(cli):
    for path in write_semeval_corpus("corpus").glob("*/en/*-articles-subtask-3/article*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    code, findings = run_audit(cli)
    assert code == 1
    assert "CRLF" in findings["converted-line-ends"]["where"]
    result = cli("train", "corpus", "--recipe", "lexicon", "-o", "model")
    assert result.code == 1
    assert "checkthat audit" in result.err


@pytest.mark.parametrize(
    ("deltas", "finding_code"), [((0, -1), "inclusive-ends"), ((-4, -4), "shifted-offsets")]
)
def test_audit_misaligned_offsets_reports_finding(cli, deltas, finding_code):
    assert finding_code in run_audit(cli, write_shifted_corpus(deltas))[1]
    assert finding_code not in run_audit(cli, SAMPLE_PATH)[1]


def test_audit_reports_template_rows_stray_copies_and_overlaps(cli):
    english = write_semeval_corpus("corpus") / "data/en"
    text = (english / "train-articles-subtask-3/article101.txt").read_text()
    concatenated = "104\t1\tA\n104\t3\tB108\t1\tC\n108\t3\tD\n112\t1\tE\n112\t3\tF\n"
    write_file(english / "dev-labels-subtask-3.template", concatenated)
    write_file(english / "train-articles-subtask-3/article101 (1).txt", text)
    write_file(english / "test-articles-subtask-3/article900.txt", text)
    (english / "dev-articles-subtask-1/article104.txt").rename(
        english / "train-articles-subtask-1/article104.txt"
    )
    write_file(english / "dev-labels-subtask-1.txt", format_tsv_rows("108 satire", "112 satire"))
    counts = {code: finding["number"] for code, finding in run_audit(cli)[1].items()}
    assert [counts[code] for code in ("template-rows", "stray-copies", "part-overlap")] == [1, 1, 1]
    assert counts["subtask-overlap"] == 2  # of spans, and of frames


@pytest.mark.parametrize(
    ("text", "quote", "quote_key"),
    [
        ("#stopfakenews", "fakenews", "text"),
        ("Systemlügenpresse", "lügenpresse", "quote"),
        ("#StopFakeNews", "FakeNews", None),
    ],
)
def test_audit_spans_inside_hashtags_or_compounds_are_valid(cli, text, quote, quote_key):
    span = {"start": text.index(quote), "end": len(text), "technique": "Slogans"}
    span |= {quote_key: quote} if quote_key else {}
    records = [{"id": index, "text": f"{text} {index}", "labels": [span]} for index in range(12)]
    corpus = write_jsonl("corpus.jsonl", records)
    code, findings = run_audit(cli, corpus)
    assert code == 0
    assert "shifted-offsets" not in findings
    assert cli("train", corpus, "--recipe", "lexicon", "-o", "model").code == 0


def test_audit_gold_with_open_cases_fails(cli):
    for name, label in (("anna", "Doubt"), ("ben", "Slogans")):
        record = {"id": 1, "language": "en", "text": "A mess.", "labels": [[2, 6, label]]}
        write_jsonl(f"{name}.jsonl", [record])
    cli("agree", "anna.jsonl", "ben.jsonl", "-o", "gold.jsonl")
    code, findings = run_audit(cli, "gold.jsonl")
    assert code == 1
    assert findings["open-cases"]["severity"] == "error"


def test_audit_semeval2027_directory_infers_task(cli):
    result = cli("audit", write_sibling_corpus("semeval2027-frames"), *JSON)
    assert result.code == 0
    assert list(result.json["counts"]) == ["semeval2027-frames"]


def test_audit_dataframe_with_task_column_counts_articles():
    frame = pd.DataFrame({"id": [1], "text": ["A mess."], "genre": ["satire"], "task": ["mine"]})
    assert checkthat.audit(frame)["counts"]["genre"]["und"]["by_label"]["satire"] == 1


@pytest.mark.parametrize("shift", [-1, -4])
def test_audit_shifted_corpus_after_conversion_with_span_texts_fails(cli, shift):
    assert cli("convert", write_shifted_corpus((shift, shift)), "-o", "converted.jsonl").code == 0
    assert "text" in read_records("converted.jsonl")[0]["labels"][0]
    code, findings = run_audit(cli, "converted.jsonl")
    assert code == 1
    assert findings.keys() & {"shifted-offsets", "converted-line-ends"}
