"""Find the cases that a vote left undecided in merged gold."""

from collections.abc import Iterable

from checkthat.core.errors import CheckThatError, format_count, format_list, format_option
from checkthat.core.records import Article

OPEN_CASES_COLUMN = "open_cases"
"""The column that describes an article's open cases, one per line."""


def count_open_cases(article: Article) -> int:
    """Return the number of open cases that `article` is marked with."""
    description = article.columns.get(OPEN_CASES_COLUMN)
    return len(description.strip().splitlines()) if isinstance(description, str) else 0


def reject_open_cases(articles: Iterable[Article], source_name: str) -> None:
    """Raise `CheckThatError` if any of `articles` has an open case."""
    undecided = [article for article in articles if count_open_cases(article)]
    if undecided:
        case_count = format_count(sum(map(count_open_cases, undecided)), "open case")
        raise CheckThatError(
            f"{source_name}: the gold has {case_count}, in the articles"
            f" {format_list(article.id for article in undecided)}; run `agree` with"
            f" {format_option('curate')} to export them, and then with {format_option('curated')}"
            " to apply the curator's decisions (code: open-cases)"
        )
