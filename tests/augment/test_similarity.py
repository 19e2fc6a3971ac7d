"""Tests of `checkthat.augment.similarity`."""

import numpy as np

from checkthat.augment.alignment import SentencePair
from checkthat.augment.similarity import SimilarityAligner, extract_links


def test_extract_links_dissimilar_word_stays_unlinked():
    assert extract_links(np.array([[0.1, 0.9, 0], [0.9, 0.1, 0], [0, 0, 0.1]])) == {(0, 1), (1, 0)}


def test_project_spans_overlong_sentence_returns_none_for_that_query_only(tiny_encoder):
    short, long = ("The", "council", "met"), ("vote",) * 600
    queries = [(SentencePair(long, long), range(1)), (SentencePair(short, short), range(1, 2))]
    assert SimilarityAligner(str(tiny_encoder)).project_spans(queries) == [None, range(1, 2)]
