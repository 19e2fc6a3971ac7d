"""A task's phases, with their defaults filled in and their dates in UTC."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from checkthat.core.errors import (
    CheckThatError,
    UsageError,
    format_list,
    format_option,
    quote_value,
)
from checkthat.core.tasks import Phase, Task

DEFAULT_PHASE = Phase("Evaluation", "test")
DEFAULT_TEST_UPLOADS = 5

_ONE_SECOND = timedelta(seconds=1)
_END_OF_DAY = time(23, 59, 59)


class ScheduledPhase(NamedTuple):
    """A `Phase` with its defaults applied. `start` and `end` are its first and last second."""

    name: str
    part: str
    start: datetime | None
    end: datetime | None
    uploads_per_day: int | None
    uploads: int | None
    hide_scores: bool


def get_phases(task: Task) -> tuple[Phase, ...]:
    """Return the phases of `task`, or one open-ended test phase if it declares none."""
    return task.phases or (DEFAULT_PHASE,)


def find_phase(task: Task, name: str, part: str | None = None) -> Phase:
    """Return the phase called `name`, ignoring case. It must be scored on `part`, if given."""
    phases = get_phases(task)
    phase = next((phase for phase in phases if phase.name.casefold() == name.casefold()), None)
    if phase is None:
        names = format_list(phase.name for phase in phases)
        raise UsageError(f"task {task.name} has no phase {quote_value(name)}; expected {names}")
    if part not in (None, phase.part):
        raise UsageError(
            f"phase {quote_value(phase.name)} is scored on the {phase.part} part; got"
            f" {format_option('part', part)}"
        )
    return phase


def find_period(
    task: Task, part: str, named_phase: Phase | None, *, allow_several: bool
) -> ScheduledPhase:
    """Return `named_phase` or the only phase on `part`, with its dates; else an undated phase."""
    phases = get_phases(task)
    candidates = [
        scheduled
        for phase, scheduled in zip(phases, schedule_phases(phases), strict=True)
        if phase.part == part and named_phase in (None, phase)
    ]
    if len(candidates) == 1:
        return candidates[0]
    if candidates and not allow_several:
        raise UsageError(
            f"phases {format_list(phase.name for phase in candidates)} are all scored on the {part}"
            f" part; choose one with {format_option('phase')}"
        )
    return ScheduledPhase(part, part, None, None, None, None, hide_scores=False)


def parse_deadline(value: str) -> datetime:
    """Return the last second of an ISO date, or an ISO date-time, in UTC."""
    try:
        return _parse_time(str(value), _END_OF_DAY)
    except ValueError as error:
        raise UsageError(
            "expected a deadline like 2028-04-10 or 2028-04-10T23:59-12:00, got"
            f" {quote_value(value)}"
        ) from error


def schedule_phases(phases: Sequence[Phase]) -> list[ScheduledPhase]:
    """Resolve the dates and defaults of `phases`, which must follow one another.

    An `end` without a time includes its whole day, and an omitted date is taken from the adjacent
    phase. Unless a test phase declares otherwise, it hides its scores and caps uploads: a
    visible score and unlimited uploads would let a team probe the gold.
    """
    schedule: list[ScheduledPhase] = []
    starts = [_parse_time(phase.start, time.min) if phase.start else None for phase in phases]
    for phase, start, next_start in zip(phases, starts, [*starts[1:], None], strict=True):
        end = _resolve_end(phase, next_start)
        if schedule:
            start = _resolve_start(phase, start, schedule[-1])
        if start and end and end <= start:
            raise CheckThatError(
                f"phase {quote_value(phase.name)}: expected start before end; got start"
                f" {start.isoformat()} and end {end.isoformat()}"
            )
        is_test = phase.part == "test"
        uploads = phase.uploads
        if is_test and phase.uploads is None and phase.uploads_per_day is None:
            uploads = DEFAULT_TEST_UPLOADS
        hide_scores = is_test if phase.hide_scores is None else phase.hide_scores
        schedule.append(
            ScheduledPhase(
                phase.name, phase.part, start, end, phase.uploads_per_day, uploads, hide_scores
            )
        )
    return schedule


def _parse_time(value: str, default_time: time) -> datetime:
    """Parse an ISO date-time as UTC, or an ISO date at `default_time`."""
    if len(value) <= len("2027-01-31"):
        return datetime.combine(date.fromisoformat(value), default_time, UTC)
    timestamp = datetime.fromisoformat(value)
    return timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)


def _resolve_end(phase: Phase, next_start: datetime | None) -> datetime | None:
    """Return the last second of `phase`. An end equal to `next_start` means just before it."""
    if phase.end and next_start != _parse_time(phase.end, time.min):
        return parse_deadline(phase.end)
    return next_start - _ONE_SECOND if next_start else None


def _resolve_start(phase: Phase, start: datetime | None, previous: ScheduledPhase) -> datetime:
    name, previous_name = quote_value(phase.name), quote_value(previous.name)
    if previous.end is None:
        raise CheckThatError(f"phase {name} needs a start, or phase {previous_name} an end")
    if start and start <= previous.end:
        raise CheckThatError(
            f"phase {name}: expected start after {previous.end.isoformat()}, the end of phase"
            f" {previous_name}; got {start.isoformat()}"
        )
    return start or previous.end + _ONE_SECOND
