"""Tests of the sibling tasks' metrics and rows against their official scorers' behaviour."""

import json
from pathlib import Path

import pytest
from helpers import format_tsv_rows, write_file, write_jsonl

import checkthat

# Random files, with the scores that the official scripts gave for them. SemEval-2021's spans
# were scored by ArAIEval's script, which has the same formula.
OFFICIAL_CASES = json.loads(Path(__file__).with_name("sibling_cases.json").read_text())
FRAMES_OPTIONS = ("--task", "semeval2027-frames")
FRAMES_GOLD = format_tsv_rows("a.txt 0 9 Economic Political", "a.txt 10 19", "b.txt 0 9 Morality")


@pytest.mark.parametrize("case", OFFICIAL_CASES.values(), ids=OFFICIAL_CASES)
def test_score_sibling_cases_match_official_scores(cli, case):
    for name, text in case["files"].items():
        write_file(name, text)
    data = cli("score", case["gold"], case["run"], "--task", case["task"], "--format=json").json
    scores = {
        "f1": data["f1"],
        "macro": data["macro"]["f1"],
        "unmerged": data.get("unmerged_f1", data["f1"]),
    }
    assert {key: scores[key] for key in case["official"]} == pytest.approx(
        case["official"], abs=1e-9
    )
    assert cli("validate", case["run"], "--task", case["task"]).code == 0


@pytest.mark.parametrize(
    ("task", "gold", "run", "official", "corrected"),
    [
        # Economic and None are correct, of 3 predicted and 4 gold; or Economic alone, of 1 and 3.
        (
            "semeval2027-frames",
            FRAMES_GOLD,
            format_tsv_rows("a.txt 0 9 Economic", "a.txt 10 19", "b.txt 0 9"),
            4 / 7,
            2 / 4,
        ),
        # The gold never has Slogans, so predicting it costs nothing.
        (
            "slavic2025-techniques",
            format_tsv_rows("a.txt 0 9 Doubt"),
            format_tsv_rows("a.txt 0 9 Doubt Slogans"),
            1,
            2 / 3,
        ),
        # Two correct fragments and a wrong span have precision 2/3; with fragments joined, 1/2.
        (
            "semeval2020-si",
            format_tsv_rows("7 0 10"),
            format_tsv_rows("7 0 5", "7 5 10", "7 20 30"),
            4 / 5,
            2 / 3,
        ),
    ],
)
def test_score_metric_with_quirk_reports_corrected_f1(cli, task, gold, run, official, corrected):
    report = checkthat.score(write_file("gold.txt", gold), write_file("run.txt", run), task=task)
    assert (report["f1"], report["sound_f1"]) == pytest.approx((official, corrected))
    assert f"{corrected:.4f}" in " ".join(report.notes)


def test_score_araieval_repeated_spans_are_merged(cli):
    span = {"start": 0, "end": 4, "technique": "Doubt"}
    write_file("gold.jsonl", json.dumps({"id": "a", "labels": [span]}))
    write_file("run.jsonl", json.dumps({"id": "a", "labels": [span] * 3}))
    report = checkthat.score("gold.jsonl", "run.jsonl", task="araieval2024")
    assert report["f1"] == 1
    assert report["unmerged_f1"] == 1.5
    assert "2 spans" in " ".join(report.notes)


