"""`align train` and `align score`: train and evaluate word aligners on XL-WA."""

from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Unpack

from checkthat.augment.alignment import (
    AlignedPairs,
    Aligner,
    compute_alignment_error_rate,
    compute_exact_match,
    read_xlwa,
)
from checkthat.core.dependencies import report_missing_dependencies
from checkthat.core.errors import CheckThatError
from checkthat.core.filename_metadata import infer_language, parse_language_name
from checkthat.core.files import StrPath
from checkthat.core.languages import parse_languages
from checkthat.core.output_directory import OutputDirectory
from checkthat.core.records import PARTS
from checkthat.models.registry import convert_settings
from checkthat.reports.report import Report
from checkthat.reports.table import Table
from checkthat.workflows.shared.options import (
    AlignerOption,
    LanguagesOption,
    Option,
    OutputOption,
    TrainerOptions,
    command,
)
from checkthat.workflows.shared.report_options import check_report_options

_XlWaArgument = Annotated[
    StrPath, Option("DATA", "XL-WA's directory, or one language's.", Path, positional=True)
]
_Part = Annotated[str, Option("PART", "train, dev or test, the default.", choices=PARTS)]


@report_missing_dependencies()
def load_aligner(name: StrPath | None) -> Aligner:
    """Load a directory that `align train` wrote, or an encoder for the similarity aligner."""
    from checkthat.augment import qa_aligner, similarity

    if name and Path(name, qa_aligner.CARD_FILE).exists():
        return qa_aligner.QaAligner.load(Path(name))
    return similarity.SimilarityAligner(str(name or similarity.DEFAULT_ENCODER))


def _read_part(data: Path, part: str, languages: LanguagesOption) -> dict[str, AlignedPairs]:
    """Read `part` by language from XL-WA's directory, one language's directory, or one file."""
    paths = [data] if data.is_file() else [*data.glob(f"{part}.tsv"), *data.glob(f"*/{part}.tsv")]
    files = {
        parse_language_name(path.resolve().parent.name) or infer_language(path): path
        for path in sorted(paths)
    }
    requested = parse_languages(languages) or files
    if not files or set(requested) - set(files):
        missing = ", ".join(sorted(set(requested) - set(files))) or "any language"
        raise CheckThatError(f"{data}: expected <language>/{part}.tsv; found none for {missing}")
    return {language: read_xlwa(files[language]) for language in requested}


@command
def align_score(
    data: _XlWaArgument,
    *,
    aligner: AlignerOption = None,
    languages: LanguagesOption = None,
    part: _Part = "test",
) -> Report:
    """Report an aligner's alignment error rate and exact match, per language."""
    gold = _read_part(Path(data), part, languages)
    model, scores = load_aligner(aligner), {}
    for language, aligned_pairs in gold.items():
        predicted = model.align_words([pair for pair, _ in aligned_pairs])
        scores[language] = {
            "aer": compute_alignment_error_rate((links for _, links in aligned_pairs), predicted),
            "exact": compute_exact_match(aligned_pairs, predicted),
            "sentences": len(aligned_pairs),
            "skipped": predicted.count(None),
        }
    mean = {key: fmean(values[key] for values in scores.values()) for key in ("aer", "exact")}
    rows: list[list[Any]] = [[language, *values.values()] for language, values in scores.items()]
    rows.append(["mean", *mean.values(), None, None])
    return Report(
        f"alignment: AER {mean['aer']:.4f}, Exact {mean['exact']:.4f}",
        {"aligner": aligner and str(aligner), "mean": mean, "by_language": scores},
        [Table("By language", ("language", "AER", "Exact", "sentences", "too long"), rows)],
    )


@command
@report_missing_dependencies()
def align_train(
    data: _XlWaArgument,
    output: OutputOption,
    *,
    languages: LanguagesOption = None,
    **options: Unpack[TrainerOptions],
) -> Report:
    """Train the question-answering aligner on `train.tsv`, selecting its epoch on `dev.tsv`."""
    from checkthat.augment import qa_aligner

    resume, force = bool(options.get("resume")), bool(options.get("force"))
    OutputDirectory(Path(output), qa_aligner.CARD_FILE, force)
    if not Path(data).is_dir():
        raise CheckThatError(f"{data}: expected a directory with train.tsv and dev.tsv")
    settings = dict(options.get("settings") or {})
    if encoder := options.get("encoder"):
        settings.setdefault("encoder", str(encoder))
    recipe = convert_settings(qa_aligner.AlignerRecipe, settings, "the aligner's recipe")
    train, dev = (
        list(chain.from_iterable(_read_part(Path(data), part, languages).values()))
        for part in ("train", "dev")
    )
    check_report_options(lambda: _build_training_report(output, [0.0]))
    progress = qa_aligner.train_aligner(
        train, dev, recipe, Path(output), resume=resume, force=force
    )
    return _build_training_report(output, progress.scores)


def _build_training_report(output: StrPath, scores: list[float]) -> Report:
    return Report(
        f"{output}: trained; dev Exact {max(scores):.4f}",
        {"aligner": str(output), "dev_exact": scores},
        [Table("Epochs", ("epoch", "dev Exact"), list(enumerate(scores, 1)))],
    )
