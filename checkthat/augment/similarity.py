"""The default aligner: word similarities from a multilingual encoder, without training."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from checkthat.augment.alignment import Links, SentencePair, SpanQuery, project_word_range
from checkthat.inference.device import wrap_out_of_memory
from checkthat.inference.encoder import Network
from checkthat.inference.settings import EncoderSettings
from checkthat.inference.windows import split_batches

type Matrix = NDArray[np.float64]
type Words = tuple[str, ...]

DEFAULT_ENCODER = "sentence-transformers/LaBSE"
_WINDOW = 508
_PAIRS_PER_CHUNK = 256

# Tuned for LaBSE on the six XL-WA dev sets.
_LAYERS = 8
_CENTERING = 0.5
_PUNCTUATION_PENALTY = 0.3
_TEMPERATURE = 0.07
_NULL_LINK_SCORE = 0.5
_NEIGHBOR_WEIGHTS = {
    (-1, -1): 0.05,
    (1, 1): 0.05,
    (1, 0): 0.16,
    (0, 1): 0.16,
    (-1, 0): 0.08,
    (0, -1): 0.08,
}
_ITERATIONS = 2
_LINK_THRESHOLD = 0.25


def extract_links(similarity: Matrix) -> Links:
    """Return the links that are probable in both directions of a source × target matrix.

    A probable link raises its neighbors' scores, which attaches articles and auxiliaries to their
    head word.
    """
    scores = similarity
    for _ in range(_ITERATIONS):
        padded = np.pad(_compute_link_probabilities(scores), 1)
        scores = similarity + sum(
            weight * np.roll(padded, (-row_step, -column_step), (0, 1))[1:-1, 1:-1]
            for (row_step, column_step), weight in _NEIGHBOR_WEIGHTS.items()
        )
    is_linked = _compute_link_probabilities(scores) > _LINK_THRESHOLD
    return {(source, target) for source, target in np.argwhere(is_linked).tolist()}


def _compute_link_probabilities(scores: Matrix) -> Matrix:
    """Return the geometric mean of the row and column softmax, each with a null link."""
    odds = np.exp((scores - _NULL_LINK_SCORE) / _TEMPERATURE)
    return np.asarray(odds / np.sqrt((odds.sum(0) + 1) * (odds.sum(1, keepdims=True) + 1)))


def _flag_punctuation(words: Words) -> NDArray[np.bool_]:
    return np.array([not any(map(str.isalnum, word)) for word in words])


class SimilarityAligner:
    """An aligner that uses the cosine similarity of word vectors from a middle layer."""

    def __init__(self, encoder: str = DEFAULT_ENCODER):
        settings = EncoderSettings(encoder=encoder, layers=_LAYERS, window=_WINDOW)
        self.network = Network(settings, 1).eval()

    @torch.inference_mode()
    @wrap_out_of_memory()
    def _embed_words(self, sentences: Sequence[Words]) -> dict[Words, Matrix]:
        """Return a unit vector per word, for each sentence that fits the window."""
        encodings = {
            words: self.network.tokenizer(list(words), is_split_into_words=True, verbose=False)
            for words in dict.fromkeys(sentences)
        }
        ids = {words: encoding.input_ids for words, encoding in encodings.items()}
        order = sorted(ids, key=lambda words: len(ids[words]))
        order = [words for words in order if len(ids[words]) <= _WINDOW + 2]
        vectors = {}
        for batch in split_batches(order):
            inputs = self.network.pad_inputs([ids[words] for words in batch])
            batch_states = self.network.encode(**inputs).cpu().numpy()
            for words, states in zip(batch, batch_states, strict=True):
                word_ids = encodings[words].word_ids()
                positions = [index for index, word in enumerate(word_ids) if word is not None]
                tokens = states[positions]
                centered = tokens - _CENTERING * tokens.sum(0) / max(len(tokens), 1)
                sums = np.zeros((len(words), states.shape[1]))
                np.add.at(sums, [word_ids[index] for index in positions], centered)
                vectors[words] = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-9)
        return vectors

    def align_words(self, pairs: Sequence[SentencePair]) -> list[Links | None]:
        """Return the links of each pair."""
        alignments: list[Links | None] = []
        for chunk in split_batches(pairs, _PAIRS_PER_CHUNK):
            vectors = self._embed_words([words for pair in chunk for words in pair])
            for source, target in chunk:
                if source not in vectors or target not in vectors:
                    alignments.append(None)
                    continue
                mismatch = _flag_punctuation(source)[:, None] != _flag_punctuation(target)
                similarity = vectors[source] @ vectors[target].T - _PUNCTUATION_PENALTY * mismatch
                alignments.append(extract_links(similarity))
        return alignments

    def project_spans(self, queries: Sequence[SpanQuery]) -> list[range | None]:
        """Return the target word range that each query's source words link to."""
        pairs = list(dict.fromkeys(pair for pair, _ in queries))
        alignments = dict(zip(pairs, self.align_words(pairs), strict=True))
        return [
            None if (links := alignments[pair]) is None else project_word_range(links, source_range)
            for pair, source_range in queries
        ]
