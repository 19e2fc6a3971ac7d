"""Tests of `checkthat.models.architectures.lexicon`."""

from pathlib import Path

import pytest
from helpers import SAMPLE_PATH, format_tsv_rows, write_file

import checkthat
from checkthat.core.records import Article, Row
from checkthat.core.tasks import SPANS
from checkthat.models.build import train_model
from checkthat.models.registry import load_recipe


@pytest.mark.parametrize(
    ("training_text", "test_text"),
    [
        ("他说[这是彻头彻尾的谎言]而已", "我看[这是彻头彻尾的谎言]吧"),
        ("เขาเป็น[คนโกหกหน้าด้าน]มาก", "นี่คือ[คนโกหกหน้าด้าน]จริง"),
        ("هذا [كذبٌ صريحٌ] هنا", "إنه [كذبٌ صريحٌ] فعلا"),
        ("هذا [كذب صريح] هنا", "إنه [كَذِبٌ صريحٌ] فعلا"),
        ("Quelle [absurdit\u00e9] !", "Une [absurdite\u0301] encore"),
        ("यह [झूठा वादा] है", "फिर [झूठा वादा] और झूठे वादे"),
        ("Such [greedy bureau]crats", "The [Greedy  bureaucrats]!"),
    ],
    ids=["zh", "th", "marks", "unmarked", "decomposed", "hi", "cut"],
)
def test_predict_any_script_finds_trained_phrase(tmp_path, training_text, test_text):
    def parse_brackets(text):
        return text.replace("[", "").replace("]", ""), text.index("["), text.index("]") - 1

    text, start, end = parse_brackets(training_text)
    articles = [Article("1", "en", text, gold=(Row("1", "Doubt", start, end),))]
    train_model(articles, articles, SPANS, load_recipe("lexicon", SPANS), tmp_path / "model")
    text, start, end = parse_brackets(test_text)
    assert [span[:3] for span in checkthat.load(tmp_path / "model")(text)] == [
        (start, end, "Doubt")
    ]


def test_predict_phrase_with_other_case_and_spacing_finds_it(cli):
    cli("train", SAMPLE_PATH, "--recipe", "lexicon", "-o", "model")
    article = write_file("article1.txt", "Such Greedy  bureaucrats!")
    cli("predict", "model", article, "-o", "run.txt")
    assert Path("run.txt").read_text() == format_tsv_rows("1 Name_Calling-Labeling 5 24")
