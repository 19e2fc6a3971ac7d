"""`checkthat predict`, which adds `--text` to the `predict` function."""

from typing import Annotated, Unpack

from checkthat.core.errors import UsageError
from checkthat.inference import distributed
from checkthat.workflows.predict import PredictOptions, predict, predict_text
from checkthat.workflows.shared.options import (
    ModelArgument,
    Option,
    OptionalOutputOption,
    make_argument,
)


def run_predict(
    model: ModelArgument,
    articles: Annotated[
        str | None, make_argument("ARTICLES", "A directory, a table or JSON Lines.")
    ] = None,
    output: OptionalOutputOption = None,
    *,
    text: Annotated[
        str | None, Option("TEXT", "Print this text with its spans highlighted.")
    ] = None,
    **options: Unpack[PredictOptions],
) -> None:
    """Write a model's run on ARTICLES, or print its spans in a single text.

    An output with the suffix .csv, .jsonl or .parquet is a table of each span's text and score
    and the articles' other columns. With another suffix it is a zip or a single language's rows.
    Without a suffix it is a directory.
    """
    if text is None and articles and output:
        predict(model, articles, output, **options)
    elif text is None or articles or output:
        raise UsageError("expected either ARTICLES and --output, or --text alone")
    else:
        from rich.console import Console

        from checkthat.reports.renderers.highlight import render_highlighted_text

        rows = predict_text(
            model,
            text,
            int8=options.get("int8", True),
            task=options.get("task"),
            languages=options.get("languages"),
            threshold=options.get("threshold"),
        )
        Console(quiet=distributed.get_rank() > 0).print(render_highlighted_text(text, rows))
