"""Tests of `checkthat.corpus.formats.plain_text`."""

import pytest
from helpers import write_file

from checkthat import Corpus


def test_read_text_directory_with_duplicate_file_logs_its_name(tmp_path, caplog):
    for name in ("article1.txt", "article1(1).txt", "._article1.txt", ".DS_Store"):
        write_file(tmp_path / name, "text")
    assert [article.id for article in Corpus.read(tmp_path)] == ["1"]
    assert "article1(1).txt" in caplog.text


def test_read_text_directory_ignores_readme_and_licence(tmp_path):
    for name in ("news.txt", "README.txt", "LICENSE.txt"):
        write_file(tmp_path / name, "text")
    write_file(tmp_path / "metadata.csv", "id,outlet\nnews,Herald\n")
    assert [article.id for article in Corpus.read(tmp_path)] == ["news"]


@pytest.mark.parametrize(
    "filename", ["LICENSE.txt", "Licenses_by-nc-sa_4.0_legalcode.txt", "notes.txt"]
)
def test_read_directory_of_tables_with_text_file_returns_table_rows(tmp_path, filename):
    write_file(tmp_path / filename, "Attribution 4.0 International")
    write_file(tmp_path / "train_en.tsv", "sentence_id\tsentence\nb9e1\tSuch lies\n")
    assert [(article.id, article.text) for article in Corpus.read(tmp_path)] == [
        ("b9e1", "Such lies")
    ]
