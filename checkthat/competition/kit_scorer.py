"""Validate and score an upload as the competition does."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from checkthat.competition.ranking import accept_upload, evaluate_upload, get_leaderboard_scores
from checkthat.competition.reference_data import TASK_FILENAME, read_reference
from checkthat.core.diagnostics import Diagnostics
from checkthat.core.errors import CheckThatError
from checkthat.core.text import escape_control_characters
from checkthat.formats.discovery import discover_files
from checkthat.formats.loader import load_runs


def score_upload(upload_path: Path, reference_directory: Path, gold_path: Path | None) -> str:
    """Return the scores of an upload as text or, without gold, the languages that are valid."""
    reference = read_reference(reference_directory)
    if gold_path:
        diagnostics = Diagnostics()
        builders = load_runs(discover_files(gold_path), reference.task)
        gold = replace(reference, gold={}).match_runs(builders, diagnostics, require_all_keys=False)
        diagnostics.raise_on_errors()
        reference = replace(reference, gold=gold)
    runs = accept_upload([upload_path], reference)
    if not reference.gold:
        return f"valid for the {reference_directory.name} part: {', '.join(runs)}\n"
    scores = get_leaderboard_scores(evaluate_upload(runs, reference).to_json())
    return "".join(f"{key}: {score:.5f}\n" for key, score in scores.items())


def main() -> None:
    """Run `scorer/score.py` of a kit. The reference of each part is in a directory beside it."""
    scorer_directory = Path(sys.argv[0]).resolve().parent
    parts = sorted(path.parent.name for path in scorer_directory.glob(f"*/{TASK_FILENAME}"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-p", "--pred_file_path", type=Path, required=True, help="a file, directory or zip"
    )
    parser.add_argument(
        "-g", "--gold_file_path", type=Path, help="the gold of the part, if the kit lacks it"
    )
    parser.add_argument("--part", choices=parts, default=parts[0], help=f"default: {parts[0]}")
    arguments = parser.parse_args()
    try:
        output = score_upload(
            arguments.pred_file_path, scorer_directory / arguments.part, arguments.gold_file_path
        )
    except CheckThatError as error:
        sys.exit(f"Refused: {escape_control_characters(str(error))}")
    sys.stdout.write(output)
