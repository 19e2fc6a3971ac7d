"""Load runs with what they are checked against: the gold, or only the articles."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from checkthat.core.diagnostics import Diagnostics, Severity
from checkthat.core.errors import CheckThatError, UsageError, format_count, format_option
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.core.records import RowKey, Thresholds, build_article_index
from checkthat.core.run import Run, Runs
from checkthat.core.tasks import Task
from checkthat.corpus.corpus import Corpus
from checkthat.corpus.formats.conll import remove_predictions
from checkthat.corpus.splits import disambiguate_ids
from checkthat.formats.conll import Document
from checkthat.formats.discovery import RunSource
from checkthat.formats.fields import LabelResolver, normalize_id
from checkthat.formats.loader import RunSources, is_whole_upload, load_runs
from checkthat.formats.run_builder import RunBuilder
from checkthat.reports.report import Report
from checkthat.scoring.counting import attach_gold_segments
from checkthat.scoring.evaluation import Evaluation, evaluate
from checkthat.submission.reference import Reference
from checkthat.submission.thresholds import apply_thresholds
from checkthat.workflows.shared.gold_task import (
    assign_shared_options,
    discover_gold_rows,
    resolve_gold_task,
)
from checkthat.workflows.shared.input_options import InputValues
from checkthat.workflows.shared.inputs import Inputs

log = logging.getLogger(__name__)

_MIN_COVERAGE = 0.7  # of the expected keys; a run with fewer was probably made for another set


@dataclass(frozen=True)
class MatchedRuns:
    """The gold, its articles if they are known, and the runs that were matched to it."""

    inputs: Inputs
    reference: Reference
    corpus: Corpus
    builders_by_run: Sequence[Sequence[RunBuilder]]
    runs: Sequence[Runs] = ()

    def validate(self) -> MatchedRuns:
        """Return a copy whose `runs` are the validated `builders_by_run`. Raise on errors."""
        matched = [validate_runs(builders, self.reference) for builders in self.builders_by_run]
        if self.inputs.options.threshold is not None:  # it applies to all rows that have scores
            matched = [
                Runs((tag, replace(run, scored=run.has_scores)) for tag, run in runs.items())
                for runs in matched
            ]
        return replace(self, runs=matched)

    def get_thresholds(self, run: Run) -> Thresholds:
        """Return the `threshold` option, or else the thresholds of `run`, or else zero."""
        if self.inputs.options.threshold is not None:
            return Thresholds(self.inputs.options.threshold)
        return run.thresholds or Thresholds()

    def apply_thresholds(self, runs: Runs) -> Runs:
        """Return `runs` as unscored runs."""
        unscored = Runs()
        for language, run in runs.items():
            segmented = attach_gold_segments(run, self.reference.gold.get(language))
            unscored[language] = apply_thresholds(segmented, self.get_thresholds(run))
        return unscored

    def evaluate(self, runs: Runs, name: str = "the run") -> Evaluation:
        """Evaluate one element of `self.runs`, and warn of gold that it does not cover."""
        options, unscored = self.inputs.options, self.apply_thresholds(runs)
        evaluation = evaluate(
            self.reference.gold,
            unscored,
            unseen_languages=self.reference.unseen_languages,
            ignore_labels=bool(options.ignore_labels),
            groups=bool(options.groups),
        )
        warn_about_missing_predictions(unscored, self.reference, name)
        applied = [
            self.get_thresholds(run) for run in runs.values() if run.scored and run.task.multilabel
        ]
        if not applied:
            return evaluation
        if any(thresholds.by_label or thresholds != applied[0] for thresholds in applied):
            return replace(evaluation, threshold="own")
        return replace(evaluation, threshold=f"{applied[0].common:g}")

    def annotate_report(self, report: Report, evaluation: Evaluation, runs: Runs) -> Report:
        """Return `report` with the threshold that was applied and the count of invalid rows."""
        data = {"threshold": evaluation.threshold or None, "impossible": self._count_invalid(runs)}
        notes = [*self.build_notes(evaluation, runs), *report.notes]
        return replace(report, data={**report.data, **data}, notes=notes)

    def build_notes(self, evaluation: Evaluation, runs: Runs, name: str = "The run") -> list[str]:
        """Return notes on the threshold that was applied and on invalid rows."""
        notes = []
        if evaluation.threshold == "0":
            remedy = f"{format_option('threshold')} sets one"
            notes.append(f"{name} is scored, and all its rows count, at threshold 0; {remedy}.")
        elif evaluation.threshold == "own":
            notes.append(f"{name} is scored, and was cut at its own thresholds.")
        elif evaluation.threshold:
            notes.append(f"{name} is scored, and was cut at {evaluation.threshold}.")
        if invalid_count := self._count_invalid(runs):
            invalid_rows = format_count(invalid_count, "invalid row")
            notes.append(f"{name} has {invalid_rows}; each is a wrong prediction.")
        return notes

    def _count_invalid(self, runs: Runs) -> int:
        if not any(run.invalid_rows for run in runs.values()):
            return 0
        return sum(len(run.invalid_rows) for run in self.apply_thresholds(runs).values())


def load_gold_and_runs(inputs: Inputs, gold: object, runs: Sequence[object] = ()) -> MatchedRuns:
    """Load `gold`, a corpus or rows, and match each of `runs` to it."""
    return load_unvalidated_runs(inputs, gold, runs).validate()


def load_unvalidated_runs(inputs: Inputs, gold: object, runs: Sequence[object]) -> MatchedRuns:
    """Load `gold`, and parse each of `runs` without validating it.

    Where the gold has several tasks, parts or languages and no option selects one, the runs do.
    """
    run_sources = [inputs.discover_run(run) for run in runs]
    inputs = assign_shared_options(inputs, gold, run_sources)
    gold_rows = discover_gold_rows(inputs, gold)
    if inputs.articles is None and _is_conll_file(gold, gold_rows):  # it has its own texts
        input_format = InputValues("conll", inputs.options.input_format.run)
        inputs, gold_rows = inputs.replace(input_format=input_format), []
    task = resolve_gold_task(inputs, gold, gold_rows, runs)
    builders_by_run = [inputs.read_run(sources, task) for sources in run_sources]
    run_builders = [builder for builders in builders_by_run for builder in builders]
    if gold_rows:
        _remove_conll_predictions(gold_rows, task)
        gold_builders = load_runs(gold_rows, task, label_column=inputs.options.label_column.corpus)
        corpus = _load_articles(inputs, inputs.articles, task, gold_builders, has_gold=False)
        reference = Reference(task, article_index=build_article_index(corpus, task))
        reference = replace(reference, gold=_validate_gold(gold_builders, reference))
    else:
        corpus = _load_articles(inputs, gold, task, run_builders, has_gold=True)
        reference = Reference(task, corpus.gold(), build_article_index(corpus, task))
    languages = inputs.languages or _infer_run_language(runs, run_builders, reference)
    reference = _restrict_reference(reference, inputs, languages)
    return MatchedRuns(inputs, reference, corpus, builders_by_run)


def _is_conll_file(gold: object, sources: RunSources) -> bool:
    if len(sources) != 1 or not isinstance(source := sources[0], RunSource):
        return False
    return source.name == str(gold) and not source.error and source.parsed.format == "conll"


def _remove_conll_predictions(sources: RunSources, task: Task) -> None:
    """Remove conlleval's prediction column from `sources`, whose last tag column is then gold."""
    labels = LabelResolver(task, lambda *_: None)
    for source in sources:
        if isinstance(source, RunSource) and not source.error and source.parsed.format == "conll":
            documents = [item for item in source.parsed.items if isinstance(item, Document)]
            remove_predictions(documents, labels)


