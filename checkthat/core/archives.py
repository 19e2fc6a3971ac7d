"""Reading untrusted zip archives within fixed limits, and writing reproducible ones."""

import io
import shutil
import stat
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, TYPE_CHECKING, Self

from checkthat.core.errors import CheckThatError, quote_value, summarize_exception
from checkthat.core.files import MAX_FILE_BYTES, register_input

if TYPE_CHECKING:  # zipfile is imported on first use, because it slows start-up
    from zipfile import ZipInfo

ZIP_SIGNATURE = b"PK\x03\x04"
MAX_FILE_COUNT = 50_000
MAX_UNPACKED_BYTES = MAX_FILE_BYTES


class ZipArchive:
    """A zip archive whose entries are known to be regular files with relative, unique paths.

    `source` is a path or the archive's bytes, and `name` identifies it in error messages.
    `sizes` maps the POSIX path of each file to its unpacked size. Every failure raises
    `CheckThatError`.
    """

    def __init__(self, source: Path | bytes, name: str | None = None):
        from zipfile import ZipFile

        self.name = name or (str(source) if isinstance(source, Path) else "the archive")
        if isinstance(source, Path):
            register_input(source)
        with self._wrap_zip_errors():
            self._zip_file = ZipFile(source if isinstance(source, Path) else io.BytesIO(source))
        try:
            self._entries = self._index_entries()
        except CheckThatError:
            self._zip_file.close()
            raise
        self.sizes = {path: entry.file_size for path, entry in self._entries.items()}
        self._unpacked_size = sum(self.sizes.values())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._zip_file.close()

    def read(self, path: str) -> bytes:
        """Return the contents of entry `path`, if the archive is within `MAX_UNPACKED_BYTES`."""
        if self._unpacked_size > MAX_UNPACKED_BYTES:
            raise CheckThatError(
                f"{self.name}: unpacks to {self._unpacked_size:,} bytes, which exceeds the limit"
                f" of {MAX_UNPACKED_BYTES:,}"
            )
        with self._open_entry(path) as file:
            return file.read(self.sizes[path] + 1)

    def extract(self, path: str, destination: Path) -> None:
        """Stream entry `path` to the file `destination`. Only free disk space limits its size."""
        destination.parent.mkdir(parents=True, exist_ok=True)
        free_bytes = shutil.disk_usage(destination.parent).free
        if self.sizes[path] > free_bytes:
            raise CheckThatError(
                f"{self.name}: {path} unpacks to {self.sizes[path]:,} bytes, but only"
                f" {free_bytes:,} are free in {destination.parent}"
            )
        with self._open_entry(path) as file, destination.open("wb") as output_file:
            shutil.copyfileobj(file, output_file)

    def _index_entries(self) -> dict[str, ZipInfo]:
        entries = self._zip_file.infolist()
        if len(entries) > MAX_FILE_COUNT:
            raise CheckThatError(f"{self.name}: exceeds the limit of {MAX_FILE_COUNT:,} files")
        entries_by_path = {}
        for entry in entries:
            filename = entry.filename.replace("\\", "/")
            path = PurePosixPath(filename)
            is_outside = ".." in path.parts or bool(PureWindowsPath(filename).anchor)
            if is_outside or stat.S_ISLNK(entry.external_attr >> 16):
                raise CheckThatError(
                    f"{self.name}: entry {quote_value(path)} is a link or points outside the"
                    " archive; zip regular files only"
                )
            if str(path) in entries_by_path:
                raise CheckThatError(
                    f"{self.name}: contains {quote_value(path)} twice; remove the duplicate"
                )
            if path.name and not filename.endswith("/"):
                entries_by_path[str(path)] = entry
        return entries_by_path

    @contextmanager
    def _open_entry(self, path: str) -> Iterator[IO[bytes]]:
        from zipfile import ZIP_DEFLATED, ZIP_STORED

        entry = self._entries[path]
        with self._wrap_zip_errors():
            # Only these methods decompress in bounded steps if an entry understates its size.
            if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise ValueError(f"{path} is neither stored nor deflated")
            with self._zip_file.open(entry) as file:
                yield file

    @contextmanager
    def _wrap_zip_errors(self) -> Iterator[None]:
        from zipfile import BadZipFile

        try:
            yield
        except (BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError) as error:
            raise CheckThatError(
                f"{self.name}: cannot be unpacked as a zip archive: {summarize_exception(error)}"
            ) from error


def build_zip(files: Mapping[str, bytes]) -> bytes:
    """Return a zip archive of `files`, which maps paths to contents. The bytes are reproducible."""
    from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for path, data in sorted(files.items()):
            entry = ZipInfo(path)
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, data, ZIP_DEFLATED)
    return buffer.getvalue()
