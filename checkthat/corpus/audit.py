"""Check a corpus for the defects that corpora of these tasks are known to have."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from checkthat.annotation.annotators import has_multiple_annotations
from checkthat.annotation.open_cases import count_open_cases
from checkthat.core.errors import format_list
from checkthat.core.files import read_text
from checkthat.core.offsets import count_overlaps
from checkthat.core.records import PARTS, Article, group_by_language
from checkthat.core.tasks import PARAGRAPHS, Task
from checkthat.core.text import fingerprint_text
from checkthat.corpus.formats.plain_text import list_article_files, read_text_directory
from checkthat.corpus.formats.semeval2023 import find_article_directories
from checkthat.corpus.offsets import detect_text_conversion, has_shifted_offsets, is_inside_word
from checkthat.corpus.record_cache import RecordCache
from checkthat.corpus.segment_labels import convert_spans_to_segments
from checkthat.scoring.counting import group_offsets

type Corpora = Mapping[Task, Sequence[Article]]
type Occurrence = tuple[str, str, int]  # a finding's code, its location and its count

_MIN_INCLUSIVE_END_FRACTION = 0.05


class Finding(NamedTuple):
    """`number` defects of one kind. Only an `error` makes checkthat's own results wrong."""

    severity: str
    code: str
    number: int
    what: str
    where: str
    remedy: str


# The severity, description and remedy of each code, the most severe first.
_CHECKS = {
    "converted-line-ends": (
        "error",
        "articles were converted after they were labelled, which shifts their spans",
        "unpack the organisers' archive again; git's autocrlf and editors change line ends",
    ),
    "shifted-offsets": (
        "error",
        "articles have spans that mostly start inside words",
        "use the exact text that was labelled, and count offsets in code points",
    ),
    "open-cases": (
        "error",
        "cases were left undecided by the annotators' vote, so the gold is incomplete",
        "export them with `agree --curate`, and apply the decisions with `agree --curated`",
    ),
    "part-overlap": (
        "warning",
        "articles duplicate an article of an earlier part",
        "`train` excludes duplicates of dev articles; exclude the others from your evaluation",
    ),
    "subtask-overlap": (
        "warning",
        "dev or test articles are train articles of another subtask",
        "never train one subtask on another's train part without removing these",
    ),
    "inclusive-ends": (
        "warning",
        "spans end inside a word: these ends are probably inclusive",
        "training moves them to the word's end; scoring takes them as written",
    ),
    "template-rows": (
        "warning",
        "paragraphs have no row in a template file, whose rows are concatenated or missing",
        "derive paragraphs from the articles, as checkthat does",
    ),
    "stray-copies": (
        "warning",
        "files are not named article<id>.txt",
        "they are skipped; remove them",
    ),
    "absent-labels": (
        "warning",
        "labels never occur in a language's gold",
        "models cannot learn them there; the span detector masks the loss of unannotated labels",
    ),
    "annotators": (
        "note",
        "annotators labelled the same articles",
        "`agree` measures their agreement, and merges their work into gold",
    ),
    "text-differs": (
        "note",
        "articles have a different text in another subtask",
        "offsets belong to the text of subtask 3",
    ),
    "duplicate-texts": (
        "note",
        "articles duplicate another article of the same part",
        "training counts them once",
    ),
    "side-files": (
        "note",
        "hidden metadata files are in the article directories",
        "they are skipped",
    ),
    "crlf-or-bom": (
        "note",
        "articles have CRLF or a byte-order mark, which offsets count",
        "in your own code, read bytes and decode them as UTF-8",
    ),
    "overlapping-spans": (
        "note",
        "pairs of gold spans overlap within one technique",
        "they stay separate; only the overlap2019 metric merges them",
    ),
    "across-lines": ("note", "spans cross a line end", "they label each paragraph that they touch"),
    "no-spans": (
        "note",
        "labelled articles have no span, so no span file lists them",
        "pass the articles too, or the whole directory as gold, so that their ids are known",
    ),
    "paragraph-mismatch": (
        "note",
        "paragraph labels differ from the labels derived from the spans",
        "paragraph runs are scored against the paragraph labels",
    ),
}


