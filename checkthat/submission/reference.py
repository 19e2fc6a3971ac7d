"""The gold and articles of a test set, and the matching of runs to them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from checkthat.core.diagnostics import Diagnostics, Severity
from checkthat.core.errors import CheckThatError, format_list, format_option
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.core.records import ArticleIndex, RowKey
from checkthat.core.run import Run, Runs
from checkthat.core.tasks import Task
from checkthat.formats.context import FatalParseError, RowParseError
from checkthat.formats.discovery import SKIPPED
from checkthat.formats.fields import normalize_id
from checkthat.formats.run_builder import RunBuilder

NO_GOLD_CODE = "no-gold"

_FILE_PER_LANGUAGE_REMEDY = "pass one file per language, such as en.txt"


@dataclass(frozen=True)
class Reference:
    """What is known of a test set: its gold, its articles, both or neither, by language.

    Rows in the articles of `excluded_ids` belong to another part or language, and are ignored.
    The articles that `task` has withdrawn are removed from the gold, the index and every run.
    With `numeric_ids`, ids are known to be numbers, so `article7` can only mean 7.
    """

    task: Task
    gold: Mapping[str, Run] = field(default_factory=dict)
    article_index: ArticleIndex = field(default_factory=dict)
    unseen_languages: Collection[str] = ()
    excluded_ids: Mapping[str, Collection[str]] = field(default_factory=dict)
    numeric_ids: bool = False

    def __post_init__(self) -> None:
        if not self.task.withdrawn:
            return
        gold, article_index = Runs(), {}
        for language, run in self.gold.items():
            withdrawn_ids = self._find_withdrawn_ids(run.article_ids, language)
            gold[language] = run.select_articles(run.article_ids - withdrawn_ids)
        for language, bounds in self.article_index.items():
            withdrawn_ids = self._find_withdrawn_ids(bounds, language)
            article_index[language] = {
                article_id: bound
                for article_id, bound in bounds.items()
                if article_id not in withdrawn_ids
            }
        object.__setattr__(self, "gold", gold)
        object.__setattr__(self, "article_index", article_index)

    def _find_withdrawn_ids(self, article_ids: Collection[str], language: str) -> set[str]:
        """Return those of `article_ids` that are withdrawn in `language`, in any spelling."""
        languages = [language]
        if language == UNKNOWN_LANGUAGE and isinstance(self.task.withdrawn, Mapping):
            languages = list(self.task.withdrawn)
        withdrawn = {
            normalize_id(raw_id) for tag in languages for raw_id in self.task.get_withdrawn_ids(tag)
        }
        return {article_id for article_id in article_ids if normalize_id(article_id) in withdrawn}

    @cached_property
    def article_ids(self) -> dict[str, set[str]]:
        """Every known article id, by language."""
        ids = {language: run.article_ids for language, run in self.gold.items()}
        for ids_by_language in (self.article_index, self.excluded_ids):
            for language, language_ids in ids_by_language.items():
                ids.setdefault(language, set()).update(language_ids)
        return ids

    def get_required_keys(self, language: str) -> frozenset[RowKey]:
        """Return the keys for which a run of a label task needs a row in `language`."""
        if self.gold:
            return self.gold[language].keys if language in self.gold else frozenset()
        all_bounds = self.article_index.get(language, {}).values()
        return frozenset(key for bounds in all_bounds for key in bounds.keys)

    def match_runs(
        self,
        run_builders: Sequence[RunBuilder],
        diagnostics: Diagnostics,
        *,
        require_all_keys: bool = True,
    ) -> Runs:
        """Return the rows of `run_builders` by language, and record all problems in `diagnostics`.

        With `require_all_keys`, a run of a label task needs a row for every required key.
        """
        builders = [builder for builder in run_builders if builder.usable]
        if len(builders) > 1 and set(self.article_ids) == {UNKNOWN_LANGUAGE}:
            raise CheckThatError(
                f"the run has rows in {', '.join(builder.language for builder in builders)}, but"
                " the gold or articles have no language; name the gold like en.txt, and keep the"
                " articles in a directory per language, like en/article1.txt"
            )
        runs = Runs()
        for builder in builders:
            # One file against one language needs no matching filename, because the ids decide.
            builder.pooled |= len(builders) == len(self.article_ids) == 1
            try:
                matched = self._match_builder(builder, require_all_keys)
            except FatalParseError as error:
                matched = {}
                builder.report(Severity.ERROR, "unreadable", *error.args)
            for language in matched.keys() & runs.keys():
                cause = f"some rows in {language} have a language, and others do not"
                builder.report(Severity.ERROR, "language", cause, "give every row its language")
            runs.update(matched)
        for builder in run_builders:
            diagnostics.merge(builder.diagnostics)
        return runs

    def _match_builder(self, builder: RunBuilder, require_all_keys: bool) -> dict[str, Run]:
        languages = [builder.language] if builder.language in self.article_ids else []
        if builder.pooled:
            languages += [language for language in self.article_ids if language != builder.language]
        if self.article_ids and not languages:
            remedy = f"expected {', '.join(self.article_ids)}"
            if self.gold:
                cause = f"skipped, because there is no gold in {builder.language}"
                builder.report(Severity.WARNING, SKIPPED, cause, remedy)
                return {}
            cause = f"only the format is checked, because there are no {builder.language} articles"
            builder.report(Severity.WARNING, "unchecked", cause, remedy)
        known_ids = set().union(*(self.article_ids[language] for language in languages))
        builder.normalize_ids(known_ids, self.numeric_ids)
        if self.task.withdrawn:
            unknown_ids = builder.article_ids - known_ids
            for language in languages or [builder.language]:
                builder.remove_articles(self._find_withdrawn_ids(unknown_ids, language))
        is_disjoint = bool(known_ids and builder.keys) and known_ids.isdisjoint(builder.article_ids)
        has_articles = bool(languages) and self.article_index.keys() >= set(languages)
        if has_articles:
            indices = [self.article_index[language] for language in reversed(languages)]
            builder.validate_against_articles(
                {article_id: bound for index in indices for article_id, bound in index.items()}
            )
        builder.reject_unresolved_quotes()
        if not languages:
            return {builder.language: builder.build_run()}
        if is_disjoint:
            self._report_disjoint_run(builder, has_articles)
            return {}
        has_errors = builder.diagnostics.count(Severity.ERROR)
        if not require_all_keys or self.task.unit == "span" or has_errors:
            return self._split_by_language(builder, languages)
        self._reject_extra_keys(builder, languages)
        runs = self._split_by_language(builder, languages)
        return {language: self._add_missing_keys(run, builder) for language, run in runs.items()}

    def _report_disjoint_run(self, builder: RunBuilder, has_articles: bool) -> None:
        cause = f"shares no article with the {'gold' if self.gold else 'articles'}"
        remedy = "check the language and the part"
        if self.task.unit == "span" and not has_articles:  # the gold lists no article without spans
            listed_ids = format_list(sorted(builder.article_ids), 3)
            cause = f"none of its articles ({listed_ids}) has a gold span"
            remedy = f"pass {format_option('articles')} to score it if they are in the test set"
        builder.report(Severity.ERROR, "no-shared-article", cause, remedy)

    def _reject_extra_keys(self, builder: RunBuilder, languages: list[str]) -> None:
        required_keys = frozenset().union(*map(self.get_required_keys, languages))
        excluded_ids = set().union(*(self.excluded_ids.get(language, ()) for language in languages))
        source = "gold" if self.gold else "articles"
        builder.reject_keys(
            {
                key: RowParseError("extra-row", f"{key} is not in the {source}", "remove its row")
                for key in sorted(builder.keys.keys() - required_keys)
                if key.article not in excluded_ids
            }
        )

    def _split_by_language(self, builder: RunBuilder, languages: list[str]) -> dict[str, Run]:
        """Return the rows of `builder` by the language of their article, without excluded ids."""
        run_ids = builder.article_ids | {row.article for row in builder.invalid_rows}
        ids_by_language: dict[str, set[str]] = {}
        unknown_ids = set(run_ids)
        for language in languages:
            language_ids = run_ids & self.article_ids[language]
            for other, other_ids in ids_by_language.items():
                if other != builder.language and (shared_ids := language_ids & other_ids):
                    cause = f"article {min(shared_ids)} exists in {other} and {language}"
                    builder.report(Severity.ERROR, "language", cause, _FILE_PER_LANGUAGE_REMEDY)
                    return {}
            if language_ids & unknown_ids:
                ids_by_language[language] = language_ids & unknown_ids
                unknown_ids -= language_ids
        if not ids_by_language:
            is_certain = len(languages) == 1 or builder.language in languages or not unknown_ids
            ids_by_language[languages[0] if is_certain else UNKNOWN_LANGUAGE] = set()
        if unknown_ids and not self._assign_unknown_ids(builder, unknown_ids, ids_by_language):
            return {}
        run, runs = builder.build_run(), {}
        for language, ids in sorted(ids_by_language.items()):
            if language in (self.gold or self.article_index) or language == UNKNOWN_LANGUAGE:
                ids = ids.difference(self.excluded_ids.get(language, ()))
                language_run = run if ids == run_ids else run.select_articles(ids)
                runs[language] = replace(language_run, language=language)
        return runs

    def _assign_unknown_ids(
        self, builder: RunBuilder, unknown_ids: set[str], ids_by_language: dict[str, set[str]]
    ) -> bool:
        """Add ids that may just lack gold spans to `ids_by_language`. Return False on failure."""
        listed_ids = format_list(sorted(unknown_ids), 3)
        remedy = f"{format_option('articles')} identifies these articles"
        scored_languages = {*(self.gold or self.article_index), UNKNOWN_LANGUAGE}
        if builder.pooled and ids_by_language.keys() - scored_languages:
            cause = f"the language of {listed_ids} is unknown, and only some languages are scored"
            builder.report(
                Severity.ERROR, "language", cause, f"{_FILE_PER_LANGUAGE_REMEDY}; or {remedy}"
            )
            return False
        language = next(iter(ids_by_language)) if len(ids_by_language) == 1 else UNKNOWN_LANGUAGE
        ids_by_language.setdefault(language, set()).update(unknown_ids)
        if unknown_ids & builder.article_ids:
            scope = " in the pooled figure only" if len(ids_by_language) > 1 else ""
            cause = f"no gold span in {listed_ids}: predictions there count as false{scope}"
            builder.report(Severity.WARNING, NO_GOLD_CODE, cause, remedy)
        return True

    def _add_missing_keys(self, run: Run, builder: RunBuilder) -> Run:
        """Return a label run with all required keys. Only a scored run may omit some."""
        required_keys = self.get_required_keys(run.language)
        if not (run.scored and self.task.multilabel):
            for key in sorted(required_keys - run.keys):
                builder.report(Severity.ERROR, "missing-row", f"{key} has no row", "add one")
        return replace(run, keys=run.keys | required_keys)
