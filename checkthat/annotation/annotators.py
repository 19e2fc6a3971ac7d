"""Group and select the versions that several annotators made of one article."""

from collections.abc import Iterable, Sequence

from checkthat.core.errors import CheckThatError, format_count, format_list
from checkthat.core.records import Article

CURATOR = "curation"
"""The reserved annotator name of an article's final version."""

_MAX_DUPLICATE_FRACTION = 0.05  # A corpus may hold this fraction of its texts twice by accident.


def group_versions(articles: Iterable[Article]) -> list[list[Article]]:
    """Return the annotators' versions of each article.

    Tools assign their own ids, so versions are matched by text, ignoring trailing whitespace.
    Ids are compared only if one annotator has the same text twice.
    """
    versions_by_text: dict[str, list[Article]] = {}
    for article in articles:
        versions_by_text.setdefault(article.text.rstrip(), []).append(article)
    groups: list[list[Article]] = []
    for versions in versions_by_text.values():
        if len({version.annotator for version in versions}) == len(versions):
            groups.append(versions)
            continue
        versions_by_id: dict[tuple[str, str], list[Article]] = {}
        for version in versions:
            versions_by_id.setdefault((version.language, version.id), []).append(version)
        groups += versions_by_id.values()
    return groups


def has_multiple_annotations(articles: Sequence[Article]) -> bool:
    """Return whether several annotators labelled the same articles."""
    labelled = [article for article in articles if article.annotator and article.gold is not None]
    shared_count = 0
    for versions in group_versions(labelled):
        if len({version.annotator for version in versions}) > 1:
            if len({version.id for version in versions}) < len(versions):
                return True
            shared_count += 1
    return shared_count > _MAX_DUPLICATE_FRACTION * len(labelled)


def select_final_versions(articles: Sequence[Article], source_name: str) -> list[Article]:
    """Return one version of each article: the curator's, or else the only labelled one.

    Raise `CheckThatError` if several annotators labelled articles that no curator did.
    """
    labelled = [article for article in articles if article.annotator and article.gold is not None]
    labelled_texts = {article.text for article in labelled}
    curated_texts = {article.text for article in labelled if article.annotator == CURATOR}

    def is_superseded(article: Article) -> bool:
        if article.text in curated_texts and article.annotator != CURATOR:
            return True
        return bool(article.annotator) and article.gold is None and article.text in labelled_texts

    selected = [article for article in articles if not is_superseded(article)]
    if has_multiple_annotations(selected):
        annotators = sorted({article.annotator for article in selected if article.annotator})
        raise CheckThatError(
            f"{source_name}: {format_count(len(annotators), 'annotator')}"
            f" ({format_list(annotators)}) labelled the same articles; merge their versions with"
            " `checkthat agree`"
        )
    return selected
