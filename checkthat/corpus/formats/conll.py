"""Corpora as CoNLL: tokens with their offsets, and one column of BIO tags per layer of spans."""

import logging
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from checkthat.core.errors import UsageError, quote_value
from checkthat.core.files import MAX_FILE_BYTES, decode_utf8
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.core.offsets import Offsets, find_overlaps
from checkthat.core.records import PARTS, Article, Row
from checkthat.core.tasks import Task
from checkthat.corpus.formats.base import CorpusFormat, count_lost_columns
from checkthat.corpus.options import CorpusReadOptions
from checkthat.formats.conll import (
    DOCUMENT_START,
    OUTSIDE_TAG,
    TAG_PATTERN,
    UNLABELLED,
    Document,
    Token,
    decode_tags,
    parse_documents,
)
from checkthat.formats.context import ParseContext, RowParseError
from checkthat.formats.fields import LabelResolver
from checkthat.formats.row_validator import RowValidator

log = logging.getLogger(__name__)

SUFFIXES = (".conll", ".bio", ".iob")
MAX_SEQUENCE_WORDS = 128  # few tokenizers turn this many words into more than 512 tokens

_SENTENCE_TERMINATORS = tuple(".!?;…؟。！？")


def _encode_layers(
    article: Article, words: Sequence[Offsets], loss_counts: Counter[str]
) -> list[list[str]]:
    """Return layers of BIO tags. Each span, shortest first, takes the first layer it fits in."""
    starts, ends = [start for start, _ in words], [end for _, end in words]
    layers: list[list[str]] = []
    for row in sorted(article.gold or (), key=lambda row: (row.end - row.start, row)):
        first, stop = bisect_right(ends, row.start), bisect_left(starts, row.end)
        if first >= stop:
            loss_counts["a span without a word"] += 1
            continue
        if starts[first] < row.start or row.end < ends[stop - 1]:
            loss_counts["the edge of a span within a word"] += 1
        outside_tags = [OUTSIDE_TAG] * (stop - first)
        layer = next((layer for layer in layers if layer[first:stop] == outside_tags), None)
        if layer is None:
            layer = [OUTSIDE_TAG] * len(words)
            layers.append(layer)
        layer[first:stop] = [f"B-{row.label}", *[f"I-{row.label}"] * (stop - first - 1)]
    return layers


def _split_sequences(text: str, words: Sequence[Offsets]) -> Iterator[range]:
    """Yield the word indices of each line. A long line is split, after a sentence if possible."""
    first = sentence_stop = 0
    for index, (start, end) in enumerate(words):
        starts_line = index > 0 and "\n" in text[words[index - 1][1] : start]
        if starts_line or index - first >= MAX_SEQUENCE_WORDS:
            stop = sentence_stop if sentence_stop > first and not starts_line else index
            yield range(first, stop)
            first = stop
        if text[start:end] in _SENTENCE_TERMINATORS:
            sentence_stop = index + 1
    if words:
        yield range(first, len(words))


def _write(articles: Sequence[Article], task: Task, loss_counts: Counter[str]) -> bytes:
    from checkthat.corpus.segmentation import WORD_PATTERN

    if task.unit != "span":
        raise UsageError(f"CoNLL stores spans, not the labels of {task.name}; use jsonl")
    count_lost_columns(articles, loss_counts)
    encoded_articles = []
    for article in articles:
        words = [match.span() for match in WORD_PATTERN.finditer(article.text)]
        encoded_articles.append((article, words, _encode_layers(article, words, loss_counts)))
    layer_count = max([1, *(len(layers) for _, _, layers in encoded_articles)])
    lines = []
    for article, words, layers in encoded_articles:
        metadata = [article.language, article.part, UNLABELLED if article.gold is None else None]
        header = [DOCUMENT_START, article.id, ":".join(filter(None, metadata))]
        lines += ["\t".join(header + [OUTSIDE_TAG] * layer_count), ""]
        # Trainers read the last column, so it gets the layer with the most spans.
        columns = [[OUTSIDE_TAG] * len(words)] * (layer_count - len(layers)) + layers[::-1]
        tags = list(map("\t".join, zip(*columns, strict=True)))
        for sequence in _split_sequences(article.text, words):
            for index in sequence:
                start, end = words[index]
                lines.append(f"{article.text[start:end]}\t{start}\t{end}\t{tags[index]}")
            lines.append("")
        loss_counts["the white space of an article"] += 1
    return "".join(line + "\n" for line in lines).encode()


