"""Parsing of single field values: ids, offsets, scores and label names."""

import re
from collections.abc import Collection, Iterable, Mapping
from unicodedata import normalize

from checkthat.core.errors import find_nearest, quote_value
from checkthat.core.tasks import Task
from checkthat.core.text import fold_label, is_number
from checkthat.formats.context import Reporter, RowParseError

# What `str.strip` removes, as in the official scorers, plus two zero-width spaces.
PADDING = " \t\v\f\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"
PADDING += "".join(map(chr, range(0x2000, 0x200C)))
MAX_OFFSET = 10**18 - 1

_INTEGER = re.compile(r"\+?([0-9]{1,18})(?:[.,](?:0{1,2}|0{4,}))?")  # 1.000 may be a thousand
_SCIENTIFIC = re.compile(r"[0-9]\.([0-9]+)[eE]\+?(0?[0-9])")
_AFFIXED_ID = re.compile(r"(?:article)?([0-9]+)(?:\.txt|\.0)?|(.+)\.txt", re.I)
_INVALID_ROW_ID = re.compile(r'[",;]|^(#.*|\{\}.*|[-+]?inf(inity)?|nan|none|null|n/a)$', re.I)
_ROUNDED_ID = re.compile(r"[0-9][.,][0-9]+E\+[0-9]+", re.I)
_NO_LABEL_NAME = re.compile(r"_|none|no_?(label|technique|frame|framing)s?")  # after `fold_label`
_MAX_SUGGESTIONS = 30  # the search for the nearest label is slow


def normalize_id(article_id: str) -> str:
    """Return `article_id` without affixes: `123` for `article123.txt`, `a` for `a.txt`."""
    match = _AFFIXED_ID.fullmatch(_expand_scientific(normalize("NFKC", article_id)))
    if not match:
        return article_id
    return match[1] or match[2]


def match_ids(
    article_ids: Collection[str], known_ids: Collection[str], numeric_ids: bool = False
) -> dict[str, str]:
    """Map each of `article_ids` that is a different spelling of a known id to that id.

    If all `known_ids` are digits, or there are none and `numeric_ids` is set, an id such as
    `article7` maps to `7` even if `7` is not known.
    """
    unknown_ids = {article_id for article_id in article_ids if article_id not in known_ids}
    if not unknown_ids or not (known_ids or numeric_ids):
        return {}
    spellings: dict[str, list[str]] = {}
    for known_id in known_ids:
        spellings.setdefault(normalize_id(known_id), []).append(known_id)
    all_numeric = all(map(str.isdigit, known_ids))
    replacements = {}
    for article_id in unknown_ids:
        normalized = normalize_id(article_id)
        candidates = spellings.get(normalized, [])
        collides = not known_ids and normalized in unknown_ids
        if not candidates and all_numeric and normalized.isdigit() and not collides:
            candidates = [normalized]
        if len(candidates) == 1 and candidates[0] != article_id:
            replacements[article_id] = candidates[0]
    return replacements


def _expand_scientific(cell: str) -> str:
    """Return `34` for `3.4E+01`. Leave `1.2E+03` unchanged, since it may have been rounded."""
    match = _SCIENTIFIC.fullmatch(cell)
    if match and len(match[1]) >= int(match[2]):
        return f"{float(cell):.15g}"
    return cell


def parse_id(value: object, *, strict: bool = False) -> str:
    """Return `value` as an article id.

    With `strict`, for rows without a header, also reject separators and missing-value markers.
    """
    if type(value) is str and value.isdigit():
        return value
    article_id = "" if value is None else str(value).strip(PADDING)
    is_invalid = type(value) in (bool, list, dict) or not article_id.isprintable()
    if is_invalid or not article_id or (strict and _INVALID_ROW_ID.search(article_id)):
        cause = f"invalid article id {quote_value(article_id)}"
        raise RowParseError("id", cause, "give each row the id of its article")
    if _ROUNDED_ID.fullmatch(article_id) and _expand_scientific(article_id) == article_id:
        cause = f"id {article_id} was rounded by a spreadsheet"
        raise RowParseError("id", cause, "export the id column as text")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return article_id


def parse_integer(value: object, field: str, report: Reporter) -> int:
    """Return `value` as a non-negative integer. `field` names it in diagnostics."""
    if type(value) is int and 0 <= value <= MAX_OFFSET:
        return value
    if value is None:
        raise RowParseError("number", f"{field} is missing", "give a non-negative integer")
    cell = str(value)
    match = _INTEGER.fullmatch(cell) or _INTEGER.fullmatch(_expand_scientific(cell))
    if not match:
        cause = f"expected {field} to be a non-negative integer, got {quote_value(cell)}"
        raise RowParseError("number", cause, "write digits only")
    if match[1] != cell:
        report("number-form", f"{field} written as {quote_value(cell)}", f"write {match[1]}")
    return int(match[1])


