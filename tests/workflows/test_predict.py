"""Tests of `checkthat.workflows.predict`."""

import pickle
import tracemalloc
from itertools import islice
from pathlib import Path

import pytest
from helpers import SAMPLE_PATH, read_records, write_file, write_jsonl
from model_helpers import read_tree, write_lies_corpus

import checkthat
from checkthat.formats import table_chunks
from checkthat.models.model import Model
from checkthat.workflows.shared import prediction_journal, prediction_store


@pytest.fixture
def lexicon_model(cli):
    """Train a model that labels the word "lies"."""
    checkthat.train(write_lies_corpus("train.jsonl", range(20)), "model", recipe="lexicon")
    return "model"


@pytest.fixture
def interrupt_predict(cli, monkeypatch):
    """Return a function that runs `predict`, and interrupts it after some articles."""
    stream_runs = Model.stream_runs
    monkeypatch.setattr(prediction_journal, "SAVE_INTERVAL_SECONDS", 0)

    def run_until_interrupt(article_count, *arguments):
        def stream_and_interrupt(model, articles):
            yield from islice(stream_runs(model, articles), article_count)
            raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(Model, "stream_runs", stream_and_interrupt)
            assert cli("predict", *arguments).code == 130

    return run_until_interrupt


@pytest.mark.parametrize("output", ["run", "run.zip"])
@pytest.mark.parametrize("scores", [False, True])
def test_predict_written_run_equals_returned_run(tmp_path, tiny_model, output, scores):
    expected = checkthat.predict(tiny_model, SAMPLE_PATH, scores=scores)
    returned = checkthat.predict(tiny_model, SAMPLE_PATH, tmp_path / output, scores=scores)
    assert list(returned) == ["bg", "de", "en", "fr", "ru"]
    assert returned == expected
    assert pickle.loads(pickle.dumps(returned)) == expected
    assert returned.to_dataframe().equals(expected.to_dataframe())
    if output == "run":
        assert (tmp_path / "run" / "en.txt").read_bytes() == expected["en"].to_bytes()


@pytest.mark.parametrize("output", ["run.txt", "run.csv"])
def test_predict_peak_memory_is_independent_of_input_size(lexicon_model, monkeypatch, output):
    monkeypatch.setattr(table_chunks, "BATCH_SIZE", 20)
    monkeypatch.setattr(prediction_store, "_BATCH_CHARACTERS", 20_000)

    def measure_peak_bytes(row_count):
        rows = "".join(f"{index},Such lies {index},{index:01000}\n" for index in range(row_count))
        path = write_file(f"{row_count}.csv", "id,text,note\n" + rows)
        tracemalloc.start()
        checkthat.predict(lexicon_model, path, f"{row_count}-{output}")
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    measure_peak_bytes(50)  # imports
    # The readers buffer about 2,000 rows. Beyond that, only the set of ids may grow.
    assert measure_peak_bytes(4200) - measure_peak_bytes(2200) < 2000 * 400


@pytest.mark.parametrize("output", ["run.csv", "run.txt", "run/"])
def test_predict_resume_predicts_only_remaining_articles(
    cli, lexicon_model, interrupt_predict, output
):
    arguments = lexicon_model, write_lies_corpus("news.jsonl", range(100, 130)), "--scores", "-o"
    cli("predict", *arguments, f"whole/{output}")
    interrupt_predict(10, *arguments, f"resumed/{output}")
    (journal_path,) = Path("resumed").rglob("predictions.jsonl")
    journal_path.write_bytes(journal_path.read_bytes() + b'[["110", "Dou')  # as after a kill
    interrupt_predict(5, *arguments, f"resumed/{output}", "--resume")
    assert "15 of 30" in cli("predict", *arguments, f"resumed/{output}", "--resume").err
    assert sorted(read_tree("resumed").values()) == sorted(read_tree("whole").values())


