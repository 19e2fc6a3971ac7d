"""The checkpoint of `predict`: a file with one line of rows for each finished article."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from checkthat.core.atomic_write import wrap_write_errors
from checkthat.core.records import Row
from checkthat.workflows.shared.prediction_store import PredictionStore

SAVE_INTERVAL_SECONDS = 1.0


class PredictionJournal:
    """Copies the predictions in `store` to a file in `directory`, and back after an interrupt."""

    def __init__(self, directory: Path, store: PredictionStore):
        self._path, self._store = directory / "predictions.jsonl", store
        self._saved_count = self._saved_bytes = 0
        self._last_save_time = time.monotonic()

    def restore_rows(self) -> None:
        """Append the saved predictions to the store, up to the first incomplete line."""
        for byte_count, rows in self._iter_saved_rows():
            self._store.append_rows(rows)
            self._saved_count += 1
            self._saved_bytes += byte_count

    def _iter_saved_rows(self) -> Iterator[tuple[int, list[Row]]]:
        decoder = msgspec.json.Decoder(list[Row])
        with suppress(FileNotFoundError, msgspec.DecodeError), self._path.open("rb") as file:
            for line in file:
                if line.endswith(b"\n"):
                    yield len(line), decoder.decode(line)

    def save_if_due(self) -> None:
        """Append the unsaved predictions to the file, at most every `SAVE_INTERVAL_SECONDS`."""
        if time.monotonic() - self._last_save_time < SAVE_INTERVAL_SECONDS:
            return
        positions = range(self._saved_count, self._store.predicted_count)
        with wrap_write_errors(self._path), self._path.open("ab") as file:
            file.truncate(self._saved_bytes)  # a kill may have left half a line
            for rows in self._store.iter_row_lists(positions):
                self._saved_bytes += file.write(json.dumps(rows).encode() + b"\n")
        self._saved_count, self._last_save_time = positions.stop, time.monotonic()
