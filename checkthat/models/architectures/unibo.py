"""UniBO at CheckThat! 2024 (Gajo et al. 2024): a sentence gate, then a BIO tagger per technique."""

from dataclasses import dataclass
from pathlib import Path

from checkthat.core.records import Thresholds
from checkthat.core.tasks import Task
from checkthat.inference.predictor import Predictor
from checkthat.inference.settings import FractionBelowOne, PositiveFloat
from checkthat.training.config import EpochRecipe
from checkthat.training.job import TrainingJob


@dataclass(frozen=True, kw_only=True)
class CascadeRecipe(EpochRecipe):
    """The settings of UniBO's system. `class_weights` are those of the tags O, B and I."""

    kinds = ("spans",)

    class_weights: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (1, 1, 1)
    threshold: FractionBelowOne = 0.0

    def get_fixed_thresholds(self) -> Thresholds:
        """Return `threshold`: a word's minimum probability is also a span's minimum score."""
        return Thresholds(self.threshold)

    def train(self, job: TrainingJob) -> Predictor:
        """Train the stages in the job's work directory."""
        from checkthat.models.architectures.unibo_stages import CascadePredictor

        predictor = CascadePredictor(job.task, job.work_directory, self, self.threshold)
        return predictor.fit(job, self.class_weights)

    def load(self, directory: Path, task: Task, device: str | None) -> Predictor:
        """Load the cascade saved in `directory`."""
        from checkthat.models.architectures.unibo_stages import CascadePredictor

        return CascadePredictor(task, directory, self, self.threshold, device)
