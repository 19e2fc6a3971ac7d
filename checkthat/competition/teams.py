"""Discovery of each team's uploads in a directory."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from checkthat.core.errors import (
    CheckThatError,
    UsageError,
    format_list,
    format_option,
    quote_value,
)
from checkthat.core.filename_metadata import infer_language, parse_language_name
from checkthat.core.languages import LANGUAGE_NAMES, UNKNOWN_LANGUAGE
from checkthat.formats.discovery import is_auxiliary_file, is_directory_or_zip

_RUN_SUFFIX = re.compile(
    r"[-_. ]+((run|submission|contrastive)[-_ ]?[0-9]+|primary|contrastive)$", re.I
)
_PRIMARY = re.compile(r"(?<![a-z])(?<!no[nt][-_ ])primary(?![a-z])", re.I)
_RUN_MARKER = re.compile("[0-9]|primary|contrastive", re.I)
_RUN_FILE_SUFFIXES = (".txt", ".tsv", ".csv", ".json", ".jsonl")


class Upload(NamedTuple):
    """One upload of a team. `open_paths` provides its files, directory or zip.

    `aliases` are other names that identify it, and `date` is its ISO date if that is known.
    """

    name: str
    open_paths: Callable[[], AbstractContextManager[Sequence[Path]]]
    aliases: tuple[str, ...] = ()
    is_primary: bool = False
    is_late: bool = False
    date: str | None = None


type UploadsByTeam = Mapping[str, Sequence[Upload]]


def discover_teams(directory: Path) -> dict[str, list[Upload]]:
    """Return each team's uploads in `directory`, in natural order of their names."""
    if not directory.is_dir():
        raise CheckThatError(
            f"{directory}: expected a directory with a subdirectory, zip or file for each team, or"
            " Codabench's bulk download of submissions"
        )
    entries = list_entries(directory)
    if not entries:
        raise CheckThatError(f"{directory} is empty; expected an entry for each team")
    name_counts = Counter(map(_get_name, entries))
    entries_by_team: defaultdict[str, list[Path]] = defaultdict(list)
    for path in entries:
        entries_by_team[_parse_team_name(path)].append(path)

    teams = {}
    for team, paths in entries_by_team.items():
        marked_paths = [path for path in paths if _get_name(path) != team]
        if (
            len(marked_paths) > 1
        ):  # like ace_run1.zip and ace_run2.zip, or ace_en.txt and ace_pl.txt
            teams[team] = _group_into_uploads(marked_paths)
            paths = [path for path in paths if path not in marked_paths]
        for path in paths:
            is_unique = name_counts[_get_name(path)] == 1 and _get_name(path) not in teams
            teams[_get_name(path) if is_unique else path.name] = _discover_uploads(path)
    return teams


def list_entries(directory: Path) -> list[Path]:
    """Return the entries of `directory` except auxiliary files, with run10 after run9."""
    paths = [path for path in directory.iterdir() if not is_auxiliary_file(path.name)]
    return sorted(paths, key=lambda path: _get_natural_sort_key(path.name))


def declare_primary(teams: UploadsByTeam, selectors: Sequence[str]) -> UploadsByTeam:
    """Make the upload that each of `selectors` names as `TEAM/RUN` its team's only primary one."""
    teams = dict(teams)
    for selector in selectors:
        team, _, name = selector.replace("=", "/").rstrip("/").rpartition("/")
        uploads = teams.get(team, ())
        matches = [name in (upload.name, *upload.aliases) for upload in uploads]
        if not any(matches):
            choices = [f"{team}/{upload.name}" for upload in uploads]
            raise UsageError(
                f"{format_option('primary')} expects TEAM/RUN, got {quote_value(selector)};"
                f" found {format_list(choices or teams)}"
            )
        teams[team] = [
            upload._replace(is_primary=is_match)
            for upload, is_match in zip(uploads, matches, strict=True)
        ]
    return teams


def _get_natural_sort_key(name: str) -> list[str]:
    tokens = re.split("([0-9]+)", name.casefold())
    return [token.zfill(20) if token.isdigit() else token for token in tokens]


def _get_name(path: Path) -> str:
    return path.name if path.is_dir() else path.stem


def _parse_team_name(path: Path) -> str:
    """Return the name of `path` without a trailing run number and language."""
    name = _RUN_SUFFIX.sub("", _get_name(path))
    stem_and_code = re.fullmatch(r"(.+)[-_. ]([a-z]{2})", name)
    if stem_and_code and path.is_file() and parse_language_name(stem_and_code[2]) in LANGUAGE_NAMES:
        name = _RUN_SUFFIX.sub("", stem_and_code[1])
    return name or _get_name(path)


def _infer_file_language(path: Path) -> str:
    return infer_language(Path(path.name)) if path.is_file() else UNKNOWN_LANGUAGE


def _build_upload(name: str, paths: Sequence[Path]) -> Upload:
    aliases = tuple(alias for path in paths for alias in (path.name, _get_name(path)))
    return Upload(name, lambda: nullcontext(paths), aliases, bool(_PRIMARY.search(name)))


def _discover_uploads(team_path: Path) -> list[Upload]:
    """Return the uploads in a team's directory, or `team_path` itself if it is one upload."""
    single_upload = [_build_upload(_get_name(team_path), [team_path])]
    if not team_path.is_dir():
        return single_upload
    entries = list_entries(team_path)
    containers = [path for path in entries if is_directory_or_zip(path)]
    files = [
        path for path in entries if path.suffix.lower() in _RUN_FILE_SUFFIXES and path.is_file()
    ]
    marked_containers = [path for path in containers if _RUN_MARKER.search(path.name)]
    if containers and (not files or len(marked_containers) > 1):
        if any(parse_language_name(path.name) for path in containers):
            return single_upload
        return _group_into_uploads(containers)

    languages = {path: _infer_file_language(path) for path in files}
    if set(languages.values()) != {UNKNOWN_LANGUAGE}:
        files = [path for path in files if languages[path] != UNKNOWN_LANGUAGE]
    language_counts = Counter(languages[path] for path in files)
    alternatives = [path for path in files if language_counts[languages[path]] > 1]
    # A run marker makes a file one of a series. An unmarked second file rejects the upload, and
    # files that are named per article form a single run.
    is_series = all(
        _RUN_MARKER.search(path.stem) and not path.name.startswith("article")
        for path in alternatives
    )
    return _group_into_uploads(files) if alternatives and is_series else single_upload


def _group_into_uploads(paths: Sequence[Path]) -> list[Upload]:
    """Join the `paths` whose names differ only in their language, like en_run1 and pl_run1.

    A file that is only named after its language belongs to every upload.
    """
    paths_by_name: defaultdict[str, list[Path]] = defaultdict(list)
    for path in paths:
        name, language = _get_name(path), _infer_file_language(path)
        if language != UNKNOWN_LANGUAGE:
            words = re.split("[-_. ]", name)
            name = "_".join(word for word in words if parse_language_name(word) != language)
        elif name in paths_by_name:
            name = path.name
        paths_by_name[name].append(path)
    shared_paths = paths_by_name.pop("", []) if len(paths_by_name) > 1 else []
    return [
        _build_upload(name, [*paths_by_name[name], *shared_paths])
        for name in sorted(paths_by_name, key=_get_natural_sort_key)
    ]
