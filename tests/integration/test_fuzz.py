"""Corrupted copies of valid files give a result or a `CheckThatError`, never another exception.

`pytest tests/integration/test_fuzz.py --hypothesis-profile=long` runs a longer, random search.
"""

import json
import shutil
from pathlib import Path

import pytest
from helpers import REPOSITORY_ROOT, format_tsv_rows, read_records, write_file, write_jsonl
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import checkthat
from checkthat.augment.alignment import read_xlwa
from checkthat.core.archives import build_zip
from checkthat.core.errors import CheckThatError
from checkthat.workflows.audit import audit
from checkthat.workflows.ensemble import ensemble

fuzz_settings = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

INSERTIONS = [
    *"\t\n\r ,;\"'[]{}:-.#=\\\x00\ufeff\u2028",
    *["", "0", "-1", "1e999", "NaN", "null", "true", "9" * 30, "9" * 5000, "²", "٣", "\\ud800"],
]
JSON_VALUES = [
    None,
    True,
    -1,
    0,
    0.5,
    10**30,
    float("nan"),
    "",
    "x",
    "\ud800",
    [],
    [[]],
    {},
    {"a": []},
]
SPAN_ROWS = format_tsv_rows("1 Doubt 0 10", "2 Slogans 5 9")
SCORED_ROWS = '# thresholds {"common": 0.2, "by_label": {"Doubt": 0.1}}\n' + format_tsv_rows(
    "1 Doubt 0 10 0.5"
)
TASK_FILE = 'name = "t"\nunit = "span"\nmax_bytes = 99\n[groups]\nA = ["Doubt", "Slogans"]\n'
RECIPE_FILE = 'base = "lexicon"\nseed = 1\n[spans]\nlongest = 2\n'


@st.composite
def corrupt_bytes(draw, valid):
    data = valid.encode() if isinstance(valid, str) else valid
    for _ in range(draw(st.integers(1, 3))):
        start, deleted_count = draw(st.integers(0, len(data))), draw(st.integers(0, 6))
        insertion = draw(st.sampled_from(INSERTIONS).map(str.encode) | st.binary(max_size=2))
        data = data[:start] + insertion + data[start + deleted_count :]
    return data


@st.composite
def corrupt_value(draw, value):
    """Draw the JSON `value` with a single nested value replaced or removed."""
    if not (isinstance(value, dict | list) and value and draw(st.integers(0, 5))):
        return draw(st.sampled_from(JSON_VALUES))
    copy = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if draw(st.integers(0, 7)):
        copy[key] = draw(corrupt_value(value[key]))
    else:
        del copy[key]
    return copy


def corrupt_json(value):
    return corrupt_bytes(json.dumps(value)) | corrupt_value(value).map(json.dumps)


def is_accepted(function, *arguments, **options):
    """Return whether `function` accepts the input. Only `CheckThatError` counts as a rejection."""
    try:
        result = function(*arguments, **options)
    except CheckThatError as error:
        assert str(error)  # noqa: PT017 (rejection is a valid result)
        return False
    if isinstance(result, checkthat.Report):
        assert json.loads(result.render("json"), parse_constant=pytest.fail) is not None
        return result.ok
    return True


@pytest.mark.parametrize(
    "valid",
    [
        SPAN_ROWS,
        format_tsv_rows("1 opinion", "2 satire"),
        format_tsv_rows("1 Morality,Economic", "2 "),
        format_tsv_rows("1 3 Doubt"),
    ],
    ids=["spans", "genre", "frames", "paragraphs"],
)
@fuzz_settings
@given(data=st.data())
def test_score_corrupted_run_raises_only_checkthat_error(cli, valid, data):
    gold, run = (
        write_file("gold.txt", valid),
        write_file("run.txt", data.draw(corrupt_bytes(valid))),
    )
    is_accepted(checkthat.score, gold, run)
    is_accepted(checkthat.score, run, gold)
    Path("fixed.txt").unlink(missing_ok=True)
    is_accepted(checkthat.validate, run, fix="fixed.txt")
    assert not Path("fixed.txt").exists() or is_accepted(checkthat.validate, "fixed.txt")


