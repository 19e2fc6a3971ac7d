"""Tests of `checkthat.corpus.segmentation`."""

from checkthat.core.records import Article
from checkthat.corpus.segmentation import split_sentences


def test_split_sentences_mixed_scripts_and_crlf_preserves_offsets():
    text = "\ufeffA title\r\n\r\n😀 It is so.  Is it?\r\nهل هذا؟ نعم\nNo stop"
    sentences = [text[start:end] for start, end in split_sentences(Article("1", "en", text))]
    assert sentences == ["A title", "😀 It is so.", "Is it?", "هل هذا؟", "نعم", "No stop"]
    assert split_sentences(Article("1", "de-AT", "Am 3. Oktober kam er.")) == [(0, 21)]
