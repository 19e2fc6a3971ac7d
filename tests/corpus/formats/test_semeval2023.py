"""Tests of `checkthat.corpus.formats.semeval2023`."""

import pytest
from helpers import format_tsv_rows, write_file

from checkthat import CheckThatError, Corpus


def test_read_article_with_crlf_and_bom_counts_both_in_offsets(tmp_path):
    directory = tmp_path / "po/train-articles-subtask-3"
    write_file(directory / "article1.txt", "\ufeffTitle\r\n\r\nSame lies\r\n")
    write_file(directory / "article2.txt", "No span here")
    write_file(tmp_path / "po/train-labels-subtask-3-spans.txt", format_tsv_rows("1 Doubt 15 19"))
    first, second = Corpus.read(tmp_path)
    assert first.language == "pl"
    assert [first.text[row.start : row.end] for row in first.gold] == ["lies"]
    assert [paragraph.number for paragraph in first.get_paragraphs()] == [1, 3]
    assert second.gold == ()


def test_infer_tasks_with_only_genre_gold_returns_genre(tmp_path):
    write_file(tmp_path / "en/train-articles-subtask-1/article1.txt", "A joke.")
    write_file(tmp_path / "en/train-labels-subtask-1.txt", format_tsv_rows("1 satire"))
    assert Corpus.read(tmp_path).task.name == "genre"


def test_read_invalid_row_in_file_per_article_reports_its_file_and_line(tmp_path):
    for number, label in ((1, "Doubt"), (2, "Sarcasm")):
        write_file(tmp_path / f"en/train-articles-subtask-3/article{number}.txt", "Such lies")
        path = tmp_path / f"en/train-labels-subtask-3-spans/article{number}-labels-subtask-3.txt"
        write_file(path, format_tsv_rows(f"{number} Slogans 0 4", f"{number} {label} 5 9"))
    with pytest.raises(CheckThatError, match=r"article2-labels-subtask-3.txt:2: .*code: label"):
        Corpus.read(tmp_path)
