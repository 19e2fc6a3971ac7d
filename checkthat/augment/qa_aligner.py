"""Word alignment as question answering (Nagata et al. 2020), as UniBO used it.

The question is the source sentence with a span marked. The answer is the span's start and end in
the target sentence, or the first token if it has no counterpart.
"""

import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from checkthat import __version__
from checkthat.augment.alignment import (
    AlignedPairs,
    Links,
    SentencePair,
    SpanQuery,
    compute_exact_match,
)
from checkthat.core.errors import CheckThatError
from checkthat.core.files import encode_json, hash_directory, read_json
from checkthat.core.output_directory import OutputDirectory
from checkthat.inference import settings
from checkthat.inference.device import wrap_out_of_memory
from checkthat.inference.encoder import Batch, Network, pad_arrays
from checkthat.inference.logits import Floats, require_finite
from checkthat.inference.tokens import Indices
from checkthat.inference.windows import split_batches
from checkthat.models.registry import convert_settings
from checkthat.training.batching import plan_item_batches
from checkthat.training.checkpoint import Progress
from checkthat.training.config import EpochRecipe
from checkthat.training.trainer import fine_tune
from checkthat.training.workspace import open_workspace

CARD_FORMAT = 1
CARD_FILE = "aligner.json"
_SPAN_MARKER = "•"
_MAX_PHRASE_WORDS = 8

type Example = tuple[Question, list[int]]  # with the answer's first and last token index


@dataclass(frozen=True, kw_only=True)
class AlignerRecipe(EpochRecipe):
    """The paper's settings. `queries` caps an epoch; a `phrases` fraction marks several words."""

    name: str = "aligner"
    model: Literal["aligner"] = "aligner"
    encoder: settings.NonEmptyString = "microsoft/mdeberta-v3-base"
    window: settings.TokenCount = 508
    epochs: settings.PositiveInt = 3
    learning_rate: settings.NonNegativeFloat = 3e-4
    head_learning_rate: settings.NonNegativeFloat = 3e-4
    freeze_embeddings: bool = False
    dropout: bool = True
    queries: settings.NonNegativeInt = 0
    phrases: settings.Fraction = 0.2


class Question(NamedTuple):
    """Token ids, and each token's target word index (-1 outside the target sentence)."""

    ids: list[int]
    word_indices: Indices


