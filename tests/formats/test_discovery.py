"""Tests of `checkthat.formats.discovery`."""

import stat
import zipfile
from pathlib import Path

import pytest
from helpers import format_tsv_rows, write_file

import checkthat
from checkthat import CheckThatError, Run
from checkthat.core import archives, files
from checkthat.core.archives import build_zip
from checkthat.formats import delimited

SPANS = format_tsv_rows("123 Loaded_Language 12 30", "124 Doubt 0 9").encode()


def test_validate_zip_with_backslash_paths_finds_languages(cli):
    path = write_file("run.zip", build_zip({"en\\": b"", "en\\run.txt": SPANS}))
    report = checkthat.validate(path)
    assert report["valid"]
    assert [file["language"] for file in report["files"]] == ["en"]


@pytest.mark.parametrize(
    ("module", "limit", "filename"),
    [
        (files, "MAX_FILE_BYTES", "run.txt"),
        (delimited, "MAX_ROWS", "run.txt"),
        (archives, "MAX_UNPACKED_BYTES", "run.zip"),
    ],
)
def test_run_read_input_over_limit_raises(cli, monkeypatch, module, limit, filename):
    write_file("run.txt", SPANS)
    write_file("run.zip", build_zip({"en.txt": SPANS}))
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(CheckThatError, match=rf"{filename}: .*limit of 1\b"):
        Run.read(filename)


def test_discover_files_wrapped_zip_ignores_auxiliary_files(cli):
    write_file("gold/de.txt", SPANS)
    auxiliary_paths = ["__MACOSX/run/._ge.txt", "run/.DS_Store", "metadata", "run/README.txt"]
    auxiliary_files = dict.fromkeys([*auxiliary_paths, "system_description.txt"], b"\xff")
    path = write_file("run.zip", build_zip({"run/ge.txt": SPANS, **auxiliary_files}))
    assert checkthat.score("gold", path)["by_language"]["de"]["f1"] == 1
    assert checkthat.validate(path)["problems"] == []


def test_discover_files_duplicate_language_reports_both_files(cli):
    path = write_file("run.zip", build_zip({"de.txt": b"", "old/ge.txt": b""}))
    (problem,) = checkthat.validate(path)["problems"]
    assert problem["code"] == "several-files"
    assert "de.txt, old/ge.txt" in problem["cause"]


@pytest.mark.parametrize(("name", "mode"), [("../en.txt", stat.S_IFREG), ("en.txt", stat.S_IFLNK)])
def test_discover_files_zip_with_link_or_parent_path_fails(cli, name, mode):
    with zipfile.ZipFile("run.zip", "w") as archive:
        entry = zipfile.ZipInfo(name)
        entry.external_attr = mode << 16
        archive.writestr(entry, SPANS)
    result = cli("validate", "run.zip")
    assert result.code == 1
    assert repr(name) in result.err
    assert not Path(name).exists()


@pytest.mark.parametrize("path", ["run", "run/team_SI.txt"])
def test_run_read_task_with_language_codes_applies_them_to_filenames(cli, path):
    for code in ("SI", "PL"):
        write_file(f"run/team_{code}.txt", f"{code}.txt\t0\t9\ttrue\n")
    runs = Run.read(path)
    run = runs["sl"] if path == "run" else runs
    assert run.language == "sl"
    assert run.article_ids == {"SI.txt"}
