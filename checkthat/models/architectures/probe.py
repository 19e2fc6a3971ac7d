"""The linear probe for genre and frames: logistic regression on a frozen encoder's states."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from checkthat.core.files import encode_json, read_json
from checkthat.core.languages import get_primary_subtag
from checkthat.core.progress import create_progress_bar
from checkthat.core.records import Article
from checkthat.core.tasks import Task
from checkthat.inference import distributed
from checkthat.inference.logits import Floats
from checkthat.inference.settings import PositiveFloat
from checkthat.inference.texts import build_targets, extract_labelled_texts
from checkthat.inference.windowed_predictor import WindowLogits
from checkthat.models.architectures.classifier import Classifier
from checkthat.training.config import WindowRecipe
from checkthat.training.job import TrainingJob

if TYPE_CHECKING:
    from checkthat.inference.token_network import TokenNetwork

_OFFSETS_FILE = "offsets.json"
_LENGTH_KEY = "length"
# These few features are scaled up, so that they are penalized less than the encoder's hundreds.
_LENGTH_SCALE, _LANGUAGE_SCALE, _PARENT_LOGIT_SCALE = 7.0, 10.0, 7.0


def _compute_log_length(article: Article) -> float:
    """Return the logarithm of the text's length, clipped to the range of news articles."""
    return math.log(min(max(len(article.text), 500), 30_000) / 4000)


@dataclass(frozen=True)
class Probe(Classifier):
    """A classifier with logit `offsets` for an article's length and for each known language."""

    offsets: Mapping[str, Sequence[float]]

    def compute_segment_logits(self, logits: WindowLogits) -> Floats:
        """Return logits of shape (segment, label)."""
        length_offset = np.multiply(self.offsets[_LENGTH_KEY], _compute_log_length(logits.article))
        language_offset = self.offsets.get(get_primary_subtag(logits.article.language), 0.0)
        segment_logits: Floats = self.pool_segments(logits) + length_offset + language_offset
        return segment_logits

    def save(self, directory: Path) -> None:
        """Write the weights and the offsets into `directory`."""
        super().save(directory)
        (directory / _OFFSETS_FILE).write_bytes(encode_json(self.offsets))


@dataclass(frozen=True, kw_only=True)
class ProbeRecipe(WindowRecipe):
    """Logistic regression on a frozen encoder, with the inverse penalty `c`."""

    kinds = ("genre", "frames", "paragraphs", "segments")

    c: PositiveFloat = 0.005

    def train(self, job: TrainingJob) -> Probe:
        """Encode each article of `job` once, and fit the head."""
        from checkthat.inference.token_network import TokenNetwork  # needs torch

        network = TokenNetwork(self, len(job.task.labels))
        states = _encode_segments(network, job)
        hidden_size = states.shape[1]
        # When fine-tuning another probe, its logits are features too.
        parent_head: NDArray[Any] = np.empty((0, hidden_size))
        if job.warm_start and job.warm_start.same_architecture:
            parent_head, _ = job.warm_start.load_head()
        states = np.hstack([states, states @ parent_head.T])
        mean, deviation = states.mean(0), states.std(0) + 1e-6
        deviation[hidden_size:] /= _PARENT_LOGIT_SCALE

        segment_articles = [article for article in job.train for _ in article.get_keys(job.task)]
        subtags = np.array([get_primary_subtag(article.language) for article in segment_articles])
        languages = np.unique(subtags).tolist()
        lengths = [_compute_log_length(article) for article in segment_articles]
        metadata = np.column_stack([lengths, subtags[:, None] == languages])
        scales = np.array([_LENGTH_SCALE, *[_LANGUAGE_SCALE] * len(languages)])

        features = np.hstack([(states - mean) / deviation, metadata * scales])
        weights, biases = distributed.run_on_main_process(
            lambda: _fit_regression(features, job, self.c)
        )
        state_weights = weights[:, : len(mean)] / deviation
        head = state_weights[:, :hidden_size] + state_weights[:, hidden_size:] @ parent_head
        network.set_head(head, biases - state_weights @ mean)
        metadata_weights = weights[:, len(mean) :] * scales
        offsets = dict(zip([_LENGTH_KEY, *languages], metadata_weights.T.tolist(), strict=True))
        return Probe(job.task, network, self.window, offsets)

    def load(self, directory: Path, task: Task, device: str | None) -> Probe:
        """Return the probe that was saved in `directory`."""
        runtime = self.load_runtime(directory, len(task.labels), device)
        return Probe(task, runtime, self.window, read_json(directory / _OFFSETS_FILE))


def _encode_segments(network: TokenNetwork, job: TrainingJob) -> NDArray[np.float64]:
    """Return the pooled hidden states of `job.train`, of shape (segment, hidden)."""
    states = []
    with network.bypass_head(), create_progress_bar("encoding", len(job.train), "article") as bar:
        pooler = Classifier(job.task, network, network.settings.window)
        shard = pooler.compute_logits(distributed.shard_items(job.train))
        for pooled in distributed.merge_shards(map(pooler.pool_segments, shard), len(job.train)):
            states.append(pooled)
            bar.update()
    return np.concatenate(states, dtype=np.float64)


def _fit_regression(
    features: NDArray[Any], job: TrainingJob, c: float
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return weights of shape (label, feature) and biases. An unseen label stays improbable."""
    from sklearn.linear_model import LogisticRegression  # too slow to import for prediction

    texts = extract_labelled_texts(job.train, job.task)
    targets = build_targets(texts, job.task)
    weights = np.zeros((len(job.task.labels), features.shape[1]))
    biases = np.where(targets.any(0), 10.0, -10.0)
    seen_labels = np.flatnonzero(targets.any(0))
    model = LogisticRegression(alpha=1 / c, max_iter=1000)
    if job.task.multilabel:
        for label in np.flatnonzero(targets.std(0)):
            model.fit(features, targets[:, label])
            weights[label], biases[label] = model.coef_[0], model.intercept_[0]
    elif len(seen_labels) > 1:
        # Each label has the same weight in each language; otherwise the language would predict it.
        strata = [(text.labels, get_primary_subtag(text.language)) for text in texts]
        sizes = Counter(strata)
        sample_weights = [len(strata) / len(sizes) / sizes[stratum] for stratum in strata]
        model.fit(features, targets.argmax(1), sample_weights)
        biases[seen_labels] = 0  # with two labels, only the second has coefficients
        fitted_labels = seen_labels[-len(model.coef_) :]
        weights[fitted_labels], biases[fitted_labels] = model.coef_, model.intercept_
    return weights, biases
