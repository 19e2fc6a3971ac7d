"""Codabench's bulk download of submissions, as a zip or unpacked.

Its files are named like `sub_812_ace_PhaseId31_2028-04-09_07-45_run.zip`: the submission id, the
username, the phase id, the UTC date, the minute and second, and the uploaded filename. The hour is
missing, so the id orders the submissions of a day.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path, PurePosixPath
from shutil import copytree
from tempfile import TemporaryDirectory
from typing import NamedTuple

from checkthat.competition.phases import ScheduledPhase
from checkthat.competition.teams import Upload, list_entries
from checkthat.core.archives import ZipArchive
from checkthat.core.errors import CheckThatError, UsageError, format_list, format_option
from checkthat.formats.discovery import is_auxiliary_file

_SUBMISSION_NAME = re.compile(
    r"(?P<prefix>(?:[a-z]+_)*)(?P<id>[0-9]+)_(?P<team>.+?)_PhaseId(?P<phase_id>[0-9]+)"
    r"_(?P<date>[0-9]{4}-[0-9]{2}-[0-9]{2})[:_](?P<minute>[0-9]{2})-(?P<second>[0-9]{2})_.*"
)
_DOWNLOAD_PREFIX = "bulk_submissions"
_FAILURE_LIST_FILENAME = "failed.txt"


class Submission(NamedTuple):
    """One upload in a bulk download. `load` returns its zip, or the path that has it."""

    id: int
    team: str
    phase_id: int
    earliest_time: datetime
    load: Callable[[], Path | bytes]

    @property
    def latest_time(self) -> datetime:
        """The time of the upload if it was sent in the last hour of its day."""
        return self.earliest_time + timedelta(hours=23)


def discover_submissions(path: Path) -> list[Submission]:
    """Return the submissions at `path`, oldest first; none if it is not a bulk download.

    `path` is the downloaded zip, its unpacked directory, or a directory of several downloads.
    """
    loaders = _list_files(path)
    matches = {name: _SUBMISSION_NAME.fullmatch(name) for name in loaders}
    if not any(matches.values()):
        return []
    if _FAILURE_LIST_FILENAME in loaders:
        raise CheckThatError(
            f"{path} is incomplete: its {_FAILURE_LIST_FILENAME} lists submissions that Codabench"
            " could not download; download them again"
        )
    submissions = {}
    for name, match in matches.items():
        if match is None or match["prefix"] not in ("", "sub_"):
            raise CheckThatError(
                f"{path} contains {name}; expected only the files of Codabench's"
                " 'Download selected submissions'"
            )
        timestamp = f"{match['date']}T00:{match['minute']}:{match['second']}"
        try:
            earliest_time = datetime.fromisoformat(timestamp).replace(tzinfo=UTC)
        except ValueError as error:
            raise CheckThatError(f"{path}: {name} has an invalid date: {error}") from error
        submissions[match["id"]] = Submission(
            int(match["id"]), match["team"], int(match["phase_id"]), earliest_time, loaders[name]
        )
    # An organiser's resubmission has a new id, but keeps the date of the original upload.
    return sorted(submissions.values(), key=lambda entry: (entry.earliest_time.date(), entry.id))


def select_phase(
    submissions: Sequence[Submission], phase: ScheduledPhase, phase_id: int | None
) -> list[Submission]:
    """Return the `submissions` with `phase_id` or, if that is None, those made in `phase`.

    The dates of `phase` identify its id if the submissions have several.
    """
    submissions_by_id: defaultdict[int, list[Submission]] = defaultdict(list)
    for submission in submissions:
        submissions_by_id[submission.phase_id].append(submission)
    if phase_id is not None:
        candidates = submissions_by_id.keys() & {phase_id}
    elif len(submissions_by_id) == 1:
        candidates = set(submissions_by_id)
    else:
        # Adjacent phases can share a day, so submissions that are certainly inside come first.
        candidates = {
            entry.phase_id for entry in submissions if _is_during(entry, phase, certainly=True)
        } or {entry.phase_id for entry in submissions if _is_during(entry, phase, certainly=False)}
    if len(candidates) != 1:
        phases = [
            f"{key} ({entries[0].earliest_time.date()} to {entries[-1].earliest_time.date()})"
            for key, entries in sorted(submissions_by_id.items())
        ]
        raise UsageError(
            f"cannot tell which submissions belong to phase {phase_id or phase.name}; pass one of"
            f" the download's phase ids as {format_option('phase')}: {format_list(phases)}"
        )
    return submissions_by_id[candidates.pop()]


def group_by_team(
    submissions: Sequence[Submission], deadline: datetime | None
) -> dict[str, list[Upload]]:
    """Return each team's uploads, named by submission id.

    An upload is late if it is certainly after `deadline`. On the day of the deadline its hour is
    unknown, and it counts because Codabench accepted it.
    """
    teams: defaultdict[str, list[Upload]] = defaultdict(list)
    for submission in submissions:
        upload = Upload(
            str(submission.id),
            partial(_unpack_submission, submission),
            is_late=deadline is not None and submission.earliest_time > deadline,
            date=submission.earliest_time.date().isoformat(),
        )
        teams[submission.team].append(upload)
    return dict(sorted(teams.items()))


def describe_deadline(submissions: Sequence[Submission], deadline: datetime | None) -> list[str]:
    """Return notes on the phase, the deadline, and the uploads that may have missed it."""
    phase = f"Uploads are those of Codabench phase {submissions[0].phase_id}"
    if deadline is None:
        return [f"{phase}, with no deadline."]
    notes = [f"{phase}, until {deadline:%Y-%m-%d %H:%M:%S} UTC."]
    uncertain = [
        f"{submission.team}/{submission.id}"
        for submission in submissions
        if submission.earliest_time <= deadline < submission.latest_time
    ]
    if uncertain:
        notes.append(
            "Codabench's filenames have no hour, so these uploads of the last day count as on"
            f" time: {format_list(uncertain)}."
        )
    return notes


def _is_during(submission: Submission, phase: ScheduledPhase, *, certainly: bool) -> bool:
    """Return whether `submission` is in `phase` for all possible hours, or else for any."""
    first, last = submission.earliest_time, submission.latest_time
    if not certainly:
        first, last = last, first
    return (not phase.start or first >= phase.start) and (not phase.end or last <= phase.end)


def _list_files(path: Path) -> dict[str, Callable[[], Path | bytes]]:
    """Return a loader for each file of the download at `path`, by filename."""
    loaders: dict[str, Callable[[], Path | bytes]] = {}
    if path.is_dir():
        for entry in list_entries(path):
            if entry.name.startswith(_DOWNLOAD_PREFIX):
                loaders |= _list_files(entry)
            else:
                loaders[entry.name] = partial(Path, entry)
    elif path.suffix.lower() == ".zip":
        with ZipArchive(path) as archive:
            for name in map(PurePosixPath, archive.sizes):
                if not any(map(is_auxiliary_file, name.parts)):
                    loaders[name.name] = partial(_read_entry, path, str(name))
    return loaders


def _read_entry(download_path: Path, name: str) -> bytes:
    with ZipArchive(download_path) as archive:
        return archive.read(name)


@contextmanager
def _unpack_submission(submission: Submission) -> Iterator[list[Path]]:
    """Unpack `submission` to a temporary `res` directory, as a Codabench worker does."""
    name = f"submission {submission.id}"
    with TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory, "res")
        directory.mkdir()
        source = submission.load()
        if isinstance(source, Path) and source.is_dir():
            copytree(source, directory, dirs_exist_ok=True)
        else:
            with ZipArchive(source, name) as archive:
                for entry in archive.sizes:
                    _write_entry(directory / entry, archive.read(entry), name)
        try:
            yield [directory]
        except CheckThatError as error:
            raise CheckThatError(str(error).replace(str(directory), name)) from error


def _write_entry(path: Path, data: bytes, archive_name: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except (FileExistsError, NotADirectoryError, IsADirectoryError) as error:
        raise CheckThatError(
            f"{archive_name}: {path.name} is both a file and a directory in the zip"
        ) from error
