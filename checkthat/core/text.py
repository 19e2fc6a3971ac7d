"""Normalization and escaping of user-supplied text."""

import re
from hashlib import sha256
from unicodedata import normalize

UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED_CHARACTER = "[\u0e00-\u109f\u2e80-\u9fff]"  # for `re`; too slow to compile at import
_CONTROL_CHARACTER = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_NUMBER = re.compile(r"[-+]?([0-9]+([.,][0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?|[-+]?(nan|inf)", re.I)


def is_number(cell: str) -> bool:
    """Return whether `cell` is written as a number, including `nan` and decimal commas."""
    return _NUMBER.fullmatch(cell) is not None


def fold_label(label: str) -> str:
    """Return `label` case-folded, with each run of spaces, hyphens and slashes replaced by `_`."""
    return re.sub(r"[\s_/\u2010-\u2015-]+", "_", normalize("NFKC", label).strip()).casefold()


def fingerprint_text(text: str) -> str:
    """Return a short hash of `text` that ignores case and the amount of whitespace."""
    return sha256(" ".join(text.replace("\ufeff", "").casefold().split()).encode()).hexdigest()[:16]


def escape_control_characters(text: str) -> str:
    """Return `text` with control characters, except tab and newline, as backslash escapes."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)
