"""Tokenizing an article into tokens and words, with offsets into the raw text."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from checkthat.corpus.segmentation import WORD_PATTERN

Indices = NDArray[np.int64]

_LINE_END = regex.compile("\n")
_CLAUSE_END = regex.compile(r"\p{P}(?=\s)|[，、；]")
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}[\p{Pe}\p{Pf}\"]{0,3}(?=\s)|[。！？\n]")


@dataclass(frozen=True)
class Tokens:
    """A text's token ids and, for each word or punctuation mark, its offsets and token range.

    Spans consist of whole words, so they never start or end on whitespace or inside a word,
    whatever the tokenizer's offsets are. `breaks` is the strength of the boundary before each
    token: 0 within a word, 1 between words, 2 between clauses and 3 between sentences.
    """

    ids: Indices
    starts: Indices
    ends: Indices
    first_tokens: Indices
    last_tokens: Indices
    breaks: Indices

    def find_words(self, start: int, end: int) -> range:
        """Return the indices of the words that overlap the characters `start` to `end`."""
        return range(
            np.searchsorted(self.ends, start, "right"), np.searchsorted(self.starts, end, "left")
        )

    def get_token_bounds(self, words: range) -> tuple[int, int]:
        """Return the indices of the first and the last token of `words`."""
        return int(self.first_tokens[words[0]]), int(self.last_tokens[words[-1]])


class TextTokenizer:
    """A wrapper of a `tokenizers.Tokenizer` that turns off its truncation and padding."""

    def __init__(self, tokenizer: Any):
        self.tokenizer = tokenizer
        tokenizer.no_truncation()
        tokenizer.no_padding()
        sample = tokenizer.encode("a")
        text_positions = np.flatnonzero(np.array(sample.special_tokens_mask) == 0)
        self.prefix = np.array(sample.ids[: text_positions[0]], dtype=np.int64)
        self.suffix = np.array(sample.ids[text_positions[-1] + 1 :], dtype=np.int64)
        self.special_token_count = len(self.prefix) + len(self.suffix)
        tokenizer.encode_special_tokens = True  # a literal `</s>` is text

    def add_special_tokens(self, ids: Any) -> Indices:
        """Return `ids` between the encoder's prefix and suffix tokens."""
        return np.concatenate([self.prefix, ids, self.suffix]).astype(np.int64)

    def strip_special_tokens(self, outputs: NDArray[Any]) -> NDArray[Any]:
        """Return a window's `outputs` without the rows of the prefix and suffix tokens."""
        return outputs[len(self.prefix) : len(outputs) - len(self.suffix)]

    def tokenize(self, text: str, *, mark_lines: bool = False) -> Tokens:
        """Tokenize all of `text`.

        Most tokenizers drop line breaks. `mark_lines` inserts the separator token at each.
        """
        encoding = self.tokenizer.encode(text, add_special_tokens=False)
        ids = np.array(encoding.ids, dtype=np.int64)
        starts, ends, first_tokens, last_tokens = _align_words(text, encoding.offsets)

        def find_tokens_after(pattern: Any) -> Indices:
            """Return the index of the token after each match that lies between two words."""
            match_ends = [match.end() for match in pattern.finditer(text)]
            words = np.unique(np.searchsorted(starts, match_ends))
            indices: Indices = last_tokens[words[(words > 0) & (words < len(starts))] - 1] + 1
            return indices

        breaks = np.zeros(len(ids) + 1, dtype=np.int64)
        breaks[last_tokens + 1] = 1
        breaks[find_tokens_after(_CLAUSE_END)] = 2
        breaks[find_tokens_after(_SENTENCE_END)] = 3
        if mark_lines and len(self.suffix):
            line_starts = find_tokens_after(_LINE_END)
            ids = np.insert(ids, line_starts, self.suffix[-1])
            breaks = np.insert(breaks, line_starts, 0)
            first_tokens = first_tokens + np.searchsorted(line_starts, first_tokens, "right")
            last_tokens = last_tokens + np.searchsorted(line_starts, last_tokens, "right")
        return Tokens(ids, starts, ends, first_tokens, last_tokens, breaks)


def _align_words(
    text: str, token_offsets: list[tuple[int, int]]
) -> tuple[Indices, Indices, Indices, Indices]:
    """Return the start, end, first token and last token of each word that has a token."""
    token_starts, token_ends = np.maximum.accumulate(_transpose_offsets(token_offsets), axis=1)
    starts, ends = _transpose_offsets([word.span() for word in WORD_PATTERN.finditer(text)])
    first = np.searchsorted(token_ends, starts, "right")
    last = np.searchsorted(token_starts, ends, "left") - 1
    starts, ends, first, last = (array[first <= last] for array in (starts, ends, first, last))
    # Words that share a token, such as `..."`, are merged.
    is_start, is_end = np.ones((2, len(first)), dtype=bool)
    is_start[1:] = is_end[:-1] = first[1:] > last[:-1]
    return starts[is_start], ends[is_end], first[is_start], last[is_end]


def _transpose_offsets(offsets: list[tuple[int, int]]) -> Indices:
    return np.fromiter(chain.from_iterable(offsets), np.int64, 2 * len(offsets)).reshape(-1, 2).T