def test_score_araieval_gold_with_texts_keeps_offsets(cli):
    spans = [{"start": 0, "end": 20, "technique": "Doubt", "text": "really"}]
    write_file("gold.jsonl", json.dumps({"id": "a", "text": "Oh, really", "labels": spans}))
    write_file(
        "run.jsonl",
        json.dumps({"id": "a", "labels": [{"start": 0, "end": 10, "technique": "Doubt"}]}),
    )
    assert checkthat.score("gold.jsonl", "run.jsonl", task="araieval2024")["micro"]["recall"] == 0.5


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\t", " \t "),
        lambda text: text.replace("\n", "\t\t\n"),
        lambda text: text.replace("\tPolitical", "\t\tPolitical"),
        lambda text: text.replace("\n", "\n \t\n"),
        lambda text: format_tsv_rows("b.txt 0 9 Political") + text,
    ],
)
def test_validate_variant_accepted_by_2027_scorer_passes(cli, transform):
    write_file("run.txt", transform(FRAMES_GOLD))
    assert cli("validate", "run.txt", *FRAMES_OPTIONS).code == 0
    assert (
        cli(
            "score",
            write_file("gold.txt", FRAMES_GOLD),
            "run.txt",
            *FRAMES_OPTIONS,
            "--format=json",
        ).json["f1"]
        == 1
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("c\tP", "c,P"),
        ("19\n", "19\t-\n"),
        ("19\n", "19\tNo framing\n"),
        ("19\n", "19\tNone\n"),
        ("Mor", "mor"),
    ],
)
def test_validate_variant_rejected_by_2027_scorer_fails_and_is_fixable(cli, old, new):
    write_file("run.txt", FRAMES_GOLD.replace(old, new))
    assert cli("validate", "run.txt", *FRAMES_OPTIONS).code == 1
    assert (
        cli(
            "score",
            "run.txt",
            write_file("clean.txt", FRAMES_GOLD),
            *FRAMES_OPTIONS,
            "--format=json",
        ).json["f1"]
        == 1
    )
    assert cli("validate", "run.txt", *FRAMES_OPTIONS, "--fix", "fixed.txt").code == 0
    assert Path("fixed.txt").read_text() == FRAMES_GOLD


@pytest.mark.parametrize("row", ["a.txt 0 9", "a.txt 0 9 yes", "a.txt 0 9 true false"])
def test_validate_slavic_detection_invalid_flag_fails(cli, row):
    result = cli(
        "validate",
        write_file("run.txt", format_tsv_rows("b.txt 0 9 true", row)),
        "--task",
        "slavic2025-detection",
    )
    assert result.code == 1
    assert "(code: label)" in result.out


def test_validate_span_row_without_label_fails(cli):
    assert cli("validate", write_file("run.txt", "1\t\t0\t5\n"), "--task", "spans").code == 1


@pytest.mark.parametrize(
    ("text", "expected_task"),
    [
        (FRAMES_GOLD, "semeval2027-frames"),
        (format_tsv_rows("a.txt 0 9 Doubt", "a.txt 10 19 Appeal_to_Pity"), "slavic2025-techniques"),
        (format_tsv_rows("a.txt 0 9 true", "a.txt 10 19 false"), "slavic2025-detection"),
        (format_tsv_rows("7 0 9", "7 10 19"), "semeval2020-si"),
        (
            format_tsv_rows("7 Name_Calling,Labeling 0 9", "7 Exaggeration,Minimisation 9 12"),
            "semeval2020-tc",
        ),
        (format_tsv_rows("7 Doubt 0 9", "7 Slogans 9 12"), "spans"),
        ('{"id": "7", "labels": [{"start": 0, "end": 4, "technique": "Doubt"}]}', "spans"),
        (
            json.dumps(
                [{"id": "7", "labels": [{"start": 0, "end": 4, "technique": "Smears"}] * 2}] * 200
            ),
            "semeval2021-spans",
        ),
    ],
)
def test_validate_without_task_infers_task_from_rows(cli, text, expected_task):
    assert (
        cli("validate", write_file("run.txt", text), "--format=json").json["task"] == expected_task
    )


@pytest.mark.parametrize(
    "text",
    ['[{"id": "7", "labels": ["Smears", "Doubt"]}]', format_tsv_rows("a.txt 0 9", "a.txt 10 19")],
)
def test_validate_ambiguous_rows_require_task(cli, text):
    result = cli("validate", write_file("run.txt", text))
    assert result.code == 2
    assert "--task" in result.err


def test_validate_unparseable_lines_are_not_read_as_frames(cli):
    assert cli(
        "validate", write_file("run.txt", "Doubt@101:5-9\nDoubt@102:1-4\n"), "--fix", "out.txt"
    ).code
    assert not Path("out.txt").exists()


