"""Generation of a command's argument parser and help from its function's signature."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, getdoc, signature
from pathlib import Path
from textwrap import wrap
from typing import Any, NoReturn

from checkthat.cli.commands import COMMANDS, list_builtin_names
from checkthat.core.errors import UsageError, format_flag
from checkthat.reports.report import RENDERERS, Report
from checkthat.workflows.shared.options import Option, get_options

# These flags default to true, which a TypedDict of options cannot declare.
_DEFAULT_TRUE_FLAGS = ("adapt", "int8")


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; `{self.prog} --help` lists the options")


class _HelpFormatter(argparse.HelpFormatter):
    def _get_help_string(self, action: argparse.Action) -> str:
        """Expand `{tasks}`, `{recipes}` and `{metrics}`. argparse calls this for each option."""
        from checkthat.scoring.metrics.registry import METRICS

        text = (action.help or "").replace("%", "%%")
        placeholders = {
            "{tasks}": list_builtin_names("tasks"),
            "{recipes}": list_builtin_names("recipes"),
            "{metrics}": list(METRICS),
        }
        for placeholder, names in placeholders.items():
            text = text.replace(placeholder, ", ".join(names))
        return text

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        if text.startswith("example:"):
            return text
        paragraphs = (" ".join(paragraph.split()) for paragraph in text.strip().split("\n\n"))
        return "\n\n".join("\n".join(self._split_lines(item, width)) for item in paragraphs)

    def _split_lines(self, text: str, width: int) -> list[str]:
        return wrap(text, width, break_on_hyphens=False)


def parse_arguments(name: str, function: Callable[..., Any], argv: Sequence[str]) -> dict[str, Any]:
    """Parse `argv` for command `name`. Return only the arguments that `argv` specifies."""
    options = get_options(function)
    parser = _ArgumentParser(
        prog=f"checkthat {name}",
        usage=f"%(prog)s {format_usage(options)}",
        description=(getdoc(function) or "").partition(">>>")[0],
        epilog=f"example:\n  checkthat {COMMANDS[name].example}",
        formatter_class=_HelpFormatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    for parameter, (option, default) in options.items():
        _add_option(parser, parameter, option, default)
    if signature(function).return_annotation is Report:
        _add_report_options(parser, has_force="force" in options)
    return vars(parser.parse_intermixed_args(argv))


def format_usage(options: Mapping[str, tuple[Option, Any]]) -> str:
    """Return the usage line of a command with `options`, without the command's name."""
    terms = [
        _format_usage_term(parameter, option, default)
        for parameter, (option, default) in options.items()
        if option.positional or default is Parameter.empty
    ]
    return " ".join([*terms, "[options]"])


def is_negated_flag(parameter: str, default: object) -> bool:
    """Return whether the boolean `parameter` is true by default, and so is spelled `--no-NAME`."""
    return default is True or parameter in _DEFAULT_TRUE_FLAGS


def _format_usage_term(parameter: str, option: Option, default: object) -> str:
    metavar = option.metavar + ("..." if option.repeatable else "")
    if not option.positional:
        return f"{'-o' if parameter == 'output' else format_flag(parameter)} {metavar}"
    return metavar if default is Parameter.empty else f"[{metavar}]"


def _add_option(
    parser: argparse.ArgumentParser, parameter: str, option: Option, default: object
) -> None:
    flag, is_required = format_flag(parameter), default is Parameter.empty
    if option.type is bool:
        help_text = option.help
        if is_negated_flag(parameter, default):
            parser.add_argument(
                f"--no-{flag[2:]}", dest=parameter, action="store_false", help=help_text
            )
            help_text = argparse.SUPPRESS
        parser.add_argument(flag, dest=parameter, action="store_true", help=help_text)
        return
    settings: dict[str, Any] = {"metavar": option.metavar, "help": option.help}
    if option.positional:
        if option.may_be_empty:
            settings |= {"nargs": "*", "default": []}
        elif option.repeatable or not is_required:
            settings["nargs"] = "+" if option.repeatable else "?"
        parser.add_argument(parameter, **settings)
        return
    if option.variadic:
        settings |= {"action": "extend", "nargs": "+"}
    elif option.repeatable:
        settings["action"] = "append"
    flags = [flag, "-o"] if parameter == "output" else [flag]
    # A path stays a string, because Path drops the trailing slash that requests a directory.
    value_type = str if option.type is Path else option.type
    parser.add_argument(*flags, dest=parameter, type=value_type, required=is_required, **settings)


def _add_report_options(parser: argparse.ArgumentParser, *, has_force: bool) -> None:
    add_argument = parser.add_argument_group("report options").add_argument
    add_argument(
        "--format", metavar="NAME", choices=RENDERERS, help=f"One of {', '.join(RENDERERS)}."
    )
    add_argument("--table", metavar="NAME", help="Print only this table.")
    add_argument("--figure", metavar="FILE", help="Write the charts to a .pdf, .svg or .png file.")
    if not has_force:
        add_argument("--force", action="store_true", help="Overwrite an existing figure.")
