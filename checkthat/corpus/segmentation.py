"""Split texts into sentences and words, with exact offsets."""

import random
from dataclasses import replace
from itertools import pairwise

import regex

from checkthat.core.languages import get_primary_subtag
from checkthat.core.offsets import Offsets
from checkthat.core.records import Article, Row
from checkthat.core.text import UNSPACED_SCRIPTS

# In scripts without spaces each character is a word. A word may contain joiners and soft hyphens.
_LETTER = rf"[\w--[{UNSPACED_SCRIPTS}\p{{Cf}}]]"
WORD_PATTERN = regex.compile(
    rf"{_LETTER}+(?:\p{{Cf}}+{_LETTER}+)*|[^\s\p{{Cc}}\p{{Cf}}]\p{{M}}*", regex.V1
)


def split_sentences(article: Article) -> list[Offsets]:
    """Return the offsets of each sentence without surrounding whitespace. None spans two lines."""
    from sentencex import get_sentence_boundaries  # users of `WORD_PATTERN` do not need it

    sentences, language = [], get_primary_subtag(article.language)
    for paragraph in article.get_paragraphs():
        line = article.text[paragraph.start : paragraph.end]
        starts = [boundary["start_index"] for boundary in get_sentence_boundaries(language, line)]
        for start, end in pairwise([0, *starts[1:], len(line)]):
            sentence, offset = line[start:end].replace("\ufeff", " "), paragraph.start + start
            if sentence.strip():
                indent = len(sentence) - len(sentence.lstrip())
                sentences.append((offset + indent, offset + len(sentence.rstrip())))
    return sentences


def resample_sentences(
    article: Article, copy_count: int, sentence_fraction: float, seed: int
) -> list[Article]:
    """Return `copy_count` articles of `sentence_fraction` of the sentences, drawn with replacement.

    Each copy keeps the labels of `article`, so this suits only article-level tasks.
    """
    sentences = split_sentences(article)
    if not sentences:
        return []
    rng = random.Random(f"{seed} {article.language} {article.id}")
    sample_size = max(round(sentence_fraction * len(sentences)), 1)
    copies = []
    for copy_number in range(1, copy_count + 1):
        copy_id = f"{article.id}-r{copy_number}"
        sample = sorted(rng.choices(sentences, k=sample_size))
        text = "\n".join(article.text[start:end] for start, end in sample)
        gold = tuple(Row(copy_id, row.label) for row in article.gold or ())
        copies.append(replace(article, id=copy_id, text=text, gold=gold, source=article.origin))
    return copies
