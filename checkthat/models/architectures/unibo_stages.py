"""The stages of UniBO's cascade, which need torch. A stage is `GATE` or a label."""

import logging
import random
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from checkthat.core.atomic_write import replace_atomically
from checkthat.core.files import encode_json, read_json
from checkthat.core.progress import create_progress_bar
from checkthat.core.records import Article, Row, Thresholds
from checkthat.corpus.segmentation import split_sentences
from checkthat.inference import distributed
from checkthat.inference.device import wrap_out_of_memory
from checkthat.inference.encoder import Batch, Network, load_tokenizer, pad_arrays
from checkthat.inference.logits import Floats, require_finite
from checkthat.inference.predictor import ArticleRows, Predictor
from checkthat.inference.tokens import Indices, TextTokenizer, Tokens
from checkthat.inference.windows import split_batches
from checkthat.scoring.counts import Counts, compute_scores
from checkthat.training.batching import plan_item_batches
from checkthat.training.config import EpochRecipe
from checkthat.training.job import TrainingJob
from checkthat.training.trainer import fine_tune

log = logging.getLogger(__name__)

GATE = "gate"
OUTSIDE, BEGIN, INSIDE = range(3)
_IGNORE_INDEX = -100
_F1_FILE = "f1.json"


class Sentence(NamedTuple):
    """A sentence, or a chunk of an overlong one. Offsets are relative to its article."""

    article_index: int
    tokens: Tokens
    gold: tuple[Row, ...]

    def is_positive(self, stage: str) -> bool:
        """Return whether the sentence is a positive example for `stage`."""
        return any(stage in (GATE, row.label) for row in self.gold)

    def build_tags(self, stage: str) -> Indices:
        """Return the targets of `stage`: one class for the gate, otherwise a BIO tag per word."""
        if stage == GATE:
            return np.array([int(bool(self.gold))])
        tags = np.zeros(len(self.tokens.starts), dtype=np.int64)
        for row in self.gold:
            if row.label == stage and (words := self.tokens.find_words(row.start, row.end)):
                tags[words.start : words.stop] = INSIDE
                tags[words.start] = BEGIN
        return tags


def tokenize_sentences(
    articles: Sequence[Article], tokenizer: TextTokenizer, window: int
) -> list[Sentence]:
    """Return every sentence of `articles`, split between words where it exceeds `window` tokens."""
    sentences = []
    for index, article in enumerate(articles):
        for start, end in split_sentences(article):
            for chunk in _split_tokens(tokenizer.tokenize(article.text[start:end]), window, start):
                low, high = chunk.starts[0], chunk.ends[-1]
                gold = (row for row in article.gold or () if row.start < high and low < row.end)
                sentences.append(Sentence(index, chunk, tuple(gold)))
    return sentences


def _split_tokens(tokens: Tokens, window: int, offset: int) -> Iterator[Tokens]:
    """Yield chunks of whole words and at most `window` tokens, with offsets shifted by `offset`."""
    words = slice(0, 0)
    while words.stop < len(tokens.starts):
        first_token = tokens.first_tokens[words.stop]
        end_word = int(np.searchsorted(tokens.last_tokens, first_token + window))
        words = slice(words.stop, max(end_word, words.stop + 1))
        ids = tokens.ids[first_token : tokens.last_tokens[words.stop - 1] + 1][:window]
        yield Tokens(
            ids,
            tokens.starts[words] + offset,
            tokens.ends[words] + offset,
            tokens.first_tokens[words] - first_token,
            tokens.last_tokens[words] - first_token,
            tokens.breaks[first_token:][: len(ids) + 1],
        )


