"""Tests of `checkthat.cli.predict`."""

from helpers import write_jsonl


def test_predict_text_with_languages_uses_that_language(cli):
    frames_by_language = {"en": "Economic", "fr": "Morality"}
    records = [
        {
            "id": index,
            "language": language,
            "text": f"same words {index}{language}",
            "frames": [frame],
        }
        for language, frame in frames_by_language.items()
        for index in range(10)
    ]
    cli("train", write_jsonl("corpus.jsonl", records), "--recipe", "svm", "-o", "model")
    for language, expected_frame in frames_by_language.items():
        output = cli("predict", "model", "--text", "same words", "--languages", language).out
        assert [frame for frame in frames_by_language.values() if frame in output] == [
            expected_frame
        ]
