"""Tests of `checkthat.models.architectures.svm`."""

from helpers import read_records, write_jsonl
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import checkthat
from checkthat.core.tasks import GENRE


def test_predict_genre_matches_scikit_learn_pipeline(cli):
    texts = [record["text"] for record in read_records()]
    genres = [sorted(GENRE.labels)[len(text) % 5 % 3] for text in texts]
    records = [
        {
            "id": index,
            "language": "en",
            "part": "train" if index % 3 else "test",
            "text": text,
            "genre": genre,
        }
        for index, (text, genre) in enumerate(zip(texts, genres, strict=True))
    ]
    cli("train", write_jsonl("corpus.jsonl", records), "--recipe", "svm", "-o", "model")
    pipeline = make_pipeline(
        CountVectorizer(analyzer="char", ngram_range=(5, 5)),
        SVC(C=0.1, kernel="linear", class_weight="balanced"),
    ).fit(
        *zip(
            *((record["text"], record["genre"]) for record in records if record["part"] == "train"),
            strict=True,
        )
    )
    predicted = {
        int(row.article): row.label for row in checkthat.predict("model", "corpus.jsonl")["en"].rows
    }
    assert [predicted[index] for index in sorted(predicted)] == list(pipeline.predict(texts[::3]))


def test_train_paragraphs_ignores_unlabelled_paragraphs(cli):
    record = {
        "id": 1,
        "language": "en",
        "text": "such lies\nplain news",
        "paragraphs": {"1": ["Doubt"]},
    }
    cli("train", write_jsonl("corpus.jsonl", [record]), "--recipe", "svm", "-o", "model")
    predicted = checkthat.predict("model", "corpus.jsonl")["en"].rows
    assert [(row.paragraph, row.label) for row in predicted] == [(1, "Doubt"), (2, "Doubt")]
