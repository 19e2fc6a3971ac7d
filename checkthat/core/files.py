"""Size-limited file reading, and tracking of the files that a command has read."""

import json
import os
from collections.abc import Container, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from hashlib import file_digest
from pathlib import Path
from typing import IO, Any

from checkthat.core.errors import CheckThatError, UsageError, quote_value

StrPath = str | os.PathLike[str]

MAX_FILE_BYTES = 256_000_000
_MAX_FILENAME_BYTES = 255
INVALID_UTF8_MESSAGE = (
    "the encoding is not UTF-8 (possibly UTF-16 or a Windows code page)",
    "save the file as UTF-8 text",
)

_input_inodes: ContextVar[set[tuple[int, int]]] = ContextVar("input_inodes")


@contextmanager
def track_inputs() -> Iterator[None]:
    """Record every file read inside the block, so that `is_input` can prevent overwriting it."""
    token = _input_inodes.set(_input_inodes.get(set()))
    try:
        yield
    finally:
        _input_inodes.reset(token)


def _get_inode(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def register_input(path: Path) -> None:
    """Record `path` as an input of the enclosing `track_inputs` block."""
    if path.is_file():
        _input_inodes.get(set()).add(_get_inode(path.stat()))


def is_input(path: Path) -> bool:
    """Return whether `path`, under any name, was read in the enclosing `track_inputs` block."""
    return path.is_file() and _get_inode(path.stat()) in _input_inodes.get(set())


def to_path(value: StrPath) -> Path:
    """Return `value` as a path. Raise `UsageError` if it has another type or is too long."""
    if not isinstance(value, str | os.PathLike):
        raise UsageError(f"expected a path, got {type(value).__name__}")
    if any(len(os.fsencode(part)) > _MAX_FILENAME_BYTES for part in Path(value).parts):
        raise UsageError(
            f"{quote_value(value)} is too long for a path; pass texts or records in a list"
        )
    return Path(value)


def _check_size(path: Path, byte_count: int) -> None:
    if byte_count > MAX_FILE_BYTES:
        raise CheckThatError(f"{path}: exceeds the limit of {MAX_FILE_BYTES:,} bytes per file")


@contextmanager
def _open_input(path: Path) -> Iterator[tuple[IO[bytes], int]]:
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            _input_inodes.get(set()).add(_get_inode(status))
            _check_size(path, status.st_size)
            yield file, status.st_size
    except OSError as error:
        raise CheckThatError(f"{path}: cannot be read: {error.strerror}") from error


def read_bytes(path: Path) -> bytes:
    """Return the contents of `path`, which may have at most `MAX_FILE_BYTES` bytes."""
    with _open_input(path) as (file, byte_count):
        # A pipe reports size 0, so the read itself is bounded too.
        data = file.read(byte_count or MAX_FILE_BYTES + 1)
    _check_size(path, len(data))
    return data


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield `(line_number, line)` for the UTF-8 file `path`, without a byte-order mark."""
    with _open_input(path) as (file, _):
        for line_number, line in enumerate(file, 1):
            yield line_number, decode_utf8(line, str(path), line_number).removeprefix("\ufeff")


def decode_utf8(data: bytes, name: str, first_line: int = 1) -> str:
    """Decode `data`, keeping line endings and a byte-order mark. Errors cite the file `name`."""
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as error:
        line_number = data.count(b"\n", 0, error.start) + first_line
        raise CheckThatError(f"{name}:{line_number}: {'; '.join(INVALID_UTF8_MESSAGE)}") from error


def read_text(path: Path) -> str:
    """Return the text of `path` without a byte-order mark. Do not use it where offsets matter."""
    return decode_utf8(read_bytes(path), str(path)).removeprefix("\ufeff")


def read_json(path: Path) -> Any:
    """Return the parsed contents of the JSON file `path`."""
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise CheckThatError(f"{path}: not valid JSON: {error}") from error


def hash_file(path: Path) -> str:
    """Return the hexadecimal SHA-256 digest of `path`."""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def hash_directory(directory: Path, names: Container[str] | None = None) -> dict[str, str]:
    """Return the digest of each file under `directory`, or of `names`, by relative path."""
    digests = {}
    for path in sorted(directory.rglob("*")):
        name = path.relative_to(directory).as_posix()
        if path.is_file() and (names is None or name in names):
            digests[name] = hash_file(path)
    return digests


def encode_json(value: object) -> bytes:
    """Return `value` as indented UTF-8 JSON with a final newline."""
    return (json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode()