@fuzz_settings
@given(corrupt_bytes(SCORED_ROWS))
def test_fit_corrupted_scored_run_raises_only_checkthat_error(cli, data):
    if is_accepted(
        checkthat.fit, write_file("scored.txt", data), "run.txt", task="spans", force=True
    ):
        assert is_accepted(checkthat.validate, "run.txt", task="spans")
    is_accepted(
        ensemble, ["scored.txt", write_file("other.txt", SCORED_ROWS)], "both.txt", force=True
    )


@fuzz_settings
@given(corrupt_bytes(build_zip({"en.txt": SPAN_ROWS.encode(), "fr.txt": SPAN_ROWS.encode()})))
@example(build_zip({"en.txt": SPAN_ROWS.encode()}).replace(b"en.txt", b"\0n.txt"))
def test_validate_corrupted_zip_raises_only_checkthat_error(cli, data):
    if is_accepted(checkthat.validate, write_file("run.zip", data)):
        assert set(checkthat.Run.read("run.zip").rows) <= {
            ("1", "Doubt", 0, 10, 0, 1),
            ("2", "Slogans", 5, 9, 0, 1),
        }
    assert [path.name for path in Path().iterdir()] == ["run.zip"]


@fuzz_settings
@given(corrupt_json(read_records()[0] | {"source": {"language": "de", "id": 1}, "part": "dev"}))
def test_audit_corrupted_corpus_raises_only_checkthat_error(cli, data):
    is_accepted(audit, write_file("corpus.jsonl", data))


@fuzz_settings
@given(corrupt_bytes(TASK_FILE))
@example("unit = " + "9" * 5000)
def test_score_corrupted_task_file_raises_only_checkthat_error(cli, data):
    is_accepted(
        checkthat.score,
        write_file("gold.txt", SPAN_ROWS),
        "gold.txt",
        task=write_file("task.toml", data),
    )


@fuzz_settings
@given(corrupt_bytes(RECIPE_FILE))
@example(f'base = "{"9" * 5000}"')
def test_train_corrupted_recipe_raises_only_checkthat_error(cli, data):
    corpus = write_jsonl("corpus.jsonl", read_records()[:4])
    is_accepted(
        checkthat.train, corpus, "model", recipe=write_file("recipe.toml", data), force=True
    )


@fuzz_settings
@given(corrupt_json({"train": {"en": ["101"]}, "dev": {}, "test": {"en": ["102", "103"]}}))
def test_score_corrupted_split_raises_only_checkthat_error(cli, data):
    corpus, run = (
        write_jsonl("corpus.jsonl", read_records()[:4]),
        write_file("en.txt", format_tsv_rows("102 Doubt 0 9")),
    )
    is_accepted(checkthat.score, corpus, run, split=write_file("split.json", data))


@pytest.mark.parametrize("name", ["model.json", "state.json"])
@fuzz_settings
@given(data=st.data())
def test_submit_corrupted_model_raises_only_checkthat_error(cli, name, data):
    valid = REPOSITORY_ROOT / "tests" / "format1" / "lexicon"
    shutil.copytree(valid, "model", dirs_exist_ok=True)
    write_file(f"model/{name}", data.draw(corrupt_json(json.loads((valid / name).read_bytes()))))
    is_accepted(
        checkthat.submit,
        "model",
        write_jsonl("texts.jsonl", read_records()[:1]),
        "upload",
        force=True,
    )


@pytest.mark.parametrize(
    ("task_values", "card_values"),
    [
        ({"unit": None}, {}),
        ({"labels": [None]}, {}),
        ({}, {"texts": [[]]}),
        ({}, {"thresholds": {"common": float("nan"), "by_label": {}}}),
    ],
)
def test_predict_card_with_wrong_types_is_rejected(cli, task_values, card_values):
    shutil.copytree(REPOSITORY_ROOT / "tests" / "format1" / "lexicon", Path("model"))
    path = Path("model/model.json")
    card = json.loads(path.read_bytes())
    write_file(path, json.dumps(card | {"task": card["task"] | task_values} | card_values))
    assert not is_accepted(
        checkthat.predict, "model", write_jsonl("texts.jsonl", read_records()[:1])
    )


@fuzz_settings
@given(corrupt_bytes("a lie\tuna bugia\t0-0 1-1\nno\tno\t0-0\n"))
def test_read_xlwa_corrupted_file_raises_only_checkthat_error(cli, data):
    is_accepted(read_xlwa, write_file("test.tsv", data))
