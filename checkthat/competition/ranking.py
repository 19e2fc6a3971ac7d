"""The ranking rule, shared by Codabench's scoring program, a kit's scorer and `leaderboard`.

1. An upload is accepted or rejected as a whole. Whether it is accepted never depends on the labels.
2. A rejected or late upload changes nothing: the team's previous upload counts.
3. A team's last accepted upload counts, or its primary one, in all languages. A language without
   a file in that upload scores 0.
4. Teams are ranked by the mean of their scores over the languages. Equal scores share a rank.

This module and its imports use the standard library only.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from checkthat.core.diagnostics import Diagnostics, get_blocking_severities
from checkthat.core.errors import CheckThatError
from checkthat.core.languages import LANGUAGE_CODES, get_primary_subtag
from checkthat.core.offsets import Offsets
from checkthat.core.records import RowKey
from checkthat.core.run import Run, Runs
from checkthat.core.tasks import Task
from checkthat.formats.discovery import RunSource, discover_files
from checkthat.formats.loader import load_runs
from checkthat.formats.run_builder import RunBuilder
from checkthat.scoring.counting import group_offsets
from checkthat.scoring.evaluation import Evaluation, evaluate
from checkthat.scoring.metrics.registry import METRICS
from checkthat.submission.reference import NO_GOLD_CODE, Reference
from checkthat.submission.validation import validate_upload

MAX_NESTING_DEPTH = 100

_BINARY_SIGNATURES = (b"PAR1", b"PK\x03\x04")


class RunReader(NamedTuple):
    """The functions that find and parse the files of an upload."""

    discover: Callable[[Path], Sequence[RunSource]] = discover_files
    load: Callable[[Sequence[RunSource], Task], list[RunBuilder]] = load_runs


_DEFAULT_READER = RunReader()


class JudgedUpload(NamedTuple):
    """An upload with its `runs` if it is accepted, or else its `rejection_reason`."""

    name: str
    runs: Runs | None = None
    rejection_reason: str = ""
    is_primary: bool = False
    is_late: bool = False


def accept_upload(
    paths: Sequence[Path],
    reference: Reference,
    *,
    reader: RunReader = _DEFAULT_READER,
    log_warnings: bool = True,
) -> Runs:
    """Return the runs of the upload at `paths`, or raise `CheckThatError` to reject it.

    Each path is a file, a directory or a zip, which `reader` parses.
    """
    task = reference.task
    builders = [builder for path in paths for builder in _load_path(path, reference, reader)]
    diagnostics = Diagnostics()
    runs = validate_upload(builders, _remove_gold_spans(reference), diagnostics)
    diagnostics.discard_code(NO_GOLD_CODE)  # true of every article once the spans are removed
    if log_warnings or diagnostics.count(*get_blocking_severities(task.strict)):
        diagnostics.raise_on_errors(strict=task.strict)
    if task.unit == "span":
        for run in runs.values():
            _check_nesting_depth(run)
    return runs


def select_upload(uploads: Iterable[JudgedUpload]) -> JudgedUpload | None:
    """Return the one of a team's `uploads`, given oldest first, that counts."""
    accepted = [upload for upload in uploads if upload.runs is not None and not upload.is_late]
    candidates = [upload for upload in accepted if upload.is_primary] or accepted
    return candidates[-1] if candidates else None


def evaluate_upload(runs: Runs, reference: Reference) -> Evaluation:
    """Count the `runs` of an accepted upload against the gold of `reference`.

    The limit on overlapping pairs is off, because exceeding it would reveal where gold spans lie.
    `MAX_NESTING_DEPTH` bounds the work instead.
    """
    metric = replace(METRICS[reference.task.metric], enumerates_pairs=False)
    return evaluate(reference.gold, runs, metric=metric)


def get_leaderboard_scores(scores: Mapping[str, Any]) -> dict[str, float]:
    """Return the ranking scores in `Evaluation.to_json()`, by leaderboard column key."""
    by_language = {f"f1_{code}": entry["f1"] for code, entry in scores["by_language"].items()}
    return {"f1_mean": scores["mean"]["f1"], "f1_pooled": scores["f1"], **by_language}


def compute_ranks(scores: Mapping[str, float]) -> dict[str, int]:
    """Return the rank of each team in `scores`: 1 plus the number of higher scores."""
    return {
        team: 1 + sum(other > score for other in scores.values()) for team, score in scores.items()
    }


def _load_path(path: Path, reference: Reference, reader: RunReader) -> list[RunBuilder]:
    """Parse `path`, rejecting what would be read differently with third-party libraries."""
    sources = reader.discover(path)
    for source in sources:
        if isinstance(source.data, bytes) and source.data.startswith(_BINARY_SIGNATURES):
            raise CheckThatError(
                f"{source.name}: expected a text file, got Parquet or Excel; convert it with"
                " `checkthat fit` (code: binary-upload)"
            )
    builders = reader.load(sources, reference.task)
    if [builder.name for builder in builders] == [str(path)]:
        builders[0].pooled = True  # a single file may be named after its team, not its language
    for builder in builders:
        # Only langcodes can tell a rare language code from a typo.
        is_rare = get_primary_subtag(builder.language) not in LANGUAGE_CODES
        if is_rare and not builder.pooled and builder.language not in reference.article_ids:
            raise CheckThatError(
                f"{builder.name}: expected one of the languages {', '.join(reference.article_ids)};"
                f" got {builder.language} (code: language)"
            )
    return builders


def _remove_gold_spans(reference: Reference) -> Reference:
    """Return `reference` without gold spans, so that no diagnostic can depend on them."""
    if reference.task.unit != "span":
        return reference
    numeric_ids = all(
        article_id.isdigit()
        for article_ids in reference.article_ids.values()
        for article_id in article_ids
    )
    empty_gold = {}
    for language in reference.gold:
        keys = frozenset(map(RowKey, reference.article_index.get(language, ())))
        empty_gold[language] = Run(reference.task, keys=keys)
    return replace(reference, gold=empty_gold, numeric_ids=numeric_ids)


def _check_nesting_depth(run: Run) -> None:
    if max(Counter(map(itemgetter(0, 1), run.rows)).values(), default=0) <= MAX_NESTING_DEPTH:
        return
    for (article_id, label), spans in group_offsets(run.rows).items():
        if _compute_nesting_depth(spans) > MAX_NESTING_DEPTH:
            raise CheckThatError(
                f"{run.name}: article {article_id} has more than {MAX_NESTING_DEPTH} {label} spans"
                " on one character; remove repeated and nested spans (code: nesting-depth)"
            )


def _compute_nesting_depth(spans: Sequence[Offsets]) -> int:
    """Return the largest number of `spans` that share a character."""
    events = sorted([(start, 1) for start, _ in spans] + [(end, -1) for _, end in spans])
    return max(accumulate(step for _, step in events))
