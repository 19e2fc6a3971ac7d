"""SinaAI at SemEval-2023 Task 3 (Sadeghi et al. 2023): one encoder, or two with a learnt weight."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from checkthat.core.tasks import Task
from checkthat.inference.predictor import Predictor
from checkthat.training.config import LABEL_KINDS, EpochRecipe
from checkthat.training.job import TrainingJob


@dataclass(frozen=True, kw_only=True)
class SinaaiRecipe(EpochRecipe):
    """The settings of SinaAI's system. `clean` removes stop words and punctuation."""

    kinds = LABEL_KINDS

    second_encoder: str = ""
    clean: bool = True
    resamples: Annotated[int, Meta(ge=0, le=100)] = 0
    resample_share: Annotated[float, Meta(gt=0, le=1)] = 0.3

    def _list_member_recipes(self) -> list[EpochRecipe]:
        second = replace(self, encoder=self.second_encoder, seed=self.seed + 1)
        return [self, second] if self.second_encoder else [self]

    def train(self, job: TrainingJob) -> Predictor:
        """Train on the job's articles and, in an article task, on `resamples` variants of each."""
        from checkthat.corpus.segmentation import resample_sentences
        from checkthat.models.architectures.sinaai_network import Ensemble, SinaaiPredictor

        articles = list(job.train)
        for article in job.train if job.task.unit == "article" else ():
            articles += resample_sentences(article, self.resamples, self.resample_share, self.seed)
        network = Ensemble(self._list_member_recipes(), job.task, self.clean)
        return SinaaiPredictor(job.task, network).fit(articles, self, job)

    def load(self, directory: Path, task: Task, device: str | None) -> Predictor:
        """Load the model saved in `directory`."""
        from checkthat.models.architectures.sinaai_network import Ensemble, SinaaiPredictor

        network = Ensemble(self._list_member_recipes(), task, self.clean, directory, device)
        return SinaaiPredictor(task, network.eval())
