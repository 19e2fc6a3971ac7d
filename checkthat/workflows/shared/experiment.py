"""An experiment: several models in one directory, each trained on its own split, resumable."""

import json
import logging
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from checkthat.core.atomic_write import suspend_transaction
from checkthat.core.errors import CheckThatError, format_option
from checkthat.core.files import encode_json, read_json
from checkthat.core.output_directory import (
    OutputDirectory,
    has_result,
    record_result,
    remove_result,
)
from checkthat.core.records import Article
from checkthat.core.run import Runs, build_gold_runs
from checkthat.core.tasks import Task
from checkthat.core.text import fingerprint_text
from checkthat.corpus.splits import Split
from checkthat.formats.loader import discover_run, load_runs
from checkthat.models.build import check_training_articles, train_model
from checkthat.models.detection import CARD_FILE
from checkthat.models.model import load, load_card
from checkthat.reports.report import Report
from checkthat.submission.reference import Reference
from checkthat.training.config import Recipe
from checkthat.training.workspace import (
    LOCK_FILE,
    compute_fingerprint,
    has_checkpoint,
    lock_directory,
)
from checkthat.workflows.shared.gold import validate_runs
from checkthat.workflows.shared.options import TrainingOptions
from checkthat.workflows.shared.report_options import check_report_options
from checkthat.workflows.shared.training_setup import select_recipe, split_training_articles

log = logging.getLogger(__name__)

SUMMARY_KIND = "summary"
"""The kind of the result that holds the files derived from all trials."""

_PLAN_FORMAT = 2
_SPLIT_FILE = "split.json"
_FACTORS_FILE = "adaptation.json"
_MODEL_DIRECTORY = "model"
_NEW_MODEL_DIRECTORY = "new-model"  # where a model is trained, so that it displaces none


class Trial(NamedTuple):
    """One model of an experiment. `name` is the name of its subdirectory."""

    name: str
    recipe: Recipe
    split: Split
    test_articles: Sequence[Article]


class TrialResult(NamedTuple):
    """The scored runs of a trial's model, and its threshold factor for each language."""

    scored_runs: Runs
    threshold_factors: Mapping[str, float]


class Experiment:
    """The trials in `directory`, whose settings are recorded in the file `plan_filename`.

    The constructor checks the directory, so call it before any data is read.
    """

    def __init__(self, directory: Path, plan_filename: str, options: TrainingOptions):
        self.directory, self.options = directory, options
        self.plan_path = directory / plan_filename
        self.resume, self.force = bool(options.get("resume")), bool(options.get("force"))
        if self.plan_path.exists() and not (self.resume or self.force):
            raise CheckThatError(
                f"output directory '{directory}' contains an experiment; pass"
                f" {format_option('resume', True)} to continue it, or"
                f" {format_option('force', True)} to restart"
            )
        # The plan is written after the first model, whose checkpoint may be all that exists.
        is_unstarted = all(
            any(path.glob(f"{_NEW_MODEL_DIRECTORY}*")) for path in directory.glob("[!.]*")
        )
        if is_unstarted:
            OutputDirectory(directory, plan_filename, True, [plan_filename])
        elif not self._list_unrecorded_trials():
            OutputDirectory(directory, plan_filename, True)

    def select_recipe(self, task: Task) -> Recipe:
        """Return the recipe that the command's options describe for `task`."""
        options = self.options
        return select_recipe(
            options.get("recipe"), task, options.get("encoder"), options.get("settings")
        )

    def run_trials(
        self,
        trials: Sequence[Trial],
        articles: Sequence[Article],
        task: Task,
        folds: object,
        build_report: Callable[[Sequence[TrialResult]], Report],
    ) -> tuple[list[TrialResult], Report]:
        """Run the unfinished `trials`, and return all results with their report.

        `folds` describes the splits in the plan. Trials are resumed only under the same plan.
        """
        check_report_options(
            lambda: build_report(
                [TrialResult(build_gold_runs(trial.test_articles, task), {}) for trial in trials]
            )
        )
        runners = [_TrialRunner(trial, articles, task, self.directory) for trial in trials]
        plan = {
            "format": _PLAN_FORMAT,
            "task": task.name,
            "recipe": asdict(trials[0].recipe),
            "folds": folds,
            "data": compute_fingerprint((task, articles)),
        }
        results = []
        is_new_directory = not self.directory.exists()
        try:
            with suspend_transaction(), lock_directory(self.directory, self.directory):
                is_resumed = self._is_resumed(plan, runners)
                for number, runner in enumerate(runners, 1):
                    log.info("model %d of %d: %s", number, len(trials), runner.trial.name)
                    if number == 1:
                        self._start(plan, runner, is_resumed)
                    results.append(runner.run())
        finally:
            if is_new_directory and not any(self.directory.glob("[!.]*")):
                (self.directory / LOCK_FILE).unlink(missing_ok=True)
                with suppress(OSError):
                    self.directory.rmdir()
        return results, build_report(results)

    def _is_resumed(self, plan: Mapping[str, Any], runners: Sequence[_TrialRunner]) -> bool:
        """Return whether the finished trials are reused. Raise if they are for another plan."""
        if not self.resume or not self.plan_path.exists():
            return False
        if self.plan_path.read_bytes() == encode_json(plan) or self._matches_format1(plan, runners):
            return True
        if has_checkpoint(runners[0].new_model_path):  # a forced restart was interrupted
            return False
        raise CheckThatError(
            f"'{self.directory}' was started with other data or settings; pass the same ones, or"
            f" restart with {format_option('force', True)}"
        )

    def _matches_format1(self, plan: Mapping[str, Any], runners: Sequence[_TrialRunner]) -> bool:
        """Compare with a stored plan of format 1, whose data digest cannot be recomputed."""
        stored_plan = self._read_plan()
        if not stored_plan or "format" in stored_plan:
            return False
        if encode_json(stored_plan.get("folds")) != encode_json(plan["folds"]):
            return False
        if not all(runner.matches_stored_model() for runner in runners):
            return False
        message = "%s has no comparable digest of the gold; assuming that the labels are unchanged"
        log.warning(message, self.plan_path)
        return True

    def _start(self, plan: Mapping[str, Any], first_runner: _TrialRunner, is_resumed: bool) -> None:
        """Write `plan`. Unless resuming, remove the earlier results once a new model exists."""
        if not is_resumed:
            first_runner.train(resume=self.resume, force=self.force)
        self._record_unrecorded_trials()
        plan_output = OutputDirectory(self.directory, self.plan_path.name, True, ())
        with plan_output.stage_files() as staging_directory:
            (staging_directory / self.plan_path.name).write_bytes(encode_json(plan))
            if not is_resumed and self.plan_path.exists():
                self._remove_results()
        if not is_resumed:
            first_runner.publish_model()

    def _remove_results(self) -> None:
        with suspend_transaction():
            remove_result(self.directory, SUMMARY_KIND)
            for trial_directory in list(self.directory.glob("[!.]*/")):
                remove_result(trial_directory / _MODEL_DIRECTORY, CARD_FILE)
                remove_result(trial_directory, "scores")
                remove_result(trial_directory, "split")
                for name in (_MODEL_DIRECTORY, _NEW_MODEL_DIRECTORY):
                    shutil.rmtree(trial_directory / f"{name}.partial/state", ignore_errors=True)

    def _list_unrecorded_trials(self) -> list[str]:
        """Return the trial names in a plan of checkthat 0.1, which wrote no ledger."""
        if has_result(self.directory, self.plan_path.name):
            return []
        plan = self._read_plan()
        if plan.keys() == {"task", "recipe", "folds", "data"}:
            with suppress(LookupError, TypeError):
                return [Path(fold["name"]).name for fold in plan["folds"]]
        return []

    def _read_plan(self) -> dict[str, Any]:
        """Return the stored plan, or {} if it is unreadable. It does not count as an input."""
        with suppress(OSError, ValueError, TypeError):
            return {**json.loads(self.plan_path.read_bytes())}
        return {}

    def _record_unrecorded_trials(self) -> None:
        trial_names = self._list_unrecorded_trials()
        patterns = {"split": [_SPLIT_FILE], "scores": [_FACTORS_FILE, "scored/*.txt"]}
        for directory in map(self.directory.joinpath, trial_names):
            for kind, kind_patterns in patterns.items():
                paths = [path for pattern in kind_patterns for path in directory.glob(pattern)]
                if paths:
                    record_result(directory, kind, paths)
        if trial_names:
            record_result(self.directory, self.plan_path.name, [self.plan_path])