def _load_articles(
    inputs: Inputs, data: object, task: Task, builders: Sequence[RunBuilder], *, has_gold: bool
) -> Corpus:
    """Load the articles in all languages, because a run may cover more than the selected ones."""
    if data is None:
        return Corpus([], task)
    if inputs.split:
        corpus = inputs.load_corpus(data, task, gold=has_gold, languages=())
        corpus = replace(corpus, articles=disambiguate_ids(corpus))
    else:
        corpus = inputs.load_test_set(
            data, task, gold=has_gold, run_builders=builders, languages=()
        )
    return corpus.assume_language(inputs.languages[0]) if len(inputs.languages) == 1 else corpus


def _validate_gold(builders: Sequence[RunBuilder], reference: Reference) -> Runs:
    diagnostics = Diagnostics()
    runs = reference.match_runs(builders, diagnostics, require_all_keys=False)
    diagnostics.raise_on_errors()
    remedy = "pass the gold first, then the run"
    if any(row.score != 1 for run in runs.values() if run.scored for row in run.rows):
        raise CheckThatError(f"{builders[0].name}: the gold has a score column; {remedy}")
    if not any(run.keys for run in runs.values()):
        raise CheckThatError(f"{builders[0].name}: the gold is empty; {remedy}")
    return Runs((language, replace(run, scored=False)) for language, run in runs.items())


