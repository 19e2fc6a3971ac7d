"""The files of a Codabench competition bundle."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, time
from pathlib import Path
from typing import Any

from checkthat.competition.codabench import program
from checkthat.competition.kit_documents import render_submission_instructions
from checkthat.competition.phases import ScheduledPhase
from checkthat.competition.reference_data import serialize_reference
from checkthat.competition.standalone import PYTHON_VERSION_TEXT, build_standalone_program
from checkthat.core.archives import ZipArchive, build_zip
from checkthat.core.errors import CheckThatError, quote_value
from checkthat.core.files import encode_json
from checkthat.core.languages import LANGUAGE_NAMES, UNKNOWN_LANGUAGE
from checkthat.submission.reference import Reference

DOCKER_IMAGE = f"python:{PYTHON_VERSION_TEXT}-slim"
STARTING_KIT_FILENAME = "starting_kit.zip"
DEFAULT_TERMS = (
    "# Terms\n\nBy taking part you agree that your scores are shown on the leaderboard.\n"
)

_PROGRAM_COMMAND = b"command: python3 $program/score.py $input $output\n"


def set_default_start(phases: Sequence[ScheduledPhase]) -> list[ScheduledPhase]:
    """Open the first of `phases` today if it has no start, which Codabench requires."""
    first = phases[0]
    if first.start:
        return list(phases)
    today = datetime.combine(datetime.now(UTC), time.min, UTC)
    if first.end and first.end <= today:
        raise CheckThatError(
            f"phase {quote_value(first.name)} needs a start, because it ended at"
            f" {first.end.isoformat()}"
        )
    return [first._replace(start=today), *phases[1:]]


def build_bundle_files(
    phases: Sequence[ScheduledPhase],
    references: Sequence[Reference],
    *,
    title: str,
    terms: str,
    kit_files: Mapping[str, bytes],
) -> dict[str, bytes]:
    """Return the files of a bundle, by relative path. `references` has the gold of each phase.

    `kit_files` is the starting kit of the first phase. Later phases get none, because Codabench
    lets participants download the kit of every phase from the first day on.
    """
    languages = sorted({language for reference in references for language in reference.gold})
    competition = _build_competition(title, phases, languages)
    files = {
        "logo.png": Path(__file__).with_name("logo.png").read_bytes(),
        "terms.md": terms.encode(),
        "overview.md": render_submission_instructions(references[0].task, languages).encode(),
    }
    if kit_files:
        competition["phases"][0]["starting_kit"] = STARTING_KIT_FILENAME
        files[STARTING_KIT_FILENAME] = build_zip(kit_files)
    files["competition.yaml"] = encode_json(competition)  # JSON is valid YAML

    program_files = build_standalone_program(program.__name__)
    program_files["metadata.yaml"] = _PROGRAM_COMMAND
    program_files["metadata"] = _PROGRAM_COMMAND  # the filename that CodaLab reads
    files |= {f"scoring_program/{name}": data for name, data in program_files.items()}

    for index, (phase, reference) in enumerate(zip(phases, references, strict=True)):
        visibility = {"hide_scores": phase.hide_scores, "end": format_time(phase.end)}
        phase_files = serialize_reference(reference)
        phase_files[program.PHASE_FILENAME] = encode_json(visibility)
        directory = _get_reference_directory(index)
        files |= {f"{directory}/{name}": data for name, data in phase_files.items()}
    return files


def read_starting_kit(bundle_zip: bytes) -> dict[str, bytes]:
    """Return the files that participants can download from the bundle `bundle_zip`."""
    with ZipArchive(bundle_zip) as bundle, ZipArchive(bundle.read(STARTING_KIT_FILENAME)) as kit:
        return {name: kit.read(name) for name in kit.sizes}


def format_time(timestamp: datetime | None) -> str | None:
    """Return `timestamp` in ISO format, or None for None."""
    return timestamp.isoformat() if timestamp else None


def _get_reference_directory(phase_index: int) -> str:
    return f"reference_data_{phase_index}" if phase_index else "reference_data"


def _build_competition(
    title: str, phases: Sequence[ScheduledPhase], languages: Sequence[str]
) -> dict[str, Any]:
    """Return the content of `competition.yaml`, with one Codabench task for each phase."""
    return {
        "version": 2,
        "title": title,
        "description": title,
        "image": "logo.png",
        "terms": "terms.md",
        "docker_image": DOCKER_IMAGE,
        "enable_detailed_results": True,
        "pages": [{"title": "Overview", "file": "overview.md"}],
        "tasks": [
            {
                "index": index,
                "name": f"{title}: {phase.name}",
                "description": f"{title}: {phase.name}",
                "scoring_program": "scoring_program",
                "reference_data": _get_reference_directory(index),
            }
            for index, phase in enumerate(phases)
        ],
        "phases": [
            {
                "index": index,
                "name": phase.name,
                "start": format_time(phase.start),
                "end": format_time(phase.end),
                "max_submissions_per_day": phase.uploads_per_day,
                "max_submissions": phase.uploads,
                "hide_output": phase.hide_scores,
                "tasks": [index],
            }
            for index, phase in enumerate(phases)
        ],
        "leaderboards": [
            {
                "title": "Results",
                "key": "results",
                # A failed submission gets no scores, so this shows the last accepted upload.
                "submission_rule": "Force_Last",
                "columns": _build_columns(languages),
            }
        ],
    }


def _build_columns(languages: Sequence[str]) -> list[dict[str, Any]]:
    """Return the leaderboard columns. Codabench ranks by the first."""
    titles = {"mean": "Mean F1", "pooled": "Pooled F1"} if len(languages) > 1 else {}
    for language in languages:
        name = LANGUAGE_NAMES.get(language, language)
        titles[language] = "F1" if language == UNKNOWN_LANGUAGE else f"{name} F1"
    return [
        {"title": title, "key": f"f1_{key}", "index": index, "sorting": "desc", "precision": 4}
        for index, (key, title) in enumerate(titles.items())
    ]
