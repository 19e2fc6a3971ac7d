"""Detect test articles that occur in another part as copies, near copies or translations.

Each detector uses an inverted index of the test part, so the time is linear in the corpus size.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain
from math import log
from statistics import pvariance
from typing import NamedTuple

from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.core.records import Article

type Features = set[Hashable]

_WORD = re.compile("[\u0e00-\u109f\u2e80-\u9fff]|[^\\W\u0e00-\u109f\u2e80-\u9fff]+")
_SENTENCE_END = re.compile(r"(?<=\w\w\w[.!?؟])\s+|(?<=[。！？])|\n")
_NUMBER = re.compile(r"\d+(?:[.,\u00a0\u202f]\d+)*")
_PROPER_NAME = re.compile(r"(?<=[^.!?\s] )[^\W\d_a-zа-яα-ω][^\W\d_]{3,}")
_TRANSLITERATION = str.maketrans(
    "абвгдежзиклмнопрстуфхцчшэіыαβγδεζηικλμνοπρστυφχωcwyjł",
    "abvgdezziklmnoprstufhkkseiiabgdeziiklmnoprstifhokviil",
)

# A feature of more test articles than this is ignored; a frequent trigram is boilerplate.
_MAX_DOCUMENT_FREQUENCY, _MAX_TRIGRAM_DOCUMENT_FREQUENCY = 20, 3
_MIN_COPIED_FRACTION = 0.5
_MIN_COPY_TRIGRAMS, _MIN_EXCERPT_TRIGRAMS = 6, 30
_MIN_SHARED_ANCHORS, _MIN_ANCHOR_FRACTION = 6, 0.7
_MIN_PROFILE_LENGTH, _MIN_LOG_LIKELIHOOD_RATIO = 5, 16


class Leak(NamedTuple):
    """A test article, a related article of another part, and the kind of relation."""

    test_article: Article
    other_article: Article
    kind: str


def _fold_text(article: Article) -> str:
    return unicodedata.normalize("NFKC", article.text).casefold()


def _hash_trigrams(article: Article) -> Features:
    """Return the hash of each word trigram, ignoring case and punctuation."""
    words = _WORD.findall(_fold_text(article))
    return set(map(hash, zip(words, words[1:], words[2:], strict=False)))


def _hash_text(article: Article) -> Features:
    text = _fold_text(article)
    return {hash("".join(_WORD.findall(text)) or text.strip())}


def _extract_anchors(article: Article) -> Features:
    """Return translation-invariant features: numbers, and transliterated prefixes of names."""
    numbers = {
        "".join(str(int(character)) for character in number if character.isdigit())
        for number in _NUMBER.findall(article.text)
    }
    anchors: Features = {number for number in numbers if len(number) > 1}
    for name in _PROPER_NAME.findall(article.text):
        if name[0].isupper():
            letters = filter(str.isalpha, unicodedata.normalize("NFD", name[:5].lower()))
            anchors.add("".join(letters)[:4].translate(_TRANSLITERATION))
    return anchors


def _compute_length_profiles(article: Article) -> list[list[float]]:
    """Return the log lengths of the lines and of the sentences, whose ratios translation keeps."""
    return [
        [log(len(segment) + 10) for segment in map(str.strip, segments) if segment]
        for segments in (article.text.split("\n"), _SENTENCE_END.split(article.text))
    ]


def _extract_profile_keys(article: Article) -> Features:
    """Return index keys: a profile's length, with the indices of a short and a long segment."""
    keys: Features = set()
    for kind, profile in enumerate(_compute_length_profiles(article)):
        if len(profile) >= _MIN_PROFILE_LENGTH:
            order = sorted(range(len(profile)), key=profile.__getitem__)
            keys |= {(kind, len(order), short, long) for short in order[:2] for long in order[-2:]}
    return keys


def _compute_log_likelihood_ratio(first: Sequence[float], second: Sequence[float]) -> float:
    """Return how much better one profile predicts the other than its mean does, in nats."""
    if len(first) != len(second) or len(first) < _MIN_PROFILE_LENGTH:
        return 0.0
    variance = min(pvariance(first), pvariance(second))
    residual = pvariance([x - y for x, y in zip(first, second, strict=True)])
    if variance <= 3 * residual:
        return 0.0
    return (len(first) - 1) / 2 * log((variance + 0.002) / (residual + 0.002))