def parse_offsets(start: object, end: object, report: Reporter) -> tuple[int, int]:
    """Return `(start, end)` as half-open offsets with `start < end`."""
    start, end = parse_integer(start, "start", report), parse_integer(end, "end", report)
    if start >= end:
        cause = f"expected start < end, got {start} and {end}"
        raise RowParseError("offsets", cause, "the end offset is exclusive")
    return start, end


def parse_score(value: object) -> float:
    """Return `value`, which may have a decimal comma, as a score in [0, 1]."""
    cell = "" if value is None else str(value)
    if is_number(cell) and 0 <= (score := float(cell.replace(",", "."))) <= 1:
        return score
    cause = f"expected a score in [0, 1], got {quote_value(cell)}"
    raise RowParseError("score", cause, "give a probability")


class LabelResolver:
    """Resolves the names in a file to the labels of `task`.

    A name is a key of `label_map`, a label or an alias, in any case and spacing. An empty value
    in `label_map` means no label. `report` receives each name that is not spelt as its label.
    """

    def __init__(self, task: Task, report: Reporter, label_map: Mapping[str, str] | None = None):
        self.task, self._report = task, report
        self._label_map = {
            fold_label(str(name)): task.resolve_label(label) if label else None
            for name, label in (label_map or {}).items()
        }
        self.exact_labels = {
            label: label
            for label in task.labels
            if not self._label_map or self._label_map.get(fold_label(label), label) == label
        }
        self.suggestions: dict[str, str | None] = {}  # the nearest label of each unknown name
        self._max_commas = max(name.count(",") for name in (*task.labels, *self._label_map))

    def find_label(self, name: str) -> str | None:
        """Return the label that `name` denotes, or None."""
        if name in self.exact_labels:
            return self.exact_labels[name]
        if self._label_map and fold_label(name) in self._label_map:
            return self._label_map[fold_label(name)]
        return self.task.resolve_label(name)

    def is_no_label(self, name: str) -> bool:
        """Return whether `name` denotes the absence of a label, as `no_technique` or `-` does."""
        if self.find_label(name):
            return False
        folded = fold_label(name)
        return folded in self._label_map or _NO_LABEL_NAME.fullmatch(folded) is not None

    def resolve_label(self, value: object) -> str:
        """Return the label that `value` denotes, or raise `RowParseError`."""
        name = "" if value is None else str(value)
        label = self.find_label(name)
        if not name:
            raise RowParseError("label", "the label is missing", "check the columns or keys")
        if not label:
            raise RowParseError("label", f"unknown label {quote_value(name)}", self._suggest(name))
        if label != name:
            self._report("label-form", f"label written as {quote_value(name)}", f"write {label}")
        return label

    def resolve_labels(self, values: Iterable[object]) -> list[str]:
        """Return the labels that `values` denote, omitting the names that denote no label."""
        labels = []
        for value in values:
            if type(value) is str and value in self.exact_labels:
                labels.append(value)
            elif value is not None and self.is_no_label(str(value)):
                self._report("no-label", f"{quote_value(value)} read as no label", "omit it")
            else:
                labels.append(self.resolve_label(value))
        return labels

    def _suggest(self, name: str) -> str:
        """Return the remedy for the unknown label `name`."""
        if is_number(name) and not any(map(is_number, self.task.labels)):
            return "check the order of the columns"
        if name not in self.suggestions and len(self.suggestions) < _MAX_SUGGESTIONS:
            self.suggestions[name] = find_nearest(name, self.task.labels)
        if nearest := self.suggestions.get(name):
            return f"the nearest is {nearest}"
        return f"expected a label of {self.task.name}"

    def split_names(self, cell: str) -> list[str]:
        """Split `cell` at commas and semicolons, except at the commas within a label."""
        if self.find_label(cell):
            return [cell]
        substrings, names = re.split("[,;]", cell), []
        index = 0
        while index < len(substrings):
            count = self._max_commas + 1
            while count > 1 and not self.find_label(",".join(substrings[index : index + count])):
                count -= 1
            names.append(",".join(substrings[index : index + count]).strip(PADDING))
            index += count
        return list(filter(None, names))
