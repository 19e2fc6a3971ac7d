"""Tests of `checkthat.augment.translate`."""

import io
import json
import shutil

import pytest
import sentencepiece
import torch
import transformers
from helpers import read_records, write_file

from checkthat import CheckThatError
from checkthat.augment.alignment import (
    SentencePair,
)
from checkthat.augment.qa_aligner import AlignerRecipe, QaAligner
from checkthat.augment.similarity import SimilarityAligner
from checkthat.augment.translate import Translator


@pytest.fixture(scope="module")
def translators(tmp_path_factory):
    """Untrained models with the architecture and tokenizer class of each family."""
    root, model = tmp_path_factory.mktemp("translators"), io.BytesIO()
    texts = iter(record["text"] for record in read_records())
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=texts, model_writer=model, vocab_size=300, minloglevel=2
    )
    model_path = str(write_file(root / "pieces.model", model.getvalue()))
    processor = sentencepiece.SentencePieceProcessor(model_file=model_path)
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *map(processor.id_to_piece, range(3, 300))]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    vocabulary_path = str(write_file(root / "vocab.json", json.dumps(vocabulary)))
    tokenizers = {
        "nllb": transformers.NllbTokenizer(vocab=vocabulary, merges=[]),
        "m2m": transformers.M2M100Tokenizer(vocabulary_path, model_path),
        "marian-en-sl": transformers.MarianTokenizer(
            model_path, model_path, vocabulary_path, source_lang="en", target_lang="sl"
        ),
    }
    for name, tokenizer in tokenizers.items():
        family = "Marian" if name.startswith("marian") else "M2M100"
        sides = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
        sizes = {
            f"{side}_{key}": value
            for side in ("encoder", "decoder")
            for key, value in sides.items()
        }
        config = getattr(transformers, f"{family}Config")(
            vocab_size=len(pieces) if family == "Marian" else 600,
            d_model=8,
            pad_token_id=1,
            eos_token_id=2,
            decoder_start_token_id=2,
            **sizes,
        )
        transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(root / name)
        tokenizer.save_pretrained(root / name)
    return root


@pytest.mark.parametrize(
    ("name", "source_token", "target_token"),
    [
        ("nllb", "eng_Latn", "slv_Latn"),
        ("m2m", "__en__", "__sl__"),
        ("marian-{source}-{target}", None, None),
    ],
)
def test_translate_each_model_family_sets_language_tokens(
    translators, monkeypatch, name, source_token, target_token
):
    calls, generate = [], transformers.GenerationMixin.generate

    def spy(model, **options):
        assert options["max_new_tokens"] > options["input_ids"].shape[1]
        calls.append((options["input_ids"], generate(model, **options)))
        return torch.cat([calls[-1][1][:, :2], torch.tensor([[9, 2]])], dim=1)

    monkeypatch.setattr(transformers.GenerationMixin, "generate", spy)
    translator = Translator(str(translators / name), "en", "sl")
    long, short = translator.translate(["vote " * 600, "The council met on Monday."])
    assert long is None
    assert short
    ((input_ids, output_ids),) = calls
    if source_token:
        tokens = translator.tokenizer.convert_ids_to_tokens(
            [int(input_ids[0, 0]), int(output_ids[0, 1])]
        )
        assert tokens == [source_token, target_token]


@pytest.mark.parametrize(
    ("name", "target"), [("nllb", "aa"), ("m2m", "aa"), ("marian-en-sl", "de")]
)
def test_translator_unsupported_language_raises(translators, name, target):
    with pytest.raises(CheckThatError, match=f"en to {target}"):
        Translator(str(translators / name), "en", target)


