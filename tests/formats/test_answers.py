"""Tests of `checkthat.formats.answers`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkthat.core.tasks import FRAMES, GENRE, SPANS
from checkthat.formats.answers import parse_answer

FIRST = '{"quote": "a mess", "label": "Doubt"}'
SECOND = '{"quote": "Take [it] back}", "label": "Slogans"}'
ITEMS = [{"label": "Doubt", "text": "a mess"}, {"label": "Slogans", "text": "Take [it] back}"}]


@pytest.mark.parametrize(
    "answer",
    [
        f"[{FIRST}, {SECOND}]",
        f'{{"spans": [{FIRST}, {SECOND}]}}',
        f'{{"data": {{"found": [{FIRST}, {SECOND},]}}}}',
        f'{{"reasoning": ["step 1"], "text": "The article.", "techniques": [{FIRST}, {SECOND}]}}',
        f"{FIRST}\n{SECOND}",
        f"Here's what I found [see 1]:\n```json\n[{FIRST}, {SECOND}]\n```\nAnything else?",
        f'<think>Perhaps [{{"quote": "no", "label": "Doubt"}}]</think>[{FIRST}, {SECOND}]',
        f'Perhaps ["Doubt"].</think>\n\n[{FIRST}, {SECOND}]',
        f"[{FIRST}, {SECOND}]".replace('"', "'"),
        f"[{FIRST}, {{broken}}, {SECOND}]",
        f"[{FIRST}, {SECOND}]".replace("quote", "span_text").replace("label", "Technique"),
        '{"Doubt": ["a mess"], "slogans": "Take [it] back}", "Repetition": []}',
        '[{"label": "Doubt", "quotes": ["a mess"]},'
        ' {"technique": "Slogans", "spans": [{"text": "Take [it] back}"}]}]',
    ],
)
def test_parse_answer_decorated_spans_returns_every_span(answer):
    items = parse_answer(answer, SPANS.resolve_label)
    assert [item | {"label": item["label"].title()} for item in items] == ITEMS


def test_parse_answer_truncated_anywhere_returns_complete_spans_only():
    answer = f'{{"spans": [{FIRST}, {SECOND}]}}'
    ends = [answer.index(span) + len(span) - 1 for span in (FIRST, SECOND)]
    for length in range(len(answer)):
        expected = [item for item, end in zip(ITEMS, ends, strict=True) if end <= length]
        assert parse_answer(answer[:length]) == (expected or None), answer[:length]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ('[{"quote": "so "free" now", "label": "Doubt"}]', {"text": 'so "free" now'}),
        ('[{"quote": "a\nb \\\'c", "label": "Doubt"}]', {"text": "a\nb 'c"}),
        ('[{"quote": "</think>", "label": "Doubt"}]', {"text": "</think>"}),
        ('[{"start": 0, "end": 4, "label": "Doubt", "p": 1e-3}]', {"start": 0, "end": 4}),
    ],
)
def test_parse_answer_unusual_span_keeps_its_fields(answer, expected):
    assert parse_answer(answer) == [{"label": "Doubt", **expected}]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ('{"labels": ["Economic", "Political"], "keywords": ["tax"]}', ["Economic", "Political"]),
        ('{"frames": ["Economic", "Political", "Mora', ["Economic", "Political"]),
        ('["Economic"]', ["Economic"]),
        ('{"Economic": true, "Political": false}', ["Economic"]),
        ("Economic, Political.", ["Economic", "Political"]),
        ('{"genre": "satire", "reason": "It is', ["satire"]),
        ('{"answer": "satire"}', ["satire"]),
        ("<think>opinion</think>**Satire**", ["Satire"]),
    ],
)
def test_parse_answer_labels_returns_names(answer, expected):
    items = parse_answer(
        answer, lambda name: FRAMES.resolve_label(name) or GENRE.resolve_label(name)
    )
    assert [item if isinstance(item, str) else item["label"] for item in items] == expected


@pytest.mark.parametrize(
    "answer",
    ["[]", "{}", '{"spans": null}', '```json\n{"labels": []}\n```', '{"text": "A.", "spans": []}'],
)
def test_parse_answer_explicitly_empty_returns_empty_list(answer):
    assert parse_answer(answer) == []


@pytest.mark.parametrize(
    "answer",
    ["", "I cannot help [1].", f"<think>Perhaps [{FIRST}]", '{"error": "overloaded"}', "[" * 9999],
    ids=["empty", "refusal", "unfinished-reasoning", "error", "nested"],
)
def test_parse_answer_without_answer_returns_none(answer):
    assert parse_answer(answer, SPANS.resolve_label) is None


@given(st.lists(st.text()), st.booleans())
def test_parse_answer_valid_json_round_trips_any_quote(quotes, ensure_ascii):
    items = [{"label": "Doubt", "text": quote} for quote in quotes]
    assert parse_answer(json.dumps({"spans": items}, ensure_ascii=ensure_ascii)) == items


@given(st.lists(st.sampled_from([*"[]{}:,'\"\\1 ", '"label"', '"text"', '"Doubt"', "null"])))
def test_parse_answer_arbitrary_tokens_returns_items_or_none(tokens):
    items = parse_answer("".join(tokens), SPANS.resolve_label)
    assert all(isinstance(item, str | dict) for item in items or ())


def test_parse_answer_label_named_like_a_key_reads_the_label_field():
    items = parse_answer('[{"quote": "he said", "label": "quote"}]', lambda name: name == "quote")
    assert items == [{"label": "quote", "text": "he said"}]
