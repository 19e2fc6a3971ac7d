"""The files that describe a kit: its task file and its README."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import tomli_w

from checkthat.competition.standalone import PYTHON_VERSION_TEXT
from checkthat.core.tasks import Task
from checkthat.corpus.gold_columns import GOLD_KEYS
from checkthat.formats.registry import format_example_upload, get_row_format
from checkthat.formats.run_filenames import get_run_filenames
from checkthat.scoring.evaluation import format_ranking_name

_GOLD_DESCRIPTIONS = {
    "spans": "a list of spans, each with `start`, `end`, `technique` and `text`",
    "genre": "the article's label",
    "frames": "the list of the article's labels",
    "paragraphs": "the labels of each labelled paragraph, by line number. Lines are numbered from"
    " 1, including blank lines",
    "segments": "the segments to label, each with `start`, `end` and, as gold, `labels`",
}


def serialize_task(task: Task) -> bytes:
    """Return a task file without a `base`, so that it means the same in every version."""
    return tomli_w.dumps(_drop_empty_values(task.to_json())).encode()


def render_submission_instructions(
    task: Task, languages: Collection[str], heading: str = "#"
) -> str:
    """Return Markdown on the upload format, the ranking rule and the labels of `task`."""
    filenames = ", ".join(f"`{name}`" for name in get_run_filenames(task, languages).values())
    upload = f"Upload a zip of {filenames}."
    if task.max_bytes:
        upload += f" Each file may have at most {task.max_bytes:,} bytes."
    file_format = f"Files are UTF-8: {get_row_format(task).describe(task)}."
    if task.kind in ("spans", "segments"):
        file_format += " Offsets count Unicode code points from 0, including line breaks, and the"
        file_format += f" end is {'inclusive' if task.inclusive_end else 'exclusive'}."
    ranking = f"Teams are ranked by {format_ranking_name(task)} under the `{task.metric}` metric"
    if len(languages) > 1:
        ranking += ", averaged over the languages"
    labels = [
        f"- `{label}`: {task.definitions.get(label, '')}".removesuffix(": ")
        for label in task.labels
    ]
    return _join_paragraphs(
        f"{heading} Submitting",
        upload,
        file_format,
        f"```\n{format_example_upload(task)}```",
        f"{heading} Scoring",
        f"{ranking}. Your last accepted upload counts, and a language without a file in it scores"
        " 0. One invalid file refuses the whole upload, and your previous upload then stands.",
        f"{heading} Labels",
        "\n".join(labels),
    )


def render_readme(
    task: Task,
    languages_by_part: Mapping[str, Collection[str]],
    gold_parts: Sequence[str],
    tables_markdown: str,
) -> bytes:
    """Return the README of a kit with the texts of `languages_by_part` and gold of `gold_parts`."""
    part_files = ", ".join(f"`{part}.jsonl`" for part in languages_by_part)
    labelled_parts = " and ".join(part for part in languages_by_part if part in gold_parts)
    contents = f"""\
| Path | Content |
|---|---|
| {part_files} | One article per line, with gold in {labelled_parts} |
| `gold/` | The same gold, in the format of an upload |
| `templates/` | Valid uploads with placeholder labels |
| `baselines/` | The runs of simple systems, trained on the train part |
| `scorer/` | The scorer. It needs Python {PYTHON_VERSION_TEXT} and no installation |
| `task.toml` | The labels, the metric and the limits |
| `SHA256SUMS` | Checksums, for `sha256sum -c SHA256SUMS` |"""
    evaluated_parts = [part for part in languages_by_part if part != "train"]
    commands = [
        f"python3 scorer/score.py -p my-{part}-run/ --part {part}"
        f"  # {'scores' if part in gold_parts else 'validates'} it"
        for part in evaluated_parts
    ]
    return _join_paragraphs(
        f"# {task.name}",
        task.summary,
        contents,
        "An article has an `id`, a `language`, a `part` and a `text`. Its gold is under"
        f" `{GOLD_KEYS[task.kind][0]}`: {_GOLD_DESCRIPTIONS[task.kind]}.",
        "\n".join(["```sh", *commands, "```"]),
        "With checkthat, run `checkthat train . -o ../model` and"
        " `checkthat submit ../model . -o ../upload` in this directory to make an upload.",
        tables_markdown,
        render_submission_instructions(task, languages_by_part[evaluated_parts[-1]], "##"),
        task.terms and f"## Terms\n\n{task.terms}",
        task.bibtex and f"## Citing\n\n```\n{task.bibtex.strip()}\n```",
    ).encode()


def render_release_index(task: Task, directories_by_phase: Mapping[str, str]) -> bytes:
    """Return the README of a directory that contains a kit for each phase."""
    return _join_paragraphs(
        f"# {task.name}",
        "Do not publish this directory: a later kit contains the gold of an earlier phase."
        " Publish each kit when its phase opens.",
        "\n".join(f"- `{name}/`: {phase}" for phase, name in directories_by_phase.items()),
    ).encode()


def _join_paragraphs(*paragraphs: str) -> str:
    return "\n\n".join(paragraph.strip("\n") for paragraph in paragraphs if paragraph) + "\n"


def _drop_empty_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """Omit the keys that are None, which TOML lacks, or empty, which is their default."""
    table = {key: value for key, value in values.items() if value not in (None, "", (), {})}
    if "phases" in table:
        table["phases"] = list(map(_drop_empty_values, table["phases"]))
    return table