@pytest.mark.parametrize(
    ("tag", "token"),
    [
        ("ar", "arb_Arab"),
        ("fa", "pes_Arab"),
        ("no", "nob_Latn"),
        ("pt-BR", "por_Latn"),
        ("ckb", "ckb_Arab"),
        ("ps", "pbt_Arab"),
        ("qu", "quy_Latn"),
        ("ff", "fuv_Latn"),
        ("tw", "twi_Latn"),
        ("ak", "aka_Latn"),
        ("ms", "zsm_Latn"),
        ("az", "azj_Latn"),
        ("ku", "kmr_Latn"),
        ("tl", "tgl_Latn"),
        ("nn", "nno_Latn"),
        ("zh", "zho_Hans"),
        ("zh-Hant", "zho_Hant"),
    ],
)
def test_translator_language_tag_resolves_to_nllb_token(translators, tag, token):
    translator = Translator(str(translators / "nllb"), tag, tag)
    target_token = translator.tokenizer.convert_ids_to_tokens(
        translator.generation_options["forced_bos_token_id"]
    )
    assert translator.tokenizer.src_lang == token
    assert target_token == token


@pytest.mark.parametrize(
    ("declared", "target_tokens", "direction", "prefix"),
    [
        ("eng rus", [], "en ru", ""),
        ("eng rus", [], "de sl", None),
        ("eng rus", [], "de ru", None),
        ("eng ceb", [], "en sl", None),
        ("en pt", [], "en-GB pt-BR", ""),
        ("sla eng", [], "pl en", ""),
        ("de+nl en", [], "nl en", ""),
        ("de+nl en", [], "fr en", None),
        ("eng ara", [">>acm<<", ">>ara<<", ">>ara_Latn<<"], "en ar", ">>ara<< "),
        ("eng zls", [">>bul<<", ">>slv<<"], "en sl", ">>slv<< "),
        ("eng zls", [">>bul<<", ">>slv<<"], "en pl", None),
        ("en ROMANCE", [">>pt<<", ">>pt_PT<<"], "en pt-PT", ">>pt_PT<< "),
    ],
)
def test_translator_marian_direction_sets_prefix_or_raises(
    translators, tmp_path, declared, target_tokens, direction, prefix
):
    directory = shutil.copytree(translators / "marian-en-sl", tmp_path / "marian")
    languages = dict(zip(("source_lang", "target_lang"), declared.split(), strict=True))
    added_tokens = {token: 400 + index for index, token in enumerate(target_tokens)}
    for name, changes in (("tokenizer_config.json", languages), ("vocab.json", added_tokens)):
        write_file(
            directory / name,
            json.dumps(json.loads((directory / name).read_text("utf-8")) | changes),
        )
    if prefix is None:
        with pytest.raises(CheckThatError, match=" to ".join(direction.split())):
            Translator(str(directory), *direction.split())
    else:
        assert Translator(str(directory), *direction.split()).prefix == prefix


def test_translate_and_align_out_of_memory_raises_checkthat_error(
    translators, tiny_encoder, monkeypatch
):
    def raise_out_of_memory(*arguments):
        raise torch.OutOfMemoryError("CUDA out of memory")

    translator = Translator(str(translators / "nllb"), "en", "sl")
    aligners = (
        SimilarityAligner(str(tiny_encoder)),
        QaAligner(AlignerRecipe(encoder=str(tiny_encoder))),
    )
    monkeypatch.setattr(torch.nn.Linear, "forward", raise_out_of_memory)
    with pytest.raises(CheckThatError, match="batch size"):
        translator.translate(["The vote"])
    for aligner in aligners:
        with pytest.raises(CheckThatError, match="memory"):
            aligner.align_words([SentencePair(("vote",), ("vote",))])


def test_translate_disables_hub_kernels(translators):
    translator = Translator(str(translators / "nllb"), "en", "sl")
    translator.translate(["The vote"])
    assert not translator._model.use_kernels


@pytest.mark.hub
def test_translate_t5_small_returns_german():
    translator = Translator("google-t5/t5-small", "en", "de")
    assert translator.translate(["The house is wonderful."]) == ["Das Haus ist wunderbar."]
