"""The base classes of recipes, with the settings that architectures share."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from msgspec import Meta

from checkthat.core.records import Thresholds
from checkthat.core.tasks import Task
from checkthat.inference import distributed
from checkthat.inference.predictor import Predictor
from checkthat.inference.settings import (
    INT8_FILE,
    EncoderSettings,
    FractionBelowOne,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TokenCount,
    check_int8_runtime,
)
from checkthat.inference.windowed_predictor import Runtime
from checkthat.training.job import TrainingJob

log = logging.getLogger(__name__)

LABEL_KINDS = ("genre", "frames", "paragraphs", "segments")
_FINE_TUNING_LIMITS: dict[str, Any] = {
    "epochs": 6,
    "tokens": 400_000,
    "batch_tokens": 1024,
    "learning_rate": 4e-5,
    "head_learning_rate": 5e-4,
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The settings of one architecture. A subclass adds fields, `kinds`, `train` and `load`."""

    kinds: ClassVar[tuple[str, ...]]  # the task kinds that it supports
    mixes_tasks = False  # whether it trains on gold of other units, or with labels missing
    must_beat_chance = False
    calibrated = False  # whether a span's score is its expected credit
    int8 = False

    name: str
    model: str
    seed: Annotated[int, Meta(ge=0, le=2**31)] = 0
    held_out: Annotated[float, Meta(gt=0, lt=1)] = 0.1
    augmented: bool = True

    def train(self, job: TrainingJob) -> Predictor:
        """Train a model on `job`, and return its predictor."""
        raise NotImplementedError

    def load(self, directory: Path, task: Task, device: str | None) -> Predictor:
        """Return the predictor that was saved in `directory`."""
        raise NotImplementedError

    def get_fixed_thresholds(self) -> Thresholds | None:
        """Return the thresholds, or None if they are tuned on held-out articles."""
        return None if self.held_out else Thresholds(0.5)

    def without_int8(self) -> Self:
        """Return the recipe with `int8` turned off."""
        return self

    def for_fine_tuning(self) -> Self:
        """Return the recipe for fine-tuning a model that this recipe trained."""
        return self

    def drop_unsupported_int8(self, work_directory: Path | None = None) -> Self:
        """Return the recipe, with `int8` turned off and the cause logged if it cannot work.

        With `work_directory`, an unfamiliar encoder is exported there as a trial.
        """
        return self


@dataclass(frozen=True, kw_only=True)
class EncoderRecipe(EncoderSettings, Recipe):
    """A model on a pretrained encoder."""

    must_beat_chance = True


@dataclass(frozen=True, kw_only=True)
class WindowRecipe(EncoderRecipe):
    """An encoder with a linear head, which runs over whole articles in windows."""

    int8: bool = False

    def without_int8(self) -> Self:
        """Return the recipe with `int8` turned off."""
        return replace(self, int8=False)

    def drop_unsupported_int8(self, work_directory: Path | None = None) -> Self:
        """Return the recipe, with `int8` turned off and the cause logged if it cannot work."""
        if not self.int8:
            return self
        cause = check_int8_runtime()
        if work_directory and not cause:
            from checkthat.inference.onnx_export import check_int8_export

            trial_path = work_directory / INT8_FILE
            cause = distributed.run_on_main_process(lambda: check_int8_export(self, trial_path))
        if not cause:
            return self
        log.warning("int8 is disabled: %s; using the float weights", cause)
        return self.without_int8()

    def load_runtime(self, directory: Path, output_count: int, device: str | None) -> Runtime:
        """Return the int8 runtime of `directory`, which needs no torch, or the float one."""
        if self.int8:
            from checkthat.inference.onnx_runtime import Int8Runtime

            return Int8Runtime.load(directory)
        from checkthat.inference.token_network import TokenNetwork

        return TokenNetwork(self, output_count, directory, device)


@dataclass(frozen=True, kw_only=True)
class NeuralRecipe(EncoderRecipe):
    """The settings of the training loop."""

    epochs: Annotated[int, Meta(ge=1, le=1000)] = 5
    learning_rate: NonNegativeFloat = 5e-5
    head_learning_rate: NonNegativeFloat = 1e-3
    warmup: FractionBelowOne = 0.08
    weight_decay: NonNegativeFloat = 0.01
    patience: NonNegativeInt = 0
    freeze_embeddings: bool = True
    frozen_layers: NonNegativeInt = 0
    dropout: bool = False

    def get_evaluation_count(self) -> int:
        """Return how many times training scores the held-out data."""
        return self.epochs


@dataclass(frozen=True, kw_only=True)
class TokenBudgetRecipe(WindowRecipe, NeuralRecipe):
    """Training on windows for at most `epochs` and `tokens`. `minutes` determines `tokens`."""

    tokens: NonNegativeInt = 0
    minutes: Annotated[float, Meta(ge=0, le=1e6)] = 0
    batch_tokens: TokenCount = 4096
    checks: PositiveInt = 3

    def get_evaluation_count(self) -> int:
        """Return how many times training scores the held-out data."""
        return self.checks

    def for_fine_tuning(self) -> Self:
        """Return the recipe with a shorter schedule and lower learning rates."""
        limited = {
            key: min(getattr(self, key), limit) for key, limit in _FINE_TUNING_LIMITS.items()
        }
        return replace(self, **limited)


@dataclass(frozen=True, kw_only=True)
class TaggerSettings(TokenBudgetRecipe):
    """The settings of one span detector network."""

    boundary_weight: PositiveFloat = 4.0
    overlap: Annotated[float, Meta(ge=0, le=0.75)] = 0.25
    replay: NonNegativeFloat = 1.0


@dataclass(frozen=True, kw_only=True)
class EpochRecipe(NeuralRecipe):
    """Training on batches of `batch_size` texts."""

    batch_size: PositiveInt = 16
