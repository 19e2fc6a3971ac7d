"""Which parts each phase's kit contains, and the data files of a kit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

from checkthat.competition import kit_scorer
from checkthat.competition.baselines import Files, build_template, serialize_as_upload
from checkthat.competition.kit_documents import render_release_index, serialize_task
from checkthat.competition.reference_data import serialize_reference
from checkthat.competition.standalone import build_standalone_program
from checkthat.core.records import PARTS, Article, build_article_index
from checkthat.core.tasks import Phase, Task
from checkthat.corpus.corpus import Corpus
from checkthat.corpus.discovery import TASK_FILE
from checkthat.corpus.formats.tables import serialize_article
from checkthat.formats.tables import serialize_table
from checkthat.submission.reference import Reference

CHECKSUMS_FILENAME = "SHA256SUMS"

type ArticlesByPart = Mapping[str, Sequence[Article]]


class KitPlan(NamedTuple):
    """The kit of `phase`: it has the texts of `text_parts` and the gold of `gold_parts`.

    `directory` is its name in a release of several kits.
    """

    phase: str
    directory: str
    text_parts: tuple[str, ...]
    gold_parts: tuple[str, ...]


FINAL_KIT = KitPlan("final", "final", PARTS, PARTS)


def plan_kits(phases: Sequence[Phase]) -> list[KitPlan]:
    """Plan a kit for each of `phases`.

    A kit has no gold that its own or a later phase is scored on, and no texts that only a later
    phase needs. The test gold is in `FINAL_KIT` alone.
    """
    directories = [re.sub(r"\W+", "-", phase.name.casefold()).strip("-") for phase in phases]
    if not all(directories) or len(set(directories)) < len(phases):
        directories = [f"phase-{number}" for number in range(1, len(phases) + 1)]
    plans = []
    for index, phase in enumerate(phases):
        secret_parts = {"test", *(remaining.part for remaining in phases[index:])}
        opened_parts = {opened.part for opened in phases[: index + 1]}
        gold_parts = tuple(part for part in PARTS if part not in secret_parts)
        text_parts = tuple(part for part in PARTS if part in gold_parts or part in opened_parts)
        plans.append(KitPlan(phase.name, directories[index], text_parts, gold_parts))
    return plans


def remove_gold(articles: Sequence[Article]) -> list[Article]:
    """Return `articles` without their gold."""
    return [replace(article, gold=None) for article in articles]


def build_reference(articles: Sequence[Article], task: Task) -> Reference:
    """Return the reference of `articles`, with the gold of those that have any."""
    return Reference(task, Corpus(articles, task).gold(), build_article_index(articles, task))


def build_kit_files(
    plan: KitPlan,
    articles_by_part: ArticlesByPart,
    task: Task,
    baselines: Mapping[str, Mapping[str, Files]],
) -> Files:
    """Return the files of a kit except its README and checksums, by relative path.

    `articles_by_part` has the `text_parts` of `plan`. `baselines` has uploads by name and part.
    """
    files = {TASK_FILE: serialize_task(task)}
    directories = {"scorer": build_standalone_program(kit_scorer.__name__)}
    for part, articles in articles_by_part.items():
        if part in plan.gold_parts:
            labelled_articles = [article for article in articles if article.gold is not None]
            directories[f"gold/{part}"] = serialize_as_upload(labelled_articles, task)
        else:
            articles = remove_gold(articles)
        records = [serialize_article(article, task) for article in articles]
        files[f"{part}.jsonl"] = serialize_table(records, ".jsonl")
        if part != "train":
            directories[f"scorer/{part}"] = serialize_reference(build_reference(articles, task))
            directories[f"templates/{part}"] = build_template(remove_gold(articles), task)
            for name, uploads_by_part in baselines.items():
                directories[f"baselines/{part}/{name}"] = uploads_by_part[part]
    for directory, directory_files in directories.items():
        files |= {f"{directory}/{name}": data for name, data in directory_files.items()}
    return files


def add_checksums(files: Files) -> Files:
    """Return `files` and a list of their checksums, in the format of `sha256sum`."""
    lines = [f"{sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files)]
    return {**files, CHECKSUMS_FILENAME: "".join(lines).encode()}


def join_kits(kits: Mapping[KitPlan, Files], task: Task) -> Files:
    """Return the files of a single kit, or of several kits in a subdirectory each."""
    if len(kits) == 1:
        return next(iter(kits.values()))
    index = render_release_index(task, {plan.phase: plan.directory for plan in kits})
    files = {"README.md": index, TASK_FILE: serialize_task(task)}
    for plan, kit_files in kits.items():
        files |= {f"{plan.directory}/{name}": data for name, data in kit_files.items()}
    return add_checksums(files)