def test_validate_repeated_segment_requires_label_per_occurrence(cli):
    write_file("ptc/test-articles/article7.txt", "x" * 20)
    write_file("ptc/test-task-tc-template.out", format_tsv_rows("7 ? 0 9") * 2)
    arguments = ("--articles", "ptc", "--task", "semeval2020-tc")
    assert (
        cli(
            "validate", write_file("double.txt", format_tsv_rows("7 Doubt 0 9") * 2), *arguments
        ).code
        == 0
    )
    result = cli("validate", write_file("single.txt", format_tsv_rows("7 Doubt 0 9")), *arguments)
    assert result.code == 1
    assert "(code: label-count)" in result.out


def test_validate_json_upload_requires_all_articles_and_official_keys(cli):
    write_file("test.jsonl", '{"id": "a", "text": "Oh, really"}\n{"id": "b", "text": "Yes"}\n')
    write_file("run.jsonl", '{"id": "a", "spans": [{"start": 0, "end": 2, "label": "Doubt"}]}\n')
    arguments = ("validate", "run.jsonl", "--articles", "test.jsonl", "--task", "araieval2024")
    data = cli(*arguments, "--format=json").json
    assert not data["valid"]
    assert {problem["code"] for problem in data["problems"]} == {
        "keys",
        "missing-record",
    }
    assert cli(*arguments, "--fix", "task1.jsonl").code == 0
    assert Path("task1.jsonl").read_text().splitlines()[1] == '{"id": "b", "labels": []}'


def test_score_lenient_span_past_end_reports_official_f1(cli):
    span = {"start": 0, "end": 10, "technique": "Doubt"}
    gold = write_file(
        "gold.json", json.dumps([{"id": "1", "text": "Oh, really", "labels": [span]}])
    )
    run = write_file("run.json", json.dumps([{"id": "1", "labels": [span | {"end": 15}]}]))
    report = checkthat.score(gold, run, task="semeval2021-spans", lenient=True)
    assert report["f1"] == 0
    assert report["official_f1"] == pytest.approx(0.8)  # precision 10/15, recall 1
    result = cli("score", gold, run, "--task", "semeval2021-spans")
    assert result.code == 1
    assert "(code: past-end)" in result.err
    assert "0.8000" in result.err


def test_score_araieval_offsets_that_contradict_quote_count_as_written(cli):
    span = {"start": 4, "end": 10, "technique": "Doubt", "text": "really"}
    gold = write_jsonl("gold.jsonl", [{"id": "1", "text": "Oh, really", "labels": [span]}])
    run = write_jsonl("run.jsonl", [{"id": "1", "labels": [span | {"start": 1, "end": 7}]}])
    report = checkthat.score(gold, run, task="araieval2024")
    assert report["f1"] == 0.5


def test_score_lenient_unknown_label_reports_official_f1(cli):
    records = [{"id": "1", "labels": ["Repetition"]}, {"id": "2", "labels": ["Repetition"]}]
    gold = write_file("gold.json", json.dumps(records))
    records[0]["labels"].append("Sarcasm")
    run = write_file("run.json", json.dumps(records))
    report = checkthat.score(gold, run, task="semeval2024", lenient=True)
    assert report["f1"] == pytest.approx(8 / 9)  # Repetition and Logos twice, and one wrong label
    assert report["official_f1"] == 1


@pytest.mark.parametrize(
    ("extra_row", "has_official_f1"), [("2 satire", True), ("2 sarcasm", False)]
)
def test_score_conflicting_rows_fail_with_official_f1_if_scorer_accepts(
    cli, extra_row, has_official_f1
):
    gold = write_file("gold.txt", format_tsv_rows("1 satire", "2 satire"))
    run = write_file("run.txt", format_tsv_rows("1 opinion", "1 satire", extra_row))
    result = cli("score", gold, run)
    assert result.code == 1
    assert "(code: conflict)" in result.err
    assert ("1.0000" in result.err) == has_official_f1
