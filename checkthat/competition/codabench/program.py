"""The scoring program that a Codabench worker runs as `python3 score.py INPUT OUTPUT`.

Participants can see its output and its page, so both contain aggregate scores only.
"""

import sys
from collections.abc import Mapping
from datetime import UTC, datetime
from html import escape
from pathlib import Path
from typing import Any

from checkthat.competition.ranking import accept_upload, evaluate_upload, get_leaderboard_scores
from checkthat.competition.reference_data import read_reference
from checkthat.core.atomic_write import write_state_file
from checkthat.core.errors import CheckThatError
from checkthat.core.files import encode_json, read_json
from checkthat.core.text import escape_control_characters

PHASE_FILENAME = "phase.json"

_PAGE_HEAD = '<!doctype html><meta charset="utf-8"><title>Scores</title>\n'


def score_upload(input_directory: Path, output_directory: Path) -> str:
    """Score `res/` against `ref/` in `input_directory`, and return the text for the participant.

    The files that the worker collects are written to `output_directory`.
    """
    reference = read_reference(input_directory / "ref")
    runs = accept_upload([input_directory / "res"], reference)
    all_scores = evaluate_upload(runs, reference).to_json()
    scores = get_leaderboard_scores(all_scores)
    if _are_scores_hidden(read_json(input_directory / "ref" / PHASE_FILENAME)):
        # Codabench shows a team each score that has a leaderboard column, even with hide_output.
        # It ignores other keys, which organisers can still read in the output files.
        scores = {f"hidden_{key}": score for key, score in scores.items()}
        message = "Accepted. Scores are hidden in this phase.\n"
        page = f"{_PAGE_HEAD}<p>{message}"
    else:
        message, page = _format_scores(scores), _render_page(all_scores)
    write_state_file(output_directory / "scores.json", encode_json(scores))
    write_state_file(output_directory / "scores.txt", _format_scores(scores).encode())
    write_state_file(output_directory / "detailed_results.html", page.encode())
    return message


def main() -> None:
    """Run the program. A rejected upload exits with code 1, which Codabench shows as Failed."""
    try:
        message = score_upload(Path(sys.argv[1]), Path(sys.argv[2]))
    except CheckThatError as error:
        sys.exit(f"Refused: {escape_control_characters(str(error))}")
    sys.stdout.write(message)


def _are_scores_hidden(phase: Mapping[str, Any]) -> bool:
    has_ended = phase["end"] and datetime.now(UTC) > datetime.fromisoformat(phase["end"])
    return phase["hide_scores"] and not has_ended


def _format_scores(scores: Mapping[str, float]) -> str:
    return "".join(f"{key}: {score:.10f}\n" for key, score in scores.items())


def _render_page(scores: Mapping[str, Any]) -> str:
    """Render the scores of each language, their mean, and those of the pooled counts."""
    average = scores["ranked_by"]
    entries = {
        f"{language} (no run)" if entry["missing"] else language: entry
        for language, entry in scores["by_language"].items()
    }
    entries |= {"mean": scores["mean"], "pooled": scores}
    # Under some metrics, a partly matched gold span does not lower the official recall.
    shows_gold_recall = average == "micro" and any(
        entry.get("gold_recall", entry[average]["recall"]) != entry[average]["recall"]
        for entry in entries.values()
    )
    rows = ["<tr><th><th>precision<th>recall<th>F1"]
    if shows_gold_recall:
        rows[0] += "<th>recall over all gold spans"
    for name, entry in entries.items():
        values = list(entry[average].values())
        if shows_gold_recall and "gold_recall" in entry:
            values.append(entry["gold_recall"])
        rows.append(f"<tr><th>{escape(name)}{''.join(f'<td>{value:.4f}' for value in values)}")
    title = escape(f"{scores['task']}: {average} average ({scores['metric']})")
    return f'{_PAGE_HEAD}<h1>{title}</h1>\n<table cellpadding="6">\n{"\n".join(rows)}\n</table>\n'
