"""Tests of `checkthat.formats.conll`."""

from pathlib import Path

import pytest
from helpers import format_tsv_rows, write_file, write_jsonl

import checkthat
from checkthat import CheckThatError, Corpus

TEXT = "Total lies, they say.\r\n\r\nThey  say it again"
SPANS = [(0, 20, "Doubt"), (0, 10, "Loaded_Language"), (25, 29, "Doubt"), (31, 34, "Doubt")]
CONLL = format_tsv_rows(
    "-DOCSTART- 7 en O O",
    "",
    "Total 0 5 B-Doubt B-Loaded_Language",
    "lies 6 10 I-Doubt I-Loaded_Language",
    ", 10 11 I-Doubt O",
    "they 12 16 I-Doubt O",
    "say 17 20 I-Doubt O",
    ". 20 21 O O",
    "",
    "They 25 29 O B-Doubt",
    "say 31 34 O B-Doubt",
    "it 35 37 O O",
    "again 38 43 O O",
    "",
)
LAST_LAYER = format_tsv_rows("7 Loaded_Language 0 10", "7 Doubt 25 29", "7 Doubt 31 34")


@pytest.fixture
def corpus(cli):
    return write_jsonl(
        "corpus.jsonl", [{"id": "7", "language": "en", "text": TEXT, "labels": SPANS}]
    )


def test_convert_to_conll_preserves_offsets_and_layers(cli, corpus):
    cli("convert", corpus, "-o", "out.conll")
    assert Path("out.conll").read_text() == CONLL
    (article,) = Corpus.read("out.conll")
    assert (article.id, article.language, article.text.split()) == ("7", "en", TEXT.split())
    assert sorted((row.start, row.end, row.label) for row in article.gold) == sorted(SPANS)


def test_corpus_read_external_conll_returns_articles(cli):
    write_file(
        "en.conll", "# a comment\nSuch DT B-NP O\nlies NN I-NP B-Doubt\n\nFine JJ B-ADJP O\n"
    )
    first, second = Corpus.read("en.conll")
    assert first.text == "Such lies"
    assert first.gold[0][1:4] == ("Doubt", 5, 9)
    assert second.gold == ()


def strip_offsets(text, delimiter=" "):
    lines = (line.split("\t") for line in text.splitlines() if "DOCSTART" not in line)
    return "".join(f"{cells[0]}{delimiter}{cells[-1]}\n" if cells[0] else "\n" for cells in lines)


@pytest.mark.parametrize(
    "tagged_text",
    [
        CONLL,
        CONLL.replace("\n", "\r\n").replace("B-Loaded", "I-Loaded"),
        strip_offsets(CONLL),
        strip_offsets(CONLL, "\t").replace("Total", "total").replace("again\tO\n", ""),
        "\n\n".join(reversed(strip_offsets(CONLL).split("\n\n"))),
    ],
)
def test_convert_conll_run_reads_last_tag_column(cli, corpus, tagged_text):
    result = cli(
        "convert", corpus, "--run", write_file("tagged.conll", tagged_text), "-o", "run.txt"
    )
    assert result.code == 0, result.err
    assert Path("run.txt").read_text() == LAST_LAYER


def test_score_conll_without_offsets_or_articles_fails(cli):
    gold, run = write_file("gold.txt", LAST_LAYER), write_file("a.conll", strip_offsets(CONLL))
    with pytest.raises(CheckThatError, match="articles=") as error_info:
        checkthat.score(gold, run)
    assert error_info.value.codes == {"no-texts"}


@pytest.mark.parametrize(
    ("old", "new", "line", "code"),
    [
        ("Total", "[UNK]", 2, "tokens"),
        ("it O", "it 0.5", 11, "tag"),
        ("B-Doubt", "B-Dout", 9, "label"),
    ],
)
def test_score_invalid_conll_reports_line_number(corpus, old, new, line, code):
    run = write_file("a.conll", strip_offsets(CONLL).replace(old, new))
    with pytest.raises(CheckThatError, match=rf"a\.conll:{line}: .*code: {code}"):
        checkthat.score(corpus, run)


def test_score_conlleval_file_compares_its_last_two_columns(cli):
    """conlleval counts 2 gold, 3 predicted and 1 correct phrase."""
    path = write_file(
        "output.conll",
        "Such DT O B-Slogans\nutter JJ B-Doubt B-Doubt\nlies NNS I-Doubt I-Doubt\n\n"
        "Vile JJ B-Loaded_Language B-Loaded_Language\nmen NNS I-Loaded_Language O\n",
    )
    scores = checkthat.score(path, path, metric="exact")["micro"]
    assert scores["precision"] == pytest.approx(1 / 3)
    assert scores["recall"] == pytest.approx(1 / 2)


def test_score_own_conll_with_appended_predictions_compares_them_with_gold(cli):
    lines = ["-DOCSTART- 7 en O O", "Such 0 4 O B-Slogans", "lies 5 9 B-Doubt B-Doubt"]
    path = write_file("output.conll", format_tsv_rows(*lines, "again 10 15 B-Repetition O"))
    scores = checkthat.score(path, path, metric="exact")["micro"]
    assert scores["precision"] == scores["recall"] == 0.5
