"""Training the span detector: its targets, its batches and its loss."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from checkthat.core.errors import CheckThatError
from checkthat.core.records import Article, Row
from checkthat.core.tasks import Task
from checkthat.inference.encoder import Batch, pad_arrays
from checkthat.inference.logits import END, INSIDE, START, Floats
from checkthat.inference.texts import extract_labelled_texts
from checkthat.inference.token_network import TokenNetwork
from checkthat.inference.tokens import Tokens
from checkthat.inference.windowed_predictor import WindowedPredictor
from checkthat.inference.windows import round_up_length
from checkthat.training.batching import Window, sample_epoch_windows, sample_replay_windows
from checkthat.training.config import TaggerSettings
from checkthat.training.job import TrainingJob
from checkthat.training.labelling import get_label_source
from checkthat.training.schedule import train_on_windows

log = logging.getLogger(__name__)

# A span adds loss at each of its tokens and at both ends, but a segment at a single token.
SEGMENT_LOSS_WEIGHT = 8.0


@dataclass(frozen=True)
class Example:
    """An article's tokens, and its gold spans as `(label index, first token, last token)`.

    If only segments are labelled, `segments` maps their first and last token to label indices.
    `snapped_count` is the number of gold ends that were moved to the end of a word.
    """

    tokens: Tokens
    spans: list[tuple[int, int, int]]
    snapped_count: int = 0
    segments: dict[tuple[int, int], set[int]] | None = None

    @classmethod
    def from_spans(cls, tokens: Tokens, gold: Sequence[Row], task: Task) -> Self:
        """Widen each span of `gold` to whole words, and drop those that cover no word."""
        spans, snapped_count = [], 0
        for row in gold:
            if words := tokens.find_words(row.start, row.end):
                spans.append((task.labels.index(row.label), *tokens.get_token_bounds(words)))
                snapped_count += int(row.end < tokens.ends[words[-1]])
        return cls(tokens, spans, snapped_count)

    @classmethod
    def from_article(cls, tokens: Tokens, article: Article, task: Task) -> Self:
        """Use the spans of `article` or, if it has none, the labels of its segments."""
        source_task = get_label_source(article, task).task
        spans = article.gold if source_task.unit == "span" else article.spans
        if spans is not None:
            return cls.from_spans(tokens, spans, task)
        labels = {text.key: text.labels for text in extract_labelled_texts([article], source_task)}
        segments: dict[tuple[int, int], set[int]] = {}
        for key, start, end in article.get_segments(source_task):
            if words := tokens.find_words(start, end):
                label_indices = segments.setdefault(tokens.get_token_bounds(words), set())
                label_indices.update(map(task.labels.index, labels[key]))
        return cls(tokens, [], segments=segments)

    def find_segments(self, start: int, stop: int) -> list[tuple[int, int]]:
        """Return the labelled segments that overlap the tokens `start` to `stop`."""
        segments = self.segments or ()
        return [(first, last) for first, last in segments if first < stop and last >= start]

    def build_targets(self, start: int, stop: int, label_count: int) -> Floats:
        """Return the targets of the tokens `start` to `stop`, of shape (token, 3, label)."""
        targets = np.zeros((stop - start, 3, label_count), dtype=np.float32)
        for label, first, last in self.spans:
            if first < stop and last >= start:
                targets[max(first - start, 0) : last + 1 - start, INSIDE, label] = 1
                if first >= start:
                    targets[first - start, START, label] = 1
                if last < stop:
                    targets[last - start, END, label] = 1
        return targets

    def build_segment_targets(
        self, window: Window, padded_length: int, label_mask: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Return, for each segment in `window`, its words' first tokens, targets and weights.

        A segment that spans several windows is weighted in each by its share of tokens.
        """
        segments, word_starts = self.find_segments(*window[1:]), self.tokens.first_tokens
        token_mask = np.zeros((len(segments), padded_length), np.float32)
        targets, weights = np.zeros((2, len(segments), len(label_mask)), np.float32)
        for row, (first, last) in enumerate(segments):
            low, high = max(first, window.start), min(last + 1, window.stop)
            words = slice(*word_starts.searchsorted([low, high]))
            token_mask[row, word_starts[words] - window.start] = 1
            targets[row, list((self.segments or {})[first, last])] = 1
            weights[row] = label_mask * token_mask[row].any() * (high - low) / (last + 1 - first)
        return token_mask, targets, weights


