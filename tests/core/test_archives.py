"""Tests of `checkthat.core.archives`."""

import io
import stat
import zipfile

import pytest

from checkthat import CheckThatError
from checkthat.core import archives
from checkthat.core.archives import ZipArchive, build_zip


def build_raw_zip(entry, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        archive.writestr(entry, b"content")
    return buffer.getvalue()


def test_zip_archive_windows_paths_are_listed_as_posix_files():
    with ZipArchive(build_zip({"en\\": b"", "en\\run.txt": b"rows"})) as archive:
        assert archive.sizes == {"en/run.txt": 4}
        assert archive.read("en/run.txt") == b"rows"


@pytest.mark.parametrize("path", ["../run.txt", "a/../../run.txt", "/run.txt", "C:/run.txt"])
def test_zip_archive_entry_outside_archive_raises(path):
    with pytest.raises(CheckThatError, match=path):
        ZipArchive(build_zip({path: b""}))


def test_zip_archive_symbolic_link_raises():
    entry = zipfile.ZipInfo("link.txt")
    entry.external_attr = stat.S_IFLNK << 16
    with pytest.raises(CheckThatError, match=r"link\.txt"):
        ZipArchive(build_raw_zip(entry))


def test_zip_archive_duplicate_path_raises():
    with pytest.raises(CheckThatError, match=r"a/run\.txt"):
        ZipArchive(build_zip({"a/run.txt": b"", "a\\run.txt": b""}))


def test_zip_archive_too_many_entries_raises(monkeypatch):
    monkeypatch.setattr(archives, "MAX_FILE_COUNT", 2)
    with pytest.raises(CheckThatError, match="2 files"):
        ZipArchive(build_zip(dict.fromkeys("abc", b"")))


def test_zip_archive_invalid_bytes_raise_with_name():
    with pytest.raises(CheckThatError, match=r"upload\.zip"):
        ZipArchive(b"PK\x03\x04 truncated", "upload.zip")


def test_read_unbounded_compression_method_raises():
    archive = ZipArchive(build_raw_zip("run.txt", zipfile.ZIP_BZIP2))
    with pytest.raises(CheckThatError, match=r"run\.txt"):
        archive.read("run.txt")


def test_read_over_size_limit_raises_but_extract_succeeds(monkeypatch, tmp_path):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1000)
    archive = ZipArchive(build_zip({"first": bytes(600), "second": bytes(600)}))
    with pytest.raises(CheckThatError, match="1,200"):
        archive.read("first")
    archive.extract("first", tmp_path / "model" / "weights")
    assert (tmp_path / "model" / "weights").read_bytes() == bytes(600)
