"""Tests of `checkthat.inference.windowed_predictor`."""

import checkthat

SEPARATOR_ID = 2


def test_tokenize_line_break_inserts_separator_token(tiny_model):
    tokenize = checkthat.load(tiny_model).predictor.tokenize
    first_id, second_id = tokenize("The vote").ids
    assert tokenize("The\r\n\r\nvote").ids.tolist() == [first_id, SEPARATOR_ID, second_id]
