"""The `lexicon` baseline for spans: label the phrases that were labelled in training."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Annotated

import regex
from msgspec import Meta

from checkthat.core.files import read_json
from checkthat.core.records import Article, Row
from checkthat.core.tasks import Task
from checkthat.core.text import UNSPACED_SCRIPTS
from checkthat.inference.predictor import ArticleRows
from checkthat.models.architectures.json_state import STATE_FILE, JsonStatePredictor
from checkthat.training.config import Recipe
from checkthat.training.job import TrainingJob

_SIMPLE_WORD = re.compile(r"(\w+)")
_UNICODE_WORD = regex.compile(rf"([\w--[{UNSPACED_SCRIPTS}]]+|\w\p{{M}}*)", regex.V1)
_COMPLEX_CHARACTER = regex.compile(rf"[\p{{M}}İ{UNSPACED_SCRIPTS}]")  # casefold adds a mark to İ
_UNSPACED_CHARACTER = regex.compile(f"[{UNSPACED_SCRIPTS}]")
_OPTIONAL_MARKS = regex.compile(r"\p{Inherited}")  # such as Arabic vowel marks
_UNSPACED_CHARACTERS_PER_WORD = 4


def _is_simple_text(text: str) -> bool:
    """Return whether `re` can tokenize `text`; it is several times faster than `regex`."""
    return text.isascii() or not _COMPLEX_CHARACTER.search("".join(set(text)))


def _tokenize(text: str) -> tuple[list[str], list[int]]:
    """Return the normalized words of `text`, and their alternating start and end offsets."""
    is_simple = _is_simple_text(text)
    substrings = _SIMPLE_WORD.split(text) if is_simple else _UNICODE_WORD.split(text)
    normalized = " ".join(substrings[1::2]).casefold()
    if not is_simple:
        normalized = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFC", normalized))
    return normalized.split(" ") if normalized else [], list(accumulate(map(len, substrings)))


def _collect_prefixes(phrases: Iterable[str]) -> set[str]:
    """Return every word prefix of `phrases`, including the phrases themselves."""
    return {prefix for phrase in phrases for prefix in accumulate(phrase.split(), "{} {}".format)}


def _find_phrases(text: str, prefixes: Container[str]) -> Iterator[tuple[str, int, int]]:
    """Yield `(phrase, start, end)` for each word sequence of `text` that is in `prefixes`."""
    words, boundaries = _tokenize(text)
    words.append("")
    for first, phrase in enumerate(words):
        last = first
        while phrase in prefixes:
            yield phrase, boundaries[2 * first], boundaries[2 * last + 1]
            last += 1
            phrase = f"{phrase} {words[last]}"


def _estimate_word_count(tokens: Sequence[str]) -> float:
    """Return the length in words of `tokens`, which are characters in unspaced scripts."""
    character_count = len(_UNSPACED_CHARACTER.findall("".join(token[:1] for token in tokens)))
    return len(tokens) - character_count + character_count / _UNSPACED_CHARACTERS_PER_WORD


class LexiconPredictor(JsonStatePredictor):
    """`state[phrase][label]` is the smoothed fraction of a phrase's occurrences with that label."""

    @cached_property
    def _prefixes(self) -> set[str]:
        return _collect_prefixes(self.state)

    def count_tokens(self, text: str) -> int:
        """Return the number of words in `text`."""
        return len(text.split())

    def predict_rows(self, articles: Sequence[Article]) -> ArticleRows:
        """Yield each article's known phrases. Overlaps within a label keep the highest score."""
        for article in articles:
            candidates = [
                Row(article.id, label, start, end, score=score)
                for phrase, start, end in _find_phrases(article.text, self._prefixes)
                if phrase in self.state
                for label, score in self.state[phrase].items()
            ]
            occupied: set[tuple[str, int]] = set()
            rows = []
            for row in sorted(candidates, key=lambda row: (-row.score, row)):
                covered = {(row.label, offset) for offset in range(row.start, row.end)}
                if occupied.isdisjoint(covered):
                    occupied |= covered
                    rows.append(row)
            yield rows


@dataclass(frozen=True, kw_only=True)
class LexiconRecipe(Recipe):
    """A phrase lookup baseline. `longest` is the maximum phrase length in words."""

    kinds = ("spans",)

    longest: Annotated[int, Meta(ge=1, le=20)] = 4

    def train(self, job: TrainingJob) -> LexiconPredictor:
        """Count how often each short gold phrase is labelled, and how often it occurs."""
        label_counts: Counter[tuple[str, str]] = Counter()
        for article in job.train:
            for row in set(article.gold or ()):
                # Many gold spans end inside a word.
                last_word = _UNICODE_WORD.match(article.text, row.end - 1)
                end = last_word.end() if last_word else row.end
                words, _ = _tokenize(article.text[row.start : end])
                if words and _estimate_word_count(words) <= self.longest:
                    label_counts[" ".join(words), row.label] += 1
        prefixes = _collect_prefixes(phrase for phrase, _ in label_counts)
        phrase_counts = Counter(
            phrase
            for article in job.train
            for phrase, _, _ in _find_phrases(article.text, prefixes)
        )
        state: dict[str, dict[str, float]] = {}
        for (phrase, label), count in sorted(label_counts.items()):
            score = count / (max(phrase_counts[phrase], count) + 1)
            state.setdefault(phrase, {})[label] = round(score, 4)
        return LexiconPredictor(job.task, state)

    def load(self, directory: Path, task: Task, device: str | None) -> LexiconPredictor:
        """Load the phrases saved in `directory`."""
        state = read_json(directory / STATE_FILE)
        if not _is_simple_text("".join(state)):  # model format 1 did not split unspaced scripts
            state = {" ".join(_tokenize(phrase)[0]): scores for phrase, scores in state.items()}
        return LexiconPredictor(task, state)
