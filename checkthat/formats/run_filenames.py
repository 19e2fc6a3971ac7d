"""The filenames under which runs are written."""

from collections.abc import Collection

from checkthat.core.tasks import Task
from checkthat.formats.registry import get_row_format


def get_run_filename(task: Task, language: str, *, scored: bool = False) -> str:
    """Return the filename of the run in `language`; for an upload, the one that `task` requires."""
    if scored:
        return f"{language}.txt"
    if task.upload:
        return task.upload.replace("{language}", language)
    return language + get_row_format(task).suffix


def get_run_filenames(
    task: Task, languages: Collection[str], *, scored: bool = False
) -> dict[str, str]:
    """Return each language's path in a directory or zip; equal filenames get a subdirectory."""
    filenames = {code: get_run_filename(task, code, scored=scored) for code in languages}
    if len(set(filenames.values())) == len(filenames):
        return filenames
    return {code: f"{code}/{filename}" for code, filename in filenames.items()}
