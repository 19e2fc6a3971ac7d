"""A corpus: articles with their language, part, gold and extra columns."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, overload

from checkthat.annotation.annotators import select_final_versions
from checkthat.core.errors import (
    CheckThatError,
    UsageError,
    format_list,
    format_option,
    quote_value,
)
from checkthat.core.files import StrPath, to_path
from checkthat.core.languages import UNKNOWN_LANGUAGE, parse_languages
from checkthat.core.records import PARTS, Article
from checkthat.core.run import Runs, build_gold_runs
from checkthat.core.tasks import SPANS, Task
from checkthat.corpus.article_parser import SAMPLE_RECORD_COUNT
from checkthat.corpus.discovery import extract_paths, find_declared_task
from checkthat.corpus.formats.registry import CORPUS_FORMATS
from checkthat.corpus.formats.tables import GoldColumnFilter, serialize_article
from checkthat.corpus.loader import infer_source_tasks, load_articles, select_task
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import RecordCache
from checkthat.corpus.splits import Split, disambiguate_ids, read_split
from checkthat.formats.fields import normalize_id
from checkthat.formats.tables import is_dataframe

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus(Sequence[Article]):
    """A sequence of articles, with the gold of `task` where they have it.

    >>> corpus = Corpus.read(["Such lies!", "A quiet day."], languages="en")
    >>> [(article.id, article.language) for article in corpus]
    [('1', 'en'), ('2', 'en')]
    """

    articles: Sequence[Article] = field(repr=False)
    task: Task = SPANS
    name: str = "the corpus"

    def __post_init__(self) -> None:
        if not isinstance(self.task, Task):
            object.__setattr__(self, "task", Task.read(self.task))
        is_sequence = isinstance(self.articles, Sequence)
        if not is_sequence or not all(isinstance(item, Article) for item in self.articles[:1]):
            corpus = Corpus.read(self.articles, task=None if self.task is SPANS else self.task)
            object.__setattr__(self, "articles", corpus.articles)
            object.__setattr__(self, "task", corpus.task)

    @classmethod
    def read(
        cls,
        source: Any,
        *,
        text: str | None = None,
        id: str | None = None,
        task: StrPath | Task | None = None,
        languages: str | Iterable[str] | None = None,
        gold: bool = True,
        label_column: str | None = None,
        input_format: str | None = None,
    ) -> Corpus:
        """Read a file, a directory, a DataFrame, or a list of texts, records or `Path`s.

        `text`, `id` and `label_column` name a table's columns, and `input_format` the format,
        where those cannot be inferred. If `languages` is a single language, it is also the
        language of the articles that declare none.
        """
        if input_format not in (None, *CORPUS_FORMATS):
            expected = ", ".join(CORPUS_FORMATS)
            raise UsageError(
                f"expected input_format in {expected}; got {quote_value(input_format)}"
            )
        cache = RecordCache(input_format, text)
        resolved_task = Task.read(task) if task else find_declared_task(source)
        if not resolved_task:
            candidates = infer_corpus_tasks(source, cache, label_column)
            resolved_task = select_task(candidates if gold or len(candidates) == 1 else [], SPANS)
        options = CorpusReadOptions(
            resolved_task,
            gold,
            languages=parse_languages(languages),
            text_column=text,
            id_column=id,
            label_column=label_column,
            keep_annotators=True,
            cache=cache,
        )
        return read_corpus(source, options)

    def __len__(self) -> int:
        return len(self.articles)

    def __iter__(self) -> Iterator[Article]:
        return iter(self.articles)

    @overload
    def __getitem__(self, index: int) -> Article: ...
    @overload
    def __getitem__(self, index: slice) -> Corpus: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return replace(self, articles=self.articles[index])
        return self.articles[index]

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} articles in {', '.join(self.languages)}>"

    @property
    def languages(self) -> list[str]:
        """The sorted languages of the articles."""
        return sorted({article.language for article in self})

    @property
    def parts(self) -> list[str]:
        """The parts of the articles, in the order train, dev, test."""
        parts = {article.part for article in self}
        return [part for part in PARTS if part in parts]

    def where(self, predicate: Callable[[Article], object]) -> Corpus:
        """Return the articles for which `predicate` is true."""
        if not callable(predicate):
            raise UsageError(f"expected a callable as predicate, got {quote_value(predicate)}")
        return replace(self, articles=list(filter(predicate, self)))

    def assume_language(self, language: str) -> Corpus:
        """Return the corpus with `language` for every article, if no article has a language."""
        if language == UNKNOWN_LANGUAGE or self.languages != [UNKNOWN_LANGUAGE]:
            return self
        return replace(self, articles=[article.replace(language=language) for article in self])

    def select(
        self,
        *,
        languages: str | Iterable[str] | None = None,
        part: str | None = None,
        split: StrPath | Split | None = None,
    ) -> Corpus:
        """Return the articles in `languages` and `part`. An article without a part matches any.

        With `split`, `part` refers to that split, and defaults to `test`.
        """
        tags = parse_languages(languages)
        if part not in (*PARTS, None):
            raise UsageError(f"expected part in {', '.join(PARTS)}; got {quote_value(part)}")
        if split is None:
            options = CorpusReadOptions(self.task, parts=[part] if part else PARTS, languages=tags)
            return self.where(lambda article: options.is_selected(article.language, article.part))
        if not isinstance(split, Split):
            split = read_split(to_path(split))
        return replace(self, articles=split.select(disambiguate_ids(self), part or "test", tags))

    def gold(self) -> Runs:
        """Return the gold of the labelled articles, as one run per language."""
        labelled = [article for article in self if article.gold is not None]
        return build_gold_runs(select_final_versions(labelled, self.name), self.task)

    def to_dataframe(self) -> pd.DataFrame:
        """Return a DataFrame with one row per article."""
        import pandas as pd

        return pd.DataFrame([serialize_article(article, self.task) for article in self])


def _is_corpus_list(source: object) -> bool:
    """Return whether `source` lists several corpora, of which at least one is in memory."""
    return isinstance(source, list | tuple) and any(
        isinstance(item, Corpus) or is_dataframe(item) for item in source
    )


def infer_corpus_tasks(source: Any, cache: RecordCache, label_column: str | None) -> list[Task]:
    """Return the tasks whose gold `source` holds; for a list of corpora, those of the first."""
    if _is_corpus_list(source):
        source = source[0]
    if isinstance(source, Corpus):
        is_known = source.task != SPANS or any(article.gold for article in source)
        return [source.task] if is_known else []
    return [] if source is None else infer_source_tasks(source, cache, label_column)


def iter_articles(source: Any, options: CorpusReadOptions) -> Iterator[Article]:
    """Yield the selected articles of any source. Errors go to `options.diagnostics`."""
    if len(options.languages) == 1:
        options = replace(options, default_language=options.languages[0])
    articles: Iterable[Article]
    if isinstance(source, Corpus):
        articles = _adapt_articles(source, options)
    elif _is_corpus_list(source):
        options = replace(options, has_siblings=len(source) > 1)
        articles = (article for item in source for article in iter_articles(item, options))
    else:
        articles = load_articles(source, options)
    return (article for article in articles if options.is_selected(article.language, article.part))


def _adapt_articles(corpus: Corpus, options: CorpusReadOptions) -> Iterator[Article]:
    """Yield the articles of `corpus` as `options` would have read them."""
    labels = {row.label for article in corpus for row in article.gold or ()}
    has_task_gold = corpus.task.kind == options.task.kind and labels <= set(options.task.labels)
    sample = [article.columns for article in corpus.articles[:SAMPLE_RECORD_COUNT]]
    gold_filter = GoldColumnFilter(options, sample)
    for article in corpus:
        if article.language == UNKNOWN_LANGUAGE:
            article = article.replace(language=options.default_language)
        if not has_task_gold:
            article = article.replace(gold=None)
        yield article if options.gold else gold_filter.remove_gold(article)


def get_corpus_name(source: object) -> str:
    """Return the name of `source` for messages."""
    if isinstance(source, Corpus):
        return source.name
    return ", ".join(map(str, extract_paths(source))) or Corpus.name


def read_corpus(source: Any, options: CorpusReadOptions) -> Corpus:
    """Read any source, and raise on its errors. A duplicate article is kept in its later part."""
    name, articles = get_corpus_name(source), list(iter_articles(source, options))
    if not options.keep_annotators and any(article.annotator for article in articles):
        articles = select_final_versions(articles, name)
    if len({article.id for article in articles}) < len(articles):
        articles = _merge_duplicates(articles, options.keep_annotators)
    hints = []
    if options.diagnostics.has_code("label"):
        hints.append(f"If these labels are another task's, pass it as {format_option('task')}.")
    options.diagnostics.raise_on_errors(hints=hints)
    return Corpus(articles, options.task, name)


def _merge_duplicates(articles: Iterable[Article], keep_annotators: bool) -> list[Article]:
    merged: dict[tuple[object, ...], Article] = {}
    for article in articles:
        key = article.language, article.id, article.text, keep_annotators and article.annotator
        previous = merged.setdefault(key, article)
        is_later = PARTS.index(article.part or "train") > PARTS.index(previous.part or "train")
        if is_later or (article.part == previous.part and previous.gold is None):
            merged[key] = article.replace(gold=previous.gold) if article.gold is None else article
    return list(merged.values())


def filter_labelled(corpus: Corpus) -> Corpus:
    """Return the articles with gold. Warn of the others in a labelled train or dev part."""
    parts = {article.part for article in corpus if article.gold is not None} - {"test"}
    if ids := [article.id for article in corpus if article.gold is None and article.part in parts]:
        message = "%s: skipped articles without %s gold: %s"
        log.warning(message, corpus.name, corpus.task.name, format_list(ids))
    return corpus.where(lambda article: article.gold is not None)


def drop_withdrawn(articles: Iterable[Article], task: Task) -> list[Article]:
    """Return the articles that `task` has not withdrawn."""
    return [
        article
        for article in articles
        if normalize_id(article.id)
        not in map(normalize_id, task.get_withdrawn_ids(article.language))
    ]


def warn_about_unknown_withdrawn(keys: Iterable[tuple[str, str]], task: Task, name: str) -> None:
    """Warn of the withdrawn ids of `task` that are not among the `(language, id)` pairs `keys`."""
    known_keys = {(language, normalize_id(article_id)) for language, article_id in keys}
    if isinstance(task.withdrawn, Mapping):
        unknown_ids = [
            f"{language} {article_id}"
            for language, ids in task.withdrawn.items()
            for article_id in ids
            if known_keys.isdisjoint(
                (tag, normalize_id(article_id)) for tag in (language, UNKNOWN_LANGUAGE)
            )
        ]
    else:
        known_ids = {article_id for _, article_id in known_keys}
        unknown_ids = [
            article_id for article_id in task.withdrawn if normalize_id(article_id) not in known_ids
        ]
    if unknown_ids:
        message = "%s has no article with these withdrawn ids: %s (code: unknown-withdrawn)"
        log.warning(message, name, format_list(unknown_ids))


def require_articles(corpus: Corpus, options: CorpusReadOptions) -> Corpus:
    """Return `corpus`, or raise if it is empty or lacks one of `options.languages`."""
    missing_languages = sorted(set(options.languages) - set(corpus.languages))
    if corpus and not missing_languages:
        return corpus
    parts = ["/".join(options.parts)] if len(options.parts) < len(PARTS) else []
    description = " ".join([*missing_languages, *parts, "articles"])
    if options.gold:
        description += f" with {options.task.name} gold ({format_option('task')} selects the task)"
    elif parts:
        description += f" ({format_option('part')} selects the part)"
    raise CheckThatError(
        f"{corpus.name}: found no {description}; expected the organisers' directory, JSON Lines or"
        " a table"
    )
