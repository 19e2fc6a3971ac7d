"""The article classifier for genre and frames: a fine-tuned encoder, mean-pooled over windows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from checkthat.core.records import Row
from checkthat.core.tasks import Task
from checkthat.inference.logits import Floats, compute_label_scores
from checkthat.inference.settings import Fraction
from checkthat.inference.texts import build_scored_rows
from checkthat.inference.windowed_predictor import WindowedPredictor, WindowLogits
from checkthat.training.config import TokenBudgetRecipe
from checkthat.training.job import TrainingJob

ARTICLE_WEIGHT = 0.3  # of the whole article's mean in a segment's pooled output


@dataclass(frozen=True)
class Classifier(WindowedPredictor):
    """A linear head on the mean of an article's tokens, or of a segment's and its article's."""

    def pool_segments(self, logits: WindowLogits) -> Floats:
        """Return the mean outputs, of shape (segment, output)."""
        article_mean: Floats = np.mean([window.mean(0) for _, window in logits.windows], axis=0)
        if self.task.unit == "article":
            return article_mean[None]
        token_outputs = self.average_windows(logits)
        segments = logits.article.get_segments(self.task)
        pooled = np.tile(article_mean, (len(segments), 1))
        for index, (_, start, end) in enumerate(segments):
            if words := logits.tokens.find_words(start, end):
                first, last = logits.tokens.get_token_bounds(words)
                segment_mean = token_outputs[first : last + 1].mean(0)
                pooled[index] = ARTICLE_WEIGHT * article_mean + (1 - ARTICLE_WEIGHT) * segment_mean
        return pooled

    def compute_segment_logits(self, logits: WindowLogits) -> Floats:
        """Return logits of shape (segment, label)."""
        return self.pool_segments(logits)

    def decode_rows(self, logits: WindowLogits) -> list[Row]:
        """Return a row with the probability of each label of each segment."""
        segment_logits = self.compute_segment_logits(logits)
        scores = self.map_labels(
            compute_label_scores(segment_logits, self.trained_task or self.task)
        )
        return build_scored_rows(logits.article.get_keys(self.task), scores, self.task)


@dataclass(frozen=True, kw_only=True)
class ClassifierRecipe(TokenBudgetRecipe):
    """A fine-tuned encoder for genre and frames."""

    kinds = ("genre", "frames")

    balance: Fraction = 0.75

    def train(self, job: TrainingJob) -> Classifier:
        """Train a classifier on `job`."""
        from checkthat.training.classifier import ClassifierNetwork, train_classifier  # needs torch

        network = ClassifierNetwork(self, job.task)
        classifier = Classifier(job.task, network, self.window)
        train_classifier(classifier, network, self, job, self.balance)
        return classifier

    def load(self, directory: Path, task: Task, device: str | None) -> Classifier:
        """Return the classifier that was saved in `directory`."""
        return Classifier(task, self.load_runtime(directory, len(task.labels), device), self.window)
