"""Fixtures for the command line and for tiny models."""

import json
from typing import NamedTuple

import pytest
from helpers import SAMPLE_PATH, train_overfitted_model
from hypothesis import settings

from checkthat.cli.main import run_cli

settings.register_profile("untimed", deadline=None, derandomize=True, database=None)
settings.register_profile("long", deadline=None, max_examples=3000, database=None)
settings.load_profile("untimed")


class CliResult(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Return a function that runs a command line in an empty working directory."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        capsys.readouterr()
        code = run_cli([str(argument) for argument in arguments])
        return CliResult(code, *capsys.readouterr())

    return run_command


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """Return the directory of a small untrained BERT, with a Unigram tokenizer for the sample."""
    import torch
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    texts = [json.loads(line)["text"] for line in SAMPLE_PATH.read_text("utf-8").splitlines()]
    words = sorted({word.strip(".,?!") for text in texts for word in text.split()})
    pieces = [(f"▁{word}", -2.0) for word in words if word]
    pieces += [(character, -5.0) for character in sorted(set("".join(texts) + "▁•0123456789"))]
    special_tokens = [(token, 0.0) for token in ("<s>", "<pad>", "</s>", "<unk>")]
    backend = Tokenizer(models.Unigram(special_tokens + pieces, unk_id=3))
    backend.normalizer = normalizers.NFKC()
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    backend.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", pair="<s> $A </s> $B </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    directory = tmp_path_factory.mktemp("encoder")
    PreTrainedTokenizerFast(
        tokenizer_object=backend,
        cls_token="<s>",
        pad_token="<pad>",
        sep_token="</s>",
        unk_token="<unk>",
    ).save_pretrained(directory)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=backend.get_vocab_size(),
        hidden_size=48,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=96,
        pad_token_id=1,
    )
    BertModel(config).half().save_pretrained(directory)  # as many published checkpoints are stored
    return directory


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory, tiny_encoder):
    return train_overfitted_model(tmp_path_factory.mktemp("models") / "tagger", tiny_encoder)
