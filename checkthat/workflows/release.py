"""`release`: the kits that participants get."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Unpack

from checkthat.annotation.annotators import select_final_versions
from checkthat.competition.baselines import Files, build_baselines, score_baseline
from checkthat.competition.kit_checks import check_kit, check_release_directory
from checkthat.competition.kit_documents import render_readme
from checkthat.competition.phases import find_phase, get_phases
from checkthat.competition.release_articles import (
    build_leak_error,
    check_articles,
    copy_public_fields,
    describe_omissions,
    remove_leaks,
    select_publishable,
    serialize_leak,
)
from checkthat.competition.starter_kit import (
    FINAL_KIT,
    ArticlesByPart,
    KitPlan,
    add_checksums,
    build_kit_files,
    build_reference,
    join_kits,
    plan_kits,
    remove_gold,
)
from checkthat.core.archives import build_zip
from checkthat.core.atomic_write import check_output_files, suspend_transaction, write_output_file
from checkthat.core.errors import UsageError, format_option
from checkthat.core.output_directory import OutputDirectory
from checkthat.core.records import PARTS, Article, group_by_language
from checkthat.core.tasks import Task
from checkthat.corpus.corpus import (
    Corpus,
    get_corpus_name,
    iter_articles,
    read_corpus,
    require_articles,
    warn_about_unknown_withdrawn,
)
from checkthat.corpus.splits import disambiguate_ids
from checkthat.formats.run_filenames import get_run_filenames
from checkthat.reports.builders.release import (
    BaselineScores,
    build_release_report,
    render_kit_tables,
)
from checkthat.reports.report import Report
from checkthat.workflows.shared.inputs import Inputs, normalize_corpora
from checkthat.workflows.shared.options import (
    CorporaArgument,
    CorpusOptions,
    ForceOption,
    Option,
    OutputOption,
    SeedOption,
    SplitOption,
    command,
    make_flag,
)
from checkthat.workflows.shared.report_options import check_report_options


@command
def release(
    data: CorporaArgument,
    output: OutputOption,
    *,
    split: SplitOption = None,
    phase: Annotated[str | None, Option("NAME", "Write only the kit of this phase.")] = None,
    final: Annotated[bool, make_flag("Write the last kit, which has all gold.")] = False,
    drop_leaks: Annotated[bool, make_flag("Omit articles that reveal a scored one.")] = False,
    seed: SeedOption = 0,
    force: ForceOption = False,
    **options: Unpack[CorpusOptions],
) -> Report:
    """Write a kit for each phase: data, a scorer, baselines and a README.

    No kit has the gold of its own phase or the texts of a later one. Several kits go into a
    subdirectory each, and a single kit can be a zip. The release is refused if a scored text, or a
    near copy or translation of one, is in an earlier part.

    >>> release("gold.jsonl", "release", split="split.json", task="edition.toml")
    """
    inputs = Inputs({**options, "split": split})
    data, output_path = normalize_corpora(data), Path(output)
    task = inputs.resolve_task(data=data)
    plans = _select_plans(task, phase, final)
    directory = _check_output(output_path, len(plans), force)

    corpus, loaded_articles = _load_articles(data, task, inputs)
    warn_about_unknown_withdrawn(
        ((article.language, article.id) for article in corpus), task, corpus.name
    )
    selected = select_publishable(loaded_articles, task)
    notes = describe_omissions(corpus, loaded_articles, selected, is_complete=not inputs.languages)
    scored_parts: set[str] = {"test", *(phase.part for phase in get_phases(task))}
    remaining, leaks = remove_leaks(selected, scored_parts)
    if leaks and not drop_leaks:
        raise build_leak_error(leaks)
    released_parts = {part for plan in plans for part in plan.text_parts}
    check_articles(remaining, plans, scored_parts, corpus)
    articles_by_part = {
        part: [copy_public_fields(article, task) for article in articles]
        for part, articles in remaining.items()
        if articles and part in released_parts
    }

    leak_records = list(map(serialize_leak, leaks))
    build_report = partial(
        build_release_report, output_path, task, plans, articles_by_part, leak_records, notes
    )
    check_report_options(
        lambda: build_report({part: {"random": {"mean": 0.0}} for part in ("dev", "test")})
    )
    kits, baseline_scores = _build_kits(plans, articles_by_part, task, seed)
    scored_texts = {part: {article.text for article in remaining[part]} for part in scored_parts}
    for plan, kit_files in kits.items():
        check_kit(kit_files, plan, task, scored_texts)
    files = join_kits(kits, task)
    if directory:
        directory.write_files(files)
    else:
        write_output_file(output_path, build_zip(files), force)
    return build_report(baseline_scores)


def _select_plans(task: Task, phase: str | None, final: bool) -> list[KitPlan]:
    if phase is not None and final:
        raise UsageError(f"pass {format_option('phase')} or {format_option('final')}, not both")
    plans = plan_kits(get_phases(task))
    if phase is not None:
        return [plans[get_phases(task).index(find_phase(task, phase))]]
    return [FINAL_KIT] if final else plans


def _check_output(path: Path, kit_count: int, force: bool) -> OutputDirectory | None:
    """Check that `path` can be written, and return it as a directory unless it is a zip."""
    if path.suffix.lower() != ".zip":
        directory = OutputDirectory(path, "release", force, exclusive=True)
        check_release_directory(directory.path)
        return directory
    if kit_count > 1:
        raise UsageError(
            f"a zip holds one kit, but the task has {kit_count} phases; choose one with"
            f" {format_option('phase')}"
        )
    check_output_files([path], force)
    return None


def _load_articles(data: object, task: Task, inputs: Inputs) -> tuple[Corpus, ArticlesByPart]:
    """Return the corpus and its articles by part. An article in two parts stays in both."""
    if inputs.split:
        read_options = inputs.build_read_options(task, languages=())
        corpus = require_articles(read_corpus(data, read_options), read_options)
        # `split` made the ids unique among the labelled articles alone.
        labelled = disambiguate_ids(corpus.where(lambda article: article.gold is not None))
        unlabelled = corpus.where(lambda article: article.gold is None)
        articles = disambiguate_ids([*labelled, *unlabelled])
        return corpus, {
            part: inputs.split.select(articles, part, inputs.languages) for part in PARTS
        }
    read_options = replace(inputs.build_read_options(task), require_parts=True)
    versions = list(iter_articles(data, read_options))
    read_options.diagnostics.raise_on_errors()
    name = get_corpus_name(data)
    unique_articles: dict[object, Article] = {}
    final_versions = select_final_versions(versions, name)
    for article in sorted(final_versions, key=lambda article: article.gold is None):
        key = article.language, article.id, article.text, article.part
        unique_articles.setdefault(key, article)
    corpus = require_articles(Corpus(list(unique_articles.values()), task, name), read_options)
    return corpus, {part: [article for article in corpus if article.part == part] for part in PARTS}


def _build_kits(
    plans: Sequence[KitPlan], articles_by_part: ArticlesByPart, task: Task, seed: int
) -> tuple[dict[KitPlan, Files], BaselineScores]:
    """Return the files of each kit, and the scores of the baselines that may be published."""
    train = Corpus(articles_by_part["train"], task)
    corpora = {
        part: Corpus(remove_gold(articles), task)
        for part, articles in articles_by_part.items()
        if part != "train"
    }
    baselines = build_baselines(train, corpora, seed, partial(_run_recipe, train, corpora, seed))
    baseline_scores = {}
    for part in corpora:
        if part == "dev" or FINAL_KIT in plans:
            reference = build_reference(articles_by_part[part], task)
            baseline_scores[part] = {
                name: score_baseline(uploads[part], reference)
                for name, uploads in baselines.items()
            }
    kits = {}
    for plan in plans:
        kit_articles = {
            part: articles for part, articles in articles_by_part.items() if part in plan.text_parts
        }
        languages = {part: list(group_by_language(kit_articles[part])) for part in kit_articles}
        tables = render_kit_tables(kit_articles, baseline_scores)
        files = build_kit_files(plan, kit_articles, task, baselines)
        files["README.md"] = render_readme(task, languages, plan.gold_parts, tables)
        kits[plan] = add_checksums(files)
    return kits, baseline_scores


def _run_recipe(
    train_corpus: Corpus, corpora: Mapping[str, Corpus], seed: int, recipe: str
) -> dict[str, Files]:
    """Return the upload of `recipe` for each of `corpora`, made as a participant would."""
    from checkthat.workflows.submit import submit
    from checkthat.workflows.train import train

    task, uploads = train_corpus.task, {}
    with TemporaryDirectory() as directory, suspend_transaction(), _suppress_warnings():
        model = Path(directory, "model")
        train(train_corpus, model, recipe=recipe, settings={"seed": seed}, task=task)
        for part, corpus in corpora.items():
            submit(model, corpus, Path(directory, part), part=part)
            filenames = get_run_filenames(task, corpus.languages).values()
            uploads[part] = {name: Path(directory, part, name).read_bytes() for name in filenames}
    return uploads


@contextmanager
def _suppress_warnings() -> Iterator[None]:
    logger = logging.getLogger("checkthat")
    previous_level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(previous_level)
