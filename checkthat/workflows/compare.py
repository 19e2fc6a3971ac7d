"""`compare`: confidence intervals and significance tests for several systems."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Unpack

from checkthat.core.errors import UsageError, quote_value
from checkthat.models.detection import is_loaded_model, is_model
from checkthat.reports.builders.comparison import build_comparison_report
from checkthat.reports.builders.crossval import POOLED_KEY
from checkthat.reports.report import Report
from checkthat.scoring.bootstrap import compare_runs
from checkthat.scoring.evaluation import Evaluation
from checkthat.workflows.shared.gold import MatchedRuns, load_gold_and_runs
from checkthat.workflows.shared.inputs import Inputs
from checkthat.workflows.shared.options import (
    DrawsOption,
    GoldArgument,
    ScoreViewOptions,
    SeedOption,
    command,
    make_argument,
)

_SEED_PATTERN = re.compile(r"(?:^|[-_. /\\])seed[-_= ]?[0-9]+(?![^\W_])", re.I)
_SUFFIX_PATTERN = re.compile(r"\.[a-z]+$")


class NamedRun(NamedTuple):
    """A run argument (`source`), its display name, and the name of the system it belongs to."""

    system: str
    name: str
    source: object


@command
def compare(
    gold: GoldArgument,
    runs: Annotated[Any, make_argument("RUN", "Runs or models; or NAME=RUN,RUN.", repeatable=True)],
    *,
    draws: DrawsOption = None,
    seed: SeedOption = 0,
    **options: Unpack[ScoreViewOptions],
) -> Report:
    """Tabulate systems by language with 95% intervals, and test every pair for significance.

    Runs are treated as the seeds of one system if they share a name, or if their paths differ
    only in a component like seed-1. A model predicts the gold's articles, at the thresholds that
    `submit` would use.

    >>> compare("semeval", {"ours": [first, second, third], "theirs": "their-run.zip"})
    """
    named_runs = _name_runs(runs)
    sources, inputs = [run.source for run in named_runs], Inputs(options)
    build_report = partial(_compare_matched_runs, named_runs, draws=draws, seed=seed)
    if not any(map(is_model, sources)):
        return build_report(load_gold_and_runs(inputs, gold, sources))
    from checkthat.workflows.shared.model_runs import match_models_and_runs  # slow to import

    return build_report(match_models_and_runs(inputs, gold, sources, build_report))


def _compare_matched_runs(
    named_runs: Sequence[NamedRun], matched: MatchedRuns, *, draws: int | None, seed: int
) -> Report:
    evaluations, notes = [], []
    systems: dict[str, list[Evaluation]] = {}
    for named_run, loaded_runs in zip(named_runs, matched.runs, strict=True):
        evaluation = matched.evaluate(loaded_runs, named_run.name)
        evaluations.append(evaluation)
        systems.setdefault(named_run.system, []).append(evaluation)
        notes += matched.build_notes(evaluation, loaded_runs, named_run.system)
    pairs, languages = list(combinations(range(len(systems)), 2)), list(evaluations[0].articles)
    compare_systems = partial(compare_runs, list(systems.values()), pairs, draws=draws, seed=seed)
    comparisons = {}
    if len(languages) > 1:
        comparisons = {language: compare_systems(language=language) for language in languages}
    pooled = comparisons[POOLED_KEY] = compare_systems()
    estimates = pooled.estimates
    if len(systems) < len(named_runs):
        estimates = compare_runs(evaluations, [], draws=pooled.draws, seed=seed).estimates
    run_records = [
        {"run": run.name, "system": run.system, "f1": f1, "low": low, "high": high}
        | {"missing": list(evaluation.missing_languages)}
        for run, (f1, low, high), evaluation in zip(named_runs, estimates, evaluations, strict=True)
    ]
    signature = f"{evaluations[0].signature}|draws:{pooled.draws}|seed:{seed}"
    report = build_comparison_report(systems, comparisons, signature)
    notes = [*dict.fromkeys(notes), *report.notes]
    return replace(report, data={**report.data, "runs": run_records}, notes=notes)


def _name_runs(runs: object) -> list[NamedRun]:
    """Name each run, and group runs into systems by declared name or by seedless path."""
    declared_names, sources = zip(*_iter_declared_runs(runs), strict=True)
    paths = list(map(_get_source_path, sources))
    run_names, seedless_paths = _shorten_paths(paths), list(map(_remove_seed, paths))
    system_paths = list(dict.fromkeys(filter(None, seedless_paths)))
    system_names = dict(zip(system_paths, _shorten_paths(system_paths), strict=True))
    named_runs = []
    for index, source in enumerate(sources):
        system, name, seedless_path = declared_names[index], run_names[index], seedless_paths[index]
        if system is not None:
            name = system if declared_names.count(system) == 1 else name
        elif seedless_path and seedless_paths.count(seedless_path) > 1:
            system = _SUFFIX_PATTERN.sub("", system_names[seedless_path])
            if system in run_names:
                system = f"{seedless_path} seeds"
        else:
            system = name
        named_runs.append(NamedRun(system, name, source))
    return named_runs


def _get_source_path(source: object) -> str:
    if is_loaded_model(source):
        return source.name
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "run"


def _iter_declared_runs(runs: object) -> Iterator[tuple[str | None, object]]:
    """Yield `(declared system name or None, source)` for each run in the `runs` argument."""
    if not isinstance(runs, list | tuple | Mapping) or not runs:
        raise UsageError(
            "expected runs to be a non-empty list, or a mapping from names to runs;"
            f" got {quote_value(runs)}"
        )
    for name, value in runs.items() if isinstance(runs, Mapping) else map(_parse_declaration, runs):
        sources = value if isinstance(value, list | tuple) else [value]
        if not sources:
            raise UsageError(f"expected at least one run for the system {quote_value(name)}")
        yield from ((None if name is None else str(name), source) for source in sources)


def _parse_declaration(argument: object) -> tuple[str | None, object]:
    """Split `NAME=RUN,RUN` into the name and the runs; return `(None, argument)` otherwise."""
    if not isinstance(argument, str) or "=" not in argument[1:] or Path(argument).exists():
        return None, argument
    name, _, paths = argument.partition("=")
    return name, paths if Path(paths).exists() else list(filter(None, paths.split(",")))


def _remove_seed(path: str) -> str | None:
    """Return `path` without its seed component, or `None` if it has none."""
    remainder, match_count = _SEED_PATTERN.subn("", path)
    if not match_count:
        return None
    return remainder.strip("-_ /\\") if remainder.strip("./\\") else "run"


def _shorten_paths(paths: Sequence[str]) -> list[str]:
    """Return unique names for `paths`: their filenames, else the paths, else numbered filenames."""
    for names in ([Path(path).name or path for path in paths], list(paths)):
        if len(set(names)) == len(names):
            return names
    return [f"{Path(path).name} ({number})" for number, path in enumerate(paths, 1)]
