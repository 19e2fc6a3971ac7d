"""Builders for the tests of inference and training."""

import shutil

import transformers
from helpers import TINY_SETTINGS

from checkthat.core.records import Article, Row
from checkthat.core.tasks import SPANS
from checkthat.inference.token_network import TokenNetwork
from checkthat.models.registry import load_recipe


def build_tagger_recipe(encoder="none", **settings):
    defaults = TINY_SETTINGS | {"encoder": str(encoder), "int8": False}
    return load_recipe("cpu", SPANS, defaults | settings)


def build_network(encoder, output_count=1, **settings):
    return TokenNetwork(build_tagger_recipe(encoder, **settings), output_count, device="cpu").eval()


def build_article(article_id, language, *labels, text="The vote"):
    """Return an article with a gold span of each of `labels` on its second word."""
    gold = tuple(Row(str(article_id), label, 4, 8) for label in labels)
    return Article(str(article_id), language, text, gold=gold)


def write_encoder(tiny_encoder, directory, model_type, **options):
    """Write an untrained encoder of `model_type`, with the tokenizer of `tiny_encoder`."""
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.AutoConfig.for_model(model_type, **sizes | options)
    shutil.copytree(tiny_encoder, directory)
    transformers.AutoModel.from_config(config).save_pretrained(directory)
    return directory
