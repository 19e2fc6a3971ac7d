"""Consistency checks for the values of a task file."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from checkthat.core.errors import format_suggestion, quote_value
from checkthat.core.languages import normalize_language_tag
from checkthat.core.text import fold_label, is_number

if TYPE_CHECKING:
    from checkthat.core.tasks import Phase, Task

COLUMN_ROLES = ("id", "start", "end", "paragraph", "label", "labels", "spans", "text", "groups")

_UPLOAD_FILENAME = re.compile(
    r"(?:(?:[\w-]|\{language\})+\.)+(?:txt|tsv|csv|json|jsonl|out|labels)"
)
_LABEL = re.compile(r'[^\s,;"]([^\t\r\n;"]*[^\s,;"])?')
_INTEGER = re.compile("-?[0-9]+")


def find_task_errors(task: Task) -> Iterator[str]:
    """Yield a message for each invalid value in `task`."""
    yield from _find_label_errors(task)
    yield from _find_hierarchy_errors(task)
    yield from _find_column_errors(task)
    if not task.name:
        yield "name must not be empty"
    if (task.max_bytes or 0) < 0:
        yield f"expected max_bytes >= 0, got {task.max_bytes}"
    if task.numbered and task.unit != "segment":
        yield f"numbered requires the unit segment, got {task.unit}"
    if not task.multilabel and (task.unit == "span" or task.numbered):
        yield "multilabel = false requires the unit article or segment"
    if (task.ranked_by == "binary") != bool(task.positive_label):
        yield (
            "positive_label and ranked_by = 'binary' require each other; got"
            f" {quote_value(task.positive_label)} and {task.ranked_by!r}"
        )
    if task.upload and not _UPLOAD_FILENAME.fullmatch(task.upload):
        yield (
            "expected upload to be a filename like task1_{language}.jsonl, got"
            f" {quote_value(task.upload)}"
        )
    tags = [task.language] if task.language else []
    tags += task.language_codes.values()
    if isinstance(task.withdrawn, Mapping):
        tags += task.withdrawn
    for tag in tags:
        if normalize_language_tag(tag) != tag:
            yield f"expected a language tag such as en or pt-BR, got {quote_value(tag)}"
    for code in task.language_codes:
        if not code.islower():
            yield f"expected lower-case keys in language_codes, got {quote_value(code)}"
    for phase in task.phases:
        for message in _find_phase_errors(phase):
            yield f"phase {quote_value(phase.name)}: {message}"


def _find_label_errors(task: Task) -> Iterator[str]:
    labels = set(task.labels)
    labels_by_folded_name: dict[str, str] = {}
    for label in task.labels:
        if not _LABEL.fullmatch(label):
            yield f"label {quote_value(label)} contains a semicolon, a quote or outer whitespace"
        if is_number(label) and not _INTEGER.fullmatch(label):
            yield f"a numeric label must be an integer, got {quote_value(label)}"
        if "," in label and labels.issuperset(label.split(",")):
            yield f"label {quote_value(label)} is indistinguishable from a list of other labels"
        if duplicate := labels_by_folded_name.get(fold_label(label)):
            yield (
                f"labels {quote_value(duplicate)} and {quote_value(label)} are equal apart from"
                " case and word separators"
            )
        labels_by_folded_name[fold_label(label)] = label
    group_counts = Counter(label for members in task.groups.values() for label in members)
    references = {
        "groups": group_counts,
        "hierarchy": [child for children in task.hierarchy.values() for child in children],
        "definitions": task.definitions,
        "aliases": task.aliases,
        "positive_label": [task.positive_label] if task.positive_label else [],
    }
    for key, names in references.items():
        for name in sorted(set(names) - labels):
            suggestion = format_suggestion(name, task.labels)
            yield f"{key}: unknown label {quote_value(name)}; {suggestion}"
    for label in task.labels if group_counts else ():
        is_ungrouped_inner_node = label in task.hierarchy and not group_counts[label]
        if group_counts[label] != 1 and not is_ungrouped_inner_node:
            yield f"label {quote_value(label)} is in {group_counts[label]} groups; expected 1"


def _find_hierarchy_errors(task: Task) -> Iterator[str]:
    if task.hierarchy and (task.unit == "span" or not task.multilabel):
        yield "hierarchy requires multilabel = true and a unit other than span"
    try:
        TopologicalSorter(task.hierarchy).prepare()
    except CycleError as error:
        yield f"hierarchy has a cycle through {quote_value(error.args[1][0])}"


def _list_valid_role_sets(task: Task) -> list[tuple[str, ...]]:
    """Return the alternatives for the required roles in `task.columns`."""
    if task.unit == "span":
        unlabelled = [("id", "start", "end"), ("id", "spans")] if len(task.labels) == 1 else []
        return [("id", "label", "start", "end"), *unlabelled]
    key_roles: tuple[str, ...] = ("id",)
    if task.unit == "segment":
        key_roles += ("paragraph",) if task.numbered else ("start", "end")
    label_roles = ("labels",) if task.multilabel else ("label", "labels")
    return [(*key_roles, role) for role in label_roles]


def _find_column_errors(task: Task) -> Iterator[str]:
    if not task.columns:
        if task.header or task.label_separator or task.inclusive_end or task.delimiter != "\t":
            yield "header, delimiter, label_separator and inclusive_end require columns"
        return
    if task.format != "tsv":
        yield f"columns requires format = 'tsv', got {quote_value(task.format)}"
    for role, count in Counter(task.columns).items():
        if role not in COLUMN_ROLES:
            suggestion = format_suggestion(role, COLUMN_ROLES)
            yield f"columns: unknown role {quote_value(role)}; {suggestion}"
        if count > 1:
            yield f"columns: role {quote_value(role)} occurs {count} times; expected 1"
    role_sets = _list_valid_role_sets(task)
    if set(task.columns) - {"text", "groups"} not in map(set, role_sets):
        expected = " or ".join(str(list(roles)) for roles in role_sets)
        yield (
            f"expected columns to have {expected} in any order, and optionally text and groups;"
            f" got {list(task.columns)}"
        )
    if "groups" in task.columns and not task.groups:
        yield "columns has the role groups, but the task defines no groups"
    if task.label_separator == task.delimiter and task.columns[-1] != "labels":
        yield "if label_separator equals delimiter, labels must be the last of columns"
    if task.header and len(task.header) != len(task.columns):
        yield f"expected {len(task.columns)} names in header, got {len(task.header)}"
    for name in task.header:
        if not _LABEL.fullmatch(name) or task.delimiter in name or task.header.count(name) > 1:
            yield f"header name {quote_value(name)} is repeated, or contains a delimiter or quote"


def _find_phase_errors(phase: Phase) -> Iterator[str]:
    dates = []
    for timestamp in filter(None, (phase.start, phase.end)):
        try:
            dates.append(datetime.fromisoformat(timestamp).date())
        except ValueError:
            yield (
                "expected a date like 2027-01-31 or 2027-01-31T12:00:00Z, got"
                f" {quote_value(timestamp)}"
            )
    if dates != sorted(dates):
        yield f"expected start <= end, got {phase.start} and {phase.end}"
    for key in ("uploads", "uploads_per_day"):
        if (limit := getattr(phase, key)) is not None and limit < 1:
            yield f"expected {key} >= 1, got {limit}"
