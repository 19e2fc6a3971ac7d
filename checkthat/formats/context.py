"""The position of a parser in its input, and the errors that parsers raise."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from checkthat.core.diagnostics import Diagnostic, Diagnostics, Severity

type Reporter = Callable[[str, str, str], None]
"""A callback that receives the code, cause and remedy of a recoverable deviation."""


class RowParseError(Exception):
    """An invalid row. `args` is `(code, cause, remedy)`; parsing continues with the next row."""


class FatalParseError(Exception):
    """An invalid file. `args` is `(cause, remedy)`; parsing stops."""


class InvalidLine(NamedTuple):
    """A line that yields no record, with the reason."""

    number: int
    error: RowParseError


@dataclass
class ParseContext:
    """The file and line being parsed, and the destination of their diagnostics.

    `line` is 1-based, or 0 for the whole file. `accepted_codes` are the deviations that the
    task's official scorer accepts.
    """

    path: str
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    line: int = 0
    accepted_codes: Collection[str] = ()

    def report(self, severity: Severity, code: str, cause: str, remedy: str) -> None:
        """Record a diagnostic at the current line."""
        fields = severity, code, self.path, self.line, cause, remedy, False
        self.diagnostics.add(tuple.__new__(Diagnostic, fields))  # faster than Diagnostic(*fields)

    def report_error(self, error: RowParseError | FatalParseError) -> None:
        """Record `error` at the current line. A fatal error has the code `unreadable`."""
        if isinstance(error, FatalParseError):
            self.report(Severity.ERROR, "unreadable", *error.args)
        else:
            self.report(Severity.ERROR, *error.args)

    def report_recoverable(self, code: str, cause: str, remedy: str) -> None:
        """Record a deviation that invalidates an upload, unless `code` is in `accepted_codes`."""
        if code in self.accepted_codes:
            self.report_tolerated(code, cause, remedy)
        else:
            self.report(Severity.RECOVERABLE, code, cause, remedy)

    def report_tolerated(self, code: str, cause: str, remedy: str) -> None:
        """Record a deviation that the official scorer accepts, and that rewriting removes."""
        self.diagnostics.add(
            Diagnostic(Severity.WARNING, code, self.path, self.line, cause, remedy, True)
        )
