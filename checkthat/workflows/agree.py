"""The `agree` command: measure inter-annotator agreement, and merge annotations by vote."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Unpack

from checkthat.annotation.agreement import measure_agreement
from checkthat.annotation.annotators import CURATOR, group_versions
from checkthat.annotation.merging import VotedArticle, merge_annotations
from checkthat.annotation.open_cases import OPEN_CASES_COLUMN, count_open_cases
from checkthat.annotation.voting import Verdict
from checkthat.core.atomic_write import check_output_files, write_output_file
from checkthat.core.errors import CheckThatError, UsageError, format_list, format_option
from checkthat.core.files import StrPath
from checkthat.core.records import Article
from checkthat.core.tasks import Task
from checkthat.corpus.corpus import Corpus, read_corpus
from checkthat.corpus.discovery import extract_paths
from checkthat.corpus.formats.label_studio import build_labelling_config, build_prediction_task
from checkthat.corpus.options import CorpusReadOptions
from checkthat.formats.tables import is_dataframe, serialize_table
from checkthat.reports.builders.agreement import build_agreement_report
from checkthat.reports.report import Report
from checkthat.scoring.bootstrap import resolve_draws
from checkthat.workflows.convert import convert
from checkthat.workflows.shared.inputs import Inputs, normalize_corpora
from checkthat.workflows.shared.options import (
    CorpusOptions,
    DrawsOption,
    ForceOption,
    Option,
    SeedOption,
    command,
    make_argument,
)

_CURATOR_NAME_PATTERN = re.compile(r"(?<![a-z])curat(ed|ion|or)(?![a-z])", re.IGNORECASE)
_SUFFIXES_WITH_COLUMNS = (".jsonl", ".ndjson", ".json", ".csv", ".parquet")


@command
def agree(
    data: Annotated[
        Any, make_argument("DATA", "Annotators' exports, or a directory of them.", repeatable=True)
    ],
    output: Annotated[StrPath | None, Option("FILE", "Write the merged gold here.", Path)] = None,
    *,
    page: Annotated[
        StrPath | None, Option("FILE", "Write an HTML page of the cases in their texts.", Path)
    ] = None,
    curate: Annotated[
        StrPath | None,
        Option("FILE", "Write the open cases as Label Studio tasks, with a config.", Path),
    ] = None,
    curated: Annotated[
        Any, Option("FILE", "The curator's export, which overrides the vote on its articles.")
    ] = None,
    draws: DrawsOption = None,
    seed: SeedOption = 0,
    force: ForceOption = False,
    **options: Unpack[CorpusOptions],
) -> Report:
    """Measure the agreement between annotators, and merge their annotations by vote.

    A case is kept if more than half of its article's annotators marked it. A tie is an open case,
    and stays marked in the gold until `curated` holds a version of its article.

    >>> agree(["anna.json", "ben.json"], "gold.jsonl")["alpha"]
    """
    if output and Path(output).suffix.lower() == ".html" and not page:
        output, page = None, output
    draws = resolve_draws(draws)
    inputs, data = Inputs(options), normalize_corpora(data)
    task = inputs.resolve_task(data=data)
    read_options = inputs.build_read_options(task, keep_annotators=True, annotator_from_path=True)
    curated_paths = frozenset(path.resolve() for path in extract_paths(curated))
    corpus = _read_annotations(data, replace(read_options, excluded_paths=curated_paths))
    _reject_undeclared_curator(corpus)
    articles = list(corpus)
    if curated is not None:
        curator_options = inputs.build_read_options(task, keep_annotators=True)
        articles = _add_curated_versions(articles, read_corpus(curated, curator_options))
    config_path = curate and Path(curate).with_suffix(".xml")
    output_paths = [Path(path) for path in (output, page, curate, config_path) if path]
    if len({path.resolve() for path in output_paths}) < len(output_paths):
        raise UsageError(f"expected distinct output paths; got {', '.join(map(str, output_paths))}")
    check_output_files([path for path in output_paths if path.suffix], force)

    merged = merge_annotations(articles, task)
    if not merged.voted_articles:
        annotators = {article.annotator or "" for article in corpus if article.gold is not None}
        raise CheckThatError(
            f"{corpus.name}: expected a text with {task.name} labels from 2 annotators; found the"
            f" annotators [{format_list(sorted(annotators - {''}))}]. Pass one file or directory"
            ' per annotator, or records with an "annotator" key; their texts must be identical'
        )
    undecided = [voted for voted in merged.voted_articles if voted.open_cases]
    if output and undecided and Path(output).suffix.lower() not in _SUFFIXES_WITH_COLUMNS:
        raise UsageError(
            f"{output} cannot store the column {OPEN_CASES_COLUMN}, which marks the undecided"
            f" articles; write a .jsonl file, or decide them with {format_option('curated')}"
        )
    agreement = measure_agreement(merged.voted_articles, task, draws, seed)
    report = build_agreement_report(merged, agreement, task, output)
    if output:
        convert(Corpus(merged.gold, task), output, task=task, force=force)
    if page:
        write_output_file(Path(page), report.render("html").encode(), force)
    if curate:
        _write_curation_tasks(Path(curate), undecided, task, force)
    return report


def _read_annotations(data: object, options: CorpusReadOptions) -> Corpus:
    """Read all versions. An in-memory corpus without annotators is named by its key or position."""
    if isinstance(data, list | tuple) and all(
        isinstance(source, Corpus) or is_dataframe(source) for source in data
    ):
        data = {f"annotator {number}": source for number, source in enumerate(data, 1)}
    if not isinstance(data, Mapping):
        return read_corpus(data, options)
    articles = [
        replace(article, annotator=article.annotator or str(name))
        for name, source in data.items()
        for article in read_corpus(source, options)
    ]
    return Corpus(articles, options.task)


def _reject_undeclared_curator(corpus: Corpus) -> None:
    """Raise `UsageError` if a curator's export would be counted as one more annotator."""
    for article in corpus:
        if article.annotator == CURATOR or article.gold is None:
            continue
        if count_open_cases(article):
            evidence = f"has the column {OPEN_CASES_COLUMN}"
        elif _CURATOR_NAME_PATTERN.search(article.annotator or ""):
            evidence = "has a curator's name"
        else:
            continue
        raise UsageError(
            f"the annotator {article.annotator!r} {evidence}, and would inflate the agreement;"
            f" pass a curator's export with {format_option('curated')}, not among the annotators'"
        )


