"""Outputs of several files, written into a directory that may also hold the user's files."""

import json
import logging
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from hashlib import sha256
from itertools import chain, count
from pathlib import Path

from checkthat.core.atomic_write import (
    FileContent,
    check_output_files,
    reserve_paths,
    resolve_parent_references,
    stage_output,
    write_chunks,
    write_state_file,
)
from checkthat.core.errors import CheckThatError, format_option
from checkthat.core.files import encode_json, hash_file, is_input

log = logging.getLogger(__name__)

LEDGER_FILE = ".checkthat.json"
# These files list the digests of their result. All other results are listed in the ledger.
_SELF_LISTING_FILES = ("model.json", "aligner.json", "manifest.json")
_ANY_DIGEST = ""

type Digests = dict[str, str]
"""The SHA-256 of each file of a result, by its relative path."""


class OutputDirectory:
    """A result of several files in the directory `path`.

    `kind` distinguishes it from other results there. It is a name, or the name of the file in
    which the result lists its own digests. `force` replaces the results of the same kind that
    share a file with this one or, if it is `exclusive`, all results of the kind.

    The constructor checks that `filenames` can be written, so call it before any expensive work.
    If `filenames` is None, the directory must be empty or contain a result of this kind.
    """

    def __init__(
        self,
        path: Path,
        kind: str,
        force: bool,
        filenames: Collection[str] | None = None,
        *,
        exclusive: bool = False,
    ):
        self.path = resolve_parent_references(path)
        self.kind, self.force, self.exclusive = kind, force, exclusive
        self.check_files([kind] if filenames is None else filenames)
        if filenames is None and any(self.path.glob("[!.]*")) and not has_result(self.path, kind):
            raise CheckThatError(
                f"output directory '{self.path}' is not empty and contains no {kind}; pass"
                f" another {format_option('output')}"
            )

    def check_files(self, filenames: Collection[str]) -> None:
        """Raise if one of `filenames` cannot be written, or exists and may not be replaced.

        If `filenames` maps names to bytes, an unrecorded file with those bytes may be replaced.
        """
        contents = filenames if isinstance(filenames, Mapping) else {}
        digests = {
            name: sha256(content).hexdigest()
            for name, content in contents.items()
            if isinstance(content, bytes) and (self.path / name).is_file()
        }
        self._check_digests(dict.fromkeys(filenames, _ANY_DIGEST) | digests)

    def _check_digests(self, new_digests: Digests) -> None:
        for name in new_digests.keys() - list_recorded_files(self.path):
            path = self.path / name
            if path.is_file() and not is_input(path) and hash_file(path) != new_digests[name]:
                raise CheckThatError(
                    f"'{path}' exists and is not listed in {LEDGER_FILE}, so it is never replaced;"
                    f" move or delete it, or pass another {format_option('output')}"
                )
        check_output_files((self.path / name for name in new_digests), self.force)

    def write_files(self, files: Mapping[str, FileContent]) -> None:
        """Write `files`, which maps relative paths to their contents."""
        with self.stage_files() as staging_directory:
            for subdirectory in {name.rpartition("/")[0] for name in files}:
                (staging_directory / subdirectory).mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                write_chunks(content, staging_directory / name)

    @contextmanager
    def stage_files(self) -> Iterator[Path]:
        """Yield an empty staging directory, whose files are published with the transaction."""
        digests: Digests = {}
        with stage_output(self.path.resolve(), partial(self._publish, digests)) as directory:
            directory.mkdir()
            yield directory
            is_self_listing = self.kind in _SELF_LISTING_FILES
            for parent, _, names in directory.walk():
                for path in map(parent.joinpath, names):
                    name = path.relative_to(directory).as_posix()
                    digests[name] = _ANY_DIGEST if is_self_listing else hash_file(path)
            self._check_digests(digests)

    def _publish(self, digests: Digests, staging_directory: Path) -> None:
        path = self.path.resolve()
        if not path.exists():
            if digests and self.kind not in _SELF_LISTING_FILES:
                (staging_directory / LEDGER_FILE).write_bytes(encode_json({self.kind: digests}))
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):  # a concurrent writer created the directory first
                staging_directory.rename(path)
                return
        self._merge_staged_files(digests, staging_directory)

    def _merge_staged_files(self, digests: Digests, staging_directory: Path) -> None:
        """Move the staged files into the existing directory, and remove the outdated ones."""
        self._check_digests(digests)
        results = _read_recorded_digests(self.path)
        expected_digests = dict(digests)
        for result in results.values():
            expected_digests |= result
        outdated_names = self._find_outdated_files(digests, results)
        modified_names = {
            name
            for name in outdated_names
            if expected_digests[name] not in (_ANY_DIGEST, hash_file(self.path / name))
        }
        for directory in {(self.path / name).parent for name in digests}:
            directory.mkdir(parents=True, exist_ok=True)
        if not self.force:
            reserve_paths(self.path / name for name in digests)
        # The ledger is the last step that needs disk space, so it precedes every deletion.
        if self.kind not in _SELF_LISTING_FILES:
            self._write_ledger(digests, results, outdated_names)
        for name in outdated_names:
            if name in modified_names:
                _back_up_modified_file(self.path / name)
            elif name not in digests:
                (self.path / name).unlink()
        for name in sorted(digests, key=lambda name: name == self.kind):  # the listing file last
            (staging_directory / name).replace(self.path / name)
        for directory in {(self.path / name).parent for name in outdated_names}:
            with suppress(OSError):  # it is not empty
                os.removedirs(directory)

    def _find_outdated_files(self, digests: Digests, results: Mapping[str, Digests]) -> set[str]:
        """Return the names of the existing files that the staged `digests` replace."""
        names = set(digests)
        for key, result in results.items():
            is_replaced = self.exclusive or result.keys() & digests
            if self.force and _get_kind(key) == self.kind and is_replaced:
                names.update(result)
        root = self.path.resolve()
        return {
            name
            for name in names
            if (path := self.path / name).is_file()
            and path.parent.resolve().is_relative_to(root)
            and not is_input(path)
        }

    def _write_ledger(
        self, digests: Digests, results: Mapping[str, Digests], outdated_names: Collection[str]
    ) -> None:
        ledger = {
            key: {name: digest for name, digest in result.items() if name not in outdated_names}
            for key, result in results.items()
            if key not in _SELF_LISTING_FILES
        }
        keys = chain([self.kind], (f"{self.kind}#{number}" for number in count(2)))
        ledger[next(key for key in keys if not ledger.get(key))] = digests
        nonempty_results = {key: result for key, result in ledger.items() if result}
        write_state_file(self.path / LEDGER_FILE, encode_json(nonempty_results))


