"""Tests of `checkthat.workflows.zeroshot`."""

import json
import shutil
from pathlib import Path

from helpers import JSON, LEXICON, SAMPLE_PATH, build_set_options, read_records, write_jsonl

import checkthat

OPTIONS = "-o", "out", *LEXICON, *JSON


def write_corpus(polish_word="kłamstwa"):
    """Write articles with one technique, on a word that is specific to each language."""
    words = {"en": "lies", "ru": "ложь", "pl": polish_word}
    records = [
        {
            "id": number,
            "language": language,
            "text": f"{word} {language}{number}",
            "labels": [{"technique": "Doubt", "start": 0, "end": len(word)}],
        }
        for language, word in words.items()
        for number in range(10)
    ]
    return write_jsonl("corpus.jsonl", records)


def get_seen_and_unseen_f1(result):
    return {
        language: (scores["seen"]["f1"], scores["unseen"]["f1"])
        for language, scores in result.json["by_language"].items()
    }


def test_zeroshot_default_holds_out_each_language(cli):
    result = cli("zeroshot", write_corpus(polish_word="lies"), *OPTIONS)
    assert get_seen_and_unseen_f1(result) == {"en": (1, 1), "pl": (1, 1), "ru": (1, 0)}
    split = json.loads(Path("out/without-ru/split.json").read_text())
    assert set(split["train"]) == set(split["dev"]) == {"en", "pl"}


def test_zeroshot_source_language_scores_all_targets(cli):
    result = cli("zeroshot", write_corpus(), "--source", "en", *OPTIONS)
    assert get_seen_and_unseen_f1(result) == {"pl": (1, 0), "ru": (1, 0)}


def test_zeroshot_resume_requires_same_settings(cli):
    arguments = "zeroshot", write_corpus(), "--hold-out", "ru,po", *OPTIONS
    expected = cli(*arguments).json
    shutil.rmtree("out/without-pl")
    assert "--resume" in cli(*arguments).err
    assert cli(*arguments, "--resume", "--set", "seed=1").code == 1
    result = cli(*arguments, "--resume")
    assert result.json == expected
    assert result.err.count("recipe lexicon") == 1


def test_zeroshot_held_out_labels_do_not_change_predictions(cli, tiny_encoder):
    records = read_records()
    for record in records:
        if record["language"] == "ru":
            record["labels"] = [span | {"technique": "Red_Herring"} for span in record["labels"]]
    options = "--hold-out", "ru", "--encoder", tiny_encoder, *build_set_options(int8=False)
    runs = []
    for output, data in (("a", SAMPLE_PATH), ("b", write_jsonl("changed.jsonl", records))):
        assert "adapted" in cli("zeroshot", data, "-o", output, *options).out
        model_path = f"{output}/without-ru/model"
        runs.append(checkthat.predict(model_path, SAMPLE_PATH, languages="ru", scores=True)["ru"])
    assert len(runs[0].rows) > 5
    assert runs[0].rows == runs[1].rows
    assert runs[0].thresholds == runs[1].thresholds
