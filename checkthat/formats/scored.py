"""The metadata line of a scored run: its thresholds, its task, and its articles without a row."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

from checkthat.core.records import Thresholds
from checkthat.core.tasks import BASE_TASKS, Task
from checkthat.formats.context import RowParseError
from checkthat.formats.fields import parse_score
from checkthat.formats.run_builder import RunBuilder

THRESHOLDS_PREFIX = "# thresholds "


def format_metadata_line(
    task: Task, thresholds: Thresholds | None, empty_ids: Sequence[str]
) -> str:
    """Return the first line of a scored run, or an empty string if it has nothing to record.

    `empty_ids` are the articles that have no row, but need a record in an upload.
    """
    metadata: dict[str, object] = {}
    if task.name not in BASE_TASKS or task.columns:
        metadata["task"] = task.name
    if empty_ids:
        metadata["articles"] = empty_ids
    if not thresholds and not metadata:
        return ""
    return THRESHOLDS_PREFIX + json.dumps(asdict(thresholds or Thresholds()) | metadata) + "\n"


def parse_task_name(line: str) -> str:
    """Return the task that the metadata `line` names, or an empty string."""
    if line.startswith(THRESHOLDS_PREFIX):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            return str(json.loads(line.removeprefix(THRESHOLDS_PREFIX))["task"])
    return ""


def add_metadata(line: str, builder: RunBuilder) -> None:
    """Add the thresholds and articles of the metadata `line` to `builder`."""
    resolve_label = builder.validator.labels.resolve_label
    try:
        metadata = json.loads(line.removeprefix(THRESHOLDS_PREFIX))
        by_label = metadata.get("by_label", {})
        thresholds = Thresholds(
            parse_score(metadata["common"]),
            {resolve_label(name): parse_score(value) for name, value in by_label.items()},
        )
        for article_id in metadata.get("articles", ()):
            builder.add_article(article_id)
    except (
        RowParseError,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        remedy = f'write {THRESHOLDS_PREFIX}{{"common": 0.5}}, with labels of {builder.task.name}'
        raise RowParseError("thresholds", "invalid thresholds line", remedy) from error
    if builder.thresholds not in (None, thresholds):
        raise RowParseError("thresholds", "a second thresholds line differs", "remove one")
    builder.thresholds = thresholds
