"""The `submit` command: turn a model or a run into a valid upload for the test articles."""

import logging
import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Unpack

from checkthat.core.diagnostics import Diagnostics
from checkthat.core.errors import CheckThatError, UsageError, format_count, format_option
from checkthat.core.files import encode_json, hash_directory
from checkthat.core.records import Thresholds, build_article_index
from checkthat.core.run import Run, Runs
from checkthat.core.tasks import Task
from checkthat.corpus.corpus import Corpus
from checkthat.corpus.discovery import find_declared_task
from checkthat.formats.discovery import RunSource
from checkthat.formats.loader import load_runs
from checkthat.formats.run_filenames import get_run_filenames
from checkthat.inference import distributed
from checkthat.models.detection import CARD_FILE, is_model
from checkthat.models.model import Model, load, load_card
from checkthat.reports.builders.fit import build_fit_notes, build_fit_table
from checkthat.reports.report import Report
from checkthat.submission.manifest import (
    MANIFEST_FILENAME,
    ZIP_FILENAME,
    build_file_entry,
    build_manifest,
    build_zips,
    get_zip_path,
)
from checkthat.submission.reference import Reference
from checkthat.submission.size_limit import FittedRun, fit_to_size_limit
from checkthat.submission.validation import attach_articles, complete_runs, validate_upload
from checkthat.workflows.predict import adapt_run_thresholds
from checkthat.workflows.shared.gold import load_run_and_articles, suggest_remedies
from checkthat.workflows.shared.inputs import Inputs
from checkthat.workflows.shared.options import (
    AdaptOption,
    CorpusArgument,
    ForceOption,
    Int8Option,
    LabelMapOption,
    LenientOption,
    MaxBytesOption,
    OutputOption,
    SelectionOptions,
    command,
    make_argument,
)
from checkthat.workflows.shared.outputs import open_run_directory
from checkthat.workflows.shared.report_options import check_report_options

log = logging.getLogger(__name__)


class _Predictions(NamedTuple):
    """Runs with their articles, the manifest's keys on their origin, and threshold factors."""

    runs: Runs
    provenance: Mapping[str, Any]
    threshold_factors: Mapping[str, float]


@command
def submit(
    model: Annotated[
        Any, make_argument("MODEL|RUN", "A model; or a run: rows, quotes, a table or scores.")
    ],
    data: CorpusArgument,
    output: OutputOption,
    *,
    adapt: AdaptOption = True,
    int8: Int8Option = True,
    max_bytes: MaxBytesOption = None,
    lenient: LenientOption = False,
    label_map: LabelMapOption = None,
    force: ForceOption = False,
    **options: Unpack[SelectionOptions],
) -> Report:
    """Write a valid upload within the size limit: a file per language, a zip and a manifest.

    A model predicts the test part of `data`, or the dev part of a development phase's kit. A run
    is matched to the part that has its ids, its quotes are located, and its stored thresholds are
    applied.

    >>> submit("model", "checkthat24", "upload")
    >>> submit("answers.jsonl", "checkthat24", "upload", lenient=True)
    """
    output_path = Path(output)
    if output_path.suffix.lower() == ".zip" and not output_path.is_dir():
        raise UsageError(
            f"expected {format_option('output')} to be a directory, into which {ZIP_FILENAME} is"
            f" written; got {output}"
        )
    predictions = None
    if is_model(model):
        inputs = Inputs({**options, "part": options.get("part") or "test"})
        card = load_card(model)
        task = card.adapt_to_task(inputs.resolve_upload_task(data, card.task)).task
        articles = _load_articles(inputs, data, task, is_part_given=bool(options.get("part")))
    else:
        run_options = {**options, "articles": data, "lenient": lenient, "label_map": label_map}
        predictions, articles = _load_run(model, Inputs(run_options))
        task = predictions.runs.task
    max_bytes = max_bytes or task.max_bytes
    filenames = get_run_filenames(task, predictions.runs if predictions else articles.languages)
    output_names = {*filenames.values(), *map(get_zip_path, filenames.values()), MANIFEST_FILENAME}
    directory = open_run_directory(output_path, MANIFEST_FILENAME, force, output_names)
    placeholder = FittedRun(Run(task), b"", Thresholds(), 0, 0)
    check_report_options(
        lambda: Report("", {}, [build_fit_table(dict.fromkeys(filenames, placeholder), max_bytes)])
    )
    if not predictions:
        predictions = _predict(load(model, task=task, int8=int8), articles, max_bytes, adapt)

    runs, provenance, factors = predictions
    fits = {
        language: fit_to_size_limit(run, run.thresholds or Thresholds(), max_bytes)
        for language, run in runs.items()
    }
    _validate_files(fits, filenames, articles, replace(task, max_bytes=max_bytes))
    files = {filenames[language]: fitted.data for language, fitted in fits.items()}
    zips = build_zips(files)
    file_entries = {
        language: build_file_entry(filenames[language], fitted, factors.get(language, 1.0))
        for language, fitted in fits.items()
    }
    manifest = build_manifest(task.name, provenance, file_entries, zips)
    files |= {**zips, MANIFEST_FILENAME: encode_json(manifest)}
    distributed.run_on_main_process(lambda: directory.write_files(files))

    notes = build_fit_notes(fits) + _build_notes(predictions, fits)
    file_count = format_count(len(fits), "valid file")
    title = f"{output}: {file_count}, {MANIFEST_FILENAME} and {', '.join(zips)}"
    return Report(title, manifest, [build_fit_table(fits, max_bytes)], notes)


