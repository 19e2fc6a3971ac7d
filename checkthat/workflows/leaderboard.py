"""`leaderboard`: every team's upload, ranked in each language and overall."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Unpack

from checkthat.competition.codabench.download import (
    describe_deadline,
    discover_submissions,
    group_by_team,
    select_phase,
)
from checkthat.competition.leaderboard import Standings
from checkthat.competition.phases import find_period, find_phase, parse_deadline
from checkthat.competition.ranking import RunReader
from checkthat.competition.teams import declare_primary, discover_teams
from checkthat.core.errors import UsageError, format_option
from checkthat.core.files import StrPath
from checkthat.core.tasks import Task
from checkthat.corpus.corpus import warn_about_unknown_withdrawn
from checkthat.formats.discovery import discover_files
from checkthat.reports.builders.leaderboard import build_leaderboard_report
from checkthat.reports.report import Report
from checkthat.scoring.bootstrap import resolve_draws
from checkthat.submission.reference import Reference
from checkthat.workflows.shared.gold import load_gold_and_runs
from checkthat.workflows.shared.inputs import Inputs
from checkthat.workflows.shared.options import (
    DrawsOption,
    GoldArgument,
    Option,
    RankingOptions,
    SeedOption,
    command,
)


@command
def leaderboard(
    gold: GoldArgument,
    teams: Annotated[
        StrPath,
        Option(
            "TEAMS",
            "Codabench's bulk download, or a directory with an entry for each team.",
            Path,
            positional=True,
        ),
    ],
    *,
    baselines: Annotated[
        StrPath | None, Option("DIR", "A directory with an entry for each baseline.", Path)
    ] = None,
    primary: Annotated[
        str | Sequence[str] | None,
        Option("TEAM/RUN", "The upload of a team that counts.", repeatable=True),
    ] = None,
    phase: Annotated[
        str | int | None, Option("NAME|ID", "The phase to rank: its name, or its Codabench id.")
    ] = None,
    deadline: Annotated[
        str | None, Option("TIME", "Ignore later Codabench uploads; by default the phase's end.")
    ] = None,
    previous_gold: Annotated[
        Any, Option("GOLD", "The gold before a correction, to show how scores and ranks moved.")
    ] = None,
    draws: DrawsOption = None,
    seed: SeedOption = 0,
    **options: Unpack[RankingOptions],
) -> Report:
    """Rank teams by the rule of Codabench's scoring program, and test their differences.

    An upload is accepted or refused as a whole. A team's primary upload counts, or else its last
    accepted one before the deadline. The task and the part never come from an upload.

    >>> leaderboard("gold.jsonl", "bulk_submissions.zip", task="edition.toml").only("overview")
    """
    resolve_draws(draws)
    inputs = Inputs(options)
    submissions = discover_submissions(Path(teams))
    phase_id = int(str(phase)) if str(phase).isdecimal() else None
    if not submissions and (deadline or phase_id):
        raise UsageError(
            f"{format_option('deadline')} and a phase id apply to Codabench's bulk download, which"
            f" {teams} is not"
        )
    end = parse_deadline(deadline) if deadline else None
    named_phase = None
    if phase is not None and phase_id is None:
        named_phase = find_phase(inputs.resolve_task(data=gold), str(phase), inputs.part)
        inputs = inputs.replace(part=named_phase.part)
    matched = load_gold_and_runs(inputs, gold)
    task = matched.reference.task
    if task.withdrawn:
        _check_withdrawn_ids(inputs, gold, task)
    previous = None if previous_gold is None else _load_previous_gold(inputs, previous_gold, task)

    if submissions:
        is_dev = matched.corpus.parts == ["dev"] and not inputs.split
        part = inputs.part or ("dev" if is_dev else "test")
        period = find_period(task, part, named_phase, allow_several=phase_id is not None)
        submissions = select_phase(submissions, period, phase_id)
        end = end or period.end
        team_uploads, notes = group_by_team(submissions, end), describe_deadline(submissions, end)
    else:
        team_uploads, notes = discover_teams(Path(teams)), []
    selectors = [primary] if isinstance(primary, str) else list(map(str, primary or ()))
    uploads = declare_primary(team_uploads, selectors)
    baseline_uploads = discover_teams(Path(baselines)) if baselines else {}

    discover = partial(discover_files, input_format=inputs.options.input_format.run)
    reader = RunReader(discover, inputs.read_run)
    standings = Standings(uploads, baseline_uploads, matched.reference, reader)
    data = standings.to_json(draws, seed)
    if previous:
        previous_standings = Standings(uploads, baseline_uploads, previous, reader)
        data["changes"] = standings.compare_with(previous_standings)
    return build_leaderboard_report(data, task, notes)


def _check_withdrawn_ids(inputs: Inputs, gold: object, task: Task) -> None:
    reference = load_gold_and_runs(inputs.replace(task=replace(task, withdrawn=())), gold).reference
    keys = [(tag, article_id) for tag, ids in reference.article_ids.items() for article_id in ids]
    warn_about_unknown_withdrawn(keys, task, "the scored gold")


def _load_previous_gold(inputs: Inputs, gold: object, task: Task) -> Reference:
    """Load the gold before a correction. A withdrawn article counts if that gold still has it."""
    reference = load_gold_and_runs(inputs.replace(task=replace(task, withdrawn=())), gold).reference
    withdrawn = {}
    for language, run in reference.gold.items():
        # Span gold as rows cannot list the articles that have no span.
        article_ids = reference.article_ids[language] if task.unit == "span" else run.article_ids
        withdrawn[language] = tuple(task.get_withdrawn_ids(language) - article_ids)
    return replace(reference, task=replace(reference.task, withdrawn=withdrawn))
