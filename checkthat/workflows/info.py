"""`info`: describe a model, or set several side by side."""

from typing import Annotated, Any

from checkthat.core.errors import UsageError
from checkthat.core.files import hash_file, read_text
from checkthat.models.card import README_FILE, Card
from checkthat.models.loading import ModelSource
from checkthat.models.model import Model, get_model_source
from checkthat.models.readme import render_readme
from checkthat.reports.builders.models import build_model_report, build_models_report
from checkthat.reports.report import Report
from checkthat.workflows.shared.options import command, make_argument

_MODELS_ARGUMENT = make_argument("MODEL", "Model directories, zips or hub names.", repeatable=True)


@command
def info(model: Annotated[Any, _MODELS_ARGUMENT]) -> Report:
    """Show a model's card: its task, labels, languages, held-out score and terms.

    Several models are set side by side, with the settings in which they differ. The figure is the
    learning curve: the training loss and the held-out score by step.

    >>> info(["first", "second"])["differences"]
    """
    models = model if isinstance(model, list | tuple) else [model]
    if not models:
        raise UsageError("expected at least one model; got an empty list")
    sources = list(map(get_model_source, models))
    cards = {
        source.name: argument.card if isinstance(argument, Model) else source.read_card()
        for argument, source in zip(models, sources, strict=True)
    }
    if len(cards) > 1:
        return build_models_report(cards)
    ((name, card),) = cards.items()
    return build_model_report(name, card, _read_added_readme_lines(sources[0], card))


def _read_added_readme_lines(source: ModelSource, card: Card) -> list[str]:
    """Return the lines that were added to the model's README after training."""
    if README_FILE not in card.sha256:
        return []
    path = source.fetch_files([README_FILE]) / README_FILE
    if not path.is_file() or hash_file(path) == card.sha256[README_FILE]:
        return []
    generated_lines = set(render_readme(card).splitlines())
    return [line for line in read_text(path).splitlines() if line not in generated_lines]
