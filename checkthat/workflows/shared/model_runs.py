"""Match models to the gold as if they were runs, by predicting the gold's articles."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

from checkthat.core.errors import UsageError, format_option
from checkthat.core.run import Runs
from checkthat.corpus.corpus import Corpus
from checkthat.models.detection import is_model
from checkthat.models.model import load_card
from checkthat.reports.report import Report
from checkthat.workflows.predict import predict
from checkthat.workflows.shared.gold import MatchedRuns, load_gold_and_runs
from checkthat.workflows.shared.gold_task import discover_gold_rows
from checkthat.workflows.shared.inputs import Inputs
from checkthat.workflows.shared.report_options import check_report_options


def match_models_and_runs(
    inputs: Inputs,
    gold: object,
    sources: Sequence[Any],
    build_report: Callable[[MatchedRuns], Report],
) -> MatchedRuns:
    """Return `load_gold_and_runs` for `sources`, of which at least one is a model.

    The runs select the task, part and languages where the gold leaves them open. All inputs, and
    the report options against `build_report`, are checked before the first model predicts.
    """
    model_flags = list(map(is_model, sources))
    cards = [load_card(source) for source in compress(sources, model_flags)]
    runs = [source for source, flag in zip(sources, model_flags, strict=True) if not flag]
    if not runs and inputs.options.task is None and not discover_gold_rows(inputs, gold):
        inputs = inputs.replace(task=inputs.resolve_task(data=gold, default=cards[0].task))
    matched = load_gold_and_runs(inputs, gold, runs)
    reference = matched.reference
    for card in cards:
        card.adapt_to_task(reference.task)
    articles = [
        article
        for article in matched.corpus
        if article.language in reference.gold
        and article.id not in reference.excluded_ids.get(article.language, ())
    ]
    if not articles:
        raise UsageError(
            f"a model needs texts, and the gold has none; pass {format_option('articles')}"
        )
    placeholders = [Runs(reference.gold)] * len(sources)
    check_report_options(lambda: build_report(replace(matched, runs=placeholders)))

    corpus, loaded_runs = Corpus(articles, reference.task), iter(matched.runs)
    all_runs = [
        predict(source, corpus, task=reference.task, scores=True) if flag else next(loaded_runs)
        for source, flag in zip(sources, model_flags, strict=True)
    ]
    return replace(matched, runs=all_runs)
