"""Tests of `checkthat.formats.writer`."""

import pickle

import pytest
from helpers import SAMPLE_PATH
from hypothesis import given, settings
from hypothesis import strategies as st

import checkthat
from checkthat import Corpus, Row, Run, Task
from checkthat.core.records import RowKey, Thresholds
from checkthat.core.run import Runs
from checkthat.core.tasks import BASE_TASKS, list_task_names
from checkthat.formats.discovery import RunSource
from checkthat.formats.loader import load_run_file
from checkthat.formats.registry import get_row_format

ARTICLE_IDS = st.from_regex(r"[0-9]{1,19}|[a-z_@=]{3}[0-9]", fullmatch=True)


@st.composite
def draw_run(draw):
    """Draw a run of any built-in task, which is scored, filtered, or has no scores."""
    task = Task.read(draw(st.sampled_from(list_task_names())))
    kind = draw(st.sampled_from(["scored", "filtered", "plain"]))
    keys, rows = set(), []
    for article_id in draw(st.sets(ARTICLE_IDS, min_size=1, max_size=4)):
        key = RowKey(article_id)
        if task.unit == "segment":
            key = RowKey(article_id, paragraph=7) if task.numbered else RowKey(article_id, 3, 14)
        keys.add(key)
        min_size = int(kind == "scored" or task.unit == "span" or not task.multilabel)
        max_size = 3 if task.multilabel or kind == "scored" else 1
        for label in draw(
            st.sets(st.sampled_from(task.labels), min_size=min_size, max_size=max_size)
        ):
            row = key.make_row(label, 1.0 if kind == "plain" else draw(st.floats(0, 1)))
            if task.unit == "span":
                start = draw(st.integers(0, 10**10))
                row = row._replace(start=start, end=start + draw(st.integers(1, 99)))
            rows.append(row)
    thresholds = None
    if kind == "scored" and draw(st.booleans()):
        thresholds = Thresholds(draw(st.floats(0, 1)), {task.labels[0]: 0.25})
    return Run(task, tuple(rows), frozenset(keys), kind == "scored", thresholds)


def load_run(data, task):
    """Return the run in `data`, and the codes of its diagnostics."""
    (builder,) = load_run_file(RunSource("run", "und", data), task)
    return builder.build_run(), {group[0].code for group, _ in builder.diagnostics.iter_groups()}


@settings(max_examples=200)
@given(draw_run())
def test_serialize_run_then_load_returns_equal_run(run):
    loaded, codes = load_run(run.to_bytes(), run.task)
    assert codes == set()
    expected_rows = run.rows if run.scored else [row._replace(score=1) for row in run.rows]
    assert sorted(loaded.rows) == sorted(expected_rows)
    assert loaded.keys == run.keys
    assert loaded.scored == run.scored
    assert (loaded.thresholds or Thresholds()) == (run.thresholds or Thresholds())


@pytest.mark.parametrize("suffix", [".csv", ".json", ".jsonl", ".parquet", "DataFrame"])
@settings(max_examples=60)
@given(draw_run())
def test_serialize_run_table_then_load_returns_equal_run(suffix, run):
    table = run.to_dataframe() if suffix == "DataFrame" else Runs(en=run).to_table(suffix)
    loaded, codes = load_run(table, run.task)
    is_upload_suffix = suffix == get_row_format(run.task).suffix
    assert codes <= {"keys" if is_upload_suffix else "format"}  # only `validate` reports a format
    assert sorted(loaded.rows) == sorted(run.rows)
    assert loaded.keys == run.keys
    assert loaded.scored == run.scored
    for row in run.rows if run.thresholds else ():
        assert loaded.thresholds.get_threshold(row.label) == run.thresholds.get_threshold(row.label)


FRAGMENTS = [
    "1",
    "0.5",
    "Doubt",
    "satire",
    "id",
    "label",
    "٣",
    "# thresholds ",
    "{}",
    *'\t,; "\n\r#\ufeff',
]


@given(st.lists(st.sampled_from(FRAGMENTS)).map("".join))
def test_load_run_file_arbitrary_text_serializes_without_diagnostics(text):
    for task in BASE_TASKS.values():
        run, _ = load_run(text.encode(), task)
        loaded, codes = load_run(run.to_bytes(), task)
        assert sorted(loaded.rows) == sorted(run.rows)
        assert codes == set()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    directory = tmp_path_factory.mktemp("writer") / "model"
    checkthat.train(SAMPLE_PATH, directory, recipe="lexicon")
    return directory


def test_predict_table_with_reserved_user_columns_reads_back_equal(cli, model):
    user_columns = {
        "quote": "x",
        "pred": "y",
        "doc_id": "z",
        "tags": "[1]",
        "type": "t",
        "scored": "true",
    }
    news = Corpus.read(SAMPLE_PATH, languages="en").to_dataframe()[["id", "text"]]
    run = checkthat.predict(model, news.assign(**user_columns), "spans.csv")
    assert len(run.rows) > 5
    assert sorted(Run.read("spans.csv").rows) == sorted(run.rows)
    assert pickle.loads(pickle.dumps(run)).to_dataframe().equals(run.to_dataframe())


@pytest.mark.parametrize("filename", ["s.csv", "s.jsonl", "s.json", "s.parquet"])
def test_score_table_from_predict_equals_upload_without_note(cli, model, filename):
    results = []
    for output in ("upload", filename):
        assert cli("predict", model, SAMPLE_PATH, "-o", output).code == 0
        results.append(cli("score", SAMPLE_PATH, output))
    assert results[0].code == 0
    assert results[1] == results[0]


def test_to_dataframe_filtered_run_declares_that_it_is_not_scored():
    frame = Run("spans", [Row("1", "Doubt", 0, 5, score=0.5)]).to_dataframe()
    assert frame["scored"].tolist() == [False]
