"""`--table` and `--figure`: checked before a command's expensive work, and applied after it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from checkthat.reports.report import Report, check_figure_path


@dataclass(frozen=True)
class ReportOptions:
    """The table to select from a report, and the figure to write. `force` replaces the figure."""

    table: str | None = None
    figure: str | None = None
    force: bool = False

    def apply(self, report: Report) -> Report:
        """Write the figure of `report` if one was requested, and return the report to print."""
        report = report.only(self.table) if self.table else report
        if self.figure:
            report.save_figure(self.figure, self.force)
        return report


_unchecked_options: ContextVar[ReportOptions | None] = ContextVar("report_options", default=None)


@contextmanager
def use_report_options(options: ReportOptions) -> Iterator[None]:
    """Check the figure path, and expose `options` to `check_report_options` within the block."""
    if options.figure:
        check_figure_path(options.figure, options.force)
    with _unchecked_options.set(options):
        yield


def check_report_options(build_preview: Callable[[], Report]) -> None:
    """Raise `UsageError` now if `--table` or `--figure` would fail on the command's report.

    A command calls this before it trains or predicts. `build_preview` returns a report with the
    tables of the final one and placeholder values; it is called only if one of the options is set.
    Only the first call has an effect, so the options never apply to a nested command.
    """
    options = _unchecked_options.get()
    _unchecked_options.set(None)
    if options and (options.table or options.figure):
        preview = replace(options, figure=None).apply(build_preview())
        if options.figure:
            preview.select_charts(options.figure)