def audit_corpus(path: Path | None, corpora: Corpora, cache: RecordCache) -> list[Finding]:
    """Return the findings, the most severe first. `corpora` has the articles at `path` by task."""
    occurrences = [*_check_files(path, cache), *_check_duplicates(corpora)]
    for article in next(iter(corpora.values()), ()):  # all tasks read the same column
        location = f"{article.language} {article.id}"
        occurrences.append(("open-cases", location, count_open_cases(article)))
    for task, articles in corpora.items():
        labelled = [article for article in articles if article.gold is not None]
        for language, group in group_by_language(labelled).items():
            if used_labels := {row.label for article in group for row in article.gold or ()}:
                absent_count = len(set(task.labels) - used_labels)
                occurrences.append(("absent-labels", f"{language} {task.name}", absent_count))
            if task.unit == "span":
                occurrences += _check_spans(language, group)
                occurrences += _check_paragraph_labels(group, corpora.get(PARAGRAPHS, ()))
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for code, location, count in occurrences:
        if count:
            counts[code][location] += count
    return [
        Finding(severity, code, counts[code].total(), what, _format_locations(counts[code]), remedy)
        for code, (severity, what, remedy) in _CHECKS.items()
        if code in counts
    ]


def _format_locations(counts: Mapping[str, int]) -> str:
    locations = (f"{name} {count:,}" if count > 1 else name for name, count in counts.items())
    return format_list(locations, 8)


def _check_files(path: Path | None, cache: RecordCache) -> Iterator[Occurrence]:
    for directory in find_article_directories(path) if path else ():
        yield "side-files", directory.language, len(list(directory.path.glob(".*")))
        _, misnamed_files = list_article_files(directory.path)
        yield from (("stray-copies", file.name, 1) for file in misnamed_files)
        if (template := directory.get_labels_path(".template")).is_file():
            listed_keys = {tuple(line.split("\t")[:2]) for line in read_text(template).split("\n")}
            keys = {
                (article.id, str(paragraph.number))
                for article in read_text_directory(directory.path, directory.language, cache=cache)
                for paragraph in article.get_paragraphs()
            }
            yield "template-rows", f"{directory.language} {directory.part}", len(keys - listed_keys)


def _check_spans(language: str, articles: Sequence[Article]) -> Iterator[Occurrence]:
    spans = [(article.text, row) for article in articles for row in article.gold or ()]
    inclusive_count = sum(
        is_inside_word(text, row.end) and not is_inside_word(text, row.start) for text, row in spans
    )
    if inclusive_count >= _MIN_INCLUSIVE_END_FRACTION * len(spans):
        yield "inclusive-ends", language, inclusive_count
    for text, row in spans:
        yield "across-lines", language, "\n" in text[row.start : row.end].strip()
    for offsets in group_offsets(row for _, row in spans).values():
        yield "overlapping-spans", language, (count_overlaps(offsets, offsets) - len(offsets)) // 2
    min_shifted_count = 1 if has_shifted_offsets(articles, 3) else 5
    for article in articles:
        yield "no-spans", language, not article.gold
        yield "crlf-or-bom", language, "\r" in article.text or article.text.startswith("\ufeff")
        if has_shifted_offsets([article], min_shifted_count):
            if conversion := detect_text_conversion(article):
                yield "converted-line-ends", f"{language} {article.id} ({conversion})", 1
            else:
                yield "shifted-offsets", f"{language} {article.id}", 1


def _check_paragraph_labels(
    span_articles: Iterable[Article], paragraph_articles: Iterable[Article]
) -> Iterator[Occurrence]:
    gold_by_key = {(article.language, article.id): article.gold for article in paragraph_articles}
    for article in span_articles:
        if (gold := gold_by_key.get((article.language, article.id))) is not None:
            derived = set(convert_spans_to_segments(article).gold or ())
            yield "paragraph-mismatch", article.language, len(derived ^ set(gold))


def _check_duplicates(corpora: Corpora) -> Iterator[Occurrence]:
    # The paragraph task has the same articles as the span task.
    corpora = {task: corpora[task] for task in corpora if not task.numbered} or corpora
    for task, articles in corpora.items():
        if has_versions := has_multiple_annotations(articles):
            yield "annotators", task.name, len({article.annotator for article in articles} - {None})
        first_parts: dict[tuple[str, str | None], str | None] = {}
        for article in sorted(articles, key=lambda article: PARTS.index(article.part or "train")):
            key = fingerprint_text(article.text), article.annotator if has_versions else None
            if key in first_parts:
                code = "duplicate-texts" if first_parts[key] == article.part else "part-overlap"
                yield code, f"{article.language} {task.name}", 1
            first_parts.setdefault(key, article.part)
    for first, second in combinations(corpora, 2):
        counterparts = {(article.language, article.id): article for article in corpora[second]}
        for article in corpora[first]:
            if other := counterparts.get((article.language, article.id)):
                yield "text-differs", f"{first.name}/{second.name}", article.text != other.text
                if article.part == "train" != other.part:
                    yield "subtask-overlap", f"{second.name} in {first.name}", 1
                elif other.part == "train" != article.part:
                    yield "subtask-overlap", f"{first.name} in {second.name}", 1
