"""The `Task` class, and the loading of built-in tasks and task files."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from functools import cache, cached_property
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, Literal

from checkthat.core.errors import CheckThatError, UsageError, format_suggestion, quote_value
from checkthat.core.files import StrPath
from checkthat.core.schema import convert_to_type, read_toml
from checkthat.core.text import fold_label, is_number

TASKS_DIRECTORY = Path(__file__).parents[1] / "tasks"
TASK_KINDS = ("spans", "genre", "frames", "paragraphs", "segments")

_UNINHERITED_KEYS = ("summary", "data", "parity", "bibtex", "phases", "scorer_accepts")
# These are inherited only by a task with the same unit as its base.
_UNIT_KEYS = ("metric", "format", "accepts", "upload", "files", "id_ending", "hierarchy")
# TOML integers and booleans under these keys are names, as in `labels = [0, 1]`.
_NAME_KEYS = ("labels", "groups", "hierarchy", "aliases", "positive_label", "withdrawn")


@dataclass(frozen=True)
class Phase:
    """A phase of a competition. `start` and `end` are ISO 8601 dates or date-times."""

    name: str
    part: Literal["dev", "test"]
    start: str | None = None
    end: str | None = None
    uploads_per_day: int | None = None
    uploads: int | None = None
    hide_scores: bool | None = None  # by default, only a test phase hides its scores


def _make_metadata_field(default: Any = "") -> Any:
    """Return a field that `==`, `hash` and `repr` ignore."""
    if isinstance(default, dict):
        return field(default_factory=dict, compare=False, repr=False)
    return field(default=default, compare=False, repr=False)


@dataclass(frozen=True)
class Task:
    """A task's unit and labels, the format of its runs, and its metric.

    The fields are the keys of a task file, which docs/tasks.md explains. A system locates spans
    itself. Segments are provided, by their offsets or, if `numbered`, as paragraph numbers.

    >>> Task.read("genre").labels
    ('opinion', 'reporting', 'satire')
    """

    name: str
    unit: Literal["span", "segment", "article"]
    labels: tuple[str, ...]
    metric: str
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False, repr=False)
    multilabel: bool = True
    ranked_by: Literal["micro", "macro", "binary", "samples"] = "micro"
    max_bytes: int | None = None
    strict: bool = False
    numbered: bool = False
    format: str = "tsv"
    hierarchy: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False, repr=False)
    accepts: tuple[str, ...] = field(default=(), repr=False)
    positive_label: str = field(default="", repr=False)
    columns: tuple[str, ...] = field(default=(), repr=False)
    header: tuple[str, ...] = field(default=(), repr=False)
    delimiter: Literal["\t", ",", ";"] = field(default="\t", repr=False)
    label_separator: Literal["", ",", ";", "\t"] = field(default="", repr=False)
    inclusive_end: bool = field(default=False, repr=False)
    scorer_accepts: tuple[str, ...] = _make_metadata_field(())
    upload: str = _make_metadata_field()
    files: str = _make_metadata_field()
    id_ending: str = _make_metadata_field()
    language: str = _make_metadata_field()
    language_codes: Mapping[str, str] = _make_metadata_field({})
    aliases: Mapping[str, tuple[str, ...]] = _make_metadata_field({})
    definitions: Mapping[str, str] = _make_metadata_field({})
    summary: str = _make_metadata_field()
    terms: str = _make_metadata_field()
    data: str = _make_metadata_field()
    parity: str = _make_metadata_field()
    bibtex: str = _make_metadata_field()
    phases: tuple[Phase, ...] = _make_metadata_field(())
    withdrawn: tuple[str, ...] | Mapping[str, tuple[str, ...]] = _make_metadata_field(())

    @classmethod
    def read(cls, source: StrPath | Task) -> Task:
        """Return the task for `source`: a built-in task's name, a task file's path, or a task."""
        if isinstance(source, Task):
            return source
        if str(source) in list_task_names():
            return load_builtin_task(str(source))
        path = Path(str(source))
        if not path.is_file():
            raise UsageError(
                f"task {quote_value(source)} is neither a file nor a built-in task;"
                f" {format_suggestion(str(source), list_task_names())}"
            )
        return parse_task(read_toml(path), path)

    @property
    def kind(self) -> str:
        """A member of `TASK_KINDS`. Tasks of a kind share recipes and corpus fields."""
        if self.unit == "article":
            return "frames" if self.multilabel else "genre"
        return "paragraphs" if self.numbered else f"{self.unit}s"

    @property
    def group_by_label(self) -> dict[str, str]:
        """The group of each label."""
        return {label: group for group, labels in self.groups.items() for label in labels}

    @property
    def has_single_label_segments(self) -> bool:
        """Whether a segment requires exactly one label each time that it is listed."""
        return self.unit == "segment" and not self.multilabel

    @cached_property
    def ancestors(self) -> dict[str, set[str]]:
        """The ancestors of each label in `hierarchy`."""
        ancestors: dict[str, set[str]] = {label: set() for label in self.labels}
        for parent in reversed(list(TopologicalSorter(self.hierarchy).static_order())):
            for child in self.hierarchy.get(parent, ()):
                ancestors[child] |= {parent, *ancestors[parent]}
        return ancestors

    @cached_property
    def _labels_by_folded_name(self) -> dict[str, str]:
        labels = {
            fold_label(alias): label for label, aliases in self.aliases.items() for alias in aliases
        }
        labels |= {fold_label(label): label for label in self.labels}
        return {name.replace("_", ""): label for name, label in labels.items()} | labels

    def resolve_label(self, name: str) -> str | None:
        """Return the label for `name` or its alias, ignoring case and word separators, or None."""
        if is_number(name):  # the sign is no separator, and spreadsheets write 1 as 1.0
            integer = re.sub(r"\.0*$", "", name)
            names = ((label, (label, *self.aliases.get(label, ()))) for label in self.labels)
            return next((label for label, spellings in names if integer in spellings), None)
        folded_name, labels = fold_label(name), self._labels_by_folded_name
        return labels.get(folded_name) or labels.get(folded_name.replace("_", ""))

    def get_withdrawn_ids(self, language: str) -> frozenset[str]:
        """Return the ids of the articles in `language` that gold and runs must ignore."""
        if isinstance(self.withdrawn, Mapping):
            return frozenset(self.withdrawn.get(language, ()))
        return frozenset(self.withdrawn)

    def to_paragraph_task(self) -> Task:
        """Return the task of assigning this task's labels to paragraphs."""
        keys = ("labels", "groups", "aliases", "definitions", "terms", "withdrawn")
        return replace(PARAGRAPHS, **{key: getattr(self, key) for key in keys})

    def to_json(self) -> dict[str, Any]:
        """Return the task as the plain data of a task file."""
        values = asdict(self) | {"max_bytes": self.max_bytes or 0}
        if values.pop("numbered"):
            values["unit"] = "paragraph"
        return values

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Task:
        """Return the task for the output of `to_json`. `values` is not validated."""
        fields = _freeze(_to_fields(values))
        fields["phases"] = tuple(Phase(**phase) for phase in fields.get("phases", ()))
        return cls(**fields)


