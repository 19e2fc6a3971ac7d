"""Tests of `checkthat.models.architectures.llm_prompts`."""

import json

from helpers import write_file
from hypothesis import given
from hypothesis import strategies as st

from checkthat.core.records import Article, Row
from checkthat.core.tasks import SPANS, Task
from checkthat.models.architectures.llm_prompts import (
    DEFAULT_TEMPLATE,
    Prompt,
    iter_gold_examples,
    select_examples,
    split_passages,
)


def test_build_messages_task_file_lists_labels_and_definitions(tmp_path):
    definition = 'unit = "article"\nlabels = ["calm", "angry"]\n[definitions]\nangry = "It shouts."'
    task = Task.read(write_file(tmp_path / "tone.toml", definition))
    system, user = Prompt(DEFAULT_TEMPLATE).build_messages(task, "A text.")
    assert "- calm\n- angry: It shouts.\n" in system["content"]
    assert user == {"role": "user", "content": "A text."}


@given(st.text("ab .\n。", max_size=300), st.integers(20, 60))
def test_split_passages_covers_every_non_blank_character_once(text, window):
    passages = split_passages(Article("1", "en", text), SPANS, window)
    assert all(passage.end - passage.start <= window for passage in passages)
    assert "".join("".join(passage.message for passage in passages).split()) == "".join(
        text.split()
    )


def test_split_passages_prefers_sentence_end_to_word_end():
    article = Article("1", "en", "This one ends here. The next one goes on.")
    messages = [passage.message for passage in split_passages(article, SPANS, 30)]
    assert messages == ["This one ends here.", "The next one goes on."]


def test_split_passages_fragment_given_twice_gets_context_and_label_count():
    text = "Title\nWhat a total mess it is.\nEnd"
    article = Article("1", "en", text, segment_offsets=((13, 23), (13, 23), (0, 5)))
    fragment, title = split_passages(article, Task.read("semeval2020-tc"), 100)
    assert "2 labels" in fragment.message
    assert "\nWhat a total mess it is.\n" in fragment.message
    assert fragment.message.endswith("\ntotal mess")
    assert title.message == "Title"


def test_iter_gold_examples_clips_span_at_window_boundary():
    text = "This one ends here. The next one goes on."
    article = Article("1", "en", text, gold=(Row("1", "Doubt", 14, 28),))
    answers = [json.loads(example.answer) for example in iter_gold_examples(article, SPANS, 30)]
    assert answers == [
        {"spans": [{"quote": "here.", "label": "Doubt"}]},
        {"spans": [{"quote": "The next", "label": "Doubt"}]},
    ]


def test_select_examples_covers_rare_labels_and_a_negative():
    labels = ["Doubt"] * 50 + ["Slogans", "Repetition", None]
    articles = [
        Article(
            str(index), "en", f"Text {index}", gold=(Row(str(index), label, 0, 4),) * bool(label)
        )
        for index, label in enumerate(labels)
    ]
    answers = [json.loads(example.answer) for example in select_examples(articles, SPANS, 4, 99, 0)]
    selected = {tuple(span["label"] for span in answer["spans"]) for answer in answers}
    assert selected == {("Doubt",), ("Slogans",), ("Repetition",), ()}
