"""Merge the annotators' versions of a corpus into gold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from checkthat.annotation.annotators import CURATOR, group_versions
from checkthat.annotation.open_cases import OPEN_CASES_COLUMN
from checkthat.annotation.voting import Case, Verdict, build_cases
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.core.records import Article
from checkthat.core.tasks import Task


class VotedArticle(NamedTuple):
    """An article that several annotators labelled. `Case.votes` is indexed like `versions`."""

    article: Article
    versions: Sequence[Article]
    cases: Sequence[Case]
    is_curated: bool

    @property
    def annotators(self) -> list[str]:
        """The annotator of each version."""
        return [str(version.annotator) for version in self.versions]

    @property
    def open_cases(self) -> list[Case]:
        """The cases that await a curator."""
        return (
            [] if self.is_curated else [case for case in self.cases if case.verdict == Verdict.OPEN]
        )

    def list_voters(self, case: Case) -> list[str]:
        """Return the annotators who voted for `case`."""
        return [self.annotators[index] for index in sorted(case.votes)]

    def describe_votes(self, case: Case) -> str:
        """Return a line such as `Doubt at 4-9: 1 of 2 votes (anna; not ben)`."""
        row, voters = case.row, self.list_voters(case)
        location = ""
        if row.paragraph:
            location = f" in paragraph {row.paragraph}"
        elif row.end:
            location = f" at {row.start}-{row.end}"
        names = ", ".join(voters)
        if dissenters := [annotator for annotator in self.annotators if annotator not in voters]:
            names += f"; not {', '.join(dissenters)}"
        return f"{row.label}{location}: {len(voters)} of {case.annotator_count} votes ({names})"


@dataclass
class MergedCorpus:
    """The merged `gold`, and the articles whose gold came from a vote, a curator or one person."""

    gold: list[Article] = field(default_factory=list)
    voted_articles: list[VotedArticle] = field(default_factory=list)
    curated_count: int = 0
    single_annotator_count: int = 0


def merge_annotations(articles: Iterable[Article], task: Task) -> MergedCorpus:
    """Merge each article's versions by majority vote, unless a curator's version exists.

    An article with open cases lists them in its column `OPEN_CASES_COLUMN`.
    """
    merged = MergedCorpus()
    used_ids: set[tuple[str, str]] = set()
    for versions in group_versions(articles):
        versions.sort(key=_rank_version)
        article = _merge_metadata(versions, used_ids)
        used_ids.add((article.language, article.id))
        labelled = {
            version.annotator: version.replace_id(article.id)
            for version in versions
            if version.gold is not None
        }
        curated = labelled.pop(CURATOR, None)
        if len(labelled) > 1:
            voting_versions = list(labelled.values())
            cases = build_cases(voting_versions, task)
            voted = VotedArticle(article, voting_versions, cases, is_curated=bool(curated))
            article = _apply_vote(voted, task)
            merged.voted_articles.append(voted._replace(article=article))
        if curated:
            article = replace(article, gold=curated.gold)
            merged.curated_count += 1
        elif len(labelled) == 1:
            merged.single_annotator_count += 1
        merged.gold.append(article)
    return merged


def _rank_version(version: Article) -> tuple[bool, bool, str]:
    """Return a sort key that puts labelled versions first, and the curator's last."""
    return version.annotator == CURATOR, version.gold is None, version.annotator or ""


def _merge_metadata(versions: Sequence[Article], used_ids: set[tuple[str, str]]) -> Article:
    """Return the first version with the metadata of all, and with an id not in `used_ids`."""
    first = versions[0]
    known_languages = [
        version.language for version in versions if version.language != UNKNOWN_LANGUAGE
    ]
    language = known_languages[0] if known_languages else UNKNOWN_LANGUAGE
    article_id = first.id
    while (language, article_id) in used_ids:  # Each project of a tool numbers its tasks from 1.
        article_id = f"{first.annotator or 'more'}-{article_id}".replace("/", "-")
    columns = {
        name: value
        for version in reversed(versions)
        for name, value in version.columns.items()
        if name not in ("annotator", OPEN_CASES_COLUMN)
    }
    if article_id != first.id or "id" not in first.columns:
        columns.pop("id", None)
    return replace(
        first.replace_id(article_id),
        text=max((version.text for version in versions), key=len),
        language=language,
        part=next((version.part for version in versions if version.part), None),
        columns=columns,
        annotator=None,
    )


def _apply_vote(voted: VotedArticle, task: Task) -> Article:
    """Return the article with the majority's rows; without gold if a required label has none."""
    article = voted.article
    rows = tuple(case.row for case in voted.cases if case.verdict == Verdict.KEPT)
    if description := "\n".join(map(voted.describe_votes, voted.open_cases)):
        article = replace(article, columns={**article.columns, OPEN_CASES_COLUMN: description})
    if not task.multilabel and len(rows) != len(article.segment_offsets or article.get_keys(task)):
        return replace(article, gold=None)
    return replace(article, gold=rows)