def _infer_run_language(
    runs: Sequence[object], builders: Sequence[RunBuilder], reference: Reference
) -> tuple[str, ...]:
    """Return the single language that `runs` name. An upload is scored on all languages."""
    languages = {builder.language for builder in builders}
    is_upload = any(
        is_whole_upload(run, reference.task) and not isinstance(run, Mapping) for run in runs
    )
    if is_upload or len(languages) != 1 or len(reference.article_ids) == 1:
        return ()
    (language,) = languages
    if language == UNKNOWN_LANGUAGE or language not in reference.gold:
        return ()
    other_ids = set().union(*reference.article_ids.values()) - reference.article_ids[language]
    run_ids = {normalize_id(name) for builder in builders for name in builder.article_ids}
    return (language,) if run_ids.isdisjoint(map(normalize_id, other_ids)) else ()


def _restrict_reference(
    reference: Reference, inputs: Inputs, languages: Sequence[str]
) -> Reference:
    """Return `reference` with only the gold in `languages` and in the part of the split."""
    gold, known_ids, split = dict(reference.gold), reference.article_ids, inputs.split
    if split:
        part_ids = split.ids[inputs.part or "test"]
        if len(gold) == 1 and not reference.article_index:  # one file, which may pool languages
            (pooled,) = gold.values()
            known_ids = {
                language: {name for ids in split.ids.values() for name in ids.get(language, ())}
                for language in split.languages
            }
            gold = {tag: pooled for tag in part_ids if known_ids[tag] & pooled.article_ids}
        gold = {
            tag: _select_gold(run, part_ids[tag]) for tag, run in gold.items() if tag in part_ids
        }
        if not any(run.rows for run in gold.values()):
            raise CheckThatError("the gold has no label in the articles of the split")
    if missing := [language for language in languages if language not in gold]:
        raise CheckThatError(f"found no gold for {', '.join(missing)}, only for {', '.join(gold)}")
    gold = {language: run for language, run in gold.items() if language in (languages or gold)}
    excluded_ids = {
        language: ids - gold[language].article_ids if language in gold else ids
        for language, ids in known_ids.items()
        if split or language not in gold
    }
    unseen_languages = split.unseen_languages if split else ()
    return replace(
        reference, gold=gold, excluded_ids=excluded_ids, unseen_languages=unseen_languages
    )


def _select_gold(gold: Run, article_ids: Sequence[str]) -> Run:
    """Return the gold of `article_ids`, including articles that have no span and so no row."""
    gold_ids = {normalize_id(name): name for name in gold.article_ids}
    ids = {name if RowKey(name) in gold.keys else gold_ids.get(name, name) for name in article_ids}
    selected = gold.select_articles(ids)
    if gold.task.unit == "span":
        return replace(selected, keys=frozenset(map(RowKey, ids)))
    return selected


