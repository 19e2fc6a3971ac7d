"""Tests of `checkthat.formats.json_runs` and `named_rows`: the shapes of records that are runs."""

import json
from pathlib import Path

import pytest
from helpers import format_tsv_rows, write_file, write_jsonl

import checkthat
from checkthat import CheckThatError, Corpus, Row, Run

TEXT = "The so-called experts lied."
SPAN = {"start": 4, "end": 21, "technique": "Doubt"}
QUOTE = {"technique": "Doubt", "text": "so-called experts"}
UPLOAD = format_tsv_rows("1 Doubt 4 21")
EXTRACTION = {
    "extraction_class": "Doubt",
    "extraction_text": "so-called experts",
    "char_interval": {"start_pos": 4, "end_pos": 21},
    "alignment_status": "match_exact",
    "extraction_index": 1,
    "attributes": {},
}


@pytest.fixture
def gold(cli):
    records = [
        {"id": "1", "text": TEXT, "labels": [SPAN]},
        {"id": "2", "text": "Calm.", "labels": []},
    ]
    return write_jsonl("en.jsonl", records)


def format_jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def build_batch_line(custom_id, content):
    body = {"choices": [{"index": 0, "message": {"role": "assistant", "content": content}}]}
    response = {"status_code": 200, "request_id": "r", "body": body}
    return {"id": "batch_req_1", "custom_id": custom_id, "response": response, "error": None}


def build_responses_api_line(custom_id, text):
    message = {"type": "message", "content": [{"type": "output_text", "text": text}]}
    response = {"status_code": 200, "body": {"output": [{"type": "reasoning"}, message]}}
    return {"id": "batch_req_1", "custom_id": custom_id, "response": response, "error": None}


SHAPES = {
    "quote beside text": format_jsonl(
        {"id": 1, "text": TEXT, "technique": "Doubt", "quote": QUOTE["text"]}
    ),
    "article label": format_jsonl(
        {"id": 1, "text": TEXT, "main_technique": "Slogans", "spans": [QUOTE]}
    ),
    "null labels": format_jsonl(
        {"id": 1, "type": "tweet", "labels": [SPAN]}, {"id": 2, "labels": None}
    ),
    "wrapper key": format_jsonl({"results": [{"id": 1, "labels": [QUOTE]}]}),
    "ids as keys": format_jsonl({"1": [QUOTE], "2": []}),
    "fenced cell": format_jsonl({"id": 1, "labels": f"```json\n{json.dumps([QUOTE])}\n```"}),
    "pred key": format_jsonl({"id": "1", "pred": "Doubt", "start": 4, "end": 21}),
    "quote column": "id,technique,quote,start,end\n1,Doubt,so-called experts,0,9\n",
    "category column": "id,category,technique,start,end\n1,politics,Doubt,4,21\n",
    "conll": "-DOCSTART-\t1\ten\tO\n\nso-called\t4\t13\tO B-Doubt\nexperts\t14\t21\tO I-Doubt\n",
    "langextract": format_jsonl(
        {"extractions": [EXTRACTION], "text": TEXT, "document_id": "1"},
        {"extractions": [], "text": "Calm.", "document_id": "2"},
    ),
    "langextract unaligned": format_jsonl(
        {"extractions": [EXTRACTION | {"char_interval": None}], "text": TEXT, "document_id": "1"}
    ),
    "openai batch": format_jsonl(
        build_batch_line("1", f"<think>Hm.</think>```json\n{json.dumps({'spans': [QUOTE]})}\n```"),
        build_batch_line("2", "[]"),
    ),
    "openai responses batch": format_jsonl(build_responses_api_line("1", json.dumps([QUOTE]))),
}


@pytest.mark.parametrize("text", SHAPES.values(), ids=SHAPES)
def test_convert_run_in_supported_shape_writes_upload(cli, gold, text):
    result = cli("convert", gold, "--run", write_file("answers.txt", text), "-o", "run.txt")
    assert result.code == 0, result.err
    assert Path("run.txt").read_text() == UPLOAD


def test_run_read_span_with_several_labels_returns_row_for_each(gold):
    span = {"techniques": ["Strawman", "Name Calling/Labeling"], "evidence": "lied"}
    run = Run.read(
        write_jsonl("run.jsonl", [{"id": 1, "labels": [span]}]), articles=Corpus.read(gold)
    )
    assert run.rows == (Row("1", "Straw_Man", 22, 26), Row("1", "Name_Calling-Labeling", 22, 26))


