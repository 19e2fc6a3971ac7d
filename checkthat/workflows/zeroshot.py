"""`zeroshot`: score a recipe in languages that it was not trained on."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Unpack

from checkthat.core.errors import CheckThatError, UsageError
from checkthat.core.languages import parse_languages
from checkthat.core.records import group_by_language
from checkthat.core.run import Run, build_gold_runs
from checkthat.corpus.splits import make_split, select_originals
from checkthat.reports.builders.zeroshot import build_zeroshot_report
from checkthat.reports.report import Report
from checkthat.scoring.evaluation import evaluate
from checkthat.submission.thresholds import apply_thresholds
from checkthat.workflows.shared.experiment import Experiment, Trial, TrialResult
from checkthat.workflows.shared.inputs import Inputs, normalize_corpora
from checkthat.workflows.shared.options import (
    AdaptOption,
    CorporaArgument,
    LanguageTags,
    Option,
    OutputOption,
    TrainingOptions,
    command,
)

PLAN_FILE = "zeroshot.json"


@dataclass(frozen=True)
class Fold:
    """One model of the experiment. The fields are keys of the plan file."""

    name: str
    unseen: tuple[str, ...]  # the test languages that it is not trained on
    seen: tuple[str, ...]  # the test languages that it is trained on, as the control
    withheld: tuple[str, ...]  # all languages that are excluded from its training


@command
def zeroshot(
    data: CorporaArgument,
    output: OutputOption = "submissions/zeroshot",
    *,
    hold_out: Annotated[
        LanguageTags, Option("L,L", "Hold these languages out in turn; all by default.")
    ] = None,
    source: Annotated[LanguageTags, Option("L,L", "Train on these languages only.")] = None,
    adapt: AdaptOption = True,
    **options: Unpack[TrainingOptions],
) -> Report:
    """Score a recipe in languages that it was not trained on.

    Each language is scored on the same test articles by a model that was trained on it, and by
    one whose weights, checkpoint and thresholds were chosen without its labels.

    >>> zeroshot("semeval", "zeroshot", hold_out="ru,pl")
    """
    inputs, data = Inputs(options), normalize_corpora(data)
    experiment = Experiment(Path(output), PLAN_FILE, options)
    task = inputs.resolve_task(data=data)
    recipe = experiment.select_recipe(task)
    articles = inputs.load_training_articles(data, task)
    gold_languages = list(group_by_language(select_originals(articles)))
    folds = _plan_folds(gold_languages, parse_languages(hold_out), parse_languages(source))
    targets = [language for fold in folds for language in fold.unseen]
    test_articles = make_split(articles, (), seed=recipe.seed).select(articles, "test", targets)
    if untested := sorted(set(targets) - set(group_by_language(test_articles))):
        raise CheckThatError(f"too few articles in {', '.join(untested)} to form a test part")
    trials = [
        Trial(
            fold.name,
            recipe,
            make_split(articles, fold.withheld, dev_share=recipe.held_out or 0.1, seed=recipe.seed),
            [article for article in test_articles if article.language in fold.unseen + fold.seen],
        )
        for fold in folds
    ]

    def build_report(results: Sequence[TrialResult]) -> Report:
        runs_by_condition = _group_by_condition(folds, results)
        if not adapt or task.unit != "span":
            del runs_by_condition["adapted"]
        gold = build_gold_runs(test_articles, task)
        evaluations = {name: evaluate(gold, runs) for name, runs in runs_by_condition.items()}
        return build_zeroshot_report(evaluations, recipe.name)

    fold_plans = [asdict(fold) for fold in folds]
    _, report = experiment.run_trials(trials, articles, task, fold_plans, build_report)
    return report


def _plan_folds(
    gold_languages: Sequence[str], hold_out: Sequence[str], sources: Sequence[str]
) -> list[Fold]:
    if missing := sorted({*hold_out, *sources} - set(gold_languages)):
        raise CheckThatError(
            f"the data has no gold in {', '.join(missing)}, only in {', '.join(gold_languages)}"
        )
    targets = tuple(language for language in hold_out or gold_languages if language not in sources)
    if len(gold_languages) < 2 or not targets:
        raise UsageError(
            "expected one language to train on and another to test; got gold in"
            f" {', '.join(gold_languages)}, and {len(targets)} of them to test"
        )
    control = Fold("all", unseen=(), seen=targets, withheld=())
    if sources:
        withheld = tuple(language for language in gold_languages if language not in sources)
        return [Fold(f"only-{'-'.join(sources)}", targets, (), withheld), control]
    if len(targets) == 1:
        return [Fold(f"without-{targets[0]}", targets, (), targets), control]
    # Another fold is the best control: it trains on as many languages, and costs no extra model.
    return [
        Fold(f"without-{language}", (language,), (targets[index - 1],), (language,))
        for index, language in enumerate(targets)
    ]


def _group_by_condition(
    folds: Sequence[Fold], results: Sequence[TrialResult]
) -> dict[str, dict[str, Run]]:
    """Return the thresholded run of each language under `seen`, `unseen` and `adapted`."""
    runs: dict[str, dict[str, Run]] = {"seen": {}, "unseen": {}, "adapted": {}}
    for fold, (scored_runs, factors) in zip(folds, results, strict=True):
        for language, run in scored_runs.items():
            if language in fold.seen:
                runs["seen"][language] = apply_thresholds(run)
                continue
            thresholds = run.thresholds and run.thresholds.scale(factors.get(language, 1.0))
            runs["unseen"][language] = apply_thresholds(run)
            runs["adapted"][language] = apply_thresholds(run, thresholds)
    return runs