def _match_features(
    tests: Sequence[Article],
    others: Sequence[Article],
    extract_features: Callable[[Article], Features],
    max_frequency: int = _MAX_DOCUMENT_FREQUENCY,
) -> Iterator[tuple[Article, Article, int, int, int]]:
    """Yield `(test, other, shared_count, test_count, other_count)` where features are shared."""
    postings: dict[Hashable, list[int]] = {}
    test_counts = []
    for index, test in enumerate(tests):
        features = extract_features(test)
        test_counts.append(len(features))
        for feature in features:
            postings.setdefault(feature, []).append(index)
    for indices in postings.values():
        if len(indices) > max_frequency:
            for index in indices:
                test_counts[index] -= 1
            indices.clear()
    for other in others:
        features = extract_features(other)
        matches = [postings[feature] for feature in features if feature in postings]
        other_count = len(features) - matches.count([])
        for index, shared_count in Counter(chain.from_iterable(matches)).items():
            yield tests[index], other, shared_count, test_counts[index], other_count


def _find_declared_translations(
    tests: Sequence[Article], others: Sequence[Article]
) -> Iterator[Leak]:
    by_origin: dict[tuple[str, str], list[Article]] = {}
    for test in tests:
        for origin in {test.origin, (test.language, test.id)}:
            by_origin.setdefault(origin, []).append(test)
    for other in others:
        for origin in {other.origin, (other.language, other.id)}:
            for test in by_origin.get(origin, ()):
                if origin in (test.source, other.source):  # equal ids alone may be a coincidence
                    yield Leak(test, other, "translation")


def _find_near_copies(tests: Sequence[Article], others: Sequence[Article]) -> Iterator[Leak]:
    """Yield near copies, and excerpts that together cover most of a test article."""
    excerpts: dict[int, list[tuple[Leak, float]]] = {}
    matches = _match_features(tests, others, _hash_trigrams, _MAX_TRIGRAM_DOCUMENT_FREQUENCY)
    for test, other, shared_count, test_count, other_count in matches:
        covers_test = shared_count >= max(_MIN_COPY_TRIGRAMS, _MIN_COPIED_FRACTION * test_count)
        is_excerpt = shared_count >= _MIN_COPIED_FRACTION * other_count
        if covers_test or (is_excerpt and shared_count >= _MIN_EXCERPT_TRIGRAMS):
            yield Leak(test, other, "near copy")
        if is_excerpt:
            coverage = shared_count / max(test_count, _MIN_COPY_TRIGRAMS / _MIN_COPIED_FRACTION)
            excerpts.setdefault(id(test), []).append((Leak(test, other, "piece"), coverage))
    for group in excerpts.values():
        if sum(coverage for _, coverage in group) >= _MIN_COPIED_FRACTION:
            yield from (leak for leak, _ in group)


def _find_likely_translations(
    tests: Sequence[Article], others: Sequence[Article]
) -> Iterator[Leak]:
    """Yield pairs in different languages that share their anchors or their length profile."""
    for test, other, shared_count, *counts in _match_features(tests, others, _extract_anchors):
        required = max(_MIN_SHARED_ANCHORS, _MIN_ANCHOR_FRACTION * min(counts), max(counts) / 4)
        has_similar_length = 0.5 < len(test.text) / len(other.text) < 2
        if shared_count >= required and has_similar_length and _may_differ_in_language(test, other):
            yield Leak(test, other, "likely translation")
    for test, other, *_ in _match_features(tests, others, _extract_profile_keys):
        if _may_differ_in_language(test, other):
            profiles = map(_compute_length_profiles, (test, other))
            ratios = map(_compute_log_likelihood_ratio, *profiles, strict=True)
            if max(ratios) >= _MIN_LOG_LIKELIHOOD_RATIO:
                yield Leak(test, other, "likely translation")


def _may_differ_in_language(first: Article, second: Article) -> bool:
    return first.language != second.language or first.language == UNKNOWN_LANGUAGE


def find_leaks(tests: Sequence[Article], others: Sequence[Article]) -> list[Leak]:
    """Return one leak, of the most certain kind, for each of `others` that reveals a test text."""
    copies = _match_features(tests, others, _hash_text, len(tests))
    distinct_tests = list({test.text: test for test in tests}.values())
    leaks: dict[int, Leak] = {}
    for leak in chain(
        (Leak(test, other, "copy") for test, other, *_ in copies),
        _find_declared_translations(tests, others),
        _find_near_copies(distinct_tests, others),
        _find_likely_translations(distinct_tests, others),
    ):
        leaks.setdefault(id(leak.other_article), leak)
    return list(leaks.values())
