"""Tests of `checkthat.inference.tagger`."""

import math
import re
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkthat.core.records import Article, Row
from checkthat.core.tasks import SPANS
from checkthat.inference.tagger import Tagger, TaggerEnsemble, decode_words, pool_words
from checkthat.inference.tokens import Tokens
from checkthat.inference.windowed_predictor import WindowLogits
from checkthat.training.tagger import Example

WORDS = ["lies", "Ложь", "كذب", "unbelievably", "it's", "12,5", "«so»", "😀", "end.", "ψέμα"]


def build_ideal_outputs(tokens, gold):
    example = Example.from_spans(tokens, gold, SPANS)
    return example.build_targets(0, len(tokens.ids), len(SPANS.labels))


def decode_ideal_outputs(tokenizer, text, gold):
    tokens = tokenizer.tokenize(text, mark_lines=True)
    probabilities = pool_words(build_ideal_outputs(tokens, gold), tokens, SPANS)
    rows = decode_words(probabilities, tokens, Article("1", "en", text), SPANS)
    assert all(row.score > 0.9 for row in rows)
    return [row._replace(score=1.0) for row in rows]


@pytest.mark.parametrize(
    "marked_text",
    [
        "lies and more [lies]",
        "\ufeffTitle\r\n\r\nSuch [lies]\r\n",
        "It ends. [Here it goes on. And\nover a line.] No stop at [last]",
        "😀 [total lies]",
        "ﷺ [قال] هل [هذا صَحِيحٌ؟]",
        "[Είναι αλήθεια;] Όχι",
        "[Quality] of work is [sufficient]",
        "[Wait…] what\u202f? a \x07 [bell] here",
        "a </s> [lies] <pad> [<s> too]",
        "[" + "very long " * 400 + "span] ends",
        " ".join(["[no]"] * 300),
    ],
    ids=lambda text: ascii(text[:25]),
)
def test_decode_words_ideal_outputs_slice_raw_text(tokenizer, marked_text):
    gold = [
        Row("1", "Doubt", match.start() - 2 * index, match.end() - 2 * index - 2)
        for index, match in enumerate(re.finditer(r"\[.*?\]", marked_text, re.S))
    ]
    assert decode_ideal_outputs(tokenizer, re.sub(r"[][]", "", marked_text), gold) == gold


@given(
    st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from([" ", "  ", " \r\n "]))), st.data()
)
def test_decode_words_random_gold_round_trips(tokenizer, words, data):
    text = "".join(word + separator for word, separator in words)
    offsets = [match.span() for match in re.finditer(r"\S+", text)]
    gold = []
    for label in ("Doubt", "Slogans"):
        first = data.draw(st.integers(0, 3))
        while first < len(offsets):
            last = min(first + data.draw(st.integers(0, 6)), len(offsets) - 1)
            gold.append(Row("1", label, offsets[first][0], offsets[last][1]))
            first = last + data.draw(st.integers(1, 3))
    assert decode_ideal_outputs(tokenizer, text, gold) == gold


def test_decode_words_gold_inside_word_snaps_to_word(tokenizer):
    rows = decode_ideal_outputs(tokenizer, "all lies here", [Row("1", "Doubt", 3, 7)])
    assert rows == [Row("1", "Doubt", 4, 8)]


def test_from_spans_end_inside_word_is_counted(tokenizer):
    example = Example.from_spans(tokenizer.tokenize("all lies"), [Row("1", "Doubt", 4, 7)], SPANS)
    assert example.snapped_count == 1


@pytest.mark.parametrize("overlap", [0, 0.25])
def test_decode_rows_span_across_windows_stays_whole(tokenizer, overlap):
    text, gold = "lies " * 100, Row("1", "Doubt", 50, 449)
    tokens = tokenizer.tokenize(text)
    ideal = build_ideal_outputs(tokens, [gold]).reshape(len(tokens.ids), -1)
    logits = np.pad(ideal * 40 - 20, [(len(tokenizer.prefix), len(tokenizer.suffix)), (0, 0)])
    tagger = Tagger(SPANS, SimpleNamespace(text_tokenizer=tokenizer), 16, 4.0, overlap)
    windows = [
        (start, logits[start : stop + tokenizer.special_token_count])
        for start, stop in tagger.split_windows(tokens)
    ]
    assert len(windows) > 5
    (row,) = tagger.decode_rows(WindowLogits(Article("1", "en", text), tokens, windows))
    assert row[:4] == gold[:4]


def compute_constant_windows(token_count, *windows):
    """Return each token's inside, start and end probability, for `(start, logit)` windows."""
    runtime = SimpleNamespace(text_tokenizer=SimpleNamespace(strip_special_tokens=np.array))
    logits = [(start, np.full((4, 3 * 23), logit, np.float32)) for start, logit in windows]
    window_logits = WindowLogits(None, SimpleNamespace(ids=range(token_count)), logits)
    return Tagger(SPANS, runtime, 4, 4, 0.5).compute_probabilities(window_logits)[..., 0]


def test_compute_probabilities_removes_boundary_weight_from_odds():
    # Odds of 4 to 1 are even odds for an output whose positives had a weight of 4.
    assert compute_constant_windows(4, (0, math.log(4)))[0] == pytest.approx([0.8, 0.5, 0.5])


def test_compute_probabilities_weights_windows_by_distance_from_edge():
    inside = compute_constant_windows(6, (0, 30), (2, -30))[:, 0]
    assert inside == pytest.approx([1, 1, 2 / 3, 1 / 3, 0, 0], abs=1e-6)


def build_mock_member(word_offsets, tokens_per_word, probability):
    """Return a member that gives the characters 4 to 8 the `probability` of being Doubt."""
    starts, ends = np.array(word_offsets).T
    first_tokens = np.arange(len(starts)) * tokens_per_word
    ids = np.zeros(len(starts) * tokens_per_word)
    tokens = Tokens(ids, starts, ends, first_tokens, first_tokens + tokens_per_word - 1, None)
    outputs = build_ideal_outputs(tokens, [Row("1", "Doubt", 4, 8)]) * probability
    return SimpleNamespace(
        compute_logits=lambda articles: (WindowLogits(article, tokens, []) for article in articles),
        compute_probabilities=lambda logits: outputs,
    )


def test_predict_rows_ensemble_of_different_tokenizers_averages_by_word():
    members = (
        build_mock_member([(0, 2), (2, 3), (4, 8), (9, 11)], 1, 0.9),
        build_mock_member([(0, 3), (4, 8), (9, 11)], 3, 0.3),
    )
    ((row,),) = TaggerEnsemble(SPANS, members).predict_rows([Article("1", "en", "So, lies is")])
    assert row[:4] == ("1", "Doubt", 4, 8)
    assert row.score == pytest.approx(0.6, abs=0.001)
