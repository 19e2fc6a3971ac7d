"""Inference of a language and a corpus part from the names of files and directories.

`codes` is a task's `language_codes`: its nonstandard codes, such as `si` for Slovene.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import and_
from pathlib import PurePath

from checkthat.core.languages import (
    LANGUAGE_CODES,
    LANGUAGE_NAMES,
    TASK_LANGUAGE_CODES,
    UNKNOWN_LANGUAGE,
    get_primary_subtag,
    normalize_language_tag,
)

type LanguageCodes = Mapping[str, str] | None

PART_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "devel", "validation", "valid", "val", "eval"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}

# Ordinary words, and ISO 639-2 codes of languages whose tag has two letters.
_EXCLUDED_RARE_CODES = """
    all bak dev log new old one out raw ref res run src sub tmp two val
    ara bul deu ell eng fra fre geo ger gre hrv ita kat mkd pol por rus slo slv spa
"""
_WHOLE_NAME_TAG = re.compile(r"[A-Za-z]+|[a-z]{2,3}(-[A-Z][a-z]{3})?([-_][A-Z]{2}|-419)?")
_UNKNOWN_SCRIPT = re.compile(r"-(?!Arab|Cyrl|Deva|Guru|Han[st]|Latn)[A-Z][a-z]")
# These codes are also function words, as in `is_it_true` and `corpus_de_prensa`.
_FUNCTION_WORD = re.compile(
    r"(?<=[a-z][-_ ])(de|el|en|es|it)(?=[-_ ](?!train|dev|test|val|run|sub|gold|label|final|pred)"
    r"[a-z]{2})"
)


def parse_language_name(
    name: str, *, allow_rare: bool = False, codes: LanguageCodes = None
) -> str | None:
    """Return the tag if all of `name` denotes a language (`en`, `Arabic`, `pt-BR`), else None.

    With `allow_rare`, any three-letter code is accepted.
    """
    name = _translate_code(name, codes)
    if not _WHOLE_NAME_TAG.fullmatch(name) or _UNKNOWN_SCRIPT.search(name):
        return None
    if re.split("[-_]", name.lower())[0] in LANGUAGE_CODES:
        return normalize_language_tag(name)
    subtag = get_primary_subtag(name)
    is_rare_code = re.fullmatch("[a-z]{3}", subtag) and subtag not in _EXCLUDED_RARE_CODES.split()
    return name if allow_rare and is_rare_code else None


def _translate_code(word: str, codes: LanguageCodes) -> str:
    return codes.get(word.lower(), word) if codes else word


def _split_words(name: str) -> list[str]:
    return re.findall(r"(?<![^\W_])[a-z]{2}-(?:[A-Z]{2}|Han[st])$|[^\W_]+", name)


def _find_language_word(words: Sequence[str], codes: LanguageCodes) -> str | None:
    """Return the tag if `words` name exactly one language, else None.

    Only the shared tasks' languages count, or `my_run` would be Burmese. An upper-case code
    counts only as the last word, or `PT-Lab` would be Portuguese.
    """
    tags = set()
    for position, word in enumerate(words, 1):
        code = _translate_code(word, codes)
        is_known = code != word or get_primary_subtag(code.lower()) in TASK_LANGUAGE_CODES
        if is_known and (word[0].islower() or len(word) > 2 or position == len(words)):
            tags.add(normalize_language_tag(code))
    return tags.pop() if len(tags) == 1 else None


def infer_language(path: PurePath, codes: LanguageCodes = None) -> str:
    """Return the language in the name of `path`, or else of its parent, or `UNKNOWN_LANGUAGE`.

    Directories are often named `ml` or `cv`, so only the shared tasks' languages count there.
    """
    directories = [path, path.parent]
    if path.suffix:
        words = _split_words(_FUNCTION_WORD.sub("", path.stem))
        if tag := parse_language_name(path.stem, codes=codes) or _find_language_word(words, codes):
            return tag
        directories = [path.parent]
    for directory in directories:
        tag = parse_language_name(directory.name, codes=codes)
        if tag and get_primary_subtag(tag) in LANGUAGE_NAMES:
            return tag
    return UNKNOWN_LANGUAGE


def infer_languages(paths: Sequence[PurePath], codes: LanguageCodes = None) -> list[str]:
    """Return the language of each of `paths`, ignoring the words that all of them share."""
    has_siblings = len(paths) > 1
    word_counts = [
        Counter(word for part in path.with_suffix("").parts for word in _split_words(part))
        for path in paths
    ]
    shared_words = reduce(and_, word_counts) if has_siblings else Counter()
    languages = []
    for path, counts in zip(paths, word_counts, strict=True):
        distinctive_words = list(counts - shared_words) if shared_words else _split_words(path.stem)
        whole_name_tags = (
            parse_language_name(name, allow_rare=has_siblings, codes=codes)
            for name in (path.stem, *reversed(path.parent.parts))
        )
        languages.append(
            parse_language_name(path.stem, codes=codes)
            or _find_language_word(distinctive_words, codes)
            or next(filter(None, whole_name_tags), UNKNOWN_LANGUAGE)
        )
    return languages


def infer_part(path: PurePath) -> str | None:
    """Return the part that the stem of `path` names, or None if it names none or is ambiguous."""
    words = map(str.lower, re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", path.stem))
    parts = {PART_NAMES.get(re.sub("(data|set)+$", "", word)) for word in words} - {None}
    if parts == {"dev", "test"}:  # `dev_test` is development data
        return "dev"
    return parts.pop() if len(parts) == 1 else None