def _load_articles(inputs: Inputs, data: object, task: Task, *, is_part_given: bool) -> Corpus:
    """Return the articles of `inputs.part`, or the dev part of a development phase's kit."""
    phases = (find_declared_task(data) or task).phases
    if not is_part_given and any(phase.part == "dev" for phase in phases):
        articles = inputs.replace(part=None).load_test_set(data, task)
        if list(articles.parts) in (["dev"], ["test"]):
            return articles
    return inputs.load_test_set(data, task)


def _predict(model: Model, articles: Corpus, max_bytes: int | None, adapt: bool) -> _Predictions:
    runs = attach_articles(model.predict(articles, max_bytes), articles)
    factors: dict[str, float] = {}
    if adapt:
        runs, factors = adapt_run_thresholds(model, runs)
    digests = {**model.card.sha256, **hash_directory(model.directory, [CARD_FILE])}
    provenance = {
        "model": {"name": Path(model.name).resolve().name, "sha256": digests},
        "recipe": asdict(model.card.recipe),
    }
    return _Predictions(runs, provenance, factors)


def _load_run(source: object, inputs: Inputs) -> tuple[_Predictions, Corpus]:
    """Return the run in `source`, completed for upload, and the articles that it is for."""
    run_builders, reference, articles = load_run_and_articles(inputs, source)
    task, diagnostics = reference.task, Diagnostics()
    runs = reference.match_runs(run_builders, diagnostics)
    if task.multilabel:
        diagnostics.discard_code("missing-row")  # `complete_runs` adds them.
    diagnostics.raise_on_errors(hints=suggest_remedies(run_builders))
    name = Path(source).resolve().name if isinstance(source, str | os.PathLike) else "the run"
    if not runs or runs.keys() - set(articles.languages):
        raise CheckThatError(
            f"{name}: expected rows in the articles' languages ({', '.join(articles.languages)});"
            f" got {', '.join(runs) or 'none'}. Select some with {format_option('languages')}"
        )
    if missing_languages := ", ".join(sorted(set(articles.languages) - runs.keys())):
        log.warning("%s has no rows in %s, so the upload has no such file", name, missing_languages)
    if task.multilabel and any(run.scored and not run.thresholds for run in runs.values()):
        log.warning("%s stores no thresholds, so they start at 0; `checkthat fit` tunes them", name)
    digests = {language: sha256(run.to_bytes()).hexdigest() for language, run in runs.items()}
    completed_runs = attach_articles(complete_runs(runs, reference), articles)
    return _Predictions(completed_runs, {"run": {"name": name, "sha256": digests}}, {}), articles


def _validate_files(
    fits: Mapping[str, FittedRun], filenames: Mapping[str, str], articles: Corpus, task: Task
) -> None:
    """Parse the serialized files again, and raise if they would be rejected as an upload."""
    sources = [
        RunSource(filenames[language], language, fitted.data) for language, fitted in fits.items()
    ]
    reference = Reference(task, article_index=build_article_index(articles, task))
    diagnostics = Diagnostics()
    validate_upload(load_runs(sources, task), reference, diagnostics)
    diagnostics.raise_on_errors(strict=True)


def _build_notes(predictions: _Predictions, fits: Mapping[str, FittedRun]) -> list[str]:
    notes, runs = [], predictions.runs
    if invalid_count := sum(len(run.invalid_rows) for run in runs.values()):
        notes.append(f"Dropped {format_count(invalid_count, 'invalid row')}.")
    if any(
        fits[language].dropped_for_size_count and not runs[language].has_scores for language in fits
    ):
        notes.append(
            "The run has no scores, so the rows of its last articles were dropped to fit the limit;"
            " with a score column, the least certain rows are dropped."
        )
    changes = [
        f"{language} × {factor:.2f}"
        for language, factor in predictions.threshold_factors.items()
        if factor != 1
    ]
    if changes:
        notes.append(f"Thresholds adapted to these texts: {', '.join(changes)}.")
    return notes
