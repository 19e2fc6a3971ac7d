"""Seeded splits by article, without leakage across parts or from held-out languages."""

import random
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from checkthat.core.errors import (
    CheckThatError,
    UsageError,
    format_list,
    format_option,
    quote_value,
)
from checkthat.core.files import read_json
from checkthat.core.languages import normalize_language_tag
from checkthat.core.records import PARTS, Article, group_by_language
from checkthat.core.schema import convert_to_type
from checkthat.core.text import fingerprint_text
from checkthat.formats.fields import normalize_id

_SplitFile = dict[Literal["train", "dev", "test"], dict[str, list[str | int]]]
_SWAPS_PER_ARTICLE, _MAX_SWAPS = 50, 50_000


@dataclass(frozen=True)
class Split:
    """Article ids by part and language."""

    ids: Mapping[str, Mapping[str, Sequence[str]]]

    @property
    def languages(self) -> list[str]:
        """The languages of all parts."""
        return sorted({language for part in self.ids.values() for language in part})

    @property
    def unseen_languages(self) -> list[str]:
        """The languages that occur in the test part only."""
        seen = {tag for part in ("train", "dev") for tag, ids in self.ids[part].items() if ids}
        return sorted(set(self.ids["test"]) - seen)

    def select(
        self, articles: Iterable[Article], part: str, languages: Collection[str] = ()
    ) -> list[Article]:
        """Return the articles of `part` in `languages`. Raise if `articles` lacks any of them."""
        exact = {(article.language, article.id): article for article in articles}
        # Split files of format 1 store `article7` as 7.
        by_key = {(tag, normalize_id(name)): exact[tag, name] for tag, name in exact} | exact
        keys = [
            (language, article_id)
            for language, ids in self.ids[part].items()
            for article_id in ids
            if not languages or language in languages
        ]
        if missing := [" ".join(key) for key in keys if key not in by_key]:
            raise CheckThatError(
                f"the split's {part} part lists articles that are not in the corpus:"
                f" {format_list(missing)}; pass the corpus that the split was made from"
            )
        return [by_key[key] for key in keys]


def read_split(path: Path) -> Split:
    """Read and validate a split file."""
    data = convert_to_type(read_json(path), _SplitFile, f"{path}: not a split file")
    if not data:
        raise CheckThatError(f"{path}: not a split file: expected the keys train, dev or test")
    ids: dict[str, dict[str, list[str]]] = {part: {} for part in PARTS}
    part_by_key: dict[tuple[str, str], str] = {}
    for part, languages in data.items():
        for name, values in languages.items():
            if not (language := normalize_language_tag(name)):
                raise CheckThatError(f"{path}: expected a language tag; got {quote_value(name)}")
            for article_id in (str(value).strip() for value in values):
                if (language, article_id) not in part_by_key:
                    part_by_key[language, article_id] = part
                    ids[part].setdefault(language, []).append(article_id)
                elif (other := part_by_key[language, article_id]) != part:
                    raise CheckThatError(
                        f"{path}: article {article_id} is in {other} and in {part}"
                    )
    return Split(ids)


def disambiguate_ids(articles: Iterable[Article]) -> list[Article]:
    """Return `articles` in part order, prefixing each id that is already used in its language."""
    by_key: dict[tuple[str, str], Article] = {}
    for article in sorted(articles, key=lambda article: PARTS.index(article.part or "train")):
        article_id = article.id
        while (article.language, article_id) in by_key:
            article_id = f"{article.part or 'more'}-{article_id}"
        by_key[article.language, article_id] = article.replace_id(article_id)
    return list(by_key.values())


def select_originals(articles: Iterable[Article]) -> list[Article]:
    """Return the articles that are not translated or resampled from another."""
    return [article for article in articles if article.source is None]


def deduplicate_articles(articles: Iterable[Article]) -> list[Article]:
    """Return the first article with each text, ignoring case and whitespace."""
    by_fingerprint: dict[str, Article] = {}
    for article in articles:
        by_fingerprint.setdefault(fingerprint_text(article.text), article)
    return list(by_fingerprint.values())


def exclude_related_articles(
    articles: Sequence[Article], excluded: Iterable[Article]
) -> list[Article]:
    """Return `articles` without `excluded` and their duplicates, sources and translations."""
    excluded = list(excluded)
    texts = {fingerprint_text(article.text) for article in excluded}
    origins = {article.origin for article in excluded}
    origins |= {article.origin for article in articles if fingerprint_text(article.text) in texts}
    return [article for article in articles if article.origin not in origins]


def sample_stratified(articles: Iterable[Article], fraction: float, seed: int) -> list[Article]:
    """Return about `fraction` of each language's articles, with about `fraction` of each label."""
    sample = []
    for language, group in group_by_language(articles).items():
        if fraction and len(group) > 1:
            size = min(max(round(fraction * len(group)), 1), len(group) - 1)
            sample += _sample_by_label(group, size, random.Random(f"{seed} {language}"))
    return sample


def _sample_by_label(articles: list[Article], size: int, rng: random.Random) -> list[Article]:
    """Draw `size` articles, then apply the random swaps that reduce the label counts' error."""
    pool = sorted(articles, key=lambda article: article.id)
    rng.shuffle(pool)
    counts = {article.id: Counter(row.label for row in article.gold or ()) for article in pool}
    totals = Counter(row.label for article in pool for row in article.gold or ())
    excess = {label: -total * size / len(pool) for label, total in totals.items()}
    for article in pool[:size]:
        for label, count in counts[article.id].items():
            excess[label] += count
    for _ in range(min(_SWAPS_PER_ARTICLE * size, _MAX_SWAPS)):
        removed, added = rng.randrange(size), rng.randrange(size, len(pool))
        deltas = counts[pool[added].id].copy()
        deltas.subtract(counts[pool[removed].id])
        error_change = sum(
            delta * (2 * excess[label] + delta) / totals[label] for label, delta in deltas.items()
        )
        if error_change < 0:
            pool[removed], pool[added] = pool[added], pool[removed]
            for label, delta in deltas.items():
                excess[label] += delta
    return sorted(pool[:size], key=lambda article: article.id)


