"""`bundle`: a Codabench competition that scores with checkthat's own code."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Unpack

from checkthat.annotation.open_cases import reject_open_cases
from checkthat.competition.baselines import Files
from checkthat.competition.codabench.bundle import (
    DEFAULT_TERMS,
    build_bundle_files,
    read_starting_kit,
    set_default_start,
)
from checkthat.competition.kit_checks import check_kit, read_kit
from checkthat.competition.phases import DEFAULT_PHASE, schedule_phases
from checkthat.competition.starter_kit import KitPlan, plan_kits
from checkthat.core.archives import build_zip
from checkthat.core.atomic_write import check_output_files, write_output_file
from checkthat.core.errors import CheckThatError, UsageError, format_option, quote_value
from checkthat.core.files import StrPath, read_text
from checkthat.core.records import Article
from checkthat.core.tasks import Phase, Task
from checkthat.corpus.corpus import Corpus
from checkthat.corpus.discovery import TASK_FILE, find_declared_task
from checkthat.reports.builders.release import build_bundle_report
from checkthat.reports.report import Report
from checkthat.workflows.shared.gold import MatchedRuns, load_gold_and_runs
from checkthat.workflows.shared.inputs import Inputs
from checkthat.workflows.shared.options import (
    ForceOption,
    GoldArgument,
    MetricOptions,
    Option,
    OutputOption,
    command,
)

log = logging.getLogger(__name__)


@command
def bundle(
    gold: GoldArgument,
    output: OutputOption,
    *,
    release: Annotated[
        StrPath | None, Option("DIR", "The output of `release`, for the starting kit.", Path)
    ] = None,
    title: Annotated[str | None, Option("TEXT", "The competition's title.")] = None,
    terms: Annotated[
        StrPath | None, Option("FILE", "A Markdown file with its terms.", Path)
    ] = None,
    force: ForceOption = False,
    **options: Unpack[MetricOptions],
) -> Report:
    """Write the zip to upload to Codabench, with the task file's phases or one test phase.

    Each phase has the gold of its part. With the articles, ids and offsets are checked too. A test
    phase hides its scores and caps uploads, unless the task file says otherwise.

    >>> bundle("gold.jsonl", "competition.zip", release="release")
    """
    inputs = Inputs(options)
    if release and inputs.options.task is None:
        read_kit(Path(release))
        inputs = inputs.replace(task=Path(release, TASK_FILE))
    phases, gold_by_part = _load_phases(inputs, gold)
    schedule = set_default_start(schedule_phases(phases))
    references = [gold_by_part[phase.part].reference for phase in phases]
    task = references[0].task
    terms_text = read_text(Path(terms)) if terms else f"{DEFAULT_TERMS}\n{task.terms}".rstrip()
    if not terms_text.strip():
        raise CheckThatError(f"{terms} is empty, and Codabench refuses empty terms")
    for matched in gold_by_part.values():
        reject_open_cases(_get_scored_articles(matched), matched.corpus.name)
    plan = plan_kits(phases)[0]
    kit_files = _read_first_kit(Path(release), plan, task) if release else {}
    check_output_files([Path(output)], force)
    if not all(reference.article_index for reference in references):
        log.warning(
            "without %s, the scoring program cannot check ids and offsets",
            format_option("articles"),
        )

    title = title or f"{task.name} ({task.metric})"
    files = build_bundle_files(
        schedule, references, title=title, terms=terms_text, kit_files=kit_files
    )
    bundle_zip = build_zip(files)
    if release:
        _check_starting_kit(read_starting_kit(bundle_zip), plan, phases[0], gold_by_part)
    write_output_file(Path(output), bundle_zip, force)
    return build_bundle_report(Path(output), schedule, references, bool(release))


def _load_phases(inputs: Inputs, gold: object) -> tuple[Sequence[Phase], dict[str, MatchedRuns]]:
    """Return the phases, and the gold of each part that they are scored on."""
    declared_task = inputs.options.task or find_declared_task(gold)
    if isinstance(gold, Corpus):
        declared_task = declared_task or gold.task
    task = Task.read(declared_task) if declared_task else None
    if task is None or not task.phases:
        phase = replace(DEFAULT_PHASE, part="dev") if inputs.part == "dev" else DEFAULT_PHASE
        return [phase], {phase.part: load_gold_and_runs(inputs, gold)}
    parts = list(dict.fromkeys(phase.part for phase in task.phases))
    if inputs.part and [inputs.part] != parts:
        raise UsageError(f"the task's phases name their parts; omit {format_option('part')}")
    # Rows have no part, but may be in a directory for each.
    sources = dict.fromkeys(parts, gold)
    if isinstance(gold, str | Path) and all(Path(gold, part).is_dir() for part in parts):
        sources = {part: Path(gold, part) for part in parts}
    gold_by_part: dict[str, MatchedRuns] = {
        part: load_gold_and_runs(inputs.replace(task=task, part=part), source)
        for part, source in sources.items()
    }
    if len(parts) > 1 and _share_gold(gold_by_part["dev"], gold_by_part["test"]):
        raise CheckThatError(
            "the dev and test phases would have the same gold; pass a corpus with both parts, a"
            f" {format_option('split')}, or a directory with the rows in dev/ and test/"
            " (code: same-gold)"
        )
    return task.phases, gold_by_part


def _get_scored_articles(matched: MatchedRuns) -> list[Article]:
    reference = matched.reference
    return [
        article
        for article in matched.corpus
        if article.language in reference.gold
        and article.id not in reference.excluded_ids.get(article.language, ())
        and article.id in reference.article_index[article.language]  # not withdrawn
    ]


def _get_identities(articles: Sequence[Article]) -> set[tuple[str, str, str]]:
    return {(article.language, article.id, article.text) for article in articles}


def _share_gold(dev: MatchedRuns, test: MatchedRuns) -> bool:
    if dev.corpus:
        dev_articles = _get_identities(_get_scored_articles(dev))
        return not dev_articles.isdisjoint(_get_identities(_get_scored_articles(test)))
    return any(test.reference.gold.get(code) == run for code, run in dev.reference.gold.items())


def _read_first_kit(release_directory: Path, plan: KitPlan, task: Task) -> Files:
    """Read the kit of `plan`: a subdirectory of a release of several kits, or else the release."""
    directory = release_directory
    if (release_directory / plan.directory / TASK_FILE).is_file():
        directory = release_directory / plan.directory
    files = read_kit(directory)
    if Task.read(directory / TASK_FILE) != task:
        raise CheckThatError(
            f"{directory} has a task that differs from {task.name}; run `release` again"
        )
    return files


def _check_starting_kit(
    files: Files, plan: KitPlan, phase: Phase, gold_by_part: Mapping[str, MatchedRuns]
) -> None:
    """Reject a kit that leaks the gold or texts of any phase, or lacks the articles of `phase`."""
    matched = gold_by_part[phase.part]
    texts_by_part = {
        part: {article.text for article in _get_scored_articles(part_gold)}
        for part, part_gold in gold_by_part.items()
    }
    kit_articles = check_kit(files, plan, matched.reference.task, texts_by_part)
    released = _get_identities(kit_articles.get(phase.part, ()))
    released_ids = {(language, article_id) for language, article_id, _ in released}
    scored_ids = {
        (language, article_id)
        for language, run in matched.reference.gold.items()
        for article_id in run.article_ids
    }
    if not (
        _get_identities(_get_scored_articles(matched)) <= released and scored_ids <= released_ids
    ):
        raise CheckThatError(
            f"the kit's {phase.part} articles differ from those of phase {quote_value(phase.name)};"
            " give `release` and `bundle` the same data and split, and withdraw any article that"
            " `release` dropped (code: kit-mismatch)"
        )
