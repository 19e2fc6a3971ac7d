"""Tests of `checkthat.models.model`."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest
from helpers import SAMPLE_PATH, read_records, write_file, write_jsonl
from model_helpers import (
    FORMAT1_DIRECTORY,
    MEMORIZED_RECORD,
    MEMORIZED_SPANS,
    MEMORIZED_TEXT,
    predict_phrases,
    sort_spans,
    write_task_file,
)

import checkthat
from checkthat import CheckThatError, Run
from checkthat.core.records import Article, Row

TAGGER_DIRECTORY = FORMAT1_DIRECTORY / "tagger"


@pytest.fixture(scope="module")
def tagger():
    return checkthat.load(TAGGER_DIRECTORY)


def test_call_single_text_returns_spans_with_text_and_score(tagger):
    spans = tagger(MEMORIZED_TEXT, language="en")
    assert [(span.start, span.end, span.label) for span in spans] == MEMORIZED_SPANS
    assert [span.text for span in spans] == [
        MEMORIZED_TEXT[start:end] for start, end, _ in MEMORIZED_SPANS
    ]
    assert all(0.97 < span.score <= 1 for span in spans)


@pytest.mark.parametrize("collection_type", [list, tuple, iter, pd.Series])
def test_call_multiple_texts_returns_list_per_text(tagger, collection_type):
    span_lists = tagger(collection_type([MEMORIZED_TEXT, "", " \n"]))
    assert list(map(sort_spans, span_lists)) == [MEMORIZED_SPANS, [], []]


def test_call_lone_surrogate_preserves_offsets(tagger):
    assert sort_spans(tagger(MEMORIZED_TEXT + "\ud83d", threshold=0.5))[0] == MEMORIZED_SPANS[0]


def test_call_threshold_argument_overrides_card_thresholds(tmp_path):
    checkthat.train(SAMPLE_PATH, tmp_path / "model", recipe="lexicon")
    model = checkthat.load(tmp_path / "model")
    # A phrase that occurs once, and is labelled there, scores 1 / (1 + 1).
    assert [span.score for span in model("Greedy bureaucrats", threshold=0.5)] == [0.5]
    assert model("Greedy bureaucrats", threshold=0.6) == []


@pytest.mark.parametrize(
    ("arguments", "expected_pattern"),
    [
        ({"text": None}, "NoneType"),
        ({"text": b"lies"}, "bytes"),
        ({"text": ["lies", float("nan")]}, "float"),
        ({"text": pd.DataFrame({"text": ["lies"]})}, "DataFrame"),
        ({"text": "lies", "language": 7}, "language=.*'7'"),
        ({"text": "lies", "language": "no such thing"}, "no such thing"),
        ({"text": "lies", "threshold": "high"}, "threshold=.*'high'"),
        ({"text": "lies", "threshold": 50}, "threshold=.*'50'"),
    ],
)
def test_call_invalid_argument_raises_error_with_value(tagger, arguments, expected_pattern):
    with pytest.raises(CheckThatError, match=expected_pattern):
        tagger(**arguments)


def test_call_frames_model_labels_whole_text():
    spans = checkthat.load(FORMAT1_DIRECTORY / "probe")(MEMORIZED_TEXT, "en")
    frames = sorted(MEMORIZED_RECORD["frames"])
    assert sort_spans(spans) == [(0, len(MEMORIZED_TEXT), frame) for frame in frames]


def test_call_genre_model_returns_top_label_above_threshold(tmp_path):
    genres = ["satire"] * 3 + ["opinion"]
    records = [{"id": index, "text": str(index), "genre": genres[index % 4]} for index in range(40)]
    checkthat.train(write_jsonl(tmp_path / "a.jsonl", records), tmp_path / "m", recipe="majority")
    model = checkthat.load(tmp_path / "m")
    assert sort_spans(model("news")) == [(0, 4, "satire")]
    assert model("news", threshold=0.9) == []


def test_serving_paragraphs_task_labels_lines_with_own_threshold(tagger):
    paragraph_model = tagger.serving("paragraphs")
    lines = MEMORIZED_TEXT.split("\n")
    assert predict_phrases(paragraph_model, MEMORIZED_TEXT, 0.9) == {
        (lines[MEMORIZED_TEXT.count("\n", 0, start)], label) for start, _, label in MEMORIZED_SPANS
    }
    assert paragraph_model.card.thresholds.common == 0.995945
    assert tagger.card.thresholds.common == 0.9793
    assert sort_spans(paragraph_model.serving("spans")(MEMORIZED_TEXT)) == MEMORIZED_SPANS


@pytest.mark.parametrize("task", ["genre", "frames"])
def test_serving_unrelated_task_raises_error(tagger, task):
    with pytest.raises(CheckThatError, match=task):
        tagger.serving(task)


def test_serving_span_model_maps_labels_and_units(cli, tiny_model, caplog):
    aliases = ["Name_Calling-Labeling", "Loaded_Language"]
    text = read_records()[0]["text"] + "\nthe vote"
    model = checkthat.load(tiny_model)
    phrases = {phrase for phrase, label in predict_phrases(model, text) if label in aliases}
    assert phrases

    span_task = write_task_file("a", "span", ["New", "Rude"], Rude=aliases)
    span_model = checkthat.load(tiny_model, task=span_task)
    assert predict_phrases(span_model, text) == {(phrase, "Rude") for phrase in phrases}
    assert "New" in caplog.text
    lines = {line for line in text.split("\n") if any(phrase in line for phrase in phrases)}
    segment_model = span_model.serving(write_task_file("b", "segment", ["Rude"], Rude=aliases))
    assert predict_phrases(segment_model, text, 0.9) == {(line, "Rude") for line in lines}
    article_model = span_model.serving(write_task_file("c", "article", ["Rude"], Rude=aliases))
    assert predict_phrases(article_model, text) == {(text, "Rude")}


def test_load_model_instance_reads_no_files(tmp_path):
    model = checkthat.load(shutil.copytree(TAGGER_DIRECTORY, tmp_path / "model"))
    shutil.rmtree(tmp_path / "model")
    assert checkthat.load(model) is model
    assert sort_spans(model(MEMORIZED_TEXT)) == MEMORIZED_SPANS
    assert checkthat.load(model, task="paragraphs")(MEMORIZED_TEXT, threshold=0.9)


def test_load_without_int8_uses_float_weights(tagger):
    float_model = checkthat.load(tagger, int8=False)
    assert tagger.card.recipe.int8
    assert not float_model.card.recipe.int8
    assert sort_spans(float_model(MEMORIZED_TEXT, threshold=0.5)) == MEMORIZED_SPANS


def test_load_cpu_device_keeps_int8():
    assert checkthat.load(TAGGER_DIRECTORY, device="cpu").card.recipe.int8


def test_load_unavailable_device_raises_error():
    with pytest.raises(CheckThatError, match="cuda:99"):
        checkthat.load(TAGGER_DIRECTORY, device="cuda:99")


def test_load_missing_extra_names_package_and_card_still_loads(cli):
    for library in ("torch", "onnxruntime", "sklearn", "sentencex"):
        write_file(f"{library}.py", f"raise ModuleNotFoundError(name='{library}')")
    script = (
        "import checkthat, sys; from checkthat.models.model import load_card\n"
        "print(load_card(sys.argv[1]).task.name); checkthat.load(sys.argv[1])"
    )
    command = [sys.executable, "-c", script, TAGGER_DIRECTORY]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == "spans\n"
    assert "onnxruntime" in result.stderr.splitlines()[-1]
    assert "checkthat[models]" in result.stderr.splitlines()[-1]


def test_compute_threshold_factors_regional_variant_counts_as_seen(tagger):
    articles = [Article("1", language, "vote " * 20_000) for language in ("en-GB", "pt-BR")]
    rows = [Row("1", "Doubt", 0, 4, score=tagger.card.thresholds.get_threshold("Doubt") / 2)]
    runs = {article.language: Run("spans", rows, texts=[article]) for article in articles}
    assert tagger.compute_threshold_factors(runs) == {"en-GB": 1, "pt-BR": 0.5}


def test_predict_spans_are_independent_of_other_texts_and_length(tiny_model):
    model = checkthat.load(tiny_model)
    short_text = read_records()[0]["text"]
    long_text = (short_text.replace("\n", " ") * 2500)[:500_000]
    texts = [short_text, "", " \n", long_text]
    articles = [Article(str(index), "en", text) for index, text in enumerate(texts)]
    run = model.predict(articles)["en"]
    assert run.select_articles({"0"}).rows == model.predict(articles[:1])["en"].rows != ()
    assert max(row.end for row in run.rows) > 499_000
    assert not any(
        long_text[row.start].isspace() or long_text[row.end - 1].isspace()
        for row in run.select_articles({"3"}).rows
    )


def test_compute_threshold_factors_adapts_only_on_large_sets(cli, tiny_model, monkeypatch):
    def submit_and_get_factors(output, *options):
        result = cli("submit", tiny_model, SAMPLE_PATH, "-o", output, "--format", "json", *options)
        return [result.json["files"][language]["adaptation"] for language in ("en", "ru")]

    assert submit_and_get_factors("small") == [1, 1]
    monkeypatch.setattr("checkthat.models.model.MIN_TOKENS_TO_ADAPT", 10)
    seen_factor, unseen_factor = submit_and_get_factors("large")
    assert seen_factor > 0.9 > unseen_factor
    assert submit_and_get_factors("off", "--no-adapt") == [1, 1]


def test_compute_threshold_factors_seen_language_with_low_scores_keeps_threshold(
    tiny_model, caplog
):
    model = checkthat.load(tiny_model)
    articles = [Article("1", language, "vote " * 20_000) for language in ("en", "fr")]
    rows = [Row("1", "Doubt", 0, 4, score=model.card.thresholds.common / 4)]
    runs = {article.language: Run("spans", rows, texts=[article]) for article in articles}
    with caplog.at_level("INFO", "checkthat"):
        assert model.compute_threshold_factors(runs) == {"en": 1, "fr": 0.25}
    (message,) = caplog.messages
    assert message.startswith("fr")
    assert "0.25" in message
