"""brat's standoff format: each `.txt` file has an `.ann` file with one line per span."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

from checkthat.annotation.annotators import has_multiple_annotations
from checkthat.core.diagnostics import Severity
from checkthat.core.errors import CheckThatError, UsageError, format_list, quote_value
from checkthat.core.files import decode_utf8, read_text
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.core.records import Article
from checkthat.core.tasks import Task
from checkthat.corpus.formats.base import CorpusFormat, count_lost_columns
from checkthat.corpus.formats.tool_exports import AnnotationParser, get_gold_spans, log_skipped
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import RecordCache
from checkthat.formats.context import ParseContext
from checkthat.formats.discovery import is_auxiliary_file

_SPAN_PATTERN = re.compile(
    r"T\S*\t(?P<type>\S+) (?P<offsets>[0-9]{1,18} [0-9]{1,18}(?:;[0-9]{1,18} [0-9]{1,18})*)"
    r" *(?:\t(?P<quote>.*))?"
)
_NON_SPAN_PATTERN = re.compile(r"([REAMN#][^\s]*|\*)\t.*")
_LINE_BREAK_PATTERN = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_FILENAME_PATTERN = re.compile(r'[^./\\:*?"<>|][^/\\:*?"<>|]*')
_MAX_SEARCH_DEPTH = 3
_ANNOTATION_CONFIG = """[entities]
{entities}
[relations]
<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>

[events]

[attributes]
"""


def contains_brat_collection(directory: Path) -> bool:
    """Return whether `directory`, or one at most two levels below it, has an `.ann` file."""
    patterns = ("*/" * depth + "[!.]*.ann" for depth in range(_MAX_SEARCH_DEPTH))
    return any(next(directory.glob(pattern), None) for pattern in patterns)


def _is_collection(path: Path, cache: RecordCache) -> bool:
    return path.is_dir() and bool(_list_files(path, ".ann"))


def _list_files(directory: Path, suffix: str) -> dict[str, Path]:
    """Return the visible files with `suffix`, by stem."""
    paths = sorted(path for path in directory.iterdir() if path.suffix.lower() == suffix)
    return {path.stem: path for path in paths if not path.name.startswith(".")}


def _sanitize_name(name: str, flags: re.RegexFlag = re.NOFLAG) -> str:
    return re.sub(r"[^\w-]", "_", name, flags=flags)


def _build_type_names(task: Task) -> dict[str, str]:
    """Return each label's entity type: ASCII, as in brat, with a checksum if it is ambiguous."""
    type_names = {label: _sanitize_name(label, re.ASCII) for label in task.labels}
    name_counts = Counter(type_names.values())
    for label, type_name in type_names.items():
        if name_counts[type_name] > 1 and type_name != label:
            type_names[label] = f"{type_name}-{crc32(label.encode()):08x}"
    return type_names


def _read_collection(directory: Path, options: CorpusReadOptions) -> Iterator[Article]:
    text_paths, annotation_paths = _list_files(directory, ".txt"), _list_files(directory, ".ann")
    if orphans := [path.name for stem, path in annotation_paths.items() if stem not in text_paths]:
        raise CheckThatError(f"{directory}: expected a .txt file next to {format_list(orphans)}")
    type_names = _build_type_names(options.task)
    label_by_type = {_sanitize_name(label): label for label in type_names}
    label_by_type |= {type_name: label for label, type_name in type_names.items()}
    skipped = Counter[str]()
    for stem, text_path in text_paths.items():
        annotation_path = annotation_paths.get(stem)
        if not annotation_path and is_auxiliary_file(text_path.name):
            continue
        text = decode_utf8(options.cache.read_bytes(text_path), str(text_path))
        article = Article(stem, options.default_language, text, annotator=options.default_annotator)
        if annotation_path and options.gold and options.task.unit != "article":
            parser = AnnotationParser(str(annotation_path), options)
            spans = _parse_spans(read_text(annotation_path), text, parser.context, skipped)
            for span in spans:
                span["label"] = label_by_type.get(span["label"], span["label"])
            article = parser.attach_gold(article, spans)
        yield article
    log_skipped(directory, skipped, options)


