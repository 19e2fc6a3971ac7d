"""Build a translated article, and project the source's gold rows onto it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from checkthat.augment.alignment import SentencePair, SpanQuery
from checkthat.core.offsets import Offsets
from checkthat.core.records import Article, Row
from checkthat.corpus.segmentation import WORD_PATTERN, split_sentences

type Projections = Mapping[SpanQuery, range | None]

# The outcomes of a gold row, as the report of `augment` names them.
KEPT = "kept"
DROP_REASONS = ("no translation", "cut short", "looped", "too long to align", "no link", "no word")


def detect_translation_failure(source: str, target: str | None) -> str | None:
    """Return the drop reason if `target` is an empty, truncated or looping translation."""
    if not target:
        return "no translation"
    # UTF-8 lengths are more comparable across scripts than character counts.
    source_bytes, target_bytes = len(source.encode()), len(target.encode())
    if source_bytes > 40 and target_bytes < 0.4 * source_bytes:
        return "cut short"
    is_repetitive = _count_top_trigram(target) > _count_top_trigram(source) + 3
    return "looped" if is_repetitive or target_bytes > 4 * source_bytes + 40 else None


def _count_top_trigram(text: str) -> int:
    """Return the frequency of the most frequent word trigram."""
    words = text.casefold().split()
    return max(Counter(zip(words, words[1:], words[2:], strict=False)).values(), default=0)


class SpanFragment(NamedTuple):
    """The part of a span inside one sentence. `query` is `None` if it needs no alignment."""

    sentence_index: int
    query: SpanQuery | None


class ArticleTranslation:
    """An article with the translation of each sentence into `language`."""

    def __init__(self, article: Article, language: str, translations: Mapping[str, str | None]):
        self.article, self.language = article, language
        self._sentence_offsets = split_sentences(article)
        sources = [article.text[start:end] for start, end in self._sentence_offsets]
        self._targets = [translations[source] or "" for source in sources]
        self.failures = list(map(detect_translation_failure, sources, self._targets, strict=True))
        self._fragments = {row: list(self._split_span(row)) for row in article.gold or ()}

    def _split_span(self, row: Row) -> Iterator[SpanFragment]:
        for index, (start, end) in enumerate(self._sentence_offsets):
            if start >= row.end or end <= row.start:
                continue
            matches = list(WORD_PATTERN.finditer(self.article.text, start, end))
            covered = [
                word_index
                for word_index, match in enumerate(matches)
                if match.start() < row.end and row.start < match.end()
            ]
            if not covered:
                continue
            words = tuple(match[0] for match in matches)
            uncovered = words[: covered[0]] + words[covered[-1] + 1 :]
            if self.failures[index] or not any(word.isalnum() for word in uncovered):
                yield SpanFragment(index, None)
            else:
                pair = SentencePair(words, tuple(WORD_PATTERN.findall(self._targets[index])))
                yield SpanFragment(index, (pair, range(covered[0], covered[-1] + 1)))

    def list_queries(self) -> list[SpanQuery]:
        """Return the queries whose projections `build_article` needs."""
        return [query for fragments in self._fragments.values() for _, query in fragments if query]

    def build_article(self, projections: Projections) -> tuple[Article, Counter[str]]:
        """Return the translated article, and the number of gold rows with each outcome.

        Line numbers are preserved. A sentence whose translation or alignment failed is omitted,
        so that it does not become a negative example.
        """
        source = self.article
        omitted = {index: reason for index, reason in enumerate(self.failures) if reason}
        for fragments in self._fragments.values():
            for index, query in fragments:
                if query and projections[query] is None:
                    omitted[index] = "too long to align"
        text, target_starts, line_numbers = self._join_sentences(omitted)
        article_id = f"{source.id}-{source.language}-{self.language}"
        rows, outcomes = [], Counter[str]()
        for row in source.gold or ():
            if row.end:
                fragments = self._fragments[row]
                offsets = list(self._project_fragments(fragments, projections, target_starts))
                reasons = [omitted.get(index, "no link") for index, _ in fragments]
                if offsets:
                    row, reasons = row._replace(start=offsets[0][0], end=offsets[-1][1]), [KEPT]
            else:
                reasons = [
                    omitted.get(index, KEPT)
                    for index, line_number in enumerate(line_numbers)
                    if row.paragraph in (0, line_number)
                ]
            outcome = KEPT if KEPT in reasons else next(iter(reasons), "no word")
            outcomes[outcome] += 1
            if outcome == KEPT:
                rows.append(row._replace(article=article_id))
        article = replace(source, id=article_id, language=self.language, text=text)
        return replace(article, gold=tuple(rows), source=source.origin), outcomes

    def _join_sentences(self, omitted: Mapping[int, str]) -> tuple[str, dict[int, int], list[int]]:
        """Return the text, the start of each included sentence, and each sentence's line number."""
        text, target_starts, line_numbers = "", {}, []
        line_number, previous_start = 1, 0
        for index, (start, _) in enumerate(self._sentence_offsets):
            newline_count = self.article.text.count("\n", previous_start, start)
            text += "\n" * newline_count
            line_number, previous_start = line_number + newline_count, start
            line_numbers.append(line_number)
            if index not in omitted:
                if text and not text.endswith("\n"):
                    text += " "
                target_starts[index] = len(text)
                text += self._targets[index]
        return text, target_starts, line_numbers

    def _project_fragments(
        self, fragments: list[SpanFragment], projections: Projections, starts: Mapping[int, int]
    ) -> Iterator[Offsets]:
        """Yield the offsets in the translated text of each fragment that has a counterpart."""
        for index, query in fragments:
            if index not in starts:
                continue
            target, start = self._targets[index], starts[index]
            if not query:
                yield start, start + len(target)
            elif word_range := projections[query]:
                words = list(WORD_PATTERN.finditer(target))
                yield start + words[word_range[0]].start(), start + words[word_range[-1]].end()