class TaggerNetwork(TokenNetwork):
    """Binary cross-entropy on each token's inside, start and end outputs for each label."""

    def __init__(self, recipe: TaggerSettings, task: Task):
        super().__init__(recipe, 3 * len(task.labels))
        self.task = task
        self.positive_weight: Tensor
        weights = torch.tensor([[1], [recipe.boundary_weight], [recipe.boundary_weight]])
        self.register_buffer("positive_weight", weights, persistent=False)

    def forward(
        self, ids: Tensor, mask: Tensor, targets: Tensor, weights: Tensor, **segments: Tensor
    ) -> Tensor:
        """Return the loss per token: that of `targets` under `weights`, plus that of `segments`."""
        text_start = len(self.text_tokenizer.prefix)
        logits = self.compute_logits(ids, mask)[:, text_start : text_start + targets.shape[1]]
        logits = logits.reshape(targets.shape)
        loss = binary_cross_entropy_with_logits(
            logits, targets, weights, pos_weight=self.positive_weight, reduction="sum"
        )
        if segments:
            segment_loss = self._compute_segment_loss(logits[:, :, INSIDE], **segments)
            loss = loss + SEGMENT_LOSS_WEIGHT * segment_loss
        return loss / mask.numel()

    def _compute_segment_loss(
        self, inside: Tensor, segment_mask: Tensor, segment_targets: Tensor, segment_weights: Tensor
    ) -> Tensor:
        """Return the loss of max-pooled logits or, in a single-label task, of mean-pooled ones."""
        if self.task.multilabel:
            maxima = inside[:, None].masked_fill(segment_mask[..., None] == 0, -1e4).amax(2)
            return binary_cross_entropy_with_logits(
                maxima, segment_targets, segment_weights, reduction="sum"
            )
        means = segment_mask @ inside / segment_mask.sum(-1, keepdim=True).clamp(min=1)
        return -(means.log_softmax(-1) * segment_targets * segment_weights).sum()

    def initialize_bias(self, examples: Sequence[Example]) -> None:
        """Set the head's biases to each output's log-odds in `examples`."""
        positives = np.ones((3, len(self.task.labels)), np.float32)
        for example in examples:
            for label, first, last in example.spans:
                positives[:, label] += [last + 1 - first, 1, 1]
            for (first, last), labels in (example.segments or {}).items():
                positives[INSIDE, list(labels)] += (last + 1 - first) / 2
        token_count = sum(len(example.tokens.ids) for example in examples)
        rates = torch.tensor(positives) / (token_count + 2)
        bias = rates.logit(1e-6) + self.positive_weight.log()
        self.head.load_state_dict({"bias": bias.flatten()}, strict=False)


def train_tagger(
    tagger: WindowedPredictor, network: TaggerNetwork, recipe: TaggerSettings, job: TrainingJob
) -> None:
    """Fine-tune `network`, the runtime of `tagger`, on `job`."""
    examples = [
        Example.from_article(tagger.tokenize(article.text), article, job.task)
        for article in job.train
    ]
    _check_examples(job, examples)
    network.initialize_bias(examples)
    if job.warm_start:
        network.set_head(*job.warm_start.initialize_head(*network.get_head(), job.task))
    label_masks = [
        np.array([label not in job.unannotated_labels[group] for label in job.task.labels], "f4")
        for group in map(job.get_label_group, job.train)
    ]
    # Overlapping windows start anywhere at prediction time, so they do in training too.
    breaks = [example.tokens.breaks * (not recipe.overlap) for example in examples]

    def sample_epoch(rng: random.Random) -> list[Window]:
        windows = [
            Window(index, start, stop)
            for index, start, stop in sample_epoch_windows(breaks, recipe.window, rng)
            if examples[index].segments is None or examples[index].find_segments(start, stop)
        ]
        if job.replay_indices:
            return sample_replay_windows(windows, job.replay_indices, recipe.replay, rng)
        return windows

    collate = partial(_collate, network, examples, label_masks)
    train_on_windows(tagger, network, recipe, job, sample_epoch, collate)


def _collate(
    network: TaggerNetwork,
    examples: Sequence[Example],
    label_masks: Sequence[Floats],
    windows: Sequence[Window],
) -> Batch:
    """Return the arguments of `TaggerNetwork.forward` for `windows`, in one of a few shapes."""
    longest, label_count = max(window.size for window in windows), len(network.task.labels)
    length = round_up_length(longest, network.settings.window)
    targets = np.zeros((len(windows), length, 3, label_count), np.float32)
    weights = np.zeros((len(windows), length, 1, label_count), np.float32)
    for row, (index, start, stop) in enumerate(windows):
        if examples[index].segments is None:
            targets[row, : stop - start] = examples[index].build_targets(start, stop, label_count)
            weights[row, : stop - start] = label_masks[index]
    inputs = network.build_inputs(
        [examples[index].tokens.ids[start:stop] for index, start, stop in windows]
    )
    batch = {
        "ids": pad(inputs["ids"], (0, length - longest), value=network.pad_id),
        "mask": pad(inputs["mask"], (0, length - longest)),
        "targets": torch.from_numpy(targets),
        "weights": torch.from_numpy(weights),
    }
    if any(examples[window.text_index].segments for window in windows):
        segment_arrays = [
            examples[window.text_index].build_segment_targets(
                window, length, label_masks[window.text_index]
            )
            for window in windows
        ]
        names = "segment_mask", "segment_targets", "segment_weights"
        for name, arrays in zip(names, zip(*segment_arrays, strict=True), strict=True):
            batch[name] = pad_arrays(arrays, 0)
    return batch


def _check_examples(job: TrainingJob, examples: Sequence[Example]) -> None:
    """Raise if `examples` have no positive target, and log how they differ from the gold."""
    gold_count = sum(
        len(article.spans or article.gold or ())
        for article, example in zip(job.train, examples, strict=True)
        if example.segments is None
    )
    span_count = sum(len(example.spans) for example in examples)
    has_segment_labels = any(any((example.segments or {}).values()) for example in examples)
    if not span_count and not has_segment_labels:
        raise CheckThatError("no gold span of the training articles covers a word")
    if span_count < gold_count:
        log.warning("dropped %d gold spans that cover no word", gold_count - span_count)
    if snapped_count := sum(example.snapped_count for example in examples):
        log.info("moved %d of %d gold ends to the end of their word", snapped_count, gold_count)
    for (source, language), labels in job.unannotated_labels.items():
        if labels:
            group = f"{source.corpus}: {language}" if source.corpus else language
            message = "%s gold never has %s; these labels are masked in its loss"
            log.info(message, group, ", ".join(sorted(labels)))
