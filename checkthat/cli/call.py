"""Execution of a single command, and output of its report."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from checkthat.cli.commands import COMMANDS
from checkthat.cli.parser import parse_arguments
from checkthat.core.atomic_write import output_transaction
from checkthat.core.files import track_inputs
from checkthat.inference import distributed
from checkthat.workflows.shared.options import get_options
from checkthat.workflows.shared.report_options import ReportOptions, use_report_options


def import_command(name: str) -> Any:
    """Return the function of command `name`, importing only its module."""
    entry_point = COMMANDS[name].entry_point or f"workflows.{name}:{name}"
    module_name, _, function_name = entry_point.partition(":")
    return getattr(import_module(f"checkthat.{module_name}"), function_name)


def run_command(name: str, argv: Sequence[str]) -> int:
    """Run command `name` with the arguments `argv`, print its report, and return the exit code."""
    function = import_command(name)
    arguments = parse_arguments(name, function, argv)
    report_format = arguments.pop("format", "table")
    table_name, figure_path = arguments.pop("table", None), arguments.pop("figure", None)
    force = arguments.get("force", False)
    if "force" not in get_options(function):
        arguments.pop("force", None)  # it applies only to the figure
    if "settings" in arguments:
        from checkthat.models.registry import parse_settings

        arguments["settings"] = parse_settings(arguments["settings"])
    report_options = ReportOptions(table_name, figure_path, force)
    with track_inputs(), output_transaction(), use_report_options(report_options):
        report = function(**arguments)
        if report is None or distributed.get_rank():
            return 0
        report = report_options.apply(report)
    report.print(report_format)
    return 0 if report.ok else 1
