"""The entry point of the `checkthat` command."""

import gc
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from checkthat import __version__
from checkthat.cli.commands import COMMANDS, format_overview
from checkthat.core.errors import (
    CheckThatError,
    UsageError,
    format_suggestion,
    quote_value,
    running_in_cli,
)
from checkthat.core.text import escape_control_characters
from checkthat.inference import distributed

DISTRIBUTED_COMMANDS = ("train", "predict", "submit")
_EXIT_INTERRUPTED = 130
_EXIT_BROKEN_PIPE = 141


class _StderrHandler(logging.Handler):
    """Writes log messages to standard error, escaped, and wrapped on a terminal."""

    def emit(self, record: logging.LogRecord) -> None:
        lines = escape_control_characters(record.getMessage()).split("\n")
        if sys.stderr.isatty():
            from shutil import get_terminal_size

            from checkthat.reports.renderers.text import wrap_text

            width = get_terminal_size().columns
            lines = [wrapped for line in lines for wrapped in wrap_text(line, width)]
        sys.stderr.write("\n".join(lines) + "\n")


def _dispatch_command(argv: list[str]) -> int:
    name = next((name for name in COMMANDS if name.split() == argv[: len(name.split())]), None)
    if name is None:
        return _print_version_or_help(argv)
    world_size = distributed.get_world_size()
    if world_size > 1 and name not in DISTRIBUTED_COMMANDS:
        raise UsageError(
            f"{name} requires a single process, got {world_size}; only"
            f" {', '.join(DISTRIBUTED_COMMANDS)} support several"
        )
    from checkthat.cli.call import run_command  # not needed for the top-level help

    return run_command(name, argv[len(name.split()) :])


def _print_version_or_help(argv: list[str]) -> int:
    if argv[:1] == ["--version"]:
        print(f"checkthat {__version__}")
        return 0
    has_help_flag = argv[-1:] in (["-h"], ["--help"])
    if not argv or (has_help_flag and argv[0] in ("align", argv[-1])):
        print(format_overview(), end="")
        return 0 if has_help_flag else 2
    raise UsageError(
        f"unknown command {quote_value(argv[0])}; {format_suggestion(argv[0], COMMANDS)}"
    )


def run_cli(arguments: Sequence[str]) -> int:
    """Run a command line. Return 0 on success, 1 for invalid input, or 2 for invalid usage."""
    logger, handler = logging.getLogger("checkthat"), _StderrHandler()
    previous_level, token = logger.level, running_in_cli.set(True)
    logger.addHandler(handler)
    logger.setLevel(logging.ERROR if distributed.get_rank() else logging.INFO)
    try:
        try:
            return _dispatch_command(list(arguments))
        finally:
            sys.stdout.flush()
    except SystemExit as exit_request:  # argparse exits after printing help
        return int(exit_request.code or 0)
    except KeyboardInterrupt:
        logger.error("interrupted; no incomplete output was written")
        return _EXIT_INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _EXIT_BROKEN_PIPE
    except CheckThatError as error:
        logger.error("error: %s", error)
        return 2 if isinstance(error, UsageError) else 1
    except UnicodeEncodeError:
        logger.error("error: an argument or a filename is not valid UTF-8")
        return 1
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        logger.error("error: %s", cause)
        return 1
    finally:
        running_in_cli.reset(token)
        logger.removeHandler(handler)
        logger.setLevel(previous_level)


def _silence_libraries() -> None:
    """Hide the warnings of dependencies, unless `-W` or their own variables request them."""
    if not sys.warnoptions:
        # Libraries reset the filters on import, but captured warnings go to the root logger.
        logging.captureWarnings(True)
        warnings.simplefilter("ignore")
    logging.getLogger().addHandler(logging.NullHandler())  # replaces the last-resort handler
    for variable in ("HF_HUB_VERBOSITY", "TRANSFORMERS_VERBOSITY"):
        os.environ.setdefault(variable, "error")


def main() -> None:
    """Configure the process, run `sys.argv`, and exit. Library calls change none of this."""
    # Rows contain no reference cycles, and scanning them takes a third of a large scoring run.
    gc.set_threshold(20_000_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up on `kill` too
    _silence_libraries()
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115 (it stays open)
    if sys.stdout is None:
        sys.exit("error: standard output is closed; redirect it to a file or to /dev/null")
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    exit_code = run_cli(sys.argv[1:])
    # Freezing skips the collection at exit, which torch's extensions need or they report leaks.
    if "torch" not in sys.modules:
        gc.freeze()
    sys.exit(exit_code)
