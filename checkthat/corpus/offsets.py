"""Check whether gold offsets fit their text."""

import re
from collections.abc import Iterable

from checkthat.core.errors import CheckThatError
from checkthat.core.records import Article, group_by_language
from checkthat.core.text import UNSPACED_CHARACTER

# In correct gold about 1% of the spans start inside a word; in shifted gold, most do.
_MIN_MISALIGNED_FRACTION = 0.4
_MIN_MISALIGNED_COUNT = 10


def is_inside_word(text: str, offset: int) -> bool:
    """Return whether `offset` is between two letters or digits of a script with word spacing."""
    neighbours = text[offset - 1 : offset + 1] if 0 < offset < len(text) else ""
    return neighbours.isalnum() and not re.search(UNSPACED_CHARACTER, neighbours)


def _count_misaligned_starts(article: Article, text: str) -> int:
    """Count the gold spans of `article` that start at no word of `text`.

    A quote vouches for a span within a hashtag or compound. But it may have been cut from shifted
    offsets, so a quoted span counts if it contains whitespace and its end is misaligned too.
    """
    rows = [row for row in article.gold or () if not _is_word_start(text, row.start)]
    if not article.has_quoted_gold:
        return len(rows)
    return sum(
        any(map(str.isspace, text[row.start : row.end])) and not _is_word_end(text, row.end)
        for row in rows
    )


def _is_word_end(text: str, offset: int) -> bool:
    return not is_inside_word(text, offset) and bool(text[offset - 1 : offset].strip())


def _is_word_start(text: str, offset: int) -> bool:
    """Return whether a word starts at `offset`, as each capitalized one in `#StopTheLies` does."""
    if is_inside_word(text, offset):
        return text[offset - 1].islower() and text[offset].isupper()
    return bool(text[offset : offset + 1].strip())


def has_shifted_offsets(articles: Iterable[Article], min_count: int) -> bool:
    """Return whether at least `min_count` spans, and a large fraction of all, are misaligned."""
    misaligned_count = span_count = 0
    for article in articles:
        misaligned_count += _count_misaligned_starts(article, article.text)
        span_count += len(article.gold or ())
    return misaligned_count >= max(min_count, _MIN_MISALIGNED_FRACTION * span_count)


def detect_text_conversion(article: Article) -> str | None:
    """Return the change to the text since annotation that explains its shifted gold, or None."""
    text = article.text
    original_texts = {
        "CRLF became LF": text.replace("\r\n", "\n").replace("\n", "\r\n"),
        "LF became CRLF": text.replace("\r\n", "\n"),
        "a byte-order mark was removed": "\ufeff" + text,
        "a byte-order mark was added": text.removeprefix("\ufeff"),
    }
    counts = {
        conversion: _count_misaligned_starts(article, original_text)
        for conversion, original_text in original_texts.items()
    }
    conversion = min(counts, key=counts.__getitem__)
    return conversion if 4 * counts[conversion] < _count_misaligned_starts(article, text) else None


def reject_shifted_offsets(articles: Iterable[Article]) -> None:
    """Raise `CheckThatError` if the gold spans of any language are shifted against the texts."""
    for language, language_articles in group_by_language(articles).items():
        if has_shifted_offsets(language_articles, _MIN_MISALIGNED_COUNT):
            raise CheckThatError(
                f"many {language} gold spans start inside a word or on white space, so the texts"
                " changed after annotation; run `checkthat audit` to find the cause"
            )
