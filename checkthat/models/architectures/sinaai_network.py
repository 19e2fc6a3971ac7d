"""SinaAI's network and its training, which need torch."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from checkthat.core.files import encode_json, read_json
from checkthat.core.records import Article
from checkthat.core.tasks import Task
from checkthat.inference.device import wrap_out_of_memory
from checkthat.inference.encoder import Batch, Network
from checkthat.inference.logits import compute_label_scores
from checkthat.inference.predictor import ArticleRows, Predictor
from checkthat.inference.texts import (
    LabelledText,
    build_scored_rows,
    build_targets,
    extract_labelled_texts,
)
from checkthat.inference.windows import split_batches
from checkthat.training.batching import plan_item_batches
from checkthat.training.classifier import compute_label_loss
from checkthat.training.config import EpochRecipe
from checkthat.training.job import TrainingJob
from checkthat.training.trainer import fine_tune

_ALPHA_LOGIT_FILE = "mix.json"


class MemberNetwork(Network):
    """An encoder with the paper's classification head on its first token."""

    def build_head(self, width: int, outputs: int) -> nn.Module:
        """Return a two-layer perceptron with tanh and dropout."""
        layers = nn.Linear(width, width), nn.Tanh(), nn.Dropout(0.1), nn.Linear(width, outputs)
        return nn.Sequential(nn.Dropout(0.1), *layers)

    def collate(self, texts: Sequence[str]) -> Batch:
        """Return the inputs for `texts`, each truncated to one window as in the paper."""
        width = self.settings.window
        return self.build_inputs([self.text_tokenizer.tokenize(text).ids[:width] for text in texts])

    def compute_logits(self, ids: Tensor, mask: Tensor) -> Tensor:
        """Return logits of shape `(texts, labels)`."""
        logits: Tensor = self.head(self.encode(ids, mask)[:, 0])
        return logits


class Ensemble(nn.Module):
    """One member's logits, or α times the first member's plus 1 − α times the second's."""

    def __init__(
        self,
        recipes: Sequence[EpochRecipe],
        task: Task,
        clean: bool,
        directory: Path | None = None,
        device: str | None = None,
    ):
        super().__init__()
        self.task = task
        self.preprocess: Callable[[str, str], str] = lambda text, language: text
        if clean:
            from checkthat.models.architectures import sinaai_preprocessing  # needs spaCy

            self.preprocess = sinaai_preprocessing.remove_stop_words_and_punctuation
        self.members = [
            MemberNetwork(recipe, len(task.labels), directory and directory / str(index), device)
            for index, recipe in enumerate(recipes)
        ]
        self.submodules = nn.ModuleList(self.members)  # registers the members' parameters
        alpha_logit = read_json(directory / _ALPHA_LOGIT_FILE) if directory else 0.0
        self.alpha_logit = nn.Parameter(
            torch.tensor(alpha_logit, device=self.members[0].device), len(recipes) > 1
        )
        self.label_weights = torch.ones(len(task.labels))

    def collate(self, texts: Sequence[LabelledText]) -> Batch:
        """Return each member's inputs. The second member's names have the prefix `second_`."""
        preprocessed = [self.preprocess(text.text, text.language) for text in texts]
        return {
            prefix + name: tensor
            for prefix, member in zip(("", "second_"), self.members, strict=False)
            for name, tensor in member.collate(preprocessed).items()
        }

    def compute_logits(self, ids: Tensor, mask: Tensor, **second: Tensor) -> Tensor:
        """Return logits of shape `(texts, labels)`."""
        logits = self.members[0].compute_logits(ids, mask)
        if not second:
            return logits
        second_logits = self.members[1].compute_logits(second["second_ids"], second["second_mask"])
        return torch.lerp(second_logits, logits, self.alpha_logit.sigmoid())

    def forward(self, targets: Tensor, **inputs: Tensor) -> Tensor:
        """Return the loss, weighted by label."""
        logits = self.compute_logits(**inputs)
        return compute_label_loss(logits, targets, self.task, self.label_weights.to(targets))


@dataclass(frozen=True)
class SinaaiPredictor(Predictor):
    """The predictor around an `Ensemble`."""

    network: Ensemble

    def predict_rows(self, articles: Sequence[Article]) -> ArticleRows:
        """Yield each label's probability, for each article or segment."""
        for article in articles:
            rows, texts = [], extract_labelled_texts([article], self.task)
            for batch in split_batches(texts):
                with torch.inference_mode(), wrap_out_of_memory():
                    logits = self.network.compute_logits(**self.network.collate(batch))
                scores = compute_label_scores(logits.cpu().numpy(), self.task)
                rows += build_scored_rows([text.key for text in batch], scores, self.task)
            yield rows

    def save(self, directory: Path) -> None:
        """Write each member to a numbered subdirectory, and the logit of α."""
        for index, member in enumerate(self.network.members):
            member.save(directory / str(index))
        (directory / _ALPHA_LOGIT_FILE).write_bytes(encode_json(self.network.alpha_logit.item()))

    def fit(self, articles: Sequence[Article], recipe: EpochRecipe, job: TrainingJob) -> Self:
        """Fine-tune on `articles` with inverse-frequency label weights; keep the best epoch."""
        task, network, texts = self.task, self.network, extract_labelled_texts(articles, self.task)
        positive_counts = torch.from_numpy(build_targets(texts, task)).sum(0).clamp(min=1)
        if task.multilabel:
            network.label_weights = ((len(texts) - positive_counts) / positive_counts).clamp(min=1)
        else:
            network.label_weights = len(texts) / len(task.labels) / positive_counts

        def collate(batch: Sequence[LabelledText]) -> Batch:
            targets = torch.from_numpy(build_targets(batch, task))
            return network.collate(batch) | {"targets": targets}

        batches, evaluate = plan_item_batches(texts, recipe), lambda: job.evaluate(self)
        progress = fine_tune(network, recipe, batches, collate, evaluate, job.work_directory)
        job.statistics.update(asdict(progress))
        if len(network.members) > 1:
            job.statistics["alpha"] = network.alpha_logit.sigmoid().item()
        return self