def split_train_validation(
    articles: Sequence[Article], validation_fraction: float, seed: int
) -> tuple[list[Article], list[Article]]:
    """Return `(train, validation)`, holding out `validation_fraction` of the original articles.

    Duplicates and translations of the validation articles are excluded from `train`.
    """
    articles = deduplicate_articles(articles)
    validation = sample_stratified(
        select_originals(articles) or articles, validation_fraction, seed
    )
    return exclude_related_articles(articles, validation), validation


def make_split(
    articles: Sequence[Article],
    hold_out: Collection[str],
    *,
    dev_share: float = 0.1,
    test_share: float = 0.1,
    test_on_dev: bool = True,
    halve_dev: bool = False,
    seed: int = 0,
) -> Split:
    """Return a split that tests on all of the `hold_out` languages and on part of each other one.

    That part is the language's declared test part, joined by its declared dev part if
    `test_on_dev`; without either, it is a `test_share` sample. With `halve_dev`, half of it becomes
    the dev part. Otherwise the dev part is the declared one, or a `dev_share` sample of the rest.
    """
    if not (0 < dev_share < 1 and 0 <= test_share < 1 - dev_share):
        raise UsageError(
            "expected dev_share > 0 and dev_share + test_share < 1;"
            f" got {dev_share} and {test_share}"
        )
    originals = select_originals(articles)
    groups = group_by_language(originals)
    if missing := sorted(set(hold_out) - set(groups)):
        raise CheckThatError(
            f"cannot hold out {', '.join(missing)}: the corpus has gold for {', '.join(groups)}"
        )
    test_parts, candidates = {"dev", "test"}, groups
    if not (test_on_dev or halve_dev):
        test_parts, candidates = {"test"}, group_by_language(_select_test_candidates(originals))
    test: list[Article] = []
    for language, group in groups.items():
        declared = [
            article for article in group if language in hold_out or article.part in test_parts
        ]
        test += declared or sample_stratified(candidates.get(language, ()), test_share, seed)
    seen = [
        article for article in articles if not {article.language, article.origin[0]} & {*hold_out}
    ]
    train = exclude_related_articles(seen, test)
    if halve_dev:
        halved = (article for article in test if article.language not in hold_out)
        dev = sample_stratified(halved, 0.5, seed)
        train, test = deduplicate_articles(train), exclude_related_articles(test, dev)
    else:
        dev = _select_dev_articles(train, dev_share, seed)
        train = exclude_related_articles(deduplicate_articles(train), dev)
    if not train:
        raise CheckThatError(
            f"none of the {len(articles):,} articles is left for the train part; pass fewer"
            f" languages to {format_option('hold_out')}, or a corpus with train articles"
        )
    return _build_split(train, dev, test)


def _select_test_candidates(originals: Sequence[Article]) -> list[Article]:
    """Return the articles without a part or, if all have one, those of the train part."""
    part = "train" if all(article.part for article in originals) else None
    reserved = (article for article in originals if article.part != part)
    return exclude_related_articles(originals, reserved)


def _select_dev_articles(articles: Sequence[Article], dev_share: float, seed: int) -> list[Article]:
    """Return the declared dev articles, and a sample of each language that has none."""
    declared = [article for article in select_originals(articles) if article.part == "dev"]
    languages = {article.language for article in declared}
    remaining = [article for article in articles if article.origin[0] not in languages]
    return declared + split_train_validation(remaining, dev_share, seed)[1]


def select_fold_articles(articles: Sequence[Article], with_dev: bool) -> list[Article]:
    """Return `articles` without the test part, the dev part unless `with_dev`, and their copies."""
    reserved_parts = ("test",) if with_dev else ("dev", "test")
    reserved = (article for article in articles if article.part in reserved_parts)
    return exclude_related_articles(articles, reserved)


def make_folds(
    articles: Sequence[Article], fold_count: int, *, dev_share: float = 0.1, seed: int = 0
) -> list[Split]:
    """Return splits whose test parts partition the originals, balanced by language and label."""
    if not 0 < dev_share < 1:
        raise UsageError(f"expected 0 < dev_share < 1; got {dev_share}")
    untested, folds = select_originals(articles), []
    for remaining in range(fold_count, 0, -1):
        test = sample_stratified(untested, 1 / remaining, seed) if remaining > 1 else untested
        train, dev = split_train_validation(
            exclude_related_articles(articles, test), dev_share, seed
        )
        if not (test and train):
            raise CheckThatError(f"{len(articles):,} articles are too few for {fold_count:,} folds")
        folds.append(_build_split(train, dev, test))
        tested = {article.origin for article in test}
        untested = [article for article in untested if article.origin not in tested]
    return folds


def _build_split(*parts: Iterable[Article]) -> Split:
    ids: dict[str, dict[str, list[str]]] = {part: {} for part in PARTS}
    for part, articles in zip(PARTS, parts, strict=True):
        for language, group in group_by_language(articles).items():
            ids[part][language] = sorted(article.id for article in group)
    return Split(ids)
