"""A persistent cache of expensive results, which survives a killed process."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import Any

from checkthat.core.errors import CheckThatError

_LOCK_TIMEOUT_SECONDS = 60


class ResultCache:
    """A thread-safe SQLite map from JSON keys to JSON values. Keys are stored as digests only."""

    def __init__(self, path: Path):
        self._path, self._lock = path, Lock()
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._serialize_access():
            self._database = sqlite3.connect(
                path, timeout=_LOCK_TIMEOUT_SECONDS, check_same_thread=False
            )
            # An fsync per result would cap the request rate. A killed process still loses nothing.
            self._database.execute("pragma synchronous = off")
            self._database.execute(
                "create table if not exists results (key blob primary key, value text)"
            )

    def get(self, key: object) -> Any:
        """Return the value stored under `key`. Raise `KeyError` if there is none."""
        query, digest = "select value from results where key = ?", _hash_key(key)
        with self._serialize_access():
            rows = self._database.execute(query, [digest]).fetchall()
        if not rows:
            raise KeyError(key)
        return json.loads(rows[0][0])

    def update(self, entries: Iterable[tuple[object, object]]) -> None:
        """Store `(key, value)` pairs in one transaction."""
        rows = [(_hash_key(key), json.dumps(value)) for key, value in entries]
        with self._serialize_access(), self._database:
            self._database.executemany("replace into results values (?, ?)", rows)

    def close(self) -> None:
        """Close the database."""
        with self._serialize_access():
            self._database.close()

    @contextmanager
    def _serialize_access(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            message = f"cannot use the cache {self._path}: {error}; delete it if it is corrupt"
            raise CheckThatError(message) from error


def _hash_key(key: object) -> bytes:
    return sha256(json.dumps(key, sort_keys=True).encode()).digest()
