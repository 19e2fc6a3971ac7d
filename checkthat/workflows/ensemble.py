"""The `ensemble` command: combine several runs into one scored run."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import inf
from typing import Annotated, Any, Unpack

from checkthat.core.errors import CheckThatError, UsageError, format_option, quote_value
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.core.run import Runs
from checkthat.reports.builders.ensemble import build_ensemble_report
from checkthat.reports.report import Report
from checkthat.submission.ensemble import combine_runs
from checkthat.workflows.shared.dev_runs import build_test_inputs, load_dev_runs
from checkthat.workflows.shared.gold import load_run_and_articles, validate_runs
from checkthat.workflows.shared.inputs import Inputs
from checkthat.workflows.shared.options import (
    ForceOption,
    Option,
    OutputOption,
    RunOptions,
    SeedOption,
    command,
    make_argument,
)
from checkthat.workflows.shared.outputs import RunWriter


@command
def ensemble(
    scored: Annotated[
        Any, make_argument("RUN", "Two or more runs, scored or not.", repeatable=True)
    ],
    output: OutputOption,
    *,
    weights: Annotated[
        str | Sequence[float] | None, Option("W,W", "A weight for each run; by default equal.")
    ] = None,
    dev_runs: Annotated[
        Any, Option("RUN", "Each member's dev run, in the same order.", variadic=True)
    ] = None,
    dev_gold: Annotated[Any, Option("GOLD", "The gold of the dev runs.")] = None,
    seed: SeedOption = 0,
    force: ForceOption = False,
    **options: Unpack[RunOptions],
) -> Report:
    """Write the weighted average of several runs, as a scored run.

    Scores are first rescaled so that the runs' thresholds coincide; an unscored run votes for its
    rows. With `dev_runs` and `dev_gold`, learn each member's calibration and weight and the
    threshold instead, and report the cross-validated gain over the best member.

    >>> ensemble(["tagger", "llm"], "both", dev_runs=["tagger-dev", "llm-dev"], dev_gold="semeval")
    """
    if not isinstance(scored, list | tuple) or len(scored) < 2:
        raise UsageError(f"expected a list of at least 2 runs; got {quote_value(scored)}")
    has_dev = dev_gold is not None
    if (dev_runs is not None) != has_dev or (has_dev and weights is not None):
        raise UsageError(
            f"expected {format_option('dev_runs')} and {format_option('dev_gold')} together,"
            f" and without {format_option('weights')}"
        )
    if has_dev and (not isinstance(dev_runs, list | tuple) or len(dev_runs) != len(scored)):
        raise UsageError(
            f"expected {format_option('dev_runs')} to list {len(scored)} runs, one for each member;"
            f" got {quote_value(dev_runs)}"
        )
    member_weights = _parse_weights(weights, len(scored))
    names = [
        os.fspath(source) if isinstance(source, str | os.PathLike) else f"run {number}"
        for number, source in enumerate(scored, 1)
    ]
    members = _load_members(build_test_inputs(options, has_dev), scored)
    _check_same_test_set(members, names)
    task = members[0].task
    writer = RunWriter(output, task, members[0], force, scored=True)

    learned = None
    if has_dev:
        from checkthat.submission.ensemble_selection import learn_ensemble  # Imports SciPy.

        gold, dev_members = load_dev_runs(options, task, dev_runs, dev_gold)
        _check_dev_members(members, dev_members, names)
        learned = learn_ensemble(members, dev_members, gold, seed)
        combined = learned.runs
    else:
        combined = Runs(
            (language, combine_runs([member[language] for member in members], member_weights))
            for language in members[0]
        )
    writer.write(combined)
    return build_ensemble_report(output, names, members, combined, learned)


def _parse_weights(weights: str | Sequence[float] | None, run_count: int) -> list[float]:
    """Return a weight in (0, 1] for each run."""
    if weights is None:
        return [1.0] * run_count
    with suppress(ValueError, TypeError):
        values = list(map(float, weights.split(",") if isinstance(weights, str) else weights))
        if len(values) == run_count and all(0 < value < inf for value in values):
            return [value / max(values) for value in values]
    raise UsageError(
        f"expected {format_option('weights')} to be {run_count} positive numbers, one for each run;"
        f" got {quote_value(weights)}"
    )


def _load_members(inputs: Inputs, sources: Sequence[object]) -> list[Runs]:
    """Return the runs of each source, with article ids spelled as in the first."""
    task = inputs.resolve_task(*map(inputs.discover_run, sources))
    members: list[Runs] = []
    for source in sources:
        run_builders, reference, _ = load_run_and_articles(inputs, source, task)
        if members:
            first_ids = set().union(*(run.article_ids for run in members[0].values()))
            for builder in run_builders:
                builder.normalize_ids(first_ids)
        members.append(validate_runs(run_builders, reference))
    languages = {language for member in members for language in member} - {UNKNOWN_LANGUAGE}
    if len(languages) == 1 and all(len(member) == 1 for member in members):
        # Among single files, one that names its language names it for all.
        return [Runs(zip(languages, member.values(), strict=True)) for member in members]
    return members


def _check_same_test_set(members: Sequence[Runs], names: Sequence[str]) -> None:
    """Raise `CheckThatError` unless all members have the same languages and share articles."""
    _check_same_languages(dict(zip(names, map(set, members), strict=True)), "runs")
    for member, name in zip(members[1:], names[1:], strict=True):
        for language, first_run in members[0].items():
            first_ids, article_ids = first_run.article_ids, member[language].article_ids
            if first_ids and article_ids and first_ids.isdisjoint(article_ids):
                raise CheckThatError(
                    f"{names[0]} and {name} share no article in language {language};"
                    " expected runs on the same test set"
                )


def _check_dev_members(
    members: Sequence[Runs], dev_members: Sequence[Runs], names: Sequence[str]
) -> None:
    """Raise `CheckThatError` if a dev run cannot calibrate the member at its index."""
    dev_languages = [member.keys() - {UNKNOWN_LANGUAGE} for member in dev_members]
    _check_same_languages(dict(zip(names, dev_languages, strict=True)), "dev runs")
    for name, member, dev_member in zip(names, members, dev_members, strict=True):
        has_scores = [any(run.has_scores for run in runs.values()) for runs in (member, dev_member)]
        if member.rows and has_scores[0] != has_scores[1]:
            raise CheckThatError(
                f"expected {name} and its dev run to be both scored or both unscored;"
                f" list {format_option('dev_runs')} in the order of the runs"
            )


def _check_same_languages(languages_by_member: Mapping[str, set[str]], description: str) -> None:
    if len(set(map(frozenset, languages_by_member.values()))) > 1:
        listing = "; ".join(
            f"{name}: {','.join(sorted(languages))}"
            for name, languages in languages_by_member.items()
        )
        raise CheckThatError(f"expected {description} with the same languages; got {listing}")
