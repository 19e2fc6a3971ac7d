import pytest
from helpers import MINILM
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

from checkthat.inference.encoder import load_tokenizer
from checkthat.inference.tokens import TextTokenizer


@pytest.fixture(
    scope="session", params=[pytest.param("minilm", marks=pytest.mark.hub), "leading-space"]
)
def tokenizer(request, tmp_path_factory):
    if request.param == "minilm":
        return TextTokenizer(load_tokenizer(MINILM).backend_tokenizer)
    # Like DeBERTa's, this tokenizer includes the space before a word in its first token.
    pieces = [("<unk>", 0), ("</s>", 0), ("▁lies", -1), ("▁", -3)]
    pieces += [(character, -3) for character in "lies"]
    backend = Tokenizer(models.Unigram(pieces, unk_id=0))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    backend.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    directory = tmp_path_factory.mktemp("tokenizer")
    PreTrainedTokenizerFast(tokenizer_object=backend).save_pretrained(directory)
    return TextTokenizer(load_tokenizer(directory).backend_tokenizer)
