"""Tests of `checkthat.corpus.formats.slavic`."""

import pytest
from helpers import write_file

import checkthat


@pytest.mark.parametrize(
    ("name", "labels"), [("techniques", ["Doubt", "Slogans"]), ("detection", ["Persuasion"])]
)
def test_read_sentence_table_preserves_offsets(cli, name, labels):
    header = "filename,start,end,content,techniques\n"
    write_file(
        "data/PL/valid.csv",
        header + "a.txt,20,24,Tak.,[]\na.txt,3,7,Nie!,\"['Doubt', 'Slogans']\"\n",
    )
    write_file("data/PL/train_sample.csv", header + "a.txt,0,2,No,[]\n")
    (article,) = checkthat.Corpus.read("data", task=f"slavic2025-{name}")
    assert (article.id, article.language, article.part) == ("a.txt", "pl", "dev")
    assert [article.text[start:end] for start, end in article.segment_offsets] == ["Nie!", "Tak."]
    assert [row[1:4] for row in article.gold] == [(label, 3, 7) for label in labels]
