"""The work directory in which a long job keeps its checkpoints until its output is complete."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from checkthat.core.atomic_write import suspend_transaction, write_state_file
from checkthat.core.errors import CheckThatError, format_option
from checkthat.core.records import Article
from checkthat.core.tasks import Task
from checkthat.inference import distributed
from checkthat.training.labelling import SourcedArticle

log = logging.getLogger(__name__)

LOCK_FILE = ".lock"
_FINGERPRINT_FILE = "fingerprint"
_STATE_DIRECTORY = "state"
_BACKUP_DIRECTORY = "replaced"


def compute_fingerprint(inputs: object) -> str:
    """Return a digest of `inputs`: JSON values, dataclasses, tasks, articles, or lists of them."""
    encoder = msgspec.json.Encoder(order="deterministic")
    digest = sha256()
    for value in _iter_fingerprint_values(inputs):
        digest.update(encoder.encode(value) + b"\n")
    return digest.hexdigest()


def _iter_fingerprint_values(value: object) -> Iterator[object]:
    """Yield the values that identify `value`, one article at a time to bound memory."""
    if isinstance(value, Article):
        yield value.id, value.language, value.text, value.part, value.source
        yield value.gold, value.spans, value.segment_offsets
        if isinstance(value, SourcedArticle):
            yield from _iter_fingerprint_values(value.label_source.task)
    elif isinstance(value, Task):
        yield value.name, value.kind, value.labels, value.metric, value.ranked_by
    elif isinstance(value, list | tuple):
        yield len(value)
        for item in value:
            yield from _iter_fingerprint_values(item)
    else:
        yield value


def lock_directory(directory: Path, output_path: Path) -> AbstractContextManager[object]:
    """Create and lock `directory`, or raise if another process is writing `output_path` in it."""
    directory.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(directory / LOCK_FILE, blocking=False).acquire()
    except Timeout as error:
        raise CheckThatError(f"another process is writing '{output_path}'") from error


def get_workspace_path(output_path: Path) -> Path:
    """Return `<output_path>.partial`."""
    resolved_path = output_path.resolve()
    return resolved_path.with_name(resolved_path.name + ".partial")


def has_checkpoint(output_path: Path) -> bool:
    """Return whether an interrupted job left state from which `output_path` can be resumed."""
    return _contains_files(get_workspace_path(output_path) / _STATE_DIRECTORY)


@contextmanager
def open_workspace(
    output_path: Path, inputs: object, *, resume: bool, force: bool
) -> Iterator[Path]:
    """Yield a locked state directory in `<output_path>.partial`, and remove it on success.

    `resume` keeps existing state, which must have the fingerprint of `inputs`. `force` starts
    with empty state, and restores the old state if the job fails before it has saved any. Outputs
    written in the block are published immediately, because the state is deleted when it ends.
    """
    with ExitStack() as stack, suspend_transaction():
        workspace = _acquire_workspace(output_path, inputs, resume, force)
        yield distributed.run_on_main_process(lambda: stack.enter_context(workspace))


@contextmanager
def _acquire_workspace(
    output_path: Path, inputs: object, resume: bool, force: bool
) -> Iterator[Path]:
    if output_path.resolve().is_mount():
        raise CheckThatError(f"output '{output_path}' is a mount point; pass a directory inside it")
    workspace = get_workspace_path(output_path)
    state, backup = workspace / _STATE_DIRECTORY, workspace / _BACKUP_DIRECTORY
    expected_names = (_FINGERPRINT_FILE, _STATE_DIRECTORY, _BACKUP_DIRECTORY)
    if any(path.name not in expected_names for path in workspace.glob("[!.]*")):
        raise CheckThatError(
            f"work directory '{workspace}' contains other files; move it, or pass another"
            f" {format_option('output')}"
        )
    fingerprint = compute_fingerprint(inputs).encode()
    resume_option, force_option = format_option("resume", True), format_option("force", True)
    with lock_directory(workspace, output_path):
        _resolve_backup(workspace)
        if _contains_files(state):
            if not resume and not force:
                raise CheckThatError(
                    f"'{workspace}' contains an unfinished run; pass {resume_option} to continue"
                    f" it, or {force_option} to restart"
                )
            if not resume:
                backup.mkdir()
                for path in (state, *workspace.glob(_FINGERPRINT_FILE)):
                    path.rename(backup / path.name)
            elif (workspace / _FINGERPRINT_FILE).read_bytes() != fingerprint:
                raise CheckThatError(
                    f"'{workspace}' was started with other data or settings; pass the same ones,"
                    f" or restart with {force_option} instead of {resume_option}"
                )
        try:
            write_state_file(workspace / _FINGERPRINT_FILE, fingerprint)
            state.mkdir(exist_ok=True)
            yield state
            shutil.rmtree(backup, ignore_errors=True)
            shutil.rmtree(state)
        finally:
            _resolve_backup(workspace)
            if _contains_files(state):
                log.info("'%s' keeps the progress; pass %s to continue", workspace, resume_option)
            else:
                shutil.rmtree(workspace, ignore_errors=True)


def _resolve_backup(workspace: Path) -> None:
    """Restore the state that a forced restart backed up, unless the restart has saved one."""
    state, backup = workspace / _STATE_DIRECTORY, workspace / _BACKUP_DIRECTORY
    if backup.is_dir() and not _contains_files(state):
        shutil.rmtree(state, ignore_errors=True)
        for path in list(backup.iterdir()):
            path.replace(workspace / path.name)
    shutil.rmtree(backup, ignore_errors=True)


def _contains_files(directory: Path) -> bool:
    return any(path.is_file() for path in directory.rglob("*"))
