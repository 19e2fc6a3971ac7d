"""The base class of predictors whose whole state is one JSON value."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from checkthat.core.files import encode_json
from checkthat.inference.predictor import Predictor

STATE_FILE = "state.json"


@dataclass(frozen=True)
class JsonStatePredictor(Predictor):
    """A predictor that needs no torch. A subclass implements `predict_rows`."""

    state: Any

    def save(self, directory: Path) -> None:
        """Write `state` to `directory`."""
        (directory / STATE_FILE).write_bytes(encode_json(self.state))