@pytest.mark.parametrize("change", ["text", "threshold", "model"])
def test_predict_resume_with_other_inputs_is_rejected(
    cli, lexicon_model, interrupt_predict, change
):
    arguments = [lexicon_model, write_lies_corpus("news.jsonl", range(100, 130)), "-o", "run.txt"]
    interrupt_predict(10, *arguments)
    assert "--resume" in cli("predict", *arguments).err
    if change == "text":
        write_lies_corpus("news.jsonl", range(100, 130), text="Other lies")
    elif change == "threshold":
        arguments += ["--threshold", 0.999]
    else:
        checkthat.train(SAMPLE_PATH, lexicon_model, recipe="lexicon", force=True)
    assert cli("predict", *arguments, "--resume").code == 1
    assert cli("predict", *arguments, "--force").code == 0
    assert not Path("run.txt.partial").exists()


@pytest.mark.parametrize("output", ["t.csv", "t.jsonl"])
def test_predict_table_contains_no_test_gold(cli, lexicon_model, output):
    gold = {"labels": [{"start": 0, "end": 4, "technique": "Slogans"}], "genre": "satire"}
    write_lies_corpus("test.jsonl", [1], part="test", outlet="Herald", **gold)
    assert cli("predict", lexicon_model, "test.jsonl", "-o", output).code == 0
    table = Path(output).read_text()
    assert "Herald" in table
    assert "Slogans" not in table
    assert "satire" not in table


def test_predict_file_with_parts_uses_last_part_and_each_article_once(cli, lexicon_model):
    parts = {"1": "train", "2": "dev", "3": "dev"}
    records = [{"id": key, "text": "Such lies", "part": part} for key, part in parts.items()]
    write_jsonl("news.jsonl", [*records, records[0] | {"part": "dev"}, records[0] | {"id": "4"}])
    cli("predict", lexicon_model, "news.jsonl", "-o", "run.txt")
    assert [line[0] for line in Path("run.txt").read_text().splitlines()] == ["1", "2", "3"]


def test_predict_different_texts_with_one_id_are_rejected(cli, lexicon_model):
    for name in ("a", "b"):
        write_jsonl(f"news/{name}.jsonl", [{"id": "77", "text": f"Such lies {name}"}])
    result = cli("predict", lexicon_model, "news", "-o", "run.txt")
    assert result.code == 1
    assert "77" in result.err


def test_predict_span_model_with_paragraphs_task_labels_paragraphs(cli, tiny_model):
    english = SAMPLE_PATH, "--languages", "en"
    cli("predict", tiny_model, *english, "--task", "paragraphs", "-o", "run.txt")
    cli("convert", *english, "--paragraphs", "-o", "gold.txt")
    assert checkthat.score("gold.txt", "run.txt")["f1"] > 0.9


def test_predict_unsupported_task_is_usage_error(cli, lexicon_model):
    assert cli("predict", lexicon_model, SAMPLE_PATH, "--task", "genre", "-o", "run").code == 2


def test_predict_overfitted_model_returns_its_gold(cli, tiny_model):
    result = cli("predict", tiny_model, SAMPLE_PATH, "--languages", "en", "-o", "run.txt")
    assert "12 of these 12" in result.err
    assert checkthat.score(SAMPLE_PATH, "run.txt", languages="en", metric="exact")["f1"] > 0.9
    assert {path.suffix for path in tiny_model.rglob("*.*")} == {".json", ".md", ".safetensors"}


def test_predict_equals_fit_of_its_scored_run(cli, tiny_model):
    cli("predict", tiny_model, SAMPLE_PATH, "-o", "plain")
    cli("predict", tiny_model, SAMPLE_PATH, "-o", "scored", "--scores")
    assert cli("fit", "scored", "-o", "fitted").code == 0
    for filename in ("en.txt", "bg.txt"):
        assert Path("fitted", filename).read_bytes() == Path("plain", filename).read_bytes()
    assert Path("scored/en.txt").read_text().startswith("# thresholds")


def test_predict_text_option_shows_escaped_spans(cli, tiny_model):
    result = cli("predict", tiny_model, "--text", read_records()[0]["text"] + " \x1b[2J[/bold]")
    assert "Loaded_Language" in result.out
    assert "\\x1b[2J[/bold]" in result.out
