"""`decode`: convert any tagger's token probabilities to a scored run."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Unpack

from checkthat.core.errors import CheckThatError, UsageError, format_option, quote_value
from checkthat.core.records import Article, group_by_language
from checkthat.core.run import Run, Runs
from checkthat.formats.fields import normalize_id
from checkthat.models.probabilities import (
    TagScheme,
    TokenWindow,
    decode_article,
    estimate_best_threshold,
)
from checkthat.workflows.shared.inputs import Inputs
from checkthat.workflows.shared.options import ArticlesArgument, Option, SelectionOptions, command


@command
def decode(
    articles: ArticlesArgument,
    outputs: Annotated[Iterable[Sequence[Any]], Option("", "(id, offsets, probabilities).")],
    tags: Annotated[Sequence[str] | Mapping[int, str], Option("", "The name of each column.")],
    **options: Unpack[SelectionOptions],
) -> Runs:
    """Select the spans with the highest expected credit, which becomes their score.

    Each of `outputs` is an article's id, the (start, end) of its tokens, and a row of
    probabilities per token. Windows of one article may overlap; zero-width tokens are skipped.
    `tags` names the columns: `O`, `B-Doubt`, `I-Doubt`, …; or the labels alone, for probabilities
    of being inside each label, or of the shape token × (inside, start, end) × label.
    The returned runs carry the threshold with the best expected F1.

    >>> decode("semeval", outputs, model.config.id2label, part="dev")
    """
    inputs = Inputs(options)
    task = inputs.resolve_task(data=articles)
    if task.unit != "span":
        raise UsageError(f"expected a span task; the unit of {task.name} is {task.unit}")
    scheme = TagScheme.from_names(tags, task)
    if inputs.part or inputs.split:
        corpus = inputs.load_test_set(articles, task)
    else:
        corpus = inputs.load_corpus(articles, task, gold=False)
    article_windows = _group_windows(outputs, corpus, len(scheme.names))
    decoded = {
        article.id: decode_article(article, windows, scheme, task)
        for article, windows in article_windows
    }
    thresholds, runs = estimate_best_threshold(decoded.values()), Runs()
    for language, group in group_by_language(article for article, _ in article_windows).items():
        rows = tuple(row for article in group for row in decoded[article.id].rows)
        keys = frozenset(key for article in group for key in article.get_keys(task))
        runs[language] = Run(task, rows, keys, True, thresholds, language=language, texts=group)
    return runs


def _group_windows(
    outputs: Iterable[Sequence[Any]], corpus: Sequence[Article], tag_count: int
) -> list[tuple[Article, list[TokenWindow]]]:
    """Validate `outputs`, and return each article that has any with its windows."""
    articles_by_id: dict[str, list[Article]] = {}
    for article in corpus:
        articles_by_id.setdefault(normalize_id(article.id), []).append(article)
    windows: dict[str, list[TokenWindow]] = {}
    for number, output in enumerate(outputs if isinstance(outputs, Iterable) else [outputs], 1):
        if not isinstance(output, list | tuple) or len(output) != 3:
            expected = "(id, offsets, probabilities)"
            raise UsageError(f"output {number}: expected {expected}; got {quote_value(output)}")
        article_id = normalize_id(str(output[0]))
        matches = articles_by_id.get(article_id, [])
        if len(matches) != 1:
            raise CheckThatError(
                f"output {number}: expected one article with the id {quote_value(output[0])}, found"
                f" {len(matches)}; check {format_option('part')} and {format_option('languages')}"
            )
        try:
            window = TokenWindow.from_arrays(output[1], output[2], len(matches[0].text), tag_count)
        except (ValueError, TypeError, RuntimeError) as error:
            raise CheckThatError(f"output {number}, article {article_id}: {error}") from error
        windows.setdefault(article_id, []).append(window)
    if not windows:
        raise CheckThatError("expected at least one output to decode; outputs is empty")
    return [(articles_by_id[article_id][0], windows[article_id]) for article_id in windows]