class QaAligner(Network):
    """An encoder with start and end logits."""

    def __init__(self, recipe: AlignerRecipe, directory: Path | None = None):
        super().__init__(recipe, 2, directory)

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Load the aligner that `train_aligner` wrote to `directory`."""
        path = directory / CARD_FILE
        card = read_json(path)
        if not isinstance(card, dict) or card.get("format") != CARD_FORMAT or "recipe" not in card:
            raise CheckThatError(f"{path}: expected 'format': {CARD_FORMAT} and a 'recipe' key")
        return cls(convert_settings(AlignerRecipe, card["recipe"], directory), directory)

    def build_question(self, pair: SentencePair, source_range: range) -> Question | None:
        """Tokenize `pair` with `source_range` marked; return `None` if it exceeds the window."""
        marked = list(pair.source)
        marked.insert(source_range.stop, _SPAN_MARKER)
        marked.insert(source_range.start, _SPAN_MARKER)
        encoded = self.tokenizer(marked, list(pair.target), is_split_into_words=True, verbose=False)
        if len(encoded.input_ids) > self.settings.window:
            return None
        tokens = zip(encoded.word_ids(), encoded.sequence_ids(), strict=True)
        word_indices = [word if sequence == 1 else -1 for word, sequence in tokens]
        return Question(encoded.input_ids, np.array(word_indices))

    def collate(self, questions: Sequence[Question]) -> Batch:
        """Return the padded inputs, and the mask of tokens that may start or end an answer."""
        allowed = pad_arrays([question.word_indices >= 0 for question in questions], False)
        allowed[:, 0] = True
        return self.pad_inputs([question.ids for question in questions]) | {"allowed": allowed}

    def compute_logits(self, ids: Tensor, mask: Tensor, allowed: Tensor) -> Tensor:
        """Return start and end logits of shape `(questions, tokens, 2)`."""
        logits: Tensor = self.head(self.encode(ids, mask))
        return logits.masked_fill(~allowed.to(logits.device)[..., None], -1e4)

    def forward(self, ids: Tensor, mask: Tensor, allowed: Tensor, answers: Tensor) -> Tensor:
        """Return the cross-entropy of the start and end positions."""
        return cross_entropy(self.compute_logits(ids, mask, allowed), answers)

    @torch.inference_mode()
    @wrap_out_of_memory()
    def project_spans(self, queries: Sequence[SpanQuery]) -> list[range | None]:
        """Return the most probable target word range of each query."""
        questions = {
            index: question
            for index, query in enumerate(queries)
            if (question := self.build_question(*query))
        }
        order = sorted(questions, key=lambda index: len(questions[index].ids))
        answers: list[range | None] = [None] * len(queries)
        for indices in split_batches(order):
            batch = self.collate([questions[index] for index in indices])
            batch_logits = require_finite(self.compute_logits(**batch).cpu().numpy())
            for index, logits in zip(indices, batch_logits, strict=True):
                answers[index] = _decode_answer(logits, questions[index].word_indices)
        return answers

    def align_words(self, pairs: Sequence[SentencePair]) -> list[Links | None]:
        """Return the links of each pair, from one query per source word."""
        queries = [(pair, range(i, i + 1)) for pair in pairs for i in range(len(pair.source))]
        answers = iter(self.project_spans(queries))
        alignments: list[Links | None] = []
        for pair in pairs:
            target_ranges = [next(answers) for _ in pair.source]
            links = {(i, j) for i, targets in enumerate(target_ranges) for j in targets or ()}
            alignments.append(None if None in target_ranges else links)
        return alignments


def _decode_answer(logits: Floats, word_indices: Indices) -> range:
    """Return the best word range, or an empty one if the null answer at token 0 scores higher."""
    start_logits, end_logits = logits.T
    last = 1 + int((np.maximum.accumulate(start_logits[1:]) + end_logits[1:]).argmax())
    first = 1 + int(start_logits[1 : last + 1].argmax())
    if start_logits[first] + end_logits[last] <= start_logits[0] + end_logits[0]:
        return range(0)
    return range(word_indices[first], word_indices[last] + 1)


def train_aligner(
    train: AlignedPairs,
    dev: AlignedPairs,
    recipe: AlignerRecipe,
    output_directory: Path,
    *,
    resume: bool,
    force: bool,
) -> Progress:
    """Train on `train`, and save the epoch with the best exact match on `dev`."""
    # The encoder is loaded before `force` discards an unfinished run.
    aligner = QaAligner(recipe)
    examples = _build_examples(aligner, train, recipe)

    def collate(batch: Sequence[Example]) -> Batch:
        questions, answers = zip(*batch, strict=True)
        return aligner.collate(questions) | {"answers": torch.tensor(answers)}

    def evaluate() -> float:
        return compute_exact_match(dev, aligner.align_words([pair for pair, _ in dev]))

    datasets = [[(pair, sorted(links)) for pair, links in part] for part in (train, dev)]
    inputs = asdict(recipe), datasets
    with open_workspace(output_directory, inputs, resume=resume, force=force) as work_directory:
        batches = plan_item_batches(examples, recipe)
        progress = fine_tune(aligner, recipe, batches, collate, evaluate, work_directory, "aligner")
        with OutputDirectory(output_directory, CARD_FILE, force).stage_files() as staging:
            aligner.save(staging)
            card = {"format": CARD_FORMAT, "recipe": asdict(recipe), "training": asdict(progress)}
            card |= {"checkthat": __version__, "sha256": hash_directory(staging)}
            (staging / CARD_FILE).write_bytes(encode_json(card))
    return progress


def _build_examples(aligner: QaAligner, data: AlignedPairs, recipe: AlignerRecipe) -> list[Example]:
    """Return an example for each source word, or for a sample of `recipe.queries` of them."""
    rng = random.Random(recipe.seed)
    words = [(pair, links, index) for pair, links in data for index in range(len(pair.source))]
    examples = []
    for pair, links, index in rng.sample(words, min(recipe.queries or len(words), len(words))):
        length = rng.randint(2, _MAX_PHRASE_WORDS) if rng.random() < recipe.phrases else 1
        source_range = range(index, min(index + length, len(pair.source)))
        if question := aligner.build_question(pair, source_range):
            targets = [target for source, target in links if source in source_range]
            tokens = np.flatnonzero(np.isin(question.word_indices, targets))
            examples.append((question, tokens[[0, -1]].tolist() if len(tokens) else [0, 0]))
    if not examples:
        raise CheckThatError(f"every sentence pair exceeds window={recipe.window} tokens")
    return examples
