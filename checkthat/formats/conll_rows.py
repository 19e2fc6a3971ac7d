"""The resolve step for CoNLL documents: the last tag column is a run."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate

from checkthat.core.diagnostics import Severity
from checkthat.core.errors import format_option, quote_value
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.formats.conll import OUTSIDE_TAG, Document, Token, decode_tags
from checkthat.formats.context import FatalParseError, InvalidLine, RowParseError
from checkthat.formats.quote_matching import Quote, assign_occurrences
from checkthat.formats.quote_search import QuoteIndex
from checkthat.formats.run_builder import RunBuilder


def add_conll_rows(items: Sequence[Document | InvalidLine], builder: RunBuilder) -> None:
    """Add the spans of `items` to `builder`; if tokens lack offsets, once the texts are known."""
    if builder.task.unit != "span":
        cause = f"CoNLL tags are spans, but {builder.task.name} is not a span task"
        raise FatalParseError(cause, f"pass a span task as {format_option('task')}")
    context, documents = builder.context, []
    for item in items:
        if isinstance(item, Document):
            documents.append(item)
        else:
            context.line = item.number
            builder.reject_row(item.error)
    tokens = [token for document in documents for token in document.tokens]
    has_offsets = all(token.offsets for token in tokens)
    # In conlleval's input, the column before the last is the gold. Only files with offsets have
    # further layers there.
    for token in tokens if has_offsets else ():
        if any(tag.startswith("B-") for tag in token.tags[:-1]):
            context.line = token.line
            cause = "several tag columns; only the last is read as the run"
            context.report(Severity.WARNING, "tag-columns", cause, "repeat an article per layer")
            break
    if not has_offsets or not all(document.id for document in documents):
        sequences = [sequence for document in documents for sequence in document.sequences]
        builder.add_deferred_rows = partial(_align_sequences, sequences, builder)
        return
    for document in documents:
        target = builder
        if document.language != UNKNOWN_LANGUAGE:
            target = builder.get_language_builder(document.language)
        _add_spans(document.tokens, document.id, target)


def _add_spans(tokens: Sequence[Token], article_id: str, builder: RunBuilder) -> None:
    try:
        builder.add_article(article_id)
    except RowParseError as error:
        builder.reject_row(error)
    labels = builder.task.labels
    default_label = labels[0] if len(labels) == 1 else ""
    for builder.context.line, name, start, end in decode_tags(tokens):
        label = name or default_label
        builder.add_record({"id": article_id, "label": label, "start": start, "end": end})


def _align_sequences(
    sequences: Sequence[list[Token]], builder: RunBuilder, texts: Mapping[str, str]
) -> None:
    """Add the spans of `sequences`, whose tokens have no offsets, by locating each in `texts`."""
    article_ids = list(texts)
    index = QuoteIndex("\n".join(texts.values()))
    article_starts = list(accumulate((len(text) + 1 for text in texts.values()), initial=0))
    quotes = [Quote(" ".join(token.word for token in sequence), "") for sequence in sequences]
    matches = index.find_quotes({quote.text for quote in quotes}, approximate=False)
    positions = assign_occurrences(quotes, [matches[quote.text].offsets for quote in quotes])
    tokens_by_article: dict[str, list[Token]] = {}
    for sequence, quote, position in zip(sequences, quotes, positions, strict=True):
        if not position:
            if any(token.tags[-1] != OUTSIDE_TAG for token in sequence):
                builder.context.line = sequence[0].line
                cause = f"no article contains the tokens {quote_value(quote.text)}"
                remedy = "write whole tokens, and check the language and the part"
                builder.reject_row(RowParseError("tokens", cause, remedy))
            continue
        token_offsets = index.locate_words(position[0], [token.word for token in sequence])
        for token, (start, end) in zip(sequence, token_offsets, strict=True):
            article_index = bisect_right(article_starts, start) - 1
            article_id, article_start = article_ids[article_index], article_starts[article_index]
            tokens = tokens_by_article.setdefault(article_id, [])
            start, end = start - article_start, end - article_start
            previous_end = tokens[-1].offsets[1] if tokens and tokens[-1].offsets else start
            if token is sequence[0] and texts[article_id][previous_end:start].strip():
                tokens.append(token._replace(offsets=None))  # no span crosses omitted text
            if start < end:
                tokens.append(token._replace(offsets=(start, end)))
    for article_id, tokens in tokens_by_article.items():
        _add_spans(tokens, article_id, builder)
