"""Resolve a model name to its files, in a directory, in a zip or on the hub."""

import os
import shutil
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from checkthat.core.archives import ZipArchive
from checkthat.core.errors import CheckThatError, UsageError
from checkthat.inference.predictor import wrap_exceptions
from checkthat.models.card import Card, read_card
from checkthat.models.detection import CARD_FILE, expand_user, is_hub_name


@dataclass
class ModelSource:
    """A local model directory. `name` is the path or hub name that the user passed."""

    name: str

    def fetch_files(self, filenames: Sequence[str]) -> Path:
        """Return a local directory that contains `filenames`, if the model has them."""
        return Path(self.name)

    def read_card(self) -> Card:
        """Return the model's card, and fetch no other file."""
        return read_card(self.fetch_files([CARD_FILE]), self.name)

    def fetch_weights(self, card: Card) -> Path:
        """Fetch and verify the inference files of `card`, and return their directory."""
        directory = self.fetch_files(card.list_inference_files())
        card.verify_files(directory, self.name)
        return directory


class ZipModelSource(ModelSource):
    """A zip of a model directory, or of its contents."""

    @cached_property
    def _directory(self) -> Path:
        directory = mkdtemp(prefix="checkthat-")
        weakref.finalize(self, shutil.rmtree, directory, ignore_errors=True)
        return Path(directory)

    def fetch_files(self, filenames: Sequence[str]) -> Path:
        """Extract `filenames` into a temporary directory that lives as long as this object."""
        if not filenames:
            return self._directory
        with ZipArchive(Path(self.name), self.name) as archive:
            card_paths = [path for path in archive.sizes if path.rpartition("/")[2] == CARD_FILE]
            if len(card_paths) != 1:
                raise CheckThatError(
                    f"'{self.name}' is not a model: expected one {CARD_FILE} in the zip;"
                    f" got {len(card_paths)}"
                )
            root = card_paths[0].removesuffix(CARD_FILE)
            for filename in filenames:
                if root + filename in archive.sizes:
                    archive.extract(root + filename, self._directory / filename)
        return self._directory


class HubModelSource(ModelSource):
    """A model on the hub. A cached snapshot is used without checking for a newer one."""

    @cached_property
    def _directory(self) -> Path:
        return self._download_file(CARD_FILE, "main").parent

    def fetch_files(self, filenames: Sequence[str]) -> Path:
        """Download `filenames` from the commit that the card came from."""
        for filename in filenames:
            if not (self._directory / filename).exists():
                self._download_file(filename, revision=self._directory.name)
        return self._directory

    def _download_file(self, filename: str, revision: str) -> Path:
        from huggingface_hub import hf_hub_download

        from checkthat.inference import hub

        is_cached = revision == "main" and hub.is_cached(self.name, filename)
        if not is_cached:
            hub.require_hub_file(self.name, filename, revision)
        with wrap_exceptions(f"cannot download {filename} of {self.name}"):
            return Path(
                hf_hub_download(self.name, filename, revision=revision, local_files_only=is_cached)
            )


def resolve_model_source(model: object) -> ModelSource:
    """Return the source for a path or a hub name. An existing path takes precedence."""
    if not isinstance(model, str | os.PathLike):
        raise UsageError(
            f"expected a model directory, a zip or a hub name; got {type(model).__name__}"
        )
    name = os.fsdecode(model)
    path = expand_user(name)
    if name and path.exists():
        return ModelSource(str(path)) if path.is_dir() else ZipModelSource(str(path))
    if is_hub_name(name):
        return HubModelSource(path.as_posix())
    raise CheckThatError(f"model '{name}' not found: no such directory or zip")
