"""Column resolution: which column or key holds which field, and which line is the header."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from checkthat.core.errors import UsageError, format_list, format_option, quote_value
from checkthat.core.text import fold_label, is_number
from checkthat.formats.context import FatalParseError
from checkthat.formats.fields import PADDING

type Schema = Mapping[str, Sequence[str]]
"""For each field, the patterns of its case-folded column names, in order of precedence."""

type DeclaredColumns = tuple[tuple[str, str], ...]
"""Pairs of a column name and the field that an option or a task file assigns to it."""

HEADER_SEARCH_LINES = 10

RUN_SCHEMA: Schema = {
    "id": (
        r"(article|doc|document|file|text)s?_?id|(article|doc|document|file)_?name"
        r"|articles?|doc|document|file",
        r"(sentence|tweet|post|meme|example|sample|item)_?(id|idx)|uid",
        r"paragraphs?_?id",
    ),
    "label": (
        r"(?!article_)(\w+_)?(label|technique|genre|frame|class|category|prediction|pred)(_name)?"
        r"(?<!^class)(?<!^category)|(annotation|span)_type|predicted",
        r"article_(\w+_)?(label|technique|genre|frame|class|category)|tag|type|class|category",
    ),
    "labels": (
        r"(?!article_)(\w+_)?(labels|techniques|frames|classes|predictions|preds)|spans|entities"
        r"|annotations|quotes|extractions",
        r"article_(\w+_)?(labels|techniques|frames|classes)|tags",
    ),
    "start": (
        r"(span_?|char_?|offset_?)?(start|begin)(_?(offset|char|pos|position|index|idx))?|from",
    ),
    "end": (r"(span_?|char_?|offset_?)?(end|stop)(_?(offset|char|pos|position|index|idx))?|to",),
    "paragraph": (r"(paragraph|par|para|line)(_?(number|num|no|nr|index))?",),
    "score": (r"confidence|probability|prob",),
    "scored": (),
    "threshold": (),
    "text": (r"phrase|fragment|excerpt|evidence",),
    "quote": (r"span|span_text|text_fragment|text_span|extraction_text",),
    "language": (r"lang",),
    "length": (r"(span_)?(len|length|size)",),
}
CORPUS_SCHEMA: Schema = {
    "text": (r"paragraph|content|body|article|document|sentence|full_text",),
    "id": (r"(paragraph|sentence)_id", r"(article|doc|document|text|tweet)_id|uid"),
    "language": (r"lang",),
}

_DELIMITERS = "\t,;|"
_MAX_HEADER_WIDTH = 200
_MAX_LISTED_COLUMNS = 12
_FIRST_PATTERN_RANK = 2  # after the field's exact name, and that name in another case
_PREDICTION_NAME = re.compile(r"(\w+_)?pred(s|icted|ictions?)?(_\w+)?")
_ARTICLE_ID_NAME = re.compile(r"(article|doc|document)_?id")


class Header(NamedTuple):
    """A header line: its 0-based position among the lines, its delimiter and its names."""

    line_index: int
    delimiter: str
    names: list[str]


def _fold_name(name: object) -> str:
    return fold_label(str(name)[:100].lstrip("# "))


def _match_field(name: str, schema: Schema) -> tuple[str | None, int]:
    """Return the field that `name` denotes, and the rank of the match; lower ranks win."""
    folded = _fold_name(name)
    if folded in schema:
        return folded, int(name != folded)
    for field, patterns in schema.items():
        for rank, pattern in enumerate(patterns, _FIRST_PATTERN_RANK):
            if re.fullmatch(pattern, folded):
                return field, rank
    return None, 0


@lru_cache(maxsize=1024)
def _match_run_field(name: str) -> tuple[str | None, int]:
    return _match_field(name, RUN_SCHEMA)


def identify_field(name: str) -> str | None:
    """Return the field of a run that the column or key `name` denotes, or None."""
    return _match_run_field(name)[0]


def find_columns(names: Iterable[str], field: str, schema: Schema = CORPUS_SCHEMA) -> list[str]:
    """Return those of `names` that denote `field` in `schema` with the best rank."""
    ranks = {}
    for name in names:
        match = _match_run_field(name) if schema is RUN_SCHEMA else _match_field(name, schema)
        if match[0] == field:
            ranks[name] = match[1]
    best_rank = min(ranks.values(), default=0)
    return [name for name, rank in ranks.items() if rank == best_rank]


def find_declared_columns(names: Collection[str], declared_name: str) -> list[str]:
    """Return `declared_name` if it is in `names`, else the names equal to it after folding."""
    if declared_name in names:
        return [declared_name]
    return [name for name in names if _fold_name(name) == _fold_name(declared_name)]


def format_columns(names: Iterable[str]) -> str:
    """Return the first of `names`, quoted, for a message."""
    return format_list(map(quote_value, names), _MAX_LISTED_COLUMNS)


def select_column(
    names: Sequence[str],
    field: str,
    declared: str | None,
    candidates: Sequence[str],
    source_name: str,
    required: bool = True,
) -> str | None:
    """Return the column of `field`: the `declared` one of `names`, or else the only candidate.

    Return None if nothing is declared, there is no candidate and the field is not `required`.
    Otherwise raise a `UsageError` that names the columns and the option `<field>_column`.
    """
    if declared is not None:
        candidates = find_declared_columns(names, str(declared))
    if len(candidates) == 1:
        return candidates[0]
    if declared is not None:
        cause = f"found no column {quote_value(declared)}"
    elif candidates or required:
        cause = f"cannot infer the {field} column"
    else:
        return None
    option = format_option(f"{field}_column")
    raise UsageError(
        f"{source_name}: {cause}; pass one of {format_columns(candidates or names)} as {option}"
    )


def _is_generic_label(name: str) -> bool:
    """Return whether `name`, such as `type`, is as likely to be metadata as to hold labels."""
    return _match_run_field(name)[1] > _FIRST_PATTERN_RANK


@lru_cache(maxsize=256)
def resolve_run_columns(names: tuple[str, ...], declared: DeclaredColumns = ()) -> dict[str, str]:
    """Return the column of each field of a run that `names` hold. `declared` columns win."""
    columns = {}
    for declared_name, field in declared:
        for name in find_declared_columns(names, declared_name)[:1]:
            columns[field] = name
    taken_fields = set(columns)
    if taken_fields & {"label", "labels"}:
        taken_fields |= {"label", "labels"}
    undeclared = [name for name in names if name not in columns.values()]
    for field in RUN_SCHEMA:
        if field not in taken_fields and (matches := find_columns(undeclared, field, RUN_SCHEMA)):
            columns[field] = matches[0]
    for name in undeclared:  # beside another id, `paragraph_id` is the paragraph's number
        if identify_field(name) == "id" and name != columns["id"] and "paragraph" in name.lower():
            columns.setdefault("paragraph", name)
    has_both = "label" in columns and "labels" in columns
    if has_both and _is_generic_label(columns["label"]) > _is_generic_label(columns["labels"]):
        del columns["label"]
    return columns


def _is_prediction(name: str) -> bool:
    is_label = identify_field(name) in ("label", "labels")
    return is_label and _PREDICTION_NAME.fullmatch(_fold_name(name)) is not None


def is_reserved_column(name: str) -> bool:
    """Return whether a user's column `name` would change how a run's table is read."""
    is_article_id = _ARTICLE_ID_NAME.fullmatch(_fold_name(name)) is not None
    changes_rows = identify_field(name) in ("quote", "threshold", "scored")
    return is_article_id or changes_rows or _is_prediction(name)


@lru_cache(maxsize=256)
def reject_ambiguous_columns(names: tuple[str, ...], declared: DeclaredColumns = ()) -> None:
    """Raise `FatalParseError` if two of `names` could be a run's labels, or its article ids."""
    declared_fields = {field for name, field in declared if find_declared_columns(names, name)}
    label_names = [
        name
        for name in names
        if identify_field(name) in ("label", "labels") and not _is_generic_label(name)
    ]
    if not any(map(_is_prediction, label_names)):  # else another column may be the gold
        label_names = [name for name in label_names if identify_field(name) == "label"]
        if "label" in label_names:
            label_names = ["label"]
    if len(label_names) > 1 and declared_fields.isdisjoint({"label", "labels"}):
        cause = f"cannot choose the label column among {format_columns(label_names)}"
        raise FatalParseError(cause, f"pass one as {format_option('label_column')}")
    id_names = [name for name in names if _ARTICLE_ID_NAME.fullmatch(_fold_name(name))]
    may_number_spans = "id" in names and "start" in resolve_run_columns(names, declared)
    if id_names and may_number_spans and "id" not in declared_fields:
        cause = f"cannot choose the article id column among {format_columns(['id', *id_names])}"
        raise FatalParseError(cause, "remove the column that does not hold article ids")