def _read_recorded_digests(directory: Path) -> dict[str, Digests]:
    """Return the results recorded in `directory`, by a key such as `run` or `run#2`."""
    results: dict[str, Digests] = {}
    for name in (LEDGER_FILE, *_SELF_LISTING_FILES):
        # Another program may have written a file of this name, with any content.
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            data = json.loads((directory / name).read_bytes())
            if name == LEDGER_FILE:
                results |= {key: {**digests} for key, digests in data.items()}
            elif "checkthat" in data and "format" in data:
                uploads = {file["file"]: file["sha256"] for file in data.get("files", {}).values()}
                if uploads:
                    uploads["submission.zip"] = _ANY_DIGEST
                results[name] = uploads | data.get("sha256", {}) | {name: _ANY_DIGEST}
    return results


def _get_kind(key: str) -> str:
    return key.partition("#")[0]


def list_recorded_files(directory: Path, kind: str | None = None) -> set[str]:
    """Return the relative paths that checkthat recorded in `directory`, for `kind` or any kind."""
    return {
        name
        for key, result in _read_recorded_digests(directory).items()
        if kind in (None, _get_kind(key))
        for name in result
    }


def get_recorded_digest(directory: Path, name: str) -> str | None:
    """Return the SHA-256 digest that checkthat recorded for the file `name` in `directory`."""
    results = _read_recorded_digests(directory).values()
    return next((result[name] for result in results if name in result), None)


def has_result(directory: Path, kind: str) -> bool:
    """Return whether a result of `kind` is recorded in `directory`."""
    return bool(list_recorded_files(directory, kind))


def record_result(directory: Path, kind: str, paths: Collection[Path]) -> None:
    """Add existing `paths` to the ledger, for a result that checkthat 0.1 wrote without one."""
    digests = {path.relative_to(directory).as_posix(): hash_file(path) for path in paths}
    output = OutputDirectory(directory, kind, force=True, filenames=())
    output._write_ledger(digests, _read_recorded_digests(directory), ())


def remove_result(directory: Path, kind: str) -> None:
    """Remove all results of `kind` from `directory`. Modified files are kept as backups."""
    if has_result(directory, kind):
        OutputDirectory(directory, kind, force=True, filenames=(), exclusive=True).write_files({})


def _back_up_modified_file(path: Path) -> None:
    candidates = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    backup_path = path.rename(next(candidate for candidate in candidates if not candidate.exists()))
    log.warning("'%s' was modified after it was written; kept as %s", path, backup_path.name)
