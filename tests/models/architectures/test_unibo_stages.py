"""Tests of `checkthat.models.architectures.unibo_stages`."""

from pathlib import Path

import pytest
import transformers
from helpers import JSON, SAMPLE_PATH, TINY_SETTINGS, load_articles, read_records

import checkthat
from checkthat.core.records import Article, Row, Thresholds
from checkthat.core.tasks import SPANS
from checkthat.inference.encoder import load_tokenizer
from checkthat.inference.tokens import TextTokenizer
from checkthat.models.architectures import unibo_stages
from checkthat.models.build import train_model
from checkthat.models.registry import load_recipe


@pytest.fixture
def sentences(tiny_encoder):
    text = "The council met. The vote is next week. " + "vote " * 30
    article = Article("1", "en", text, gold=(Row("1", "Doubt", 4, 25), Row("1", "Slogans", 0, 3)))
    tokenizer = TextTokenizer(load_tokenizer(tiny_encoder).backend_tokenizer)
    return unibo_stages.tokenize_sentences([article], tokenizer, 12)


def test_tokenize_sentences_overlong_sentence_keeps_every_word(sentences):
    assert sum(len(sentence.tokens.starts) for sentence in sentences) == 40
    assert max(len(sentence.tokens.ids) for sentence in sentences) == 12


def test_build_tags_span_across_sentences_begins_in_each(sentences):
    assert sentences[0].build_tags("Doubt").tolist() == [0, 1, 2, 2]
    assert sentences[1].build_tags("Doubt").tolist()[:3] == [1, 2, 0]


@pytest.mark.parametrize(("stage", "positive_count"), [(unibo_stages.GATE, 2), ("Slogans", 1)])
def test_sample_balanced_returns_as_many_negatives_as_positives(sentences, stage, positive_count):
    sample = unibo_stages.sample_balanced(sentences, stage, 0)
    is_positive = [bool(sentence.build_tags(stage).any()) for sentence in sample]
    assert sorted(is_positive) == [False] * positive_count + [True] * positive_count


@pytest.fixture(scope="module")
def tiny_deberta(tmp_path_factory):
    """mDeBERTa's architecture and tokenizer class."""
    texts = " ".join(record["text"] for record in read_records() if record["language"] == "en")
    pieces = [f"▁{word}" for word in sorted({token.strip(".,?!") for token in texts.split()})]
    specials = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]"]
    vocabulary = [(piece, -1.0) for piece in (*specials, *pieces, "▁", *".,?!")]
    directory = tmp_path_factory.mktemp("deberta")
    transformers.DebertaV2Tokenizer(vocab=vocabulary).save_pretrained(directory)
    transformers.set_seed(0)
    config = transformers.DebertaV2Config(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        relative_attention=True,
        position_biased_input=False,
        position_buckets=16,
        pos_att_type=["p2c", "c2p"],
    )
    transformers.DebertaV2Model(config).save_pretrained(directory)
    return directory


def test_train_unibo_resumes_between_stages_and_sweeps_to_size_limit(
    cli, tiny_deberta, monkeypatch
):
    articles = load_articles([SAMPLE_PATH], SPANS, languages=["en"])
    settings = {"encoder": str(tiny_deberta), "epochs": 25, "patience": 12, "threshold": 0.5}
    recipe = load_recipe("unibo", SPANS, TINY_SETTINGS | settings)
    trained_stages, fine_tune = [], unibo_stages.fine_tune

    def interrupt_third_stage(*arguments):
        trained_stages.append(arguments[-1])
        if len(trained_stages) == 3:
            raise KeyboardInterrupt
        return fine_tune(*arguments)

    monkeypatch.setattr(unibo_stages, "fine_tune", interrupt_third_stage)
    with pytest.raises(KeyboardInterrupt):
        train_model(articles, articles, SPANS, recipe, Path("model"))
    result = train_model(articles, articles, SPANS, recipe, Path("model"), resume=True)
    card, run = result.card, result.run
    assert trained_stages.count("gate") == 1
    assert (
        len(trained_stages) - len(set(trained_stages)) == 1
    )  # only the interrupt_third_stage stage is repeated
    assert card.training["validation_f1"]["Straw_Man"] == 0
    by_label = checkthat.score(SAMPLE_PATH, run, languages="en")["by_label"]
    assert by_label["Loaded_Language"]["recall"] > 0.8

    def submit(name, *options):
        arguments = "submit", "model", SAMPLE_PATH, "--languages", "en", "-o", name, *options, *JSON
        return cli(*arguments).json["files"]["en"]

    model = checkthat.load("model")
    ((_, streamed),) = model.stream_runs(articles[:1])
    assert streamed.thresholds == Thresholds(0.5)
    unlimited = submit("unlimited")
    limited = submit("limited", "--max-bytes", unlimited["bytes"] - 1)
    assert unlimited["thresholds"]["common"] == 0.5
    assert limited["thresholds"]["common"] in (0.6, 0.7, 0.8, 0.9)
    assert limited["dropped_for_size"] == 0
    assert limited["bytes"] < unlimited["bytes"]