def _freeze(value: Any) -> Any:
    """Return `value` with lists converted to tuples, and TOML dates to ISO 8601 strings."""
    if isinstance(value, dict):
        return {key: _freeze(item) for key, item in value.items()}
    if isinstance(value, date):
        return value.isoformat()
    return tuple(map(_freeze, value)) if isinstance(value, list | tuple) else value


def _stringify_names(value: Any) -> Any:
    """Return `value` with integers and booleans converted to their TOML spelling."""
    if isinstance(value, dict):
        return {key: _stringify_names(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_stringify_names, value))
    return str(value).lower() if isinstance(value, int) else value


def _to_fields(values: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the `values` of a task file to arguments of `Task`, with defaults."""
    default_metric = "checkthat2024" if values.get("unit") == "span" else "labels"
    fields = {"metric": default_metric, **values, "max_bytes": values.get("max_bytes") or None}
    if fields["unit"] == "paragraph":
        fields |= {"unit": "segment", "numbered": True}
    return fields


def _get_inherited_values(base_name: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keys of the built-in task `base_name` that still apply under `values`."""
    base = load_builtin_task(base_name).to_json()
    excluded_keys = [*_UNINHERITED_KEYS]
    if values.get("unit", base["unit"]) != base["unit"]:
        excluded_keys += _UNIT_KEYS
    # A historical label metric is valid only for its original labels and ranking.
    ranking_keys = ("labels", "ranked_by", "positive_label", "multilabel")
    if base["unit"] != "span" and any(
        _freeze(values.get(key, base[key])) != base[key] for key in ranking_keys
    ):
        excluded_keys.append("metric")
    if isinstance(labels := values.get("labels"), list):
        base |= {"groups": {}, "hierarchy": {}}
        for key in ("definitions", "aliases"):
            base[key] = {label: value for label, value in base[key].items() if label in labels}
    return {key: value for key, value in base.items() if key not in excluded_keys}


def _resolve_values(file_values: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """Return `file_values` merged over their base's, with the keys that others imply."""
    values = {
        key: _stringify_names(value) if key in _NAME_KEYS else value
        for key, value in file_values.items()
    }
    if isinstance(values.get("groups"), dict) and "labels" not in values:
        values["labels"] = []
        for members in values["groups"].values():
            values["labels"] += members if isinstance(members, list) else [members]
    defaults: dict[str, Any] = {}
    if "base" in values:
        base_name = str(values.pop("base"))
        if base_name not in list_task_names():
            suggestion = format_suggestion(base_name, list_task_names())
            raise CheckThatError(f"{path}: unknown base {quote_value(base_name)}; {suggestion}")
        defaults = _get_inherited_values(base_name, values)
        for key in ("definitions", "aliases"):
            if isinstance(values.get(key), dict):
                values[key] = defaults[key] | values[key]
    if values.get("hierarchy"):
        defaults["metric"] = "hierarchical"
    if values.get("positive_label"):
        defaults["ranked_by"] = "binary"
    values = defaults | {"name": path.stem} | values
    if missing_keys := [key for key in ("unit", "labels") if not values.get(key)]:
        raise CheckThatError(f"{path}: missing {' and '.join(missing_keys)}, and no base is set")
    hierarchy, labels = values.get("hierarchy"), values["labels"]
    if isinstance(hierarchy, dict) and isinstance(labels, list | tuple):
        values["labels"] = [*labels, *(node for node in hierarchy if node not in labels)]
    return values


def parse_task(values: Mapping[str, Any], path: Path) -> Task:
    """Validate the `values` of the task file `path`, and return its task."""
    from checkthat.core.task_validation import find_task_errors  # built-in tasks skip it

    fields = _freeze(_to_fields(_resolve_values(values, path)))
    if isinstance(fields.get("phases"), tuple):
        for phase in fields["phases"]:
            convert_to_type(phase, Phase, f"{path}: phases")  # rejects unknown keys
    task = convert_to_type(fields, Task, path)
    if message := next(find_task_errors(task), None):
        raise CheckThatError(f"{path}: {message}")
    return task


@cache
def list_task_names() -> tuple[str, ...]:
    """Return the names of the built-in tasks, starting with those in `TASK_KINDS`."""
    names = {path.stem for path in TASKS_DIRECTORY.glob("*.toml")}
    return (*(kind for kind in TASK_KINDS if kind in names), *sorted(names - set(TASK_KINDS)))


@cache
def load_builtin_task(name: str) -> Task:
    """Return the built-in task `name`. Its file is validated by the tests, not at run time."""
    path = TASKS_DIRECTORY / f"{name}.toml"
    return Task.from_json(_resolve_values(tomllib.loads(path.read_text("utf-8")), path))


SPANS, GENRE, FRAMES, PARAGRAPHS = map(load_builtin_task, TASK_KINDS[:4])
BASE_TASKS = {task.name: task for task in (SPANS, GENRE, FRAMES, PARAGRAPHS)}
