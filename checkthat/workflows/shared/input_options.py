"""The validated options that decide how a command reads its inputs."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from checkthat.core.errors import (
    CheckThatError,
    UsageError,
    format_list,
    format_option,
    quote_value,
)
from checkthat.core.files import StrPath, read_json, read_text
from checkthat.core.languages import parse_languages
from checkthat.core.schema import convert_to_type, read_toml
from checkthat.core.tasks import Task
from checkthat.corpus.discovery import extract_paths
from checkthat.corpus.formats.registry import CORPUS_FORMATS
from checkthat.corpus.splits import Split, read_split
from checkthat.formats.delimited import split_cells
from checkthat.formats.parsing import INPUT_FORMATS

_QUALIFIED_VALUE = re.compile(r"(?:^|,)\s*(gold|corpus|run)=")
_NO_LABEL_NAMES = (None, "", "-")


class InputValues(NamedTuple):
    """The value of one option for the corpus or gold, and for the runs.

    The user writes `gold=A,run=B`, or an unqualified value, which `is_shared` by both until the
    command's inputs decide where it applies.
    """

    corpus: str | None = None
    run: str | None = None
    is_shared: bool = False

    @classmethod
    def parse(cls, value: object) -> InputValues:
        """Parse the value of `input_format` or `label_column`."""
        if value is None:
            return cls()
        prefix, *tokens = _QUALIFIED_VALUE.split(str(value))
        if prefix or not tokens:
            return cls(str(value), str(value), is_shared=True)
        values = dict(zip(tokens[::2], tokens[1::2], strict=True))
        return cls(values.get("gold", values.get("corpus")), values.get("run"))


@dataclass(frozen=True)
class InputOptions:
    """The shared options of a command. `workflows.shared.options` has the help of each."""

    task: StrPath | Task | None = None
    languages: tuple[str, ...] = ()
    part: str | None = None
    split: Split | None = None
    articles: Any = None
    input_format: InputValues = field(default_factory=InputValues)
    text_column: str | None = None
    id_column: str | None = None
    label_column: InputValues = field(default_factory=InputValues)
    label_map: Any = None
    lenient: bool = False
    metric: str | None = None
    threshold: float | None = None
    ignore_labels: bool = False
    groups: bool = False

    @classmethod
    def parse(cls, arguments: Mapping[str, Any]) -> InputOptions:
        """Return the options among a command's keyword `arguments`, ignoring all other keys."""
        names = {option.name for option in fields(cls)}
        values = {
            name: value for name, value in arguments.items() if name in names and value is not None
        }
        values["languages"] = parse_languages(values.get("languages"))
        if not isinstance(values.get("split"), Split | None):
            values["split"] = read_split(Path(values["split"])) if values["split"] else None
        for name in ("input_format", "label_column"):
            if not isinstance(values.get(name), InputValues):
                values[name] = InputValues.parse(values.get(name))
        values["input_format"] = _check_formats(values["input_format"])
        return cls(**values)


def _check_formats(formats: InputValues) -> InputValues:
    """Return `formats` if all are known. A shared format that no run can have is the corpus's."""
    if formats.is_shared and formats.run not in INPUT_FORMATS:
        formats = InputValues(corpus=formats.corpus)
    for name, choices in ((formats.corpus, CORPUS_FORMATS), (formats.run, INPUT_FORMATS)):
        if name is not None and name not in choices:
            raise UsageError(
                f"expected {format_option('input_format')} to be one of {', '.join(choices)};"
                f" got {quote_value(name)}"
            )
    return formats


def read_label_map(source: Any, task: Task) -> dict[str, str] | None:
    """Return the label of `task`, or `""` for no label, of each name in `source`.

    `source` is a mapping, or the path of a JSON, TOML or two-column file.
    """
    if source is None:
        return None
    mapping, source_name = source, "label_map"
    for path in extract_paths(source):
        read = {".json": read_json, ".toml": read_toml}.get(path.suffix.lower())
        mapping, source_name = read(path) if read else _read_label_table(path, task), str(path)
    if isinstance(mapping, Mapping):
        mapping = {
            name: "" if label in _NO_LABEL_NAMES else label for name, label in mapping.items()
        }
    mapping = convert_to_type(mapping, dict[str, str], source_name)
    if unknown := [label for label in mapping.values() if label and not task.resolve_label(label)]:
        names = format_list(map(quote_value, unknown))
        raise CheckThatError(f"{source_name}: {task.name} has no label {names}")
    return {name: task.resolve_label(label) or "" for name, label in mapping.items()}


def _read_label_table(path: Path, task: Task) -> dict[str, str]:
    """Read rows of a name and a label below any header. Swap the columns if only that fits."""

    def lacks_label(cells: tuple[str, str]) -> bool:
        return not any(map(task.resolve_label, cells))

    rows = []
    for line in read_text(path).splitlines():
        cells = split_cells(line)[0]
        if "\t" not in line and not any(map(task.resolve_label, cells[1:2])):
            # The rows of a run may be split at spaces, but names in a CSV file can contain them.
            delimiter = max(",;", key=line.count)
            if len(csv_cells := next(csv.reader([line], delimiter=delimiter), [])) > 1:
                cells = [cell.strip() for cell in csv_cells]
        if len(cells) == 1 and not re.search("[\t,;]", line):
            cells = [*cells, line]  # a title, or else a row that is reported as an unknown label
        if any(cells):
            rows.append((cells[0], cells[1] if len(cells) > 1 else ""))
    # A title has an empty second cell, like a name without a label, but it precedes the header.
    preamble = list(takewhile(lacks_label, rows))
    labelled_rows = rows[len(preamble) :]
    header_ends = (end for end, row in enumerate(preamble, 1) if row[1] not in _NO_LABEL_NAMES)
    rows = rows[max(header_ends, default=0) :]
    if not rows:
        raise CheckThatError(f"{path}: expected rows of a name, a tab and a label of {task.name}")
    has_label_first = any(task.resolve_label(first) for first, _ in rows)
    if has_label_first and all(name and not task.resolve_label(name) for _, name in labelled_rows):
        return {name: label for label, name in labelled_rows}
    return dict(rows)
