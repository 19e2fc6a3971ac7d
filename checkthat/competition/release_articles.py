"""Which articles a release publishes, and which fields of them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

from checkthat.annotation.open_cases import reject_open_cases
from checkthat.competition.starter_kit import ArticlesByPart, KitPlan
from checkthat.core.errors import CheckThatError, format_count, format_list, format_option
from checkthat.core.records import PARTS, Article
from checkthat.core.tasks import Task
from checkthat.corpus.corpus import Corpus, drop_withdrawn
from checkthat.corpus.leakage import Leak, find_leaks
from checkthat.corpus.offsets import reject_shifted_offsets

_MAX_LISTED_LEAKS = 10


def select_publishable(articles_by_part: ArticlesByPart, task: Task) -> dict[str, list[Article]]:
    """Return the articles to publish, sorted by language and id.

    Withdrawn articles are omitted, and so are those without gold, except for the test articles of
    a language that has no test gold yet.
    """
    scored_languages = {
        article.language for article in articles_by_part["test"] if article.gold is not None
    }
    selected: dict[str, list[Article]] = {part: [] for part in articles_by_part}
    for part, articles in articles_by_part.items():
        for article in sorted(drop_withdrawn(articles, task), key=attrgetter("language", "id")):
            awaits_gold = part == "test" and article.language not in scored_languages
            if article.gold is not None or awaits_gold:
                selected[part].append(replace(article, part=part))
        id_counts = Counter((article.language, article.id) for article in selected[part])
        for (language, article_id), count in id_counts.items():
            if count > 1:
                raise CheckThatError(
                    f"{count} {language} articles of the {part} part have the id {article_id};"
                    " expected unique ids"
                )
    return selected


def describe_omissions(
    corpus: Corpus, loaded: ArticlesByPart, selected: ArticlesByPart, *, is_complete: bool
) -> list[str]:
    """Return notes on the articles and columns of `corpus` that are not published.

    `loaded` has its articles by part, and should cover it if `is_complete`. `selected` is the
    result of `select_publishable`.
    """
    notes = []
    loaded_count = sum(map(len, loaded.values()))
    if omitted_count := loaded_count - sum(map(len, selected.values())):
        notes.append(
            f"Omitted {format_count(omitted_count, 'article')}: withdrawn or without gold."
        )
    if is_complete and (unassigned_count := len(corpus) - loaded_count) > 0:
        notes.append(f"Omitted {format_count(unassigned_count, 'article')} without a part.")
    if columns := sorted({name for article in corpus for name in article.columns} - {"id"}):
        notes.append(f"Omitted columns, which could reveal labels: {format_list(columns, 12)}.")
    return notes


def remove_leaks(
    articles_by_part: ArticlesByPart, scored_parts: Collection[str]
) -> tuple[dict[str, list[Article]], list[Leak]]:
    """Remove each article that duplicates or translates one of a later part in `scored_parts`.

    Returns the remaining articles by part, and the leaks.
    """
    remaining = {part: list(articles) for part, articles in articles_by_part.items()}
    leaks = []
    for part in sorted(scored_parts, key=PARTS.index, reverse=True):
        earlier_parts = PARTS[: PARTS.index(part)]
        scored_by_id = {}
        for article in remaining[part]:
            scored_by_id[article.id] = scored_by_id[f"{article.language}/{article.id}"] = article
        candidates = [
            _resolve_source(article, scored_by_id)
            for earlier_part in earlier_parts
            for article in remaining[earlier_part]
        ]
        part_leaks = find_leaks(remaining[part], candidates)
        leaking_ids = {id(leak.other_article) for leak in part_leaks}
        for earlier_part in earlier_parts:
            remaining[earlier_part] = [
                article
                for article in candidates
                if article.part == earlier_part and id(article) not in leaking_ids
            ]
        leaks += part_leaks
    return remaining, leaks


def build_leak_error(leaks: Sequence[Leak]) -> CheckThatError:
    """Return the error that rejects a release for `leaks`."""
    lines = [
        f"{format_count(len(leaks), 'article')} would reveal articles that are scored; move or"
        f" remove them, or omit them with {format_option('drop_leaks', True)}:"
    ]
    for scored, other, kind in leaks[:_MAX_LISTED_LEAKS]:
        lines.append(
            f"{other.part} {other.language} {other.id} is a {kind} of"
            f" {scored.part} {scored.language} {scored.id}"
        )
    if len(leaks) > _MAX_LISTED_LEAKS:
        lines.append(f"and {len(leaks) - _MAX_LISTED_LEAKS:,} more")
    return CheckThatError("\n".join(lines))


def serialize_leak(leak: Leak) -> dict[str, Any]:
    """Return the JSON record of `leak`."""
    scored, other, kind = leak
    return {
        "part": other.part,
        "language": other.language,
        "id": other.id,
        "kind": kind,
        "of_test_article": f"{scored.language} {scored.id}",
        "of_part": scored.part,
    }


def check_articles(
    articles_by_part: ArticlesByPart,
    plans: Sequence[KitPlan],
    scored_parts: Collection[str],
    corpus: Corpus,
) -> None:
    """Reject a missing part, open cases, and shifted offsets in the parts that `plans` publish."""
    for part, articles in articles_by_part.items():
        if not any(part in plan.text_parts for plan in plans):
            continue
        needs_gold = any(part in plan.gold_parts for plan in plans)
        usable = [article for article in articles if article.gold is not None or not needs_gold]
        if not usable and (part == "train" or part in scored_parts):
            gold = f" with {corpus.task.name} gold" if needs_gold else ""
            raise CheckThatError(
                f'{corpus.name} has no {part} articles{gold} to release; give its records a "part",'
                f" or make a file for {format_option('split')} with `checkthat split`"
            )
        reject_open_cases(articles, corpus.name)
        if corpus.task.unit == "span":
            reject_shifted_offsets(articles)


def copy_public_fields(article: Article, task: Task) -> Article:
    """Rebuild `article` from an explicit list of fields, so that no other can be published."""
    segment_offsets = None
    if task.kind == "segments" and article.segment_offsets is not None:
        segment_offsets = tuple(sorted(article.segment_offsets))  # the order may follow the labels
    return Article(
        article.id,
        article.language,
        article.text,
        article.part,
        article.gold,
        article.source,
        segment_offsets=segment_offsets,
    )


def _resolve_source(article: Article, scored_by_id: Mapping[str, Article]) -> Article:
    """Set `article.source` if its `source` column names a scored article in another language."""
    source = article.columns.get("source")
    original = scored_by_id.get(str(source.get("id") if isinstance(source, dict) else source))
    if original is None or original.language == article.language:
        return article
    return replace(article, source=(original.language, original.id))
