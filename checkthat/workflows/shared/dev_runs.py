"""Load the dev runs and gold on which `fit` and `ensemble` tune their parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from checkthat.core.errors import CheckThatError
from checkthat.core.run import Runs
from checkthat.core.tasks import Task
from checkthat.workflows.shared.gold import load_gold_and_runs, warn_about_missing_predictions
from checkthat.workflows.shared.inputs import Inputs


def build_test_inputs(options: Mapping[str, Any], has_dev: bool) -> Inputs:
    """Return the inputs of the test runs. Without `articles`, `part` and `split` apply to dev."""
    if has_dev and options.get("articles") is None:
        return Inputs({**options, "part": None, "split": None})
    return Inputs(options)


def load_dev_runs(
    options: Mapping[str, Any], task: Task, run_sources: Sequence[object], gold_source: object
) -> tuple[Runs, Sequence[Runs]]:
    """Return `(gold, runs)`, where `gold` is restricted to the languages of the runs."""
    part = options.get("part") if options.get("articles") is None else None
    if not part and options.get("split"):
        part = "dev"
    inputs = Inputs({**options, "task": task, "part": part, "articles": None, "languages": None})
    matched = load_gold_and_runs(inputs, gold_source, run_sources)
    languages = {language for runs in matched.runs for language in runs}
    gold = Runs(item for item in matched.reference.gold.items() if item[0] in languages)
    for number, runs in enumerate(matched.runs, 1):
        if not runs.rows:
            raise CheckThatError(f"expected at least one row in dev run {number}; got none")
        warn_about_missing_predictions(runs, replace(matched.reference, gold=gold), "the dev run")
    return gold, matched.runs
