"""Tests of `checkthat.workflows.shared.mixture`."""

import pytest
from helpers import (
    LEXICON,
    SAMPLE_PATH,
    read_card_json,
    read_records,
    write_file,
    write_jsonl,
    write_semeval_corpus,
)
from model_helpers import (
    FAST_SETTINGS,
    FROZEN_SETTINGS,
    generate_records,
    join_as_segments,
    predict_phrases,
    write_lies_corpus,
    write_task_file,
)

import checkthat
from checkthat import CheckThatError
from checkthat.core.records import Article
from checkthat.core.tasks import Task
from checkthat.core.text import fingerprint_text


def to_paragraph_records(records):
    return [
        {
            "id": f"p{record['id']}",
            "language": "en",
            "text": record["text"],
            "paragraphs": {"1": [span["technique"] for span in record["labels"]]},
        }
        for record in records
    ]


def test_train_named_files_are_used_whatever_their_names(cli):
    write_semeval_corpus("bundle")
    for name, offset in (("ArMPro_span_test", 0), ("araieval24_task1_dev", 10)):
        records = [
            {"id": number, "text": f"هذه أكاذيب {offset + number}", "labels": [[4, 10, "Doubt"]]}
            for number in range(10)
        ]
        write_jsonl(f"arabic/{name}.jsonl", records)
    paths = "arabic/ArMPro_span_test.jsonl", "arabic/araieval24_task1_dev.jsonl"
    assert cli("train", "bundle", *paths, "-o", "model", *LEXICON).code == 0
    assert read_card_json("model")["languages"] == ["ar", "de", "en"]
    assert len(read_card_json("model")["texts"]) == 17 + 20


def test_train_named_file_of_only_dev_records_is_used(cli):
    write_semeval_corpus("bundle")
    cli("convert", "bundle", "--part", "dev", "--languages", "en", "-o", "more.jsonl")
    assert cli("train", "bundle", "more.jsonl", "-o", "model", *LEXICON).code == 0
    assert len(read_card_json("model")["texts"]) == 17 + 3


@pytest.mark.parametrize(("options", "expected_count"), [([], 20), (["--with-dev"], 25)])
def test_train_file_with_several_parts_never_uses_test_part(cli, options, expected_count):
    parts = ["train"] * 20 + ["dev"] * 5 + ["test"] * 5
    records = read_records(write_lies_corpus("corpus.jsonl", range(30)))
    for record, part in zip(records, parts, strict=True):
        record["part"] = part
    write_jsonl("corpus.jsonl", records)
    cli("train", "corpus.jsonl", "-o", "model", *LEXICON, *options)
    assert len(read_card_json("model")["texts"]) == expected_count


def test_train_second_corpus_with_dev_duplicates_excludes_them(cli):
    write_semeval_corpus("bundle")
    english_records = [record for record in read_records() if record["language"] == "en"]
    write_jsonl("other.jsonl", [record | {"id": "x" + record["id"]} for record in english_records])
    result = cli("train", "bundle", "other.jsonl", "-o", "model", *LEXICON)
    assert "3 train articles" in result.err
    assert len(read_card_json("model")["texts"]) == 17


def test_train_directory_without_train_part_is_reported(cli):
    write_jsonl("more/test.jsonl", [{"text": "Other lies", "labels": [[6, 10, "Doubt"]]}])
    result = cli("train", SAMPLE_PATH, "more", "-o", "model", *LEXICON)
    assert "'more'" in result.err
    assert len(read_card_json("model")["texts"]) == len(read_records())


def test_train_mixed_label_sets_masks_missing_labels(cli, tiny_encoder):
    task = write_task_file("both", "span", ["Seven", "Nine"])
    write_task_file("nines", "span", ["Last", "Extra"], Last=["Nine"])
    write_jsonl("few.jsonl", generate_records(30, 0, Seven="7", Nine="9"))
    write_jsonl("many.jsonl", generate_records(120, 1, Last="9", Extra="7"))
    data = ["few.jsonl", "nines.toml=many.jsonl"]
    report = checkthat.train(data, "m", task=task, encoder=tiny_encoder, settings=FAST_SETTINGS)
    phrases = predict_phrases(checkthat.load("m"), "the 7 vote 9", 0.7)
    assert phrases == {("7", "Seven"), ("9", "Nine")}
    assert report["f1"] == 1
    with pytest.raises(CheckThatError, match=r"many\.jsonl.*lexicon"):
        checkthat.train(data, "other", task=task, recipe="lexicon")