def extract_fields(record: dict[str, Any]) -> dict[str, Any]:
    """Return the values of `record` by field name, without its unknown keys."""
    return {field: record[name] for field, name in resolve_run_columns(tuple(record)).items()}


def extract_span_fields(span: object) -> dict[str, Any]:
    """Return the fields of `span`: an object, `[start, end, label]`, `[start, end]` or a label.

    Its quote is returned as `text`. Its `id` identifies the span itself, and is omitted.
    """
    if isinstance(span, list | tuple) and len(span) in (2, 3):
        return dict(zip(("start", "end", "label"), span, strict=False))
    if not isinstance(span, dict):
        return {"label": span}
    if isinstance(span.get("char_interval"), dict):  # langextract nests its offsets
        span = span | span["char_interval"]
    fields = extract_fields(span)
    fields.pop("id", None)
    labels = fields.pop("labels", None)
    if isinstance(labels, list) and labels:
        fields.setdefault("label", labels if len(labels) > 1 else labels[0])
    if "quote" in fields:
        fields["text"] = fields.pop("quote")
    return {field: value for field, value in fields.items() if value is not None}


def extract_span_columns(spans: Sequence[Any]) -> dict[str, list[Any]] | None:
    """Return the values of `spans` by field, or None unless all are objects with the same keys.

    This is the bulk form of `extract_span_fields`.
    """
    if set(map(type, spans)) != {dict} or len(set(map(len, spans))) > 1:
        return None
    columns = resolve_run_columns(tuple(spans[0]))
    try:
        values = {name: list(map(itemgetter(name), spans)) for name in spans[0]}
    except KeyError:
        return None
    fields = {field: values[name] for field, name in columns.items()}
    if "text" in fields:
        fields.setdefault("quote", fields.pop("text"))
    return None if "char_interval" in values or "labels" in fields else fields