def _add_curated_versions(articles: Sequence[Article], curated: Corpus) -> list[Article]:
    """Return `articles` with the curator's version of each article that `curated` labels."""
    final_versions = []
    for versions in group_versions(article for article in curated if article.gold is not None):
        versions = [version for version in versions if version.annotator == CURATOR] or versions
        if len({frozenset(row[1:] for row in version.gold or ()) for version in versions}) > 1:
            raise CheckThatError(
                f"{curated.name}: expected one version of article {versions[0].id}; got different"
                f" ones from {format_list(str(version.annotator) for version in versions)}"
            )
        final_versions.append(replace(versions[0], annotator=CURATOR))
    if not final_versions:
        raise CheckThatError(
            f"{curated.name}: has no {curated.task.name} annotations; expected the curator's export"
        )
    curated_texts = {version.text.rstrip() for version in final_versions}
    known_texts = {article.text.rstrip() for article in articles}
    unknown_ids = [
        version.id for version in final_versions if version.text.rstrip() not in known_texts
    ]
    if unknown_ids:
        raise CheckThatError(
            f"{curated.name}: no annotator has the text of the articles {format_list(unknown_ids)};"
            " expected texts identical to the annotators'"
        )
    return final_versions + [
        article
        for article in articles
        if article.annotator != CURATOR or article.text.rstrip() not in curated_texts
    ]


def _write_curation_tasks(
    path: Path, undecided: Sequence[VotedArticle], task: Task, force: bool
) -> None:
    """Write Label Studio tasks with the kept and open cases and their votes, and a config."""
    entries = []
    for voted in undecided:
        cases = [case for case in voted.cases if case.verdict != Verdict.OUTVOTED]
        rows = tuple(
            case.row._replace(score=len(case.votes) / case.annotator_count) for case in cases
        )
        comments = [f"{case.verdict}: {voted.describe_votes(case)}" for case in cases]
        entries.append(build_prediction_task(replace(voted.article, gold=rows), task, comments))
    write_output_file(path, serialize_table(entries, ".json"), force)
    config = build_labelling_config(task, show_open_cases=True)
    write_output_file(path.with_suffix(".xml"), config, force)