class _TrialRunner:
    """The steps of one trial. The constructor checks that the trial can be trained."""

    def __init__(self, trial: Trial, articles: Sequence[Article], task: Task, root: Path):
        self.trial, self.task, self.directory = trial, task, root / trial.name
        self.model_path = self.directory / _MODEL_DIRECTORY
        self.new_model_path = self.directory / _NEW_MODEL_DIRECTORY
        self.parts = split_training_articles(articles, trial.split, (), trial.recipe, task)
        check_training_articles(*self.parts, task, trial.recipe)
        self.model_output = OutputDirectory(self.model_path, CARD_FILE, True, [CARD_FILE])

    def matches_stored_model(self) -> bool:
        """Return whether the stored model, if any, has this trial's task, recipe and texts."""
        if not (self.model_path / CARD_FILE).exists():
            return not (self.directory / _FACTORS_FILE).exists()
        card = load_card(self.model_path)
        texts = {fingerprint_text(article.text) for part in self.parts for article in part}
        return (
            card.task.name == self.task.name
            and card.recipe.without_int8() == self.trial.recipe.without_int8()
            and set(card.texts) == texts
        )

    def train(self, *, resume: bool, force: bool) -> None:
        """Train the model into `new_model_path`."""
        remove_result(self.new_model_path, CARD_FILE)
        recipe, path = self.trial.recipe, self.new_model_path
        try:
            train_model(*self.parts, self.task, recipe, path, resume=resume, force=force)
        finally:
            with suppress(OSError):  # it is empty only if training failed without a checkpoint
                self.directory.rmdir()

    def publish_model(self) -> None:
        """Move the new model to `model_path`, and write its split."""
        split_file = {_SPLIT_FILE: encode_json(self.trial.split.ids)}
        OutputDirectory(self.directory, "split", True, split_file).write_files(split_file)
        with self.model_output.stage_files() as staging_directory:
            for path in list(self.new_model_path.iterdir()):
                path.move_into(staging_directory)
        self.new_model_path.rmdir()

    def run(self) -> TrialResult:
        """Train and predict, unless the results of those steps are on disk."""
        factors_path = self.directory / _FACTORS_FILE
        if not factors_path.exists():
            if not (self.model_path / CARD_FILE).exists():
                self.train(resume=True, force=False)
                self.publish_model()
            model = load(self.model_path)
            runs = model.predict(self.trial.test_articles)
            files = {f"scored/{language}.txt": run.to_bytes() for language, run in runs.items()}
            files[_FACTORS_FILE] = encode_json(model.compute_threshold_factors(runs))
            OutputDirectory(self.directory, "scores", True, files).write_files(files)
        run_builders = load_runs(discover_run(self.directory / "scored"), self.task)
        scored_runs = validate_runs(run_builders, Reference(self.task))
        return TrialResult(scored_runs, read_json(factors_path))
