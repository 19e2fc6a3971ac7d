"""Tests of `checkthat.models.architectures.prior`."""

from helpers import write_jsonl, write_semeval_corpus

import checkthat


def test_predict_majority_returns_most_frequent_label(cli):
    corpus = write_semeval_corpus("corpus")
    cli("train", corpus, "--task", "genre", "--recipe", "majority", "-o", "model")
    assert {row.label for row in checkthat.predict("model", corpus)["bg"].rows} == {"reporting"}


def test_predict_random_draws_labels_at_training_frequencies(cli):
    frames = [["Political"], ["Political", "Economic"]]
    records = [
        {"id": index, "language": "en", "text": str(index), "frames": frames[index % 2]}
        for index in range(400)
    ]
    cli("train", write_jsonl("corpus.jsonl", records), "--recipe", "random", "-o", "model")
    labels = [row.label for row in checkthat.predict("model", "corpus.jsonl")["en"].rows]
    assert labels.count("Political") == 400
    assert 160 < labels.count("Economic") == len(labels) - 400 < 240