def _reconstruct_text(document: Document, context: ParseContext) -> tuple[str, list[Token]]:
    """Return a text with one line per sequence, and the tokens with their offsets in it.

    A token without offsets follows its predecessor after one space.
    """
    tokens: list[Token] = []
    fragments, position = [], 0
    for sequence in document.sequences:
        for token in sequence:
            context.line = token.line
            start = token.offsets[0] if token.offsets else position + bool(tokens)
            end = start + len(token.word)
            if (
                start < position
                or token.offsets not in (None, (start, end))
                or end > MAX_FILE_BYTES
            ):
                cause = (
                    f"the offsets of {quote_value(token.word)} do not fit its length or position"
                )
                raise RowParseError("offsets", cause, "expected ascending code-point offsets")
            starts_line = start > position and token is sequence[0] and tokens
            fragments += [("\n" if starts_line else "").rjust(start - position), token.word]
            tokens.append(token._replace(offsets=(start, end)))
            position = end
    return "".join(fragments), tokens


def _count_tag_columns(documents: Sequence[Document], labels: LabelResolver) -> int:
    """Return how many trailing columns hold the task's tags. Others may hold parts of speech."""
    tag_rows = {tuple(token.tags) for document in documents for token in document.tokens}
    column_count = 1
    while tag_rows and all(len(tags) > column_count for tags in tag_rows):
        matches = [TAG_PATTERN.fullmatch(tags[-column_count - 1]) for tags in tag_rows]
        if not all(match and (not match[1] or labels.find_label(match[1])) for match in matches):
            break
        column_count += 1
    return column_count


def _select_gold_columns(documents: Sequence[Document], labels: LabelResolver) -> range:
    """Return the negative indices of the tag columns that hold gold.

    With several, the last is a prediction, as conlleval expects, unless they are the layers that
    `_write` produces: with ids and offsets, and each span overlapping one in the next column.
    """
    column_count = _count_tag_columns(documents, labels)
    if column_count == 1:
        return range(-1, 0)
    tokens = [token for document in documents for token in document.tokens]
    if not all(document.id for document in documents) or not all(token.offsets for token in tokens):
        return range(-2, -1)
    is_copy = all(token.tags[-2] == token.tags[-1] for token in tokens)
    is_layered = all(_has_overlapping_layers(document.tokens) for document in documents)
    return range(-column_count, 0 if is_layered and not is_copy else -1)


def remove_predictions(documents: Sequence[Document], labels: LabelResolver) -> None:
    """Remove the last tag column from the tokens of `documents`, in place, unless it is gold."""
    if _select_gold_columns(documents, labels).stop:
        for document in documents:
            for sequence in document.sequences:
                sequence[:] = [token._replace(tags=token.tags[:-1]) for token in sequence]


def _has_overlapping_layers(tokens: Sequence[Token]) -> bool:
    """Return whether each span in the second-to-last tag column overlaps one in the last."""
    last, previous = (
        sorted((start, end) for _, _, start, end in decode_tags(tokens, column))
        for column in (-1, -2)
    )
    return len({index for index, _, _ in find_overlaps(last, previous)}) == len(previous)


def _decode_gold(
    article_id: str, tokens: Sequence[Token], columns: range, validator: RowValidator
) -> Iterator[Row]:
    for column in columns:
        for validator.context.line, name, start, end in decode_tags(tokens, column):
            label = validator.labels.resolve_label(name or validator.task.labels[0])
            yield Row(article_id, label, start, end)


def _read(path: Path, options: CorpusReadOptions) -> Iterator[Article]:
    validator = RowValidator(options.task, str(path), options.diagnostics)
    content = decode_utf8(options.cache.read_bytes(path), str(path)).removeprefix("\ufeff")
    documents = parse_documents(content, validator.context)
    if DOCUMENT_START not in content:
        sequences = (sequence for document in documents for sequence in document.sequences)
        documents = [Document("", (), [sequence]) for sequence in sequences]
    gold_columns = _select_gold_columns(documents, validator.labels)
    if gold_columns.stop and options.gold:
        log.info("%s: the last tag column is a prediction, as for conlleval, and not gold", path)
    id_prefix = f"{path.stem}-" if options.has_siblings else ""
    for number, document in enumerate(documents, 1):
        article_id, language = document.id or f"{id_prefix}{number}", document.language
        if language == UNKNOWN_LANGUAGE:
            language = options.default_language
        part = next((part for part in PARTS if part in document.metadata), None)
        try:
            text, tokens = _reconstruct_text(document, validator.context)
            article = Article(article_id, language, text, part)
            if options.gold and options.task.unit == "span" and UNLABELLED not in document.metadata:
                gold = sorted(_decode_gold(article_id, tokens, gold_columns, validator))
                article = replace(article, gold=tuple(gold))
        except RowParseError as error:
            validator.context.report_error(error)
        else:
            yield article


CONLL = CorpusFormat(
    lambda path, cache: path.suffix.lower() in SUFFIXES and not path.is_dir(),
    _read,
    _write,
    ".conll",
)
