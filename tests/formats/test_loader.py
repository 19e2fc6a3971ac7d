"""Tests of `checkthat.formats.loader`."""

import json
from pathlib import Path

import pytest
from helpers import format_tsv_rows, write_file
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import checkthat
from checkthat import CheckThatError, Corpus, Row, Run

GOLD = format_tsv_rows("1 Doubt 0 5", "2 Slogans 3 9")


@pytest.mark.parametrize(
    "text",
    [
        ',id,technique,start,end,text\n0,1,Doubt,0,5,"Lies,\nlies"\n1,2,Slogans,3,9,x\n',
        ",0,1,2,3\n0,1,Doubt,0,5\n1,2,Slogans,3,9\n",
        "end\tstart\tnote\tid\tlabel\n5\t0\t\t1\tDoubt\n9\t3\tsure\t2\tSlogans\n",
        json.dumps(
            [
                {"id": 1, "labels": [{"technique": "Doubt", "start": 0, "end": 5}]},
                {"id": "2", "labels": [{"label": "Slogans", "start": 3, "end": 9}]},
            ],
            indent=2,
        ),
        '{"id": 1, "label": "Doubt", "start": 0, "end": 5}\n'
        '{"id": 2, "label": "Slogans", "start": 3, "end": 9}',
    ],
)
def test_score_table_or_json_run_equals_tsv_run(cli, text):
    assert checkthat.score(write_file("gold.txt", GOLD), write_file("run.txt", text))["f1"] == 1
    assert checkthat.validate("run.txt", fix="clean.txt").ok
    assert Path("clean.txt").read_text() == GOLD


def test_validate_file_over_size_limit_fails(cli):
    line = "1234567\tDoubt\t10\t20\n"
    assert len(line) * 40_000 == 800_000
    assert checkthat.validate(write_file("run.txt", line * 40_000)).ok
    report = checkthat.validate(write_file("run.txt", "1" + line * 40_000))
    assert not report.ok
    assert report["problems"][0]["code"] == "size"
    assert "800,001" in report["problems"][0]["cause"]


def test_validate_touching_spans_warns(cli):
    text = format_tsv_rows(*(f"1 Doubt {start} {start + 1}" for start in range(9)))
    report = checkthat.validate(write_file("run.txt", text))
    assert report.ok
    assert [problem["code"] for problem in report["problems"]] == ["touching-spans"]


def test_score_in_memory_run_with_threshold_filters_rows(cli):
    gold = write_file("gold.txt", format_tsv_rows("1 Doubt 4 21"))
    run = Run("spans", [Row("1", "Doubt", 4, 21, score=0.9), Row("1", "Doubt", 0, 1, score=0.1)])
    assert checkthat.score(gold, run)["f1"] == pytest.approx(2 / 3)
    assert checkthat.score(gold, run, threshold=0.5)["f1"] == 1


def test_score_list_of_records_equals_file(cli):
    records = [{"id": 1, "labels": [(0, 5, "Doubt")]}, {"id": 2, "labels": [(3, 9, "Slogans")]}]
    assert checkthat.score(write_file("gold.txt", GOLD), records)["f1"] == 1


def test_score_text_passed_as_path_raises_error(cli):
    with pytest.raises(CheckThatError, match="'word word"):
        Corpus.read("word " * 99)
    with pytest.raises(CheckThatError, match=r"'1\\tDoubt"):
        checkthat.score(write_file("gold.txt", GOLD), GOLD * 99)


# Ids 1 and 2 are in dev, and 3 and 4 in test. Ids 1 and 3 are English, and 2 and 4 French.
CORPUS = [
    {"id": str(number), "language": language, "part": part, "text": f"Such lies {number}"}
    | {"labels": [{"start": 5, "end": 9, "technique": "Doubt"}]}
    for number, language, part in [
        (1, "en", "dev"),
        (2, "fr", "dev"),
        (3, "en", "test"),
        (4, "fr", "test"),
    ]
]
LABEL_NAMES = st.sampled_from(["Doubt", "Smears", "satire", "Economic", "true", "Propaganda"])
RUN_RECORDS = st.fixed_dictionaries(
    {"id": st.sampled_from(["1", "2", "3", "4", "3.txt"])},
    optional={
        "start": st.just(5),
        "end": st.just(9),
        "paragraph": st.just(1),
        "language": st.sampled_from(["en", "fr", "pl"]),
        "part": st.just("dev"),
        "task": st.just("genre"),
        **dict.fromkeys(["label", "pred", "guess"], LABEL_NAMES),
    },
)
VALID_RECORDS = st.builds(
    lambda number: {"id": number, "label": "Doubt", "start": 5, "end": 9}, st.integers(1, 4)
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    records=st.lists(RUN_RECORDS | VALID_RECORDS, min_size=1, max_size=2),
    form=st.sampled_from(["jsonl", "tsv", "scored"]),
    stem=st.sampled_from(["run", "en", "dev", "genre_fr"]),
    is_lenient=st.booleans(),
)
def test_score_any_run_retains_task_part_and_languages(cli, records, form, stem, is_lenient):
    gold = write_file("gold.jsonl", "\n".join(map(json.dumps, CORPUS)))
    lines = [json.dumps(record) for record in records]
    if form != "jsonl":
        lines = ["\t".join(map(str, record.values())) for record in records]
    if form == "scored":
        lines = [
            '# thresholds {"common": 0, "task": "semeval2020-si"}',
            *(f"{line}\t1" for line in lines),
        ]
    run = write_file(f"{stem}.txt", "\n".join(lines) + "\n")
    try:
        report = checkthat.score(gold, run, part="test", languages="en,fr", lenient=is_lenient)
    except CheckThatError:
        return
    assert report["task"] == "spans"
    assert {language: scores["support"] for language, scores in report["by_language"].items()} == {
        "en": 1,
        "fr": 1,
    }
    has_test_article = any(str(record["id"])[0] in "34" for record in records)
    assert has_test_article or report["f1"] == 0


def test_run_read_with_articles_none_returns_rows(cli):
    run = Run.read(write_file("run.txt", GOLD), articles=None)
    assert run.rows == (Row("1", "Doubt", 0, 5), Row("2", "Slogans", 3, 9))