def _parse_spans(
    content: str, text: str, context: ParseContext, skipped: Counter[str]
) -> list[dict[str, Any]]:
    """Return the spans in `content`, the `.ann` file of `text`."""
    spans = []
    for context.line, line in enumerate(re.split("\r\n?|\n", content), 1):
        if match := _SPAN_PATTERN.fullmatch(line):
            fragments = [tuple(map(int, pair.split())) for pair in match["offsets"].split(";")]
            joined_spans = _join_fragments(fragments, match["quote"], text)
            skipped["links between fragments, which became separate spans"] += len(joined_spans) > 1
            spans += [{"label": match["type"], **span} for span in joined_spans]
        elif _NON_SPAN_PATTERN.fullmatch(line):
            skipped["relations, events, attributes and notes"] += 1
        elif line.strip():
            remedy = "expected tab-separated fields such as T1, 'Doubt 0 9' and the span's text"
            context.report(Severity.ERROR, "columns", f"invalid line {quote_value(line)}", remedy)
    context.line = 0
    return spans


def _join_fragments(
    fragments: list[tuple[int, ...]], quote: str | None, text: str
) -> list[dict[str, Any]]:
    """Join the fragments that only whitespace separates, as brat splits spans at line breaks."""
    spans: list[dict[str, Any]] = []
    quote_offset = 0  # `quote` has the fragments' texts, separated by one space.
    for start, end in fragments:
        fragment_quote = quote and quote[quote_offset : quote_offset + end - start]
        quote_offset += end - start + 1
        if spans and spans[-1]["end"] <= start and not text[spans[-1]["end"] : start].strip():
            spans[-1] |= {"end": end, "text": quote and f"{spans[-1]['text']} {fragment_quote}"}
        else:
            spans.append({"start": start, "end": end, "text": fragment_quote})
    if len(spans) == 1:
        spans[0]["text"] = quote or None
    return spans


def _format_annotations(article: Article, task: Task, type_names: dict[str, str]) -> str:
    lines = []
    for number, row in enumerate(get_gold_spans(article, task), 1):
        line_breaks = _LINE_BREAK_PATTERN.finditer(article.text, row.start, row.end)
        boundaries = [
            row.start,
            *(offset for match in line_breaks for offset in match.span()),
            row.end,
        ]
        fragments = list(zip(boundaries[::2], boundaries[1::2], strict=True))
        offsets = ";".join(f"{start} {end}" for start, end in fragments)
        quote = " ".join(article.text[start:end] for start, end in fragments)
        lines.append(f"T{number}\t{type_names[row.label]} {offsets}\t{quote}\n")
    return "".join(lines)


def _write_collection(
    articles: Sequence[Article], task: Task, loss_counts: Counter[str]
) -> dict[str, bytes]:
    """Return the files of one collection for each annotator, language and part."""
    if task.unit == "article":
        raise UsageError(
            f"brat cannot store the article labels of task {task.name}; use label-studio or doccano"
        )
    count_lost_columns(articles, loss_counts)
    if segmented_count := sum(article.segment_offsets is not None for article in articles):
        loss_counts["the given segments"] = segmented_count
    type_names = _build_type_names(task)
    entities = "".join(f"{type_name}\n" for type_name in type_names.values())
    files = {"annotation.conf": _ANNOTATION_CONFIG.format(entities=entities).encode()}
    if not all(label.isascii() for label in task.labels):
        display_names = "".join(f"{name} | {label}\n" for label, name in type_names.items())
        files["visual.conf"] = f"[labels]\n{display_names}\n[drawing]\n".encode()
    has_versions = has_multiple_annotations(articles)
    for article in articles:
        if not _FILENAME_PATTERN.fullmatch(article.id):
            raise CheckThatError(f"the id {quote_value(article.id)} is not a valid filename")
        annotator = _sanitize_name(article.annotator or "") if has_versions else None
        language = None if article.language == UNKNOWN_LANGUAGE else article.language
        stem = "/".join(filter(None, (annotator, language, article.part, article.id)))
        if f"{stem}.txt" in files:
            raise CheckThatError(
                f"expected unique article ids; got {quote_value(article.id)} twice"
            )
        files[f"{stem}.txt"] = article.text.encode()
        if article.gold is not None:
            files[f"{stem}.ann"] = _format_annotations(article, task, type_names).encode()
    return files


BRAT = CorpusFormat(_is_collection, _read_collection, _write_collection, supports_annotators=True)
