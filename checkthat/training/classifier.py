"""Fine-tuning the article classifier, for genre and frames."""

import random
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from checkthat.core.tasks import Task
from checkthat.inference.encoder import Batch
from checkthat.inference.texts import build_targets, extract_labelled_texts
from checkthat.inference.token_network import TokenNetwork
from checkthat.inference.windowed_predictor import WindowedPredictor
from checkthat.training.batching import Window
from checkthat.training.config import TokenBudgetRecipe
from checkthat.training.job import TrainingJob
from checkthat.training.schedule import train_on_windows


def compute_label_loss(
    logits: Tensor, targets: Tensor, task: Task, weight: Tensor | None = None
) -> Tensor:
    """Return the binary or categorical cross-entropy, as `task` needs. `weight` is per label."""
    if task.multilabel:
        return binary_cross_entropy_with_logits(logits, targets, pos_weight=weight)
    return cross_entropy(logits, targets, weight)


class ClassifierNetwork(TokenNetwork):
    """Predicts an article's labels from each of its windows."""

    def __init__(self, recipe: TokenBudgetRecipe, task: Task):
        super().__init__(recipe, len(task.labels))
        self.task = task

    def forward(self, ids: Tensor, mask: Tensor, targets: Tensor) -> Tensor:
        """Return the loss of each window's mean-pooled logits."""
        weights = mask[..., None]
        pooled = (self.compute_logits(ids, mask) * weights).sum(1) / weights.sum(1)
        return compute_label_loss(pooled, targets, self.task)


def train_classifier(
    predictor: WindowedPredictor,
    network: ClassifierNetwork,
    recipe: TokenBudgetRecipe,
    job: TrainingJob,
    balance: float,
) -> None:
    """Fine-tune on random windows, sampled by article so that long ones do not dominate.

    In a single-label task, an article's weight is its label's frequency to the power `-balance`.
    """
    texts = extract_labelled_texts(job.train, job.task)
    token_ids = [predictor.tokenize(text.text).ids for text in texts]
    targets = build_targets(texts, job.task)
    frequencies = (targets.sum(0) + 1) / (len(texts) + 2)
    weights = np.ones(len(texts))
    if job.task.multilabel:
        network.head.load_state_dict({"bias": torch.tensor(frequencies).logit()}, strict=False)
    else:
        weights = targets @ frequencies**-balance
    if job.warm_start:
        network.set_head(*job.warm_start.initialize_head(*network.get_head(), job.task))

    def sample_epoch(rng: random.Random) -> list[Window]:
        window_count = sum(len(ids) // recipe.window + 1 for ids in token_ids)
        windows = []
        for index in rng.choices(range(len(texts)), weights.tolist(), k=window_count):
            length = len(token_ids[index])
            # Starts beyond either end are clamped, so that the ends are sampled as often.
            start = rng.randint(-recipe.window // 2, max(length - recipe.window // 2, 0))
            start = max(min(start, length - recipe.window), 0)
            windows.append(Window(index, start, start + min(max(length, 1), recipe.window)))
        return windows

    def collate(windows: Sequence[Window]) -> Batch:
        batch = network.build_inputs(
            [token_ids[index][start:stop] for index, start, stop in windows]
        )
        batch["targets"] = torch.from_numpy(targets[[window.text_index for window in windows]])
        return batch

    train_on_windows(predictor, network, recipe, job, sample_epoch, collate)