class StageNetwork(Network):
    """The gate, which classifies the first token, or a tagger, which classifies first subwords."""

    def __init__(self, recipe: EpochRecipe, stage: str, directory: Path | None, device: str | None):
        super().__init__(recipe, 2 if stage == GATE else 3, directory, device)
        self.stage = stage
        self.class_weights: Tensor | None = None

    def collate(self, sentences: Sequence[Sentence]) -> Batch:
        """Return the inputs, the token positions to classify, and their tags."""
        prefix_length = len(self.text_tokenizer.prefix)
        positions = [
            [0] if self.stage == GATE else sentence.tokens.first_tokens + prefix_length
            for sentence in sentences
        ]
        tags = [sentence.build_tags(self.stage) for sentence in sentences]
        inputs = self.build_inputs([sentence.tokens.ids for sentence in sentences])
        inputs["positions"] = pad_arrays(positions, 0)
        return inputs | {"tags": pad_arrays(tags, _IGNORE_INDEX)}

    def compute_logits(self, ids: Tensor, mask: Tensor, positions: Tensor) -> Tensor:
        """Return logits of shape `(sentences, positions, classes)`."""
        states = self.encode(ids, mask)
        logits: Tensor = self.head(states.take_along_dim(positions.to(states.device)[..., None], 1))
        return logits

    def forward(self, ids: Tensor, mask: Tensor, positions: Tensor, tags: Tensor) -> Tensor:
        """Return the class-weighted cross-entropy."""
        logits = self.compute_logits(ids, mask, positions).flatten(0, 1)
        weights = None if self.class_weights is None else self.class_weights.to(logits)
        return cross_entropy(logits, tags.flatten(), weights, ignore_index=_IGNORE_INDEX)

    @torch.inference_mode()
    @wrap_out_of_memory()
    def predict_confidences(self, sentences: Sequence[Sentence]) -> list[Floats]:
        """Return the top class's probability at each position, or 0 where it is `OUTSIDE`."""
        confidences: dict[int, Floats] = {}
        order = sorted(range(len(sentences)), key=lambda index: len(sentences[index].tokens.ids))
        for indices in split_batches(order):
            batch = self.collate([sentences[index] for index in indices])
            lengths = (batch.pop("tags") != _IGNORE_INDEX).sum(1).tolist()
            top = self.compute_logits(**batch).softmax(-1).max(-1)
            padded = require_finite((top.values * (top.indices != OUTSIDE)).cpu().numpy())
            for index, values, length in zip(indices, padded, lengths, strict=True):
                confidences[index] = values[:length]
        return [confidences[index] for index in range(len(sentences))]

    def compute_f1(self, sentences: Sequence[Sentence], threshold: float) -> float:
        """Return the F1 of the positive positions."""
        if not sentences:
            return 0.0
        predicted = _apply_threshold(np.concatenate(self.predict_confidences(sentences)), threshold)
        gold = np.concatenate([sentence.build_tags(self.stage) for sentence in sentences]) > 0
        correct = int((predicted & gold).sum())
        return compute_scores(Counts(correct, int(predicted.sum()), correct, int(gold.sum()))).f1


def _apply_threshold(confidences: Floats, threshold: float) -> Any:
    return (confidences > 0) & (confidences.astype(np.float64) >= threshold)


def sample_balanced(sentences: Sequence[Sentence], stage: str, seed: int) -> list[Sentence]:
    """Return the positive sentences of `stage`, and an equally large sample of the negatives."""
    positives = [sentence for sentence in sentences if sentence.is_positive(stage)]
    negatives = [sentence for sentence in sentences if not sentence.is_positive(stage)]
    return positives + random.Random(seed).sample(negatives, min(len(positives), len(negatives)))


