"""Merge several corpora, possibly of other tasks, into training articles for one task."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from checkthat.core.diagnostics import Severity
from checkthat.core.errors import CheckThatError, UsageError, format_list
from checkthat.core.filename_metadata import infer_part
from checkthat.core.labels import map_shared_labels
from checkthat.core.records import PARTS, Article, Row
from checkthat.core.tasks import Task, list_task_names, load_builtin_task
from checkthat.corpus.corpus import Corpus, iter_articles, read_corpus, require_articles
from checkthat.corpus.segment_labels import convert_spans_to_segments
from checkthat.corpus.splits import disambiguate_ids, exclude_related_articles
from checkthat.formats.tables import is_dataframe
from checkthat.training.labelling import LabelSource, SourcedArticle
from checkthat.workflows.shared.inputs import Inputs, normalize_corpora, reject_unlabelled_table

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingCorpus:
    """A corpus argument of `train`. `task` is the task of its gold, if that is declared."""

    name: str
    source: Any
    task: Task | None

    @property
    def is_file(self) -> bool:
        """Whether the user named a single file."""
        return isinstance(self.source, Path) and self.source.is_file()


class _LoadedCorpus(NamedTuple):
    """A corpus argument with the articles of all its parts, and the gold of its own task."""

    argument: TrainingCorpus
    articles: Corpus


def parse_training_corpora(data: object) -> list[TrainingCorpus]:
    """Parse the `data` argument of `train`, in which `TASK=PATH` declares the task of a path."""
    data = normalize_corpora([data] if isinstance(data, str | Path) else data)
    sources = [data]
    if isinstance(data, list | tuple) and any(map(_is_whole_corpus, data)):
        sources = list(data)
    return [_parse_corpus(source, number) for number, source in enumerate(sources, 1)]


def _is_whole_corpus(source: object) -> bool:
    return isinstance(source, Path | Corpus) or is_dataframe(source)


def _parse_corpus(source: Any, number: int) -> TrainingCorpus:
    if not isinstance(source, str | Path):
        task = source.task if isinstance(source, Corpus) else None
        return TrainingCorpus(f"corpus {number}", source, task)
    path, task = Path(source), None
    task_name, separator, path_name = str(source).partition("=")
    is_task_name = task_name in list_task_names() or Path(task_name).is_file()
    if separator and is_task_name and not path.exists():
        path, task = Path(path_name).expanduser(), Task.read(task_name)
    return TrainingCorpus(path.resolve().name, path, task)


def load_training_articles(
    corpora: Sequence[TrainingCorpus], task: Task, inputs: Inputs, *, with_dev: bool = False
) -> list[Article]:
    """Return the labelled articles of `corpora`, under the labels and in the unit of `task`.

    With a split, that is all of them. Otherwise it is the train parts and, if `with_dev` is set,
    the dev parts, without the duplicates and translations of any corpus's other parts.
    """
    if inputs.split:
        return _load_for_split(corpora, task, inputs)
    is_mixture = len(corpora) > 1
    parts = PARTS[:2] if with_dev else PARTS[:1]
    articles: list[Article] = []
    evaluation_articles: list[Article] = []
    requested_articles: list[Article] = []
    for corpus in corpora:
        loaded = _read_all_parts(corpus, task, inputs, may_infer_task=is_mixture)
        if not is_mixture:
            reject_unlabelled_table(loaded.articles)
        corpus_parts = _select_parts(loaded, parts)
        selected = _select_labelled(loaded, corpus_parts, inputs, is_mixture)
        corpus_task = loaded.articles.task
        corpus_name = corpus.name if is_mixture else None
        articles += _convert_articles(selected, corpus_task, task, corpus_name)
        if corpus_parts != parts:
            requested_articles += selected
        evaluation_articles += _list_other_parts(loaded, corpus_parts, inputs)
    names = ", ".join(corpus.name for corpus in corpora)
    require_articles(Corpus(articles, task, names), inputs.build_read_options(task, parts=parts))
    # Naming a file of dev articles overrides the dev part of another corpus, but not its test part.
    requested_texts = {article.text for article in requested_articles}
    evaluation_articles = [
        article
        for article in evaluation_articles
        if article.part == "test" or article.text not in requested_texts
    ]
    return _exclude_evaluation_articles(disambiguate_ids(articles), evaluation_articles)


def _load_for_split(corpora: Sequence[TrainingCorpus], task: Task, inputs: Inputs) -> list[Article]:
    """Read the corpora of each task together, which gives the ids that `split` has written."""
    inputs = inputs.replace(languages=())
    sources_by_task: dict[Task, list[Any]] = {}
    corpus_name_by_text: dict[str, str] = {}
    for corpus in corpora:
        corpus_task = corpus.task or task
        if len(corpora) > 1:
            loaded = _read_all_parts(corpus, task, inputs, may_infer_task=True)
            corpus_task = loaded.articles.task
            for article in loaded.articles:
                corpus_name_by_text.setdefault(article.text, corpus.name)
        sources_by_task.setdefault(corpus_task, []).append(corpus.source)
    articles = []
    for corpus_task, sources in sources_by_task.items():
        data = sources if len(sources) > 1 else sources[0]
        groups: dict[str | None, list[Article]] = {}
        for article in inputs.load_training_articles(data, corpus_task):
            groups.setdefault(corpus_name_by_text.get(article.text), []).append(article)
        for corpus_name, group in groups.items():
            articles += _convert_articles(group, corpus_task, task, corpus_name)
    return disambiguate_ids(articles)


def _read_all_parts(
    corpus: TrainingCorpus, task: Task, inputs: Inputs, *, may_infer_task: bool
) -> _LoadedCorpus:
    """Read `corpus` under its declared task, or else `task`, or else a related task that fits."""

    def read_as(corpus_task: Task) -> _LoadedCorpus:
        options = inputs.build_read_options(corpus_task)
        return _LoadedCorpus(corpus, read_corpus(corpus.source, options))

    if corpus.task or not may_infer_task:
        return read_as(corpus.task or task)
    try:
        loaded = read_as(task)
    except CheckThatError:
        if related_task := _infer_related_task(corpus, task, inputs):
            return read_as(related_task)
        raise
    if any(article.gold is not None for article in loaded.articles):
        return loaded
    related_task = _infer_related_task(corpus, task, inputs)
    return read_as(related_task) if related_task else loaded


def _infer_related_task(corpus: TrainingCorpus, task: Task, inputs: Inputs) -> Task | None:
    """Return the built-in task that shares labels with `task`, and whose gold `corpus` has."""
    candidates = [
        candidate
        for candidate in map(load_builtin_task, list_task_names())
        if candidate != task
        and map_shared_labels(candidate, task)
        and _has_valid_gold(corpus, candidate, inputs)
    ]
    candidates = [candidate for candidate in candidates if candidate.unit == "span"] or candidates
    interpretations = {
        (candidate.kind, frozenset(map_shared_labels(task, candidate))) for candidate in candidates
    }
    if len(interpretations) > 1:
        task_names = format_list(candidate.name for candidate in candidates)
        raise UsageError(
            f"corpus '{corpus.name}' matches the tasks {task_names}; declare one, as in"
            f" {candidates[0].name}={corpus.source}"
        )
    return candidates[0] if candidates else None


def _has_valid_gold(corpus: TrainingCorpus, task: Task, inputs: Inputs) -> bool:
    options = inputs.build_read_options(task)
    try:
        articles = list(iter_articles(corpus.source, options))
    except CheckThatError:
        return False
    has_errors = options.diagnostics.count(Severity.ERROR)
    return not has_errors and any(article.gold is not None for article in articles)


def _select_parts(loaded: _LoadedCorpus, parts: Sequence[str]) -> Sequence[str]:
    """Return `parts`; for a named file that has none of them, the first part that it has."""
    corpus, declared_parts = loaded.argument, loaded.articles.parts
    if not corpus.is_file:
        return parts
    if declared_parts and declared_parts[0] not in parts:
        parts = declared_parts[:1]
    part = declared_parts[0] if declared_parts else infer_part(corpus.source)
    if part in ("dev", "test"):
        log.info("training on the %s file '%s', because it is named directly", part, corpus.name)
    return parts


def _select_labelled(
    loaded: _LoadedCorpus, parts: Sequence[str], inputs: Inputs, is_mixture: bool
) -> list[Article]:
    """Return the labelled articles of `parts`. In a mixture, a corpus may contribute none."""
    corpus, articles = loaded
    languages = articles.languages if inputs.languages else ()
    has_parts = any(article.part in (*parts, None) for article in articles)
    if is_mixture and not has_parts:
        message = "corpus '%s' is not trained on: it has no %s article in the selected languages"
        log.warning(message, corpus.name, " or ".join(parts))
        return []
    # Paragraph gold is read again, together with the spans from which it derives.
    source = corpus.source if articles.task.numbered else articles
    return inputs.load_training_articles(
        source, articles.task, parts=parts, languages=languages or inputs.languages
    )


def _list_other_parts(loaded: _LoadedCorpus, parts: Sequence[str], inputs: Inputs) -> list[Article]:
    """Return the dev and test articles outside `parts`, in all languages."""
    articles: Iterable[Article] = loaded.articles
    if inputs.languages:  # the source of a translation may be in an unselected language
        options = inputs.build_read_options(loaded.articles.task, gold=False, languages=())
        articles = iter_articles(loaded.argument.source, options)
    return [article for article in articles if article.part not in (*parts, "train", None)]


def _convert_articles(
    articles: Sequence[Article], corpus_task: Task, task: Task, corpus_name: str | None
) -> list[Article]:
    """Rename the labels of `corpus_task` to those of `task`, and convert spans to its unit."""
    if corpus_task == task and corpus_name is None:
        return list(articles)
    label_map = _build_label_map(corpus_task, task)

    def rename_labels(rows: Iterable[Row] | None) -> tuple[Row, ...] | None:
        if rows is None:
            return None
        return tuple(
            row._replace(label=label_map[row.label]) for row in rows if row.label in label_map
        )

    labels = tuple(label for label in task.labels if label in label_map.values())
    unit_task = task if corpus_task.unit == "span" else corpus_task
    label_source = LabelSource(
        corpus_name or corpus_task.name, replace(unit_task, name=corpus_task.name, labels=labels)
    )
    converted_articles: list[Article] = []
    for article in articles:
        gold, spans = rename_labels(article.gold), rename_labels(article.spans)
        converted = replace(article, gold=gold, spans=spans)
        if corpus_task.unit == "span" and task.unit != "span":
            converted = convert_spans_to_segments(converted, task)
        converted_articles.append(SourcedArticle(**vars(converted), label_source=label_source))
    return converted_articles


def _build_label_map(corpus_task: Task, task: Task) -> dict[str, str]:
    """Return the label of `task` for each label of `corpus_task` that has exactly one."""
    shared_labels = map_shared_labels(corpus_task, task)
    # A label that corresponds to several labels of `task` is no evidence for or against any.
    ambiguous = {label for labels in shared_labels.values() if len(labels) > 1 for label in labels}
    label_map = {
        corpus_label: labels[0]
        for corpus_label, labels in shared_labels.items()
        if labels[0] not in ambiguous
    }
    if not label_map:
        raise UsageError(f"task {corpus_task.name} shares no label or alias with {task.name}")
    if dropped_labels := [label for label in corpus_task.labels if label not in label_map]:
        message = "%s: dropped the labels that %s lacks: %s"
        log.info(message, corpus_task.name, task.name, format_list(dropped_labels))
    return label_map


def _exclude_evaluation_articles(
    articles: Sequence[Article], evaluation_articles: Sequence[Article]
) -> list[Article]:
    """Remove `evaluation_articles` from `articles`: subtasks and editions split differently."""
    text_by_key = {(article.language, article.id): article.text for article in articles}
    excluded = []
    for article in evaluation_articles:
        # An id that belongs to another text in training does not indicate a duplicate.
        is_same_text = text_by_key.get((article.language, article.id), article.text) == article.text
        excluded.append(article if is_same_text else article.replace_id(""))
    remaining = exclude_related_articles(articles, excluded)
    if excluded_count := len(articles) - len(remaining):
        log.info("excluded %d train articles that are also dev or test articles", excluded_count)
    return remaining
