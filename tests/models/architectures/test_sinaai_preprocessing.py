"""Tests of `checkthat.models.architectures.sinaai_preprocessing`."""

from checkthat.models.architectures.sinaai_preprocessing import remove_stop_words_and_punctuation


def test_remove_stop_words_and_punctuation_keeps_newlines():
    assert (
        remove_stop_words_and_punctuation(
            "The council, it seems, lied!\r\n\r\nAnd taxes rose.", "en"
        )
        == "council lied\n\ntaxes rose"
    )
    assert remove_stop_words_and_punctuation("O governo mentiu", "pt-BR") == "governo mentiu"
    assert remove_stop_words_and_punctuation("ეს ტყუილია!", "ka") == "ეს ტყუილია"
