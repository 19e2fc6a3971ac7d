"""Tests of `checkthat.workflows.augment`."""

import json
from pathlib import Path

import pytest
from helpers import JSON, SAMPLE_PATH, read_records, write_file, write_jsonl

AUGMENT = "augment", SAMPLE_PATH, "--languages", "en", "--to", "sl", "-o", "out", "--batch-size", 8


@pytest.fixture
def translator(monkeypatch):
    """Replace the translator with one that appends a word, and records its batches."""

    class StubTranslator:
        batches, interrupt_at = [], None

        def __init__(self, name, source, target):
            self.name = name

        def translate(self, sentences):
            if len(self.batches) == self.interrupt_at:
                raise KeyboardInterrupt
            self.batches.append(sentences)
            return [f"{sentence} Ja" for sentence in sentences]

    monkeypatch.setattr("checkthat.augment.translate.Translator", StubTranslator)
    return StubTranslator


def test_augment_after_interrupt_translates_each_sentence_once(cli, translator, tiny_encoder):
    translator.interrupt_at = 2
    assert cli(*AUGMENT, "--aligner", tiny_encoder).code == 130
    assert not Path("out/sl.jsonl").exists()
    translator.interrupt_at = None
    counts = cli(*AUGMENT, "--aligner", tiny_encoder, *JSON).json["by_direction"]["en-sl"]
    sentences = [sentence for batch in translator.batches for sentence in batch]
    assert len(sentences) == len(set(sentences)) == counts["sentences"]


def test_augment_translation_projects_labels_and_trains(cli, translator, tiny_encoder):
    counts = cli(*AUGMENT, "--aligner", tiny_encoder, *JSON).json["by_direction"]["en-sl"]
    assert counts["share kept"] > 0.9
    first = read_records("out/sl.jsonl")[0]
    assert first["source"] == {"language": "en", "id": "101"}
    assert first["labels"][0]["text"] == "shameless rip-off"
    train = "train", SAMPLE_PATH, "out", "--languages", "en,sl", "--recipe", "lexicon", *JSON
    # One of the 12 articles is held out, together with its translation.
    assert cli(*train, "-o", "with").json["training"]["articles"] == 22
    assert cli(*train, "-o", "without", "--set=augmented=false").json["training"]["articles"] == 11


def test_augment_missing_aligner_fails_before_translating(cli, translator):
    assert cli(*AUGMENT, "--aligner", "./typo").code == 1
    assert translator.batches == []
    assert not Path("out").exists()


def test_train_with_split_includes_only_translations_of_train_part(cli):
    translations = [
        record | {"language": tag, "text": record["text"] + tag, "source": source}
        for record in read_records()
        if (source := {"language": record["language"], "id": record["id"]})["language"] == "en"
        for tag in ("sl", "bg")
    ]
    split = {"train": {"en": ["101", "102"]}, "dev": {"en": ["103"]}, "test": {"bg": ["501"]}}
    data = SAMPLE_PATH, write_jsonl("translated.jsonl", translations)
    options = "--split", write_file("split.json", json.dumps(split)), "--recipe", "lexicon"
    assert cli("train", *data, *options, "-o", "model", *JSON).json["training"]["articles"] == 4


def test_augment_resample_draws_30_percent_of_sentences(cli):
    sentences = [f"This is sentence {letter * 3}." for letter in "abcdefghij"]
    record = {"id": 1, "language": "en", "text": " ".join(sentences), "genre": "satire"}
    corpus = write_jsonl("corpus.jsonl", [record])
    assert cli("augment", corpus, "--resample", 5, "-o", "out").code == 0
    variants = read_records("out/resampled.jsonl")
    assert len(variants) == 5
    for variant in variants:
        assert variant["genre"] == "satire"
        assert variant["source"]["id"] == "1"
        assert [line in sentences for line in variant["text"].split("\n")] == [True] * 3


def test_augment_unknown_table_fails_before_translating(cli, translator, tiny_encoder):
    assert cli(*AUGMENT, "--aligner", tiny_encoder, "--table", "typo").code == 2
    assert translator.batches == []