def test_score_span_without_offsets_or_quote_fails(gold):
    with pytest.raises(CheckThatError) as error_info:
        checkthat.score(gold, [{"id": 1, "labels": [{"technique": "Doubt", "why": "experts"}]}])
    assert error_info.value.codes == {"number"}


def test_score_wrong_label_under_pred_key_scores_zero(gold):
    run = write_jsonl("run.jsonl", [{"id": "1", "pred": "Slogans", "start": 4, "end": 21}])
    report = checkthat.score(gold, run)
    assert report["task"] == "spans"
    assert report["f1"] == 0


@pytest.mark.parametrize(
    ("record", "value"),
    [({"text": TEXT, "findings": [SPAN]}, "'findings'"), ({"text": TEXT}, "code: columns")],
)
def test_run_read_single_label_task_never_takes_article_text_as_quote(gold, record, value):
    task = write_file("t.toml", 'unit = "span"\nlabels = ["Doubt"]')
    run = write_jsonl("run.jsonl", [{"id": 1, **record}])
    with pytest.raises(CheckThatError, match=value):
        Run.read(run, task=task, articles=Corpus.read(gold))


def test_run_read_openai_batch_of_frames_returns_labels(cli):
    lines = [build_batch_line("1", '{"frames": ["Economic"]}'), build_batch_line("2", "Morality")]
    run = Run.read(write_jsonl("batch.jsonl", lines), task="frames")
    assert run.rows == (Row("1", "Economic"), Row("2", "Morality"))


@pytest.mark.parametrize(
    "failure",
    [
        {"response": None, "error": {"code": "batch_expired"}},
        {"response": {"status_code": 429, "body": {"error": {"message": "Rate limit"}}}},
    ],
)
def test_score_lenient_openai_batch_with_failed_request_fails(gold, failure):
    lines = [build_batch_line("1", json.dumps([QUOTE])), build_batch_line("2", "") | failure]
    with pytest.raises(CheckThatError, match=r"batch\.jsonl:2: .*'2'") as error_info:
        checkthat.score(gold, write_jsonl("batch.jsonl", lines), lenient=True)
    assert error_info.value.codes == {"request-failed"}


def test_score_openai_batch_with_refusal_fails(gold):
    lines = [build_batch_line("1", json.dumps([QUOTE])), build_batch_line("2", "I cannot help.")]
    with pytest.raises(CheckThatError) as error_info:
        checkthat.score(gold, write_jsonl("batch.jsonl", lines))
    assert error_info.value.codes == {"answer"}


def test_validate_invalid_span_among_many_reports_its_line(cli):
    records = [{"id": number, "labels": [SPAN] * 3} for number in range(100)]
    records[70] = {"id": 70, "labels": [SPAN, SPAN | {"end": 2}]}
    report = checkthat.validate(write_jsonl("run.jsonl", records), task="araieval2024")
    errors = [problem for problem in report["problems"] if problem["severity"] == "error"]
    assert [(error["code"], error["line"]) for error in errors] == [("offsets", 71)]


def test_validate_invalid_span_in_indented_array_reports_line_of_its_record(cli):
    records = [{"id": 1, "labels": [SPAN]}, {"id": 2, "labels": [SPAN | {"end": 2}]}]
    text = json.dumps(records, indent=2)
    report = checkthat.validate(write_file("run.json", text), task="semeval2021-spans")
    (error,) = [problem for problem in report["problems"] if problem["severity"] == "error"]
    assert error["line"] == text.splitlines().index('    "id": 2,')  # the line of its brace


def test_run_read_upload_for_scorer_that_trusts_offsets_does_not_move_them(gold):
    run = write_jsonl("task1.jsonl", [{"id": "1", "labels": [SPAN | {"text": "lied"}]}])
    rows = Run.read(run, task="araieval2024", articles=Corpus.read(gold)).rows
    assert rows == (Row("1", "Doubt", 4, 21),)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (format_jsonl({"id": 1, "labels": []}), "id-form"),
        (format_jsonl({"id": "1", "labels": []}) * 2, "repeated-row"),
        (format_jsonl({"id": "1", "labels": []}) + "\n", "blank-line"),
    ],
)
def test_validate_json_lines_that_official_scorer_rejects_fails(cli, text, code):
    report = checkthat.validate(write_file("task1.jsonl", text), task="araieval2024")
    assert not report.ok
    assert [problem["code"] for problem in report["problems"]] == [code]


def test_run_read_json_lines_with_cr_line_ends_returns_rows(cli):
    text = format_jsonl({"id": "1", **SPAN}, {"id": "2", **SPAN}).replace("\n", "\r")
    assert Run.read(write_file("run.jsonl", text)).article_ids == {"1", "2"}
