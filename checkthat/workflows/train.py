"""`train`: train a model on labelled articles."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Unpack

from checkthat.core.errors import UsageError, format_option
from checkthat.core.output_directory import OutputDirectory
from checkthat.core.run import build_gold_runs
from checkthat.core.tasks import Task
from checkthat.corpus.corpus import iter_articles
from checkthat.models.architectures.llm import LlmRecipe
from checkthat.models.build import train_model
from checkthat.models.detection import CARD_FILE
from checkthat.models.fine_tuning import ParentModel
from checkthat.reports.builders.models import build_held_out_report, build_training_report
from checkthat.reports.report import Report
from checkthat.workflows.shared.inputs import Inputs
from checkthat.workflows.shared.mixture import (
    TrainingCorpus,
    load_training_articles,
    parse_training_corpora,
)
from checkthat.workflows.shared.options import (
    CorpusOptions,
    EncoderOption,
    ForceOption,
    Option,
    OutputOption,
    RecipeOption,
    ResumeOption,
    SettingsOption,
    SplitOption,
    command,
    make_flag,
)
from checkthat.workflows.shared.report_options import check_report_options
from checkthat.workflows.shared.training_setup import select_recipe, split_training_articles

_DATA_ARGUMENT = Option(
    "DATA",
    "The organisers' directory, or other corpora; optional for the recipe llm.",
    repeatable=True,
    positional=True,
    may_be_empty=True,
)
_MINUTES_OPTION = Option(
    "N", "Fit the schedule to N minutes on this machine.", float, bounds=(0.001, 100_000)
)


@command
def train(
    data: Annotated[Any, _DATA_ARGUMENT],
    output: OutputOption,
    *,
    from_model: Annotated[Any, Option("MODEL", "Fine-tune this trained model.")] = None,
    recipe: RecipeOption = None,
    encoder: EncoderOption = None,
    settings: SettingsOption = None,
    minutes: Annotated[float | None, _MINUTES_OPTION] = None,
    split: SplitOption = None,
    with_dev: Annotated[bool, make_flag("Train on the dev part too, for a final upload.")] = False,
    resume: ResumeOption = False,
    force: ForceOption = False,
    **options: Unpack[CorpusOptions],
) -> Report:
    """Train a model, tune its thresholds on held-out train articles, and report its score there.

    Of a directory, the train part is used. A file that is named directly is trained on, whatever
    its name. With a split, its train part is trained on and its dev part is held out. A corpus may
    have other labels or another unit than the task; TASK=PATH declares its own task. The recipe
    llm also works without gold, and without a corpus.

    >>> train("semeval", "model", recipe="cpu", settings={"seed": 1})
    >>> train("arabic.jsonl", "with-arabic", from_model="model")
    """
    OutputDirectory(Path(output), CARD_FILE, force)
    if with_dev and split:
        raise UsageError(
            f"{format_option('with_dev', True)} cannot be combined with {format_option('split')},"
            " whose dev part is held out for tuning"
        )
    inputs = Inputs({**options, "split": split})
    is_empty = data is None or (isinstance(data, list | tuple) and not data)
    corpora = [] if is_empty else parse_training_corpora(data)
    parent = None if from_model is None else ParentModel.open(from_model)
    task = _resolve_task(options.get("task"), inputs, corpora, parent)
    if minutes is not None and isinstance(settings, Mapping | None):
        settings = {**(settings or {}), "minutes": minutes}
    selected_recipe = select_recipe(recipe, task, encoder, settings, parent)
    requires_gold = not isinstance(selected_recipe, LlmRecipe)
    if requires_gold and not corpora:
        raise UsageError(f"recipe {selected_recipe.name} requires DATA, a corpus to train on")
    articles = []
    if requires_gold or _has_gold(corpora, task, inputs):
        articles = load_training_articles(corpora, task, inputs, with_dev=with_dev)
    train_part, held_out = split_training_articles(
        articles, inputs.split, inputs.languages, selected_recipe, task, parent
    )
    gold = build_gold_runs(held_out, task)
    check_report_options(lambda: build_held_out_report(gold, gold))
    card, _, run = train_model(
        train_part,
        held_out,
        task,
        selected_recipe,
        Path(output),
        parent=parent,
        resume=resume,
        force=force,
    )
    return build_training_report(str(output), card, build_held_out_report(gold, run))


def _has_gold(corpora: list[TrainingCorpus], task: Task, inputs: Inputs) -> bool:
    """Return whether any corpus has gold for its task, valid or not, in any part."""
    for corpus in corpora:
        read_options = inputs.build_read_options(corpus.task or task, languages=())
        articles = list(iter_articles(corpus.source, read_options))
        read_options.diagnostics.raise_on_errors()
        if any(article.gold is not None for article in articles):
            return True
    return False


def _resolve_task(
    declared_task: object, inputs: Inputs, corpora: list[TrainingCorpus], parent: ParentModel | None
) -> Task:
    """Return the declared task, else that of the first corpus, or the parent's if of that kind."""
    if declared_task is not None or not corpora:
        return inputs.resolve_task()
    first_corpus = corpora[0]
    if first_corpus.task:
        return first_corpus.task
    if parent is None:
        return inputs.resolve_task(data=first_corpus.source)
    task = inputs.resolve_task(data=first_corpus.source, default=parent.card.task)
    return parent.card.task if task.kind == parent.card.task.kind else task
