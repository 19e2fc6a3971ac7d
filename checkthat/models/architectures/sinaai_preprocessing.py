"""SinaAI's preprocessing: spaCy's multilingual tokens, without stop words and punctuation."""

from functools import cache
from importlib import import_module
from typing import Any

import spacy

from checkthat.core.languages import get_primary_subtag


@cache
def _load_tokenizer() -> Any:
    return spacy.blank("xx").tokenizer


@cache
def _load_stop_words(language: str) -> frozenset[str]:
    """Return spaCy's stop words for `language`, if any. The multilingual model has none."""
    try:
        return frozenset(import_module(f"spacy.lang.{language}.stop_words").STOP_WORDS)
    except ModuleNotFoundError:
        return frozenset()


def remove_stop_words_and_punctuation(text: str, language: str) -> str:
    """Return the remaining tokens of `text`, joined by spaces within each line."""
    stop_words = _load_stop_words(get_primary_subtag(language))

    def is_content(token: Any) -> bool:
        return not (token.is_punct or token.is_space or token.lower_ in stop_words)

    lines = _load_tokenizer().pipe(text.replace("\ufeff", "").split("\n"))
    return "\n".join(" ".join(token.text for token in line if is_content(token)) for line in lines)
