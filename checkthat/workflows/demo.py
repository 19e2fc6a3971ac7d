"""`demo`: run the whole pipeline on the built-in sample corpus."""

import logging
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from checkthat.core.atomic_write import suspend_transaction
from checkthat.core.errors import format_option
from checkthat.core.files import StrPath
from checkthat.core.output_directory import OutputDirectory
from checkthat.core.tasks import Task
from checkthat.corpus.corpus import Corpus
from checkthat.models.architectures.tagger import TaggerRecipe
from checkthat.models.detection import CARD_FILE
from checkthat.models.registry import load_recipe
from checkthat.reports.report import Report
from checkthat.submission.manifest import MANIFEST_FILENAME
from checkthat.workflows.explain import explain
from checkthat.workflows.score import score
from checkthat.workflows.shared.options import (
    EncoderOption,
    ForceOption,
    OptionalOutputOption,
    TaskOption,
    command,
)
from checkthat.workflows.shared.report_options import check_report_options
from checkthat.workflows.split import split
from checkthat.workflows.submit import submit
from checkthat.workflows.train import train

log = logging.getLogger(__name__)

SAMPLE_CORPUS = Path(__file__).with_name("sample.jsonl")
HELD_OUT_LANGUAGE = "bg"

_SPLIT_FILE = "split.json"
_PAGE_FILE = "explain.html"
_MODEL_DIRECTORY = "model"
_UPLOAD_DIRECTORY = "submission"
_RECIPE = "small"
_TAGGER_SETTINGS = {"epochs": 20, "batch_tokens": 384, "checks": 4, "head_learning_rate": 3e-3}


@command
def demo(
    output: OptionalOutputOption = None,
    *,
    task: TaskOption = None,
    encoder: EncoderOption = None,
    force: ForceOption = False,
) -> Report:
    """Split, train, submit, score and explain on a sample corpus, with Bulgarian held out.

    The files are kept only if an output directory is given.
    """
    copies = _check_output(Path(output), force) if output else []
    with TemporaryDirectory() as name:
        work_directory = Path(name)
        with suspend_transaction():
            report = _run_pipeline(work_directory, task, encoder)
        for destination, subdirectory in copies:
            with destination.stage_files() as staging_directory:
                for path in (work_directory / subdirectory).iterdir():
                    if subdirectory or path.is_file():
                        path.copy_into(staging_directory)
    output_note = f"The model, the submission and {_PAGE_FILE} are in {output}."
    if not output:
        output_note = f"Pass {format_option('output', 'DIR')} to keep the model, upload and page."
    sample_note = (
        "The sample is invented news, written and labelled by a language model."
        " Its scores are not a benchmark."
    )
    return replace(report, notes=[*report.notes, sample_note, output_note])


def _check_output(directory: Path, force: bool) -> list[tuple[OutputDirectory, str]]:
    """Check the three results in `directory`, and return each with its subdirectory name."""
    listing_files = {_MODEL_DIRECTORY: CARD_FILE, _UPLOAD_DIRECTORY: MANIFEST_FILENAME}
    return [
        (OutputDirectory(directory, "demo", force, [_SPLIT_FILE, _PAGE_FILE]), ""),
        *(
            (OutputDirectory(directory / name, listing_file, force), name)
            for name, listing_file in listing_files.items()
        ),
    ]


def _run_pipeline(directory: Path, task: TaskOption, encoder: StrPath | None) -> Report:
    """Run all steps in `directory`, and return the report of `score`."""
    split_path = directory / _SPLIT_FILE
    model_path, upload_path = directory / _MODEL_DIRECTORY, directory / _UPLOAD_DIRECTORY
    settings: dict[str, Any] = {"int8": False}
    if isinstance(load_recipe(_RECIPE, Task.read(task or "spans")), TaggerRecipe):
        settings |= _TAGGER_SETTINGS

    def score_run(run: object) -> Report:
        return score(SAMPLE_CORPUS, run, task=task, split=split_path)

    log.info("1/4 split the sample, holding out %s", HELD_OUT_LANGUAGE)
    split(
        SAMPLE_CORPUS,
        split_path,
        hold_out=HELD_OUT_LANGUAGE,
        task=task,
        dev_share=0.2,
        test_share=0.2,
    )
    check_report_options(
        lambda: score_run(Corpus.read(SAMPLE_CORPUS, task=task).select(split=split_path).gold())
    )
    log.info("2/4 train (the first run downloads the encoder: about 500 MB)")
    train(
        SAMPLE_CORPUS,
        model_path,
        recipe=_RECIPE,
        task=task,
        encoder=encoder,
        settings=settings,
        split=split_path,
    )
    log.info("3/4 submit: predict, fit under the size limit and validate")
    submit(model_path, SAMPLE_CORPUS, upload_path, split=split_path)
    log.info("4/4 score and explain")
    explain(SAMPLE_CORPUS, upload_path, task=task, split=split_path, output=directory / _PAGE_FILE)
    return score_run(upload_path)
