"""Recognize an argument that names a model, without importing the architectures."""

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, TypeIs

from checkthat.core.archives import ZipArchive
from checkthat.formats.tables import TABLE_SUFFIXES

if TYPE_CHECKING:
    from checkthat.models.model import Model

CARD_FILE = "model.json"
HUB_NAME_PATTERN = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.zip)", re.ASCII)


def is_loaded_model(value: object) -> TypeIs[Model]:
    """Return whether `value` is a `Model`."""
    module = sys.modules.get("checkthat.models.model")
    return module is not None and isinstance(value, module.Model)


def is_model(value: object) -> bool:
    """Return whether `value` is a `Model`, a directory or zip with a card, or a hub name."""
    if not isinstance(value, str | os.PathLike):
        return is_loaded_model(value)
    path = expand_user(value)
    if path.is_dir():
        return (path / CARD_FILE).exists()
    if path.is_file() and path.suffix.lower() == ".zip":
        with ZipArchive(path) as archive:
            return any(Path(entry).name == CARD_FILE for entry in archive.sizes)
    is_run_filename = path.suffix.lower() in (".txt", *TABLE_SUFFIXES)
    return not path.exists() and not is_run_filename and is_hub_name(os.fsdecode(value))


def is_hub_name(name: str) -> bool:
    """Return whether `name` has the form `owner/name`, and `owner` is not a local directory."""
    # `models/bset` next to a directory `models` is a typo, and is not sent to the hub.
    has_hub_form = HUB_NAME_PATTERN.fullmatch(name.replace(os.sep, "/"))
    return bool(has_hub_form) and not Path(name).parent.is_dir()


def expand_user(path: str | os.PathLike[str]) -> Path:
    """Expand a leading `~`. Unlike `Path.expanduser`, leave the name of an unknown user as is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
