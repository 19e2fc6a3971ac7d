"""The `majority` and `random` baselines, which use label frequencies only."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

from checkthat.core.files import read_json
from checkthat.core.records import Article
from checkthat.core.tasks import Task
from checkthat.inference.predictor import ArticleRows
from checkthat.inference.texts import build_scored_rows, build_targets, extract_labelled_texts
from checkthat.models.architectures.json_state import STATE_FILE, JsonStatePredictor
from checkthat.training.config import LABEL_KINDS, Recipe
from checkthat.training.job import TrainingJob


@dataclass(frozen=True)
class PriorPredictor(JsonStatePredictor):
    """`state` lists each label's relative frequency in the training texts."""

    recipe: PriorRecipe

    def predict_rows(self, articles: Sequence[Article]) -> ArticleRows:
        """Yield the frequencies as scores or, with `recipe.draw`, labels sampled from them."""
        for article in articles:
            keys = article.get_keys(self.task)
            scores = np.tile(self.state, (len(keys), 1))
            if self.recipe.draw:
                article_seed = sha256(f"{article.language} {article.id}".encode()).digest()
                rng = np.random.default_rng([self.recipe.seed, *article_seed])
                if self.task.multilabel:
                    scores = rng.binomial(1, scores).astype(float)
                else:
                    scores = rng.multinomial(1, scores).astype(float)
            yield [row for row in build_scored_rows(keys, scores, self.task) if row.score]


@dataclass(frozen=True, kw_only=True)
class PriorRecipe(Recipe):
    """Label frequency baselines. With `draw`, labels are sampled instead of ranked."""

    kinds = LABEL_KINDS

    draw: bool = False

    def train(self, job: TrainingJob) -> PriorPredictor:
        """Compute the label frequencies of the training texts."""
        targets = build_targets(extract_labelled_texts(job.train, job.task), job.task)
        total = len(targets) if job.task.multilabel else targets.sum(dtype=np.float64)
        return PriorPredictor(job.task, (targets.sum(0, dtype=np.float64) / total).tolist(), self)

    def load(self, directory: Path, task: Task, device: str | None) -> PriorPredictor:
        """Load the frequencies saved in `directory`."""
        return PriorPredictor(task, read_json(directory / STATE_FILE), self)