def load_run_and_articles(
    inputs: Inputs, run: object, task: Task | None = None
) -> tuple[list[RunBuilder], Reference, Corpus]:
    """Load a run that has no gold. Return its rows, and the `articles` option's index and texts."""
    sources = inputs.discover_run(run)
    inputs = assign_shared_options(inputs, None, [sources])
    task = task or inputs.resolve_task(sources, data=inputs.articles)
    builders, languages = inputs.read_run(sources, task), inputs.languages
    is_pooled = builders[0].pooled
    if languages and not is_pooled:
        if missing := sorted(set(languages) - {builder.language for builder in builders}):
            raise CheckThatError(f"the run has no file for {', '.join(missing)}")
        builders = [builder for builder in builders if builder.language in languages]
    if inputs.articles is not None:
        corpus = inputs.load_test_set(inputs.articles, task, run_builders=builders)
        return builders, Reference(task, article_index=build_article_index(corpus, task)), corpus
    articles_option = format_option("articles")
    if inputs.part or inputs.split:
        raise UsageError(
            f"{format_option('part')} and {format_option('split')} need {articles_option}"
        )
    if is_pooled and languages not in ((), (builders[0].language,)):
        raise UsageError(
            f"{format_option('languages')} needs {articles_option} to separate a file's languages"
        )
    return builders, Reference(task), Corpus([], task)


def validate_runs(builders: Sequence[RunBuilder], reference: Reference) -> Runs:
    """Match `builders` to `reference`. Raise on errors, and log recoverable deviations."""
    diagnostics = Diagnostics()
    runs = reference.match_runs(builders, diagnostics)
    if not runs and not diagnostics.count(Severity.ERROR):
        raise CheckThatError(
            f"{builders[0].name}: the run shares no article with the gold"
            f" ({', '.join(reference.gold)}); check the language and the part"
        )
    diagnostics.raise_on_errors(hints=suggest_remedies(builders))
    return runs


def suggest_remedies(builders: Sequence[RunBuilder]) -> list[str]:
    """Return the options that would accept the invalid rows of `builders`, if they have any."""
    if not any(builder.invalid_rows and not builder.lenient for builder in builders):
        return []
    remedy = f"{format_option('lenient', True)} counts invalid rows as wrong, or omits them."
    if any(builder.diagnostics.has_code("label") for builder in builders):
        remedy += f" {format_option('label_map')} or {format_option('task')} accepts other labels."
    return [remedy]


def _has_low_coverage(run: Run, gold: Run) -> bool:
    """Return whether `run` covers far fewer keys of `gold` than expected for its row count."""
    if not 0 < len(run.keys) < _MIN_COVERAGE * len(gold.keys):
        return False
    if gold.task.unit != "span":
        return True
    # The expected number of articles, if the run's rows were distributed like the gold's.
    span_counts = Counter(row.article for row in gold.rows).values()
    expected_count = sum(1 - (1 - count / len(gold.rows)) ** len(run.rows) for count in span_counts)
    return len(run.keys) < _MIN_COVERAGE * expected_count


def warn_about_missing_predictions(runs: Runs, reference: Reference, name: str) -> None:
    """Warn if `runs` lack a language of the gold, or cover few of its articles."""
    if missing := ", ".join(language for language in reference.gold if language not in runs):
        remedy = f"{format_option('languages')} excludes a language"
        log.warning("no run for %s, which scores zero; %s", missing, remedy)
    sparse_languages = [
        language
        for language, gold in reference.gold.items()
        if language in runs and _has_low_coverage(runs[language], gold)
    ]
    if sparse_languages:
        log.warning(
            "%s has no row in many of the gold's articles (%s), whose spans count as missed;"
            " %s or %s selects the articles",
            name,
            ", ".join(sparse_languages),
            format_option("part"),
            format_option("split"),
        )
