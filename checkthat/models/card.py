"""The model card, `model.json`: the metadata of a model directory."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec

from checkthat import __version__
from checkthat.core.errors import CheckThatError, UsageError
from checkthat.core.files import encode_json, hash_directory, read_text, register_input
from checkthat.core.labels import map_shared_labels
from checkthat.core.languages import get_primary_subtag
from checkthat.core.records import Thresholds
from checkthat.core.tasks import Task, parse_task
from checkthat.inference.settings import ENCODER_FILE, HEAD_FILE, INT8_FILE
from checkthat.models.detection import CARD_FILE
from checkthat.models.registry import parse_recipe
from checkthat.training.config import Recipe, WindowRecipe

CARD_FORMAT = 3
README_FILE = "README.md"

# A relative path that cannot leave the model directory.
FileName = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]


@dataclass(frozen=True)
class Ancestor:
    """A model that another was fine-tuned from. `sha256` is the digest of its card."""

    name: str
    task: str
    sha256: str


@dataclass(frozen=True)
class Card:
    """Everything that inference needs except the weights. The fields are keys of `model.json`."""

    task: Task
    recipe: Recipe
    thresholds: Thresholds
    languages: tuple[str, ...]  # languages with original (not translated) training gold
    rows_per_token: float  # on the held-out articles, at `thresholds`
    held_out_f1: float
    training: Mapping[str, Any]  # statistics of the training run
    texts: tuple[str, ...] = field(repr=False)  # fingerprints of the training and held-out texts
    paragraph_thresholds: Thresholds | None = None  # for a span model that labels paragraphs
    sha256: Mapping[FileName, str] = field(default_factory=dict)  # of the model's other files
    tuned_on: tuple[str, ...] = field(default=(), repr=False)  # the `texts` never trained on
    lineage: tuple[Ancestor, ...] = ()  # oldest first
    format: int = CARD_FORMAT

    def adapt_to_task(self, task: Task | None) -> Card:
        """Return the card with the thresholds for `task`, or raise if the model cannot serve it."""
        if task is None:
            return self
        if task.labels == self.task.labels and task.kind == self.task.kind:
            return replace(self, task=task)
        shared_labels = map_shared_labels(task, self.task)
        thresholds = self._select_thresholds(task)
        if not thresholds or 2 * len(shared_labels) < len(task.labels):
            message = f"cannot predict task {task.name} with a model trained for {self.task.name}"
            if not isinstance(self.recipe, WindowRecipe):
                message += f"; a {self.recipe.model} model serves only its training task"
            raise UsageError(message)
        by_label = {
            label: min(map(thresholds.get_threshold, source_labels))
            for label, source_labels in shared_labels.items()
            if thresholds.by_label.keys() & source_labels
        }
        return replace(self, task=task, thresholds=Thresholds(thresholds.common, by_label))

    def _select_thresholds(self, task: Task) -> Thresholds | None:
        """Return the thresholds for the unit of `task`, or None if the model cannot label it."""
        if not isinstance(self.recipe, WindowRecipe) or task.multilabel > self.task.multilabel:
            return None
        if task.unit == self.task.unit:
            return self.thresholds
        if self.task.unit == "span":
            return self.paragraph_thresholds
        return None if task.unit == "span" else Thresholds(0.5)  # no gold to tune them on

    def has_seen_language(self, language: str) -> bool:
        """Return whether the model was trained on `language`, in any script or region."""
        return get_primary_subtag(language) in map(get_primary_subtag, self.languages)

    def list_inference_files(self) -> list[str]:
        """Return the relative paths of the files that inference reads."""
        if not self.recipe.int8:
            unused_files: tuple[str, ...] = (INT8_FILE,)
        elif self.format == 1:  # its int8 file has its own copy of the word embeddings
            unused_files = (HEAD_FILE, ENCODER_FILE)
        else:
            unused_files = (HEAD_FILE,)
        return sorted(
            name for name in self.sha256 if not name.endswith((README_FILE, *unused_files))
        )

    def write(self, directory: Path) -> None:
        """Write `model.json` into `directory`, with the digests of the files already there."""
        header = {"format": CARD_FORMAT, "checkthat": __version__}
        overrides = {"task": self.task.to_json(), "sha256": hash_directory(directory)}
        (directory / CARD_FILE).write_bytes(encode_json(header | asdict(self) | overrides))

    def verify_files(self, directory: Path, model_name: str) -> None:
        """Raise if an inference file differs from its digest. Corrupt weights would still load."""
        filenames = self.list_inference_files()
        digests = hash_directory(directory, filenames)
        for filename in filenames:
            if digests.get(filename) != self.sha256[filename]:
                problem = "has changed" if filename in digests else "is missing"
                raise CheckThatError(
                    f"model '{model_name}' is corrupt: {filename} {problem}; restore the file,"
                    " or train again"
                )


class _CardHeader(msgspec.Struct):
    """The fields that must be parsed before the rest of a card."""

    format: int
    task: dict[str, Any] = {}
    recipe: dict[str, Any] = {}


def read_card(directory: Path, model_name: str) -> Card:
    """Read and validate the card in `directory`. Error messages call the model `model_name`."""
    display_path = Path(model_name, CARD_FILE)
    if not (directory / CARD_FILE).is_file():
        raise CheckThatError(
            f"'{model_name}' is not a model: it has no {CARD_FILE}; create a model with `train`"
        )
    try:
        data = msgspec.json.decode(read_text(directory / CARD_FILE))  # rejects NaN and infinity
        header = msgspec.convert(data, _CardHeader)
        if header.format > CARD_FORMAT:
            raise CheckThatError(
                f"model '{model_name}' has format {header.format}, and this version reads formats"
                f" up to {CARD_FORMAT}; upgrade checkthat"
            )
        header.recipe.pop("armpro", None)  # format 1 stored the path of an extra corpus here
        task = parse_task(header.task, display_path)
        recipe = parse_recipe(header.recipe, display_path)
        # msgspec accepts no subclass for `Recipe`, so a placeholder is validated instead.
        card = msgspec.convert(data | {"task": task, "recipe": Recipe(name="", model="")}, Card)
    except (msgspec.DecodeError, RecursionError) as error:
        raise CheckThatError(
            f"{display_path} is corrupt ({error}); restore the file, or train again"
        ) from error
    for filename in card.sha256:
        register_input(directory / filename)
    return replace(card, recipe=recipe, thresholds=recipe.get_fixed_thresholds() or card.thresholds)
