"""Tests of `checkthat.corpus.discovery`."""

import pytest
from helpers import make_lies_records, write_file, write_jsonl

from checkthat import CheckThatError, Corpus


def test_read_directory_infers_parts_from_filenames(tmp_path):
    for name in ("train", "task1_dev", "TestData"):
        write_jsonl(tmp_path / f"{name}.jsonl", [{"id": name, "text": name}])
    parts = {article.id: article.part for article in Corpus.read(tmp_path)}
    assert parts == {"train": "train", "task1_dev": "dev", "TestData": "test"}


def test_read_single_file_matches_any_part(tmp_path):
    corpus = Corpus.read(write_jsonl(tmp_path / "test.jsonl", make_lies_records([1])))
    assert len(corpus.select(part="train")) == 1


def test_read_several_files_infers_parts_from_filenames(tmp_path):
    names = ("validation", "train")
    paths = [write_jsonl(tmp_path / f"{name}.jsonl", make_lies_records([name])) for name in names]
    assert [article.part for article in Corpus.read(paths)] == ["dev", "train"]


def test_read_directory_with_held_out_file_requires_parts(tmp_path):
    write_jsonl(tmp_path / "data.jsonl", [{"text": "a"}])
    write_jsonl(tmp_path / "held-out.jsonl", [{"text": "b"}])
    with pytest.raises(CheckThatError, match=r"part of .*data\.jsonl"):
        Corpus.read(tmp_path)


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("is_it_true", "und"),
        ("corpus_de_prensa", "und"),
        ("news_it_train", "it"),
        ("news_de", "de"),
    ],
)
def test_read_filename_with_function_word_infers_no_language(cli, name, language):
    assert Corpus.read(write_jsonl(f"{name}.jsonl", [{"text": "a"}])).languages == [language]


def test_read_directory_with_input_format_applies_it_to_files(tmp_path):
    write_file(tmp_path / "train.data", "key,story\n7,Such lies\n")
    (article,) = Corpus.read(tmp_path, input_format="csv", text="story", id="key")
    assert (article.id, article.text, article.part) == ("7", "Such lies", "train")


def test_read_file_with_directory_format_raises(tmp_path):
    with pytest.raises(CheckThatError, match=r"input_format='brat'"):
        Corpus.read(write_file(tmp_path / "a.txt", "text"), input_format="brat")


def test_read_directory_of_several_subtasks_reads_files_of_task(tmp_path):
    task = write_file(tmp_path / "mine.toml", 'base = "genre"\nfiles = "task1B*"')
    write_jsonl(tmp_path / "data/task1A_train.jsonl", [{"id": 1, "text": "a", "label": "true"}])
    write_jsonl(tmp_path / "data/task1B_train.jsonl", [{"id": 2, "text": "b", "label": "satire"}])
    assert [article.id for article in Corpus.read(tmp_path / "data", task=task)] == ["2"]


@pytest.mark.parametrize(
    "content",
    ["Such O\nlies B-Doubt\nagain O\n", "Such DT O B-Slogans\nlies NNS B-Doubt O\nagain RB O O\n"],
)
def test_convert_conll_with_txt_suffix_reads_gold(cli, content):
    cli("convert", write_file("tagged.txt", content), "-o", "corpus.jsonl")
    (article,) = Corpus.read("corpus.jsonl")
    assert article.text == "Such lies again"
    assert [row[1:4] for row in article.gold] == [("Doubt", 5, 9)]
    assert Corpus.read("tagged.txt", input_format="texts")[0].text == content
