"""The parser of CoNLL files: one token per line, with its tags in the last columns."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from checkthat.core.errors import quote_value
from checkthat.core.languages import UNKNOWN_LANGUAGE, normalize_language_tag
from checkthat.core.offsets import Offsets
from checkthat.formats.context import ParseContext, RowParseError
from checkthat.formats.fields import parse_offsets

DOCUMENT_START = "-DOCSTART-"
OUTSIDE_TAG = "O"
UNLABELLED = "unlabelled"
TAG_PATTERN = re.compile(r"O|[BIESLU](?:[-_](.+))?")

_LINE = re.compile(r"[^\r\n]*(\r*\n|\r|$)")
_APPENDED_TAG = re.compile(r"(O|[BI]-\S+) +(O|[BIESLU]-\S+)")  # a tagger's, after a space
_BIO_TAG = re.compile(r"[ \t](O\b|I-)")
_SAMPLE_CHARACTERS = 20_000
_SAMPLE_LINES = 30


class Token(NamedTuple):
    """One line: its number, its word, its offsets if it has any, and the cells after those."""

    line: int
    word: str
    offsets: Offsets | None
    tags: Sequence[str]


class Document(NamedTuple):
    """The token sequences under one `-DOCSTART-` line, with the id and metadata on that line."""

    id: str
    metadata: Sequence[str]  # the language, and optionally a part and `UNLABELLED`
    sequences: list[list[Token]]

    @property
    def tokens(self) -> list[Token]:
        """The tokens of all sequences."""
        return [token for sequence in self.sequences for token in sequence]

    @property
    def language(self) -> str:
        """The language in `metadata`, or `und`."""
        if not self.metadata:
            return UNKNOWN_LANGUAGE
        return normalize_language_tag(self.metadata[0]) or UNKNOWN_LANGUAGE


def _split_lines(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and cells of each line of `text` that is not a comment."""
    for number, match in enumerate(_LINE.finditer(text), 1):
        line = match[0].strip(" \t\r\n")
        cells = [cell.strip(" ") for cell in line.split("\t" if "\t" in line else " ") if cell]
        if cells and _APPENDED_TAG.fullmatch(cells[-1]):
            cells[-1:] = cells[-1].split()
        if not line.startswith("#") or _is_tagged(cells):
            yield number, cells


def _is_tagged(cells: Sequence[str]) -> bool:
    return len(cells) > 1 and TAG_PATTERN.fullmatch(cells[-1]) is not None


def is_conll(text: str) -> bool:
    """Return whether the first lines of `text` are tagged tokens."""
    head = text[:_SAMPLE_CHARACTERS]
    if DOCUMENT_START not in head and not _BIO_TAG.search(head):
        return False
    lines = (cells for _, cells in _split_lines(head) if cells)
    sample = list(islice(lines, _SAMPLE_LINES))
    if any(cells[0] == DOCUMENT_START for cells in sample):
        return True
    tags = [cells[-1] for cells in sample if _is_tagged(cells)]
    has_bio_tag = any(tag == OUTSIDE_TAG or tag.startswith("I-") for tag in tags)
    starts_with_ids = all(cells[0].isdigit() for cells in sample)
    return 2 * len(tags) > len(sample) and has_bio_tag and not starts_with_ids


def parse_documents(
    text: str, context: ParseContext, on_error: Callable[[RowParseError], None] | None = None
) -> list[Document]:
    """Return the documents in `text`. Invalid lines go to `on_error`, or else to `context`."""
    documents = [Document("", (), [])]
    starts_sequence = True
    for context.line, cells in _split_lines(text):
        if not cells or cells[0] == DOCUMENT_START:
            starts_sequence = True
            if cells:
                documents.append(_parse_document_start(cells))
            continue
        try:
            token = _parse_token(cells, context)
        except RowParseError as error:
            (on_error or context.report_error)(error)
            continue
        if starts_sequence:
            documents[-1].sequences.append([])
        documents[-1].sequences[-1].append(token)
        starts_sequence = False
    return [document for document in documents if document.id or document.sequences]


def _parse_document_start(cells: Sequence[str]) -> Document:
    if len(cells) > 2 and normalize_language_tag(cells[2].partition(":")[0]):
        return Document(cells[1], cells[2].split(":"), [])
    return Document("", (), [])


def _parse_token(cells: list[str], context: ParseContext) -> Token:
    if not _is_tagged(cells):
        cause = f"expected a tag in the last column, got {quote_value(cells[-1])}"
        raise RowParseError("tag", cause, "write the token first, and O, B-label or I-label last")
    if len(cells) > 3 and cells[1].isdigit() and cells[2].isdigit():
        offsets = parse_offsets(cells[1], cells[2], context.report_recoverable)
        return Token(context.line, cells[0], offsets, cells[3:])
    return Token(context.line, cells[0], None, cells[1:])


def decode_tags(tokens: Iterable[Token], column: int = -1) -> list[tuple[int, str, int, int]]:
    """Return `(line, name, start, end)` for each span in the tag `column`, a negative index.

    A token without offsets ends the current span.
    """
    spans: list[tuple[int, str, int, int]] = []
    open_name = None
    for line, _, offsets, tags in tokens:
        tag = tags[column] if len(tags) >= -column else OUTSIDE_TAG
        if not offsets or tag == OUTSIDE_TAG:
            open_name = None
            continue
        prefix, name = tag[0], tag[2:]
        if name == open_name and prefix in "IEL" and offsets[0] >= spans[-1][3]:
            spans[-1] = (*spans[-1][:3], offsets[1])
        else:
            spans.append((line, name, *offsets))
        open_name = name if prefix in "BI" else None
    return spans
