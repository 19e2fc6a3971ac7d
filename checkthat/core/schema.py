"""Conversion of the plain data in a user's file to typed objects."""

import tomllib
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from checkthat.core.errors import CheckThatError, format_suggestion, quote_value
from checkthat.core.files import read_text


def read_toml(path: Path) -> dict[str, Any]:
    """Return the parsed contents of the TOML file `path`."""
    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise CheckThatError(f"{path}: not valid TOML: {error}") from error


def convert_to_type[T](data: object, target_type: type[T], origin: object) -> T:
    """Return `data` as `target_type`. Errors for unknown keys and wrong types cite `origin`."""
    import msgspec  # not needed to score a built-in task

    field_names = getattr(target_type, "__struct_fields__", None)
    if is_dataclass(target_type):
        field_names = [field.name for field in fields(target_type)]
    if field_names and isinstance(data, dict):
        for key in data:
            if key not in field_names:
                suggestion = format_suggestion(str(key), field_names)
                raise CheckThatError(f"{origin}: unknown key {quote_value(key)}; {suggestion}")
    try:
        return msgspec.convert(data, target_type)
    except (msgspec.ValidationError, UnicodeError) as error:
        message, _, key_path = str(error).replace("`", "").partition(" - at $")
        key_path = key_path.lstrip(".")
        annotation = getattr(target_type, "__annotations__", {}).get(key_path)
        if get_origin(annotation) is Literal:
            message += f"; expected one of {', '.join(get_args(annotation))}"
        location = f"{origin}: {key_path}" if key_path else origin
        raise CheckThatError(f"{location}: {message[0].lower()}{message[1:300]}") from error