def test_train_label_absent_from_corpus_is_logged(cli, tiny_encoder):
    write_jsonl("a.jsonl", generate_records(80, 0, Doubt="7", Slogans="9"))
    write_jsonl("b.jsonl", generate_records(200, 1, Doubt="7"))
    options = "--encoder", tiny_encoder, "--set=epochs=1", "--set=int8=false"
    log_lines = cli("train", "a.jsonl", "b.jsonl", "-o", "m", *options).err.splitlines()
    assert any("b.jsonl" in line and "Slogans" in line for line in log_lines)


def test_train_paragraph_gold_supervises_span_model(cli, tiny_encoder):
    paragraph_records = to_paragraph_records(generate_records(150, 1, Doubt="7", Slogans="9"))
    data = [
        write_jsonl("spans.jsonl", generate_records(60, 0, Doubt="7")),
        write_jsonl("paragraphs.jsonl", paragraph_records),
    ]
    report = checkthat.train(data, "m", encoder=tiny_encoder, settings=FAST_SETTINGS)
    assert report["training"]["articles"] == 54 + 150
    assert report["training"]["held_out"] == 6
    model = checkthat.load("m", task="paragraphs")
    assert predict_phrases(model, "the 9 vote\nthe vote") == {("the 9 vote", "Slogans")}


def test_train_dev_text_duplicated_in_other_task_is_excluded(cli, tiny_encoder):
    dev_record, *train_records = generate_records(30, 0, Doubt="7")
    paragraph_records = to_paragraph_records([dev_record, *generate_records(6, 1, Doubt="7")[1:]])
    data = [
        write_jsonl("spans.jsonl", [*train_records, dev_record | {"part": "dev"}]),
        write_jsonl("paragraphs.jsonl", paragraph_records),
    ]
    checkthat.train(data, "m", encoder=tiny_encoder, settings=FAST_SETTINGS | FROZEN_SETTINGS)
    assert len(read_card_json("m")["texts"]) == 29 + 5
    assert fingerprint_text(dev_record["text"]) not in read_card_json("m")["texts"]


@pytest.mark.parametrize(("label", "architecture"), [("Doubt", "tagger"), ("Economic", "probe")])
def test_train_segment_task_beats_chance(cli, tiny_encoder, label, architecture):
    task = write_task_file("given", "segment", [label])
    train = write_jsonl("train.jsonl", join_as_segments(generate_records(200, 0, **{label: "7"})))
    test = write_jsonl("test.jsonl", join_as_segments(generate_records(60, 1, **{label: "7"})))
    settings = FAST_SETTINGS if architecture == "tagger" else {"c": 10, "int8": False}
    checkthat.train(train, "m", task=task, encoder=tiny_encoder, settings=settings)
    assert read_card_json("m")["recipe"]["model"] == architecture
    report = checkthat.score(test, checkthat.predict("m", test), task=task)
    assert report["f1"] > 0.8  # 0.67 by chance


def test_train_single_label_segments_repeated_segment_gets_two_labels(cli, tiny_encoder):
    task_definition = 'unit = "segment"\nmultilabel = false\nlabels = ["Seven", "Nine", "No"]'
    task = write_file("single.toml", task_definition)
    records = generate_records(100, 0, Seven="7", Nine="9")
    for record in records:
        spans = record.pop("labels")
        record["segments"] = [span | {"labels": [span["technique"]]} for span in spans]
    data = write_jsonl("train.jsonl", [record for record in records if record["segments"]])
    checkthat.train(data, "m", task=task, encoder=tiny_encoder, settings=FAST_SETTINGS)
    text = "the vote 9 is next week 7 and a to"  # as long as the training texts
    article = Article("1", "en", text, segment_offsets=((9, 10), (24, 25), (24, 25)))
    rows = checkthat.predict("m", checkthat.Corpus([article], Task.read(task))).rows
    rows.sort(key=lambda row: (row.start, -row.score))
    assert [(row.start, row.label) for row in rows[:2]] == [(9, "Nine"), (24, "Seven")]
    assert len(rows) == 3
