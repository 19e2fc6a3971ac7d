"""Atomic writes, and the transaction that publishes a command's outputs only if it succeeds."""

import os
import shutil
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import NamedTuple

from checkthat.core.errors import CheckThatError, format_option
from checkthat.core.files import is_input

type FileContent = bytes | Iterable[bytes]


class _StagedOutput(NamedTuple):
    """An output that is complete at `staging_path`. `publish` moves it from there to `path`."""

    path: Path
    staging_path: Path
    publish: Callable[[Path], None]


_staged_outputs: ContextVar[list[_StagedOutput] | None] = ContextVar("staged", default=None)


@contextmanager
def output_transaction() -> Iterator[None]:
    """Publish the outputs that the block writes when it succeeds, and discard them if it raises.

    Every command runs in a transaction, so it cannot read its own outputs back. A nested
    transaction joins the enclosing one.
    """
    if _staged_outputs.get() is not None:
        yield
        return
    outputs: list[_StagedOutput] = []
    try:
        with _staged_outputs.set(outputs):
            yield
        with defer_signals():
            for output in outputs:
                with wrap_write_errors(output.path):
                    output.publish(output.staging_path)
    finally:
        for output in outputs:
            _remove_path(output.staging_path)


@contextmanager
def suspend_transaction() -> Iterator[None]:
    """Publish each output of the block immediately, for intermediate results that are read back."""
    with _staged_outputs.set(None):
        yield


@contextmanager
def stage_output(path: Path, publish: Callable[[Path], None]) -> Iterator[Path]:
    """Yield a hidden staging path on the file system of `path`, for the block to create.

    `publish(staging_path)` is called when the transaction commits, or when the block ends if
    there is no transaction. No parent directory of `path` is created before that.
    """
    directory = next(ancestor for ancestor in (path, *path.parents) if ancestor.is_dir())
    staging_path = directory / f".{path.name[:50]}.{os.urandom(6).hex()}.tmp"
    with output_transaction():
        try:
            with wrap_write_errors(path):
                yield staging_path
        except BaseException:
            _remove_path(staging_path)
            raise
        outputs = _staged_outputs.get()
        assert outputs is not None
        outputs.append(_StagedOutput(path, staging_path, publish))


@contextmanager
def wrap_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError`, which names a staging path or none, to an error that names `path`."""
    try:
        yield
    except OSError as error:
        raise CheckThatError(f"cannot write '{path}': {error.strerror or error}") from error


def _remove_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()


@contextmanager
def defer_signals() -> Iterator[None]:
    """Deliver SIGINT and SIGTERM only after the block has ended."""
    received_signals: list[int] = []
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                handler = signal.signal(number, lambda number, _: received_signals.append(number))
                stack.callback(signal.signal, number, handler or signal.SIG_DFL)
        yield
    if received_signals:
        signal.raise_signal(received_signals[0])


def check_output_files(paths: Iterable[Path], force: bool) -> None:
    """Raise unless all `paths` can be written. `force` allows overwriting, but never an input."""
    path_by_directory = {}
    for path in map(resolve_parent_references, paths):
        if path.is_dir():
            raise CheckThatError(f"output '{path}' is a directory; expected the path of a file")
        if is_input(path):
            raise CheckThatError(f"output '{path}' is one of the inputs; choose another path")
        if path.exists() and not force:
            raise _build_exists_error(path)
        if path.is_file() or not path.exists():  # a device or a pipe is written in place
            path_by_directory[path.absolute().parent] = path
    for directory, path in path_by_directory.items():
        parent = next(ancestor for ancestor in (directory, *directory.parents) if ancestor.exists())
        if not parent.is_dir():
            raise CheckThatError(f"cannot write '{path}': '{parent}' is not a directory")
        if not os.access(parent, os.W_OK):
            raise CheckThatError(f"cannot write '{path}': '{parent}' is read-only")


def resolve_parent_references(path: Path) -> Path:
    """Resolve `missing/../old`, which does not exist although writing it would replace `old`."""
    return path.resolve() if ".." in path.parts and not path.exists() else path


def _build_exists_error(path: Path) -> CheckThatError:
    return CheckThatError(
        f"output '{path}' exists; choose another path, or pass {format_option('force', True)}"
    )


def reserve_paths(paths: Iterable[Path]) -> None:
    """Create all `paths` exclusively or none of them, so that only one concurrent writer wins."""
    with ExitStack() as rollback:
        for path in sorted(paths):
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                raise _build_exists_error(path) from None
            rollback.callback(path.unlink)
        rollback.pop_all()


def _move_file(path: Path, force: bool, staging_path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not force:
        reserve_paths([path])
    staging_path.replace(path)


def write_chunks(content: FileContent, path: Path) -> None:
    """Write `content` to `path` directly, without staging."""
    with path.open("wb") as file:
        file.writelines([content] if isinstance(content, bytes) else content)


def write_output_file(path: Path, content: FileContent, force: bool) -> None:
    """Write a single-file output of a command, as part of the current transaction."""
    check_output_files([path], force)
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        write_chunks(content, path)
        return
    path = path.resolve()
    with stage_output(path, partial(_move_file, path, force)) as staging_path:
        write_chunks(content, staging_path)


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a staging path that replaces `path` when the block succeeds, in any transaction."""
    path = path.resolve()
    with suspend_transaction(), stage_output(path, partial(_move_file, path, True)) as staging_path:
        yield staging_path


def write_state_file(path: Path, content: bytes) -> None:
    """Replace `path` atomically and immediately. It holds a job's state, and is not an output."""
    with replace_atomically(path) as staging_path:
        staging_path.write_bytes(content)