@dataclass(frozen=True)
class CascadePredictor(Predictor):
    """The stages in `directory`. They are loaded in turn, so one encoder is in memory at a time."""

    directory: Path
    recipe: EpochRecipe
    threshold: float
    device: str | None = None

    def _get_stage_path(self, stage: str) -> Path:
        name = GATE if stage == GATE else f"technique-{self.task.labels.index(stage):02}"
        return self.directory / name

    def _load_stage(self, stage: str) -> StageNetwork:
        return StageNetwork(self.recipe, stage, self._get_stage_path(stage), self.device)

    def _read_validation_f1(self, stage: str) -> float:
        """Return a trained stage's F1. A tagger with an F1 of 0 has no saved weights."""
        return float(read_json(self._get_stage_path(stage) / _F1_FILE))

    def fit(self, job: TrainingJob, class_weights: Sequence[float]) -> Self:
        """Train the gate and each tagger on a balanced sample, with early stopping."""
        tokenizer = TextTokenizer(load_tokenizer(self.recipe.encoder).backend_tokenizer)
        train = tokenize_sentences(job.train, tokenizer, self.recipe.window)
        held_out = tokenize_sentences(job.held_out, tokenizer, self.recipe.window)
        self._train_stage(GATE, train, held_out, None)
        for label in self.task.labels:
            self._train_stage(label, train, held_out, torch.tensor(class_weights).float())
        scores = {stage: self._read_validation_f1(stage) for stage in (GATE, *self.task.labels)}
        job.statistics["validation_f1"] = scores
        if dropped := [label for label in self.task.labels if not scores[label]]:
            log.info("dropped the taggers with a validation F1 of 0: %s", ", ".join(dropped))
        return self

    def _train_stage(
        self, stage: str, train: list[Sentence], held_out: list[Sentence], weights: Tensor | None
    ) -> None:
        """Train and save `stage`, unless an interrupted run has saved it."""
        stage_path, recipe = self._get_stage_path(stage), self.recipe
        if distributed.run_on_main_process(stage_path.exists):
            return
        sample = sample_balanced(train, stage, recipe.seed)
        validation = sample_balanced(held_out, stage, recipe.seed)
        checkpoint, f1 = self.directory / "checkpoints" / stage_path.name, 0.0
        if sample and (validation or stage == GATE):
            network = StageNetwork(recipe, stage, None, None)
            network.class_weights = weights
            evaluate = partial(
                network.compute_f1, validation, 0 if stage == GATE else self.threshold
            )
            batches, collate = plan_item_batches(sample, recipe), network.collate
            progress = fine_tune(network, recipe, batches, collate, evaluate, checkpoint, stage)
            f1 = max(progress.scores)

        def save_stage() -> None:
            with replace_atomically(stage_path) as staging:
                staging.mkdir()
                if f1 or (sample and stage == GATE):
                    network.save(staging)
                (staging / _F1_FILE).write_bytes(encode_json(f1))
            shutil.rmtree(checkpoint.parent, ignore_errors=True)

        distributed.run_on_main_process(save_stage)

    def _select_gated_sentences(self, articles: Sequence[Article]) -> list[Sentence]:
        """Return the sentences that the gate classifies as positive."""
        gate = self._load_stage(GATE)
        sentences = tokenize_sentences(articles, gate.text_tokenizer, self.recipe.window)
        pairs = zip(sentences, gate.predict_confidences(sentences), strict=True)
        return [sentence for sentence, confidence in pairs if confidence[0]]

    def sweep_thresholds(
        self, articles: Sequence[Article]
    ) -> Iterator[tuple[Thresholds, ArticleRows]]:
        """Yield each article's spans at the recipe's threshold, then in steps of 0.1 above it."""
        sentences = self._select_gated_sentences(articles)
        labels = [label for label in self.task.labels if self._read_validation_f1(label)]
        confidences = {}
        with create_progress_bar("techniques", len(labels), "tagger") as progress_bar:
            for label in labels:
                confidences[label] = self._load_stage(label).predict_confidences(sentences)
                progress_bar.update()
        threshold = self.threshold
        while threshold < 1:
            rows: list[list[Row]] = [[] for _ in articles]
            for label in labels:
                for (index, tokens, _), values in zip(sentences, confidences[label], strict=True):
                    changes = np.diff(
                        _apply_threshold(values, threshold), prepend=False, append=False
                    )
                    for low, high in np.flatnonzero(changes).reshape(-1, 2):
                        start, end = int(tokens.starts[low]), int(tokens.ends[high - 1])
                        score = float(values[low:high].min())
                        rows[index].append(Row(articles[index].id, label, start, end, score=score))
            yield Thresholds(threshold), rows
            threshold = round(threshold + 0.1, 9)

    def predict_rows(self, articles: Sequence[Article]) -> ArticleRows:
        """Return maximal sequences of positive words, each scored by its least confident word."""
        return next(self.sweep_thresholds(articles))[1]

    def save(self, directory: Path) -> None:
        """Copy the stages to `directory`."""
        for stage_path in map(self._get_stage_path, (GATE, *self.task.labels)):
            shutil.copytree(stage_path, directory / stage_path.name)
