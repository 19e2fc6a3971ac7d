"""Exception classes, and helpers that format values for their messages."""

from collections.abc import Collection, Iterable
from contextvars import ContextVar

running_in_cli = ContextVar("running_in_cli", default=False)

_FLAG_NAMES = {"settings": "set", "from_model": "from"}
_MIN_SIMILARITY = 0.75
_MAX_LISTED_CHOICES = 30


class CheckThatError(Exception):
    """Invalid input. The message names the cause and, where there is one, the remedy."""


class UsageError(CheckThatError):
    """Invalid call: an argument is missing, unknown or incompatible with another."""


def format_option(name: str, value: object = None) -> str:
    """Return parameter `name` in the caller's syntax: `--part dev` or `part='dev'`."""
    if not running_in_cli.get():
        return f"{name}=" if value is None else f"{name}={value!r}"
    flag = format_flag(name)
    if value is False:
        return flag.replace("--", "--no-")
    return flag if value is None or value is True else f"{flag} {value}"


def format_flag(name: str) -> str:
    """Return the command-line flag for parameter `name`."""
    return "--" + _FLAG_NAMES.get(name, name).replace("_", "-")


def quote_value(value: object, limit: int = 60) -> str:
    """Return `str(value)` quoted, escaped and truncated to `limit` characters."""
    text = str(value)
    return repr(text if len(text) <= limit else text[:limit] + "…")


def summarize_exception(error: Exception) -> str:
    """Return the first line of `error`'s message, truncated to 200 characters."""
    return str(error).strip().partition("\n")[0][:200]


def format_count(count: int, singular: str) -> str:
    """Return `count` followed by `singular`, pluralized: `1 row`, `2,000 rows`."""
    return f"1 {singular}" if count == 1 else f"{count:,} {singular}s"


def format_list(values: Iterable[str], limit: int = 5) -> str:
    """Return the first `limit` of `values`, comma-separated, and the count of the others."""
    items = list(values)
    suffix = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + suffix


def find_nearest(value: str, choices: Iterable[str]) -> str | None:
    """Return the member of `choices` that `value` probably misspells, or None if none is close."""
    from difflib import get_close_matches  # imported on error paths only

    by_folded_name = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(value[:100].casefold(), by_folded_name, 1, _MIN_SIMILARITY)
    return by_folded_name[matches[0]] if matches else None


def format_suggestion(value: str, choices: Collection[str]) -> str:
    """Return a hint for the unknown `value`: the nearest of `choices`, or else a list of them."""
    if nearest := find_nearest(value, choices):
        return f"did you mean {nearest!r}?"
    return f"expected one of {format_list(choices, _MAX_LISTED_CHOICES)}"
