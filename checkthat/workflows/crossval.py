"""`crossval`: cross-validate a recipe over folds and seeds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched, chain, product
from pathlib import Path
from typing import Annotated, Unpack

from checkthat.core.output_directory import OutputDirectory, list_recorded_files
from checkthat.core.records import Article, group_by_language
from checkthat.core.run import Run, Runs, build_gold_runs
from checkthat.core.tasks import Task
from checkthat.corpus.formats.tables import serialize_article
from checkthat.corpus.splits import make_folds, select_fold_articles
from checkthat.formats.tables import serialize_table
from checkthat.reports.builders.crossval import build_crossval_report
from checkthat.reports.report import Report
from checkthat.scoring.evaluation import evaluate
from checkthat.submission.ensemble import average_thresholds
from checkthat.submission.thresholds import apply_thresholds
from checkthat.workflows.shared.experiment import SUMMARY_KIND, Experiment, Trial, TrialResult
from checkthat.workflows.shared.inputs import Inputs, normalize_corpora
from checkthat.workflows.shared.options import (
    CorporaArgument,
    OutputOption,
    TrainingOptions,
    command,
    make_integer_option,
)
from checkthat.workflows.split import WithDev

PLAN_FILE = "crossval.json"
GOLD_FILE = "gold.jsonl"


@command
def crossval(
    data: CorporaArgument,
    output: OutputOption,
    *,
    folds: Annotated[int, make_integer_option("K", "The number of folds; 5 by default.", 2)] = 5,
    seeds: Annotated[int, make_integer_option("N", "The seeds per fold; 1 by default.", 1)] = 1,
    with_dev: WithDev = False,
    **options: Unpack[TrainingOptions],
) -> Report:
    """Score a recipe on each fold of the train part, with models trained on the other folds.

    The output directory gets the out-of-fold scored run of each seed and its gold, as input for
    `fit`, `ensemble` and `compare`. The folds are the same for all recipes and seeds.

    >>> crossval("semeval", "folds", folds=5, seeds=3)["by_language"]["en"]["sd"]
    """
    inputs, data = Inputs(options), normalize_corpora(data)
    experiment = Experiment(Path(output), PLAN_FILE, options)
    task = inputs.resolve_task(data=data)
    recipe = experiment.select_recipe(task)
    articles = select_fold_articles(inputs.load_training_articles(data, task), with_dev)
    splits = make_folds(articles, folds, dev_share=recipe.held_out or 0.1)
    test_parts = [split.select(articles, "test") for split in splits]
    test_articles = list(chain.from_iterable(test_parts))
    seed_values = range(recipe.seed, recipe.seed + seeds)
    trials = [
        Trial(f"fold-{index + 1}-seed-{seed}", replace(recipe, seed=seed), split, test_parts[index])
        for seed in seed_values
        for index, split in enumerate(splits)
    ]
    run_filenames = {
        (seed, language): f"seed-{seed}/{language}.txt"
        for seed, language in product(seed_values, group_by_language(test_articles))
    }
    summary = OutputDirectory(
        experiment.directory, SUMMARY_KIND, True, [GOLD_FILE, *run_filenames.values()]
    )

    def pool_by_seed(trial_runs: Sequence[Runs]) -> dict[int, Runs]:
        pooled_runs = map(_pool_folds, batched(trial_runs, folds, strict=True))
        return dict(zip(seed_values, pooled_runs, strict=True))

    def build_report(results: Sequence[TrialResult]) -> Report:
        trial_runs = [
            Runs((language, apply_thresholds(run)) for language, run in result.scored_runs.items())
            for result in results
        ]
        by_model = {
            trial.name: evaluate(build_gold_runs(trial.test_articles, task), runs)
            for trial, runs in zip(trials, trial_runs, strict=True)
        }
        gold = build_gold_runs(test_articles, task)
        by_seed = {seed: evaluate(gold, runs) for seed, runs in pool_by_seed(trial_runs).items()}
        return build_crossval_report(by_model, by_seed, recipe.name, summary.path / GOLD_FILE)

    results, report = experiment.run_trials(trials, articles, task, folds, build_report)
    files = {
        run_filenames[seed, language]: run.to_bytes()
        for seed, runs in pool_by_seed([result.scored_runs for result in results]).items()
        for language, run in runs.items()
    }
    files[GOLD_FILE] = _serialize_gold(test_articles, task)
    # A resumed call with fewer seeds keeps the pooled runs of the other seeds.
    for name in list_recorded_files(summary.path, SUMMARY_KIND) - files.keys():
        if (summary.path / name).is_file():
            files[name] = (summary.path / name).read_bytes()
    summary.write_files(files)
    return report


def _pool_folds(fold_runs: Sequence[Runs]) -> Runs:
    """Concatenate the runs of all folds, and average their thresholds."""
    pooled_runs = Runs()
    for language in sorted({language for runs in fold_runs for language in runs}):
        runs = [fold[language] for fold in fold_runs if language in fold]
        thresholds = [run.thresholds for run in runs if run.thresholds]
        pooled_runs[language] = Run(
            runs[0].task,
            tuple(row for run in runs for row in run.rows),
            frozenset(key for run in runs for key in run.keys),
            any(run.scored for run in runs),
            average_thresholds(thresholds, [1] * len(thresholds)) if thresholds else None,
        )
    return pooled_runs


def _serialize_gold(articles: Sequence[Article], task: Task) -> bytes:
    records = [
        serialize_article(replace(article, part=None, columns={}), task) for article in articles
    ]
    return serialize_table(records, ".jsonl")
