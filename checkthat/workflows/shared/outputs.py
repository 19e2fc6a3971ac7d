"""Write the runs of a command to a file, a table, a zip or a directory."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path

from checkthat.core.archives import build_zip
from checkthat.core.atomic_write import FileContent, check_output_files, write_output_file
from checkthat.core.errors import CheckThatError, UsageError, format_list, format_option
from checkthat.core.filename_metadata import parse_language_name
from checkthat.core.files import StrPath, is_input
from checkthat.core.output_directory import OutputDirectory, list_recorded_files
from checkthat.core.run import Run, Runs
from checkthat.core.tasks import Task
from checkthat.formats.registry import get_row_format
from checkthat.formats.run_filenames import get_run_filenames
from checkthat.formats.table_chunks import iter_table_chunks
from checkthat.formats.tables import TABLE_SUFFIXES, Record
from checkthat.formats.writer import iter_table_records, list_table_columns, serialize_rows
from checkthat.workflows.shared.prediction_store import iter_run_batches

_RUN_KIND = "run"
_UNSUPPORTED_SUFFIXES = (".xlsx", ".xls", ".ods", ".conll", ".html", ".xml", ".pdf", ".pkl", ".gz")


def is_file_output(output: StrPath) -> bool:
    """Return whether `output` exists as a file, or is new and has a suffix such as `.txt`."""
    path = Path(output)
    if path.exists():
        return not path.is_dir()
    return path.suffix[1:].isalpha() and not str(output).endswith(("/", "\\"))


class RunWriter:
    """Writes runs in the form that the name of `output` selects.

    That is a table of all languages, a file of one language, a zip, or a directory with a file for
    each language. An `upload` is never a table. The constructor checks that the output can be
    written, so call it before any expensive work.
    """

    def __init__(
        self,
        output: StrPath,
        task: Task,
        languages: Collection[str],
        force: bool,
        *,
        scored: bool = False,
        upload: bool = False,
    ):
        self.path, self.force = Path(output), force
        self.filenames = get_run_filenames(task, languages, scored=scored)
        self.suffix = self.path.suffix.lower() if is_file_output(output) else None
        row_suffixes = (".tsv",) if scored else (".tsv", get_row_format(task).suffix)
        self.is_table = (
            self.suffix in TABLE_SUFFIXES and self.suffix not in row_suffixes and not upload
        )
        self.directory = None
        if self.suffix in _UNSUPPORTED_SUFFIXES:
            suffixes = ", ".join((".txt", ".zip", *TABLE_SUFFIXES))
            raise UsageError(f"cannot write a run as {self.suffix}; expected one of {suffixes}")
        if self.suffix is None:
            self.directory = open_run_directory(
                self.path, _RUN_KIND, force, self.filenames.values()
            )
        elif len(languages) > 1 and not self.is_table and self.suffix != ".zip":
            raise CheckThatError(
                f"output '{self.path}' holds one language, but the run has {', '.join(languages)};"
                f" pass a directory or a zip, or select one with {format_option('languages')}"
            )
        else:
            check_output_files([self.path], force)

    def get_language_path(self, language: str) -> Path:
        """Return the file that holds the rows of `language`."""
        return self.path / self.filenames[language] if self.directory else self.path

    def write(self, runs: Runs, files: Mapping[str, bytes] | None = None) -> None:
        """Write `runs`. `files` are their bytes by language, if the caller has serialized them."""
        if self.is_table and self.suffix:
            write_output_file(self.path, _iter_run_table_chunks(runs, self.suffix), self.force)
            return
        chunks_by_name = {
            self.filenames[language]: [files[language]] if files else _iter_run_chunks(run)
            for language, run in runs.items()
        }
        if self.directory:
            self.directory.write_files(chunks_by_name)
            return
        content: FileContent = chain(*chunks_by_name.values())
        if self.suffix == ".zip":
            content = build_zip({name: b"".join(chunks) for name, chunks in chunks_by_name.items()})
        write_output_file(self.path, content, self.force)


def open_run_directory(
    path: Path, kind: str, force: bool, filenames: Collection[str]
) -> OutputDirectory:
    """Return a directory that will hold `filenames` as its only run.

    A directory is read as one run, so a leftover file of another language would be scored with
    it. `force` removes those of an earlier result of `kind`; any other is an error.
    """
    directory = OutputDirectory(path, kind, force, filenames, exclusive=True)
    recorded_names = {
        name for name in list_recorded_files(directory.path, kind) if (path / name).is_file()
    }
    language_names = {
        file.name for file in directory.path.glob("*.txt") if parse_language_name(file.stem)
    }
    stale_names = (recorded_names | language_names) - set(filenames)
    removable_names = {name for name in recorded_names if not is_input(path / name)}
    blocking_names = stale_names - removable_names if force else stale_names
    if blocking_names:
        remedy = "move them"
        if stale_names <= removable_names:
            remedy = f"pass {format_option('force', True)} to remove them"
        raise CheckThatError(
            f"output directory '{path}' contains {format_list(sorted(blocking_names))}, which"
            f" would be read as part of the new run; {remedy}, or pass another"
            f" {format_option('output')}"
        )
    return directory


def _iter_run_chunks(run: Run) -> Iterator[bytes]:
    """Yield the file of `run`, in batches of articles if its format allows concatenation."""
    empty_run = replace(run, rows=(), keys=frozenset(), texts=())
    lists_empty_articles = run.scored and get_row_format(run.task).requires_every_article
    if lists_empty_articles or serialize_rows(empty_run):  # the latter is a header or a bracket
        yield run.to_bytes()
        return
    yield empty_run.to_bytes()  # the metadata line of a scored run
    yield from map(serialize_rows, iter_run_batches(run))


def _iter_run_table_chunks(runs: Runs, suffix: str) -> Iterator[bytes]:
    columns = list(dict.fromkeys(chain.from_iterable(map(list_table_columns, runs.values()))))

    def iter_records() -> Iterator[Record]:
        for language, run in runs.items():
            for batch in iter_run_batches(replace(run, language=language)):
                yield from iter_table_records(batch, columns)

    return iter_table_chunks(iter_records, suffix, columns)
