"""Diagnostics of input files, each with a code, a location, a cause and a remedy."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from checkthat.core.errors import CheckThatError

log = logging.getLogger(__name__)

MAX_STORED_PER_CODE = 1000
MAX_SHOWN_PER_CODE = 5
# A well-formed table is not an upload, but it is a normal input for every other purpose.
_UNLOGGED_CODES = ("format",)


class Severity(StrEnum):
    """The consequence of a diagnostic for its file. The values appear in JSON reports."""

    ERROR = "error"  # ambiguous: never scored
    RECOVERABLE = "untidy"  # unambiguous: scored, but rejected as an upload
    WARNING = "warning"  # accepted, but probably unintended


def get_blocking_severities(strict: bool) -> tuple[Severity, ...]:
    """Return the severities that reject a file. With `strict`, it is validated as an upload."""
    return (Severity.ERROR, Severity.RECOVERABLE) if strict else (Severity.ERROR,)


class Diagnostic(NamedTuple):
    """A defect in a file. The field names are JSON keys of `validate`.

    `line` is 1-based, or 0 for the whole file. `tidied` marks a warning about formatting only,
    which rewriting the file removes.
    """

    severity: Severity
    code: str
    file: str
    line: int
    cause: str
    remedy: str
    tidied: bool = False

    @property
    def location(self) -> str:
        """`file:line`, or `file` if there is no line."""
        return f"{self.file}:{self.line}" if self.line else self.file

    def __str__(self) -> str:
        return f"{self.location}: {self.cause}; {self.remedy} (code: {self.code})"


class DiagnosticsError(CheckThatError):
    """Input that was rejected for diagnostics with the given `codes`."""

    def __init__(self, message: str, codes: frozenset[str] = frozenset()):
        super().__init__(message)
        self.codes = codes


type _GroupKey = tuple[Severity, str, str]  # the severity, code and file


class Diagnostics:
    """A collection that counts all diagnostics, and stores the first ones of each file and code."""

    def __init__(self) -> None:
        self._groups: dict[_GroupKey, list[Diagnostic]] = {}
        self._counts: dict[_GroupKey, int] = {}

    def add(self, diagnostic: Diagnostic) -> None:
        """Count `diagnostic`, and store it unless its group has `MAX_STORED_PER_CODE` members."""
        key = diagnostic[:3]
        self._counts[key] = count = self._counts.get(key, 0) + 1
        if count <= MAX_STORED_PER_CODE:
            self._groups.setdefault(key, []).append(diagnostic)

    def merge(self, other: Diagnostics, *severities: Severity) -> None:
        """Copy the groups of `other` with `severities` (default: all). This is idempotent."""
        for group, count in other.iter_groups(*severities):
            key = group[0][:3]
            self._groups[key], self._counts[key] = group, count

    def has_code(self, code: str) -> bool:
        """Return whether any diagnostic has `code`."""
        return any(group_code == code for _, group_code, _ in self._groups)

    def discard_code(self, code: str) -> None:
        """Remove all diagnostics with `code`."""
        for key in [key for key, group in self._groups.items() if group[0].code == code]:
            del self._groups[key], self._counts[key]

    def iter_groups(self, *severities: Severity) -> Iterator[tuple[list[Diagnostic], int]]:
        """Yield `(stored diagnostics, total count)` for each file and code with `severities`."""
        for severity in severities or Severity:
            for key, group in self._groups.items():
                if group[0].severity is severity:
                    yield group, self._counts[key]

    def count(self, *severities: Severity) -> int:
        """Return the number of diagnostics with `severities` (default: all)."""
        return sum(count for _, count in self.iter_groups(*severities))

    def format_lines(self, *severities: Severity) -> Iterator[str]:
        """Yield the first `MAX_SHOWN_PER_CODE` messages of each group, and a count of the rest."""
        for group, count in self.iter_groups(*severities):
            yield from map(str, group[:MAX_SHOWN_PER_CODE])
            if count > MAX_SHOWN_PER_CODE:
                first = group[0]
                yield f"{first.file}: {count - MAX_SHOWN_PER_CODE:,} more (code: {first.code})"

    def raise_on_errors(self, *, strict: bool = False, hints: Sequence[str] = ()) -> None:
        """Raise `DiagnosticsError` if any diagnostic is blocking. Otherwise log a line per code.

        With `strict`, recoverable diagnostics block too. `hints` follow the error's heading.
        """
        severities = get_blocking_severities(strict)
        error_count = self.count(*severities)
        if not error_count:
            self._log_warnings()
            return
        lines = list(self.format_lines(*severities))
        heading = lines.pop() if error_count == 1 else f"{error_count:,} problems"
        if hints:
            heading = ". ".join([heading, *hints])
        elif lines:
            heading += ":"
        codes = frozenset(code for severity, code, _ in self._groups if severity in severities)
        raise DiagnosticsError("\n".join([heading, *lines]), codes)

    def _log_warnings(self) -> None:
        first_by_code: dict[str, Diagnostic] = {}
        counts: Counter[str] = Counter()
        for group, count in self.iter_groups(Severity.RECOVERABLE, Severity.WARNING):
            first_by_code.setdefault(group[0].code, group[0])
            counts[group[0].code] += count
        for code, first in first_by_code.items():
            if code not in _UNLOGGED_CODES:
                suffix = f", and {counts[code] - 1:,} more" if counts[code] > 1 else ""
                log.warning("%s: %s (code: %s)%s", first.location, first.cause, code, suffix)
