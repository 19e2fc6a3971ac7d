"""The registry of corpus formats, and format detection."""

from pathlib import Path

from checkthat.corpus.formats import (
    brat,
    conll,
    doccano,
    inception,
    label_studio,
    memes,
    plain_text,
    prodigy,
    raw_documents,
    semeval2020,
    semeval2023,
    slavic,
    tables,
)
from checkthat.corpus.formats.base import CorpusFormat
from checkthat.corpus.record_cache import TABLE_FORMATS, RecordCache

# The first format that matches a path reads it, so each dialect of JSON precedes `jsonl`.
CORPUS_FORMATS: dict[str, CorpusFormat] = {
    "folder": semeval2023.SEMEVAL2023,
    "documents": raw_documents.RAW_DOCUMENTS,
    "ptc": semeval2020.SEMEVAL2020,
    "memes": memes.MEMES,
    "segment-tables": slavic.SLAVIC,
    "brat": brat.BRAT,
    "inception": inception.INCEPTION,
    "label-studio": label_studio.LABEL_STUDIO,
    "prodigy": prodigy.PRODIGY,
    "doccano": doccano.DOCCANO,
    **{name: tables.make_table_format(f".{name}") for name in TABLE_FORMATS},
    "conll": conll.CONLL,
    "texts": plain_text.PLAIN_TEXT,
}

DIRECTORY_FORMATS = ("folder", "documents", "ptc", "brat")
"""The formats that a single file cannot be in."""


def detect_format(path: Path, cache: RecordCache) -> str | None:
    """Return the name of the format of `path`: `cache.input_format`, or else the first match.

    Return None for a directory that is not itself a corpus, but may contain some.
    """
    return cache.memoize(_detect_format, path, cache)


def _detect_format(path: Path, cache: RecordCache) -> str | None:
    if cache.input_format and not path.is_dir():
        return cache.input_format
    names = [cache.input_format] if cache.input_format else CORPUS_FORMATS
    return next((name for name in names if CORPUS_FORMATS[name].matches(path, cache)), None)
