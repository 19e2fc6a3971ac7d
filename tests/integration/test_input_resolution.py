"""Commands resolve the task, part, language and ids of their inputs consistently."""

import csv
import re
import zipfile
from pathlib import Path

import pytest
from helpers import (
    JSON,
    LEXICON,
    format_tsv_rows,
    make_lies_records,
    read_records,
    write_file,
    write_jsonl,
)

import checkthat


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Return the directory of a model that tags `lies` as Doubt."""
    directory = tmp_path_factory.mktemp("lies")
    checkthat.train(
        write_jsonl(directory / "c.jsonl", make_lies_records(range(20))),
        directory / "m",
        recipe="lexicon",
    )
    return directory / "m"


def count_training_articles(result):
    assert result.code == 0, result.err
    return sum(result.json["training"][key] for key in ("articles", "held_out"))


def test_predict_csv_reads_one_article_per_row(cli, model):
    write_file(
        "news.csv",
        "id,text\n" + "".join(f'{number},"All lies, {number}"\n' for number in range(2000)),
    )
    assert cli("predict", model, "news.csv", "-o", "run.txt").code == 0
    assert set(Path("run.txt").read_text().splitlines()) == {
        f"{number}\tDoubt\t4\t8" for number in range(2000)
    }


@pytest.mark.parametrize(
    "data",
    [
        "hf",
        "all.jsonl",
        "sub",
    ],
)
def test_train_with_named_parts_excludes_dev_and_test(cli, data):
    all_records = []
    for first_id, name in ((0, "train"), (100, "validation"), (200, "test")):
        records = make_lies_records(range(first_id, first_id + 20))
        write_jsonl(f"hf/{name}.jsonl", records)
        write_jsonl(f"sub/{name}/data-00000.jsonl", records)
        all_records += [record | {"split": name} for record in records]
    write_file("hf/dataset_info.json", '{"description": "", "features": {}}')
    write_jsonl("all.jsonl", all_records)
    assert count_training_articles(cli("train", *data.split(), *LEXICON, "-o", "m", *JSON)) == 20


@pytest.mark.parametrize("arguments", ["train hf", "split hf/train.jsonl hf/holdout.jsonl"])
def test_command_with_file_of_ambiguous_part_fails(cli, arguments):
    write_jsonl("hf/train.jsonl", make_lies_records(range(20)))
    write_jsonl("hf/holdout.jsonl", make_lies_records(range(20, 30)))
    result = cli(*arguments.split(), "-o", "out")
    assert result.code == 1
    assert "part of 'hf/holdout.jsonl'" in result.err


def test_commands_with_ids_repeated_across_parts_keep_parts_separate(cli):
    write_jsonl("data/train.jsonl", make_lies_records(range(1, 21)))
    write_jsonl("data/dev.jsonl", make_lies_records(range(1, 11), "More lies"))
    assert count_training_articles(cli("train", "data", *LEXICON, "-o", "m", *JSON)) == 20
    cli("predict", "m", "data", "--part", "dev", "-o", "run")
    result = cli("score", "data", "run")
    assert result.code == 2
    assert "--part" in result.err
    assert cli("score", "data", "run", "--part", "dev", *JSON).json["f1"] == 1
    result = cli("split", "data", "--test-share", 0.1, "-o", "s.json", *JSON)
    part_sizes = result.json["articles"]["en"]
    assert sum(part_sizes.values()) == 30
    cli("predict", "m", "data", "--split", "s.json", "-o", "again")
    assert (
        cli("score", "data", "again", "--split", "s.json", *JSON).json["support"]
        == part_sizes["test"]
    )


def test_train_with_ids_repeated_across_corpora_uses_all_articles(cli):
    paths = (
        write_jsonl("a.jsonl", make_lies_records(range(20))),
        write_jsonl("b.jsonl", make_lies_records(range(20), "More lies")),
    )
    assert count_training_articles(cli("train", *paths, *LEXICON, "-o", "m", *JSON)) == 40


@pytest.mark.parametrize(
    ("directory", "language"),
    [
        ("ml/texts", "und"),
        ("cv", "und"),
        ("try-it/texts", "und"),
        ("to/do", "und"),
        ("pt/texts", "pt"),
    ],
)
def test_predict_directory_name_infers_only_task_languages(cli, model, directory, language):
    write_file(f"{directory}/a.txt", "lies")
    assert list(checkthat.predict(model, directory)) == [language]
    assert list(checkthat.predict(model, f"{directory}/a.txt", languages="en")) == ["en"]


def test_commands_with_in_memory_run_use_its_task(cli):
    task = write_file("mine.toml", 'base = "spans"\nmetric = "exact"\nmax_bytes = 30')
    gold = write_jsonl("c.jsonl", make_lies_records(range(20)))
    checkthat.train(gold, "m", recipe="lexicon", task=task)
    run = checkthat.predict("m", gold)
    assert checkthat.score(gold, run)["metric"] == "exact"
    assert checkthat.score(gold, run)["f1"] == 1
    assert checkthat.score(gold, run.to_dataframe())["task"] == "mine"
    assert checkthat.fit(checkthat.predict("m", gold, scores=True), "up")["max_bytes"] == 30
    assert not checkthat.validate(run).ok


@pytest.mark.parametrize("output", [None, "run"])
def test_predict_returns_model_scores(cli, model, output):
    (row,) = checkthat.predict(model, ["lies"], output)["und"].rows
    assert row.score == round(18 / 19, 4)  # tagged in all 18 training texts, over scores more


def test_commands_preserve_corpus_ids(cli, model):
    ids = ["0", "007", "7", "a.txt", "article0"]
    write_jsonl("c.jsonl", make_lies_records(ids))
    cli("predict", model, "c.jsonl", "--scores", "-o", "scored.txt")
    cli("fit", "scored.txt", "-o", "run.txt")
    assert Path("run.txt").read_text() == format_tsv_rows(*(f"{name} Doubt 5 9" for name in ids))
    assert cli("score", "c.jsonl", "run.txt", *JSON).json["f1"] == 1
    assert cli("validate", "run.txt", "--articles", "c.jsonl").code == 0


def test_submit_and_score_keep_language_tags_distinct(cli, model):
    tags = {"pt-BR": "pt-BR", "pt_pt": "pt-PT", "ckb": "ckb", "fil": "fil", "xmf": "xmf"}
    tags |= {"zh-Hant": "zh-Hant", "eng": "en"}
    write_jsonl("c.jsonl", [make_lies_records([1], language=tag)[0] for tag in tags])
    assert cli("submit", model, "c.jsonl", "-o", "up").code == 0
    cli("convert", "c.jsonl", "-o", "directory")
    for gold in ("c.jsonl", "directory"):
        by_language = cli("score", gold, "up/submission.zip", *JSON).json["by_language"]
        assert {code: scores["f1"] for code, scores in by_language.items()} == dict.fromkeys(
            tags.values(), 1
        )


@pytest.mark.parametrize("languages", [["en"], ["en", "fr"]])
def test_predict_output_suffix_selects_format(cli, model, languages):
    write_jsonl("c.jsonl", [make_lies_records([1], language=tag)[0] for tag in languages])
    for name in ("spans.csv", "spans.jsonl", "out", "out.zip"):
        assert cli("predict", model, "c.jsonl", "-o", name).code == 0
        assert cli("score", "c.jsonl", name, *JSON).json["f1"] == 1
    table = list(csv.DictReader(Path("spans.csv").read_text().splitlines()))
    assert [(row["language"], row["text"]) for row in table] == [(tag, "lies") for tag in languages]
    assert [record["start"] for record in read_records("spans.jsonl")] == [5] * len(languages)
    names = [f"{code}.txt" for code in languages]
    assert sorted(path.name for path in Path("out").glob("*.txt")) == names
    assert zipfile.ZipFile("out.zip").namelist() == names


def test_commands_report_each_skipped_file(cli, model, caplog):
    for name in ("article1.txt", "article2.TXT", "article3.md"):
        write_file(f"texts/{name}", "lies")
    assert checkthat.predict(model, "texts")["und"].article_ids == {"1", "2"}
    assert "skipped article3.md" in caplog.text
    write_jsonl("data/train.jsonl", make_lies_records(range(10)))
    write_jsonl("data/train2.JSONL", make_lies_records(range(10, 20)))
    assert count_training_articles(cli("train", "data", *LEXICON, "-o", "m", *JSON)) == 20
    write_file("up/en.txt", format_tsv_rows("1 Doubt 0 4"))
    write_file("up/pt.pred", format_tsv_rows("2 Doubt 0 4"))
    assert "pt.pred" in cli("validate", "up").out
    assert cli("validate", "up", "--fix", "fixed").code == 1


def test_predict_ignores_invalid_gold_and_warns_about_empty_text(cli, model):
    news = [{"id": 1, "text": "lies", "labels": ["sport"]}, {"id": 2, "text": None, "labels": 7}]
    result = cli("predict", model, write_jsonl("news.jsonl", news), "-o", "run.txt")
    assert result.code == 0
    assert Path("run.txt").read_text() == format_tsv_rows("1 Doubt 0 4")
    assert re.search(r"news.jsonl:2: .*code: empty-text", result.err)