def is_run_header(cells: Sequence[str]) -> bool:
    """Return whether `cells` name the id column of a run, or two of its other required columns."""
    if len(cells) < 2 or any(map(is_number, cells)):
        return False
    fields = set(map(identify_field, cells[:_MAX_HEADER_WIDTH]))
    return "id" in fields or len(fields & {"label", "labels", "start", "end", "paragraph"}) > 1


def is_corpus_header(cells: Sequence[str], declared: Iterable[str | None] = ()) -> bool:
    """Return whether `cells` name a corpus's text or id column, or one of the `declared` names."""
    names = cells[:_MAX_HEADER_WIDTH]
    if any(find_declared_columns(names, name) for name in declared if name):
        return True
    return bool(find_columns(names, "text") or find_columns(names, "id"))


def find_header(lines: Sequence[str], is_header: Callable[[list[str]], bool]) -> Header | None:
    """Return the first of the leading `lines` whose cells satisfy `is_header`, or None."""
    for line_index, line in enumerate(lines[:HEADER_SEARCH_LINES]):
        if not line.strip(PADDING + ",;\r\n") or line.startswith("sep="):
            continue
        delimiter = max(_DELIMITERS, key=line.count)
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            continue
        names = [cell.strip(PADDING) for cell in cells]
        if is_header(names):
            return Header(line_index, delimiter, names)
    return None
