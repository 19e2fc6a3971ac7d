"""Sentence translation with any transformers translation model."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import torch
import transformers
from langcodes import Language, tag_distance
from langcodes.data_dicts import MACROLANGUAGES
from langcodes.registry_parser import parse_registry

from checkthat.core.errors import CheckThatError
from checkthat.inference.device import choose_device, use_precision, wrap_out_of_memory
from checkthat.inference.encoder import load_pretrained, load_weights, suppress_transformers_output

DEFAULT_TRANSLATOR = "facebook/nllb-200-distilled-600M"
_MAX_SOURCE_TOKENS = 256

# The language tokens of NLLB, M2M-100 and mBART-50, and Marian's target tokens.
_LANGUAGE_TOKEN = re.compile(r"([a-z]{3}_[A-Z][a-z]{3}|__[a-z]{2,3}__|[a-z]{2}_[A-Z]{2})")
_MARIAN_TARGET_TOKEN = re.compile(r">>[a-z]{2,3}(_[A-Za-z]{2}|_[A-Za-z]{4})?<<")
_T5_TARGETS = {"de": "German", "fr": "French", "ro": "Romanian"}


class Translator:
    """A translation model for one direction. The constructor rejects an unsupported direction.

    `{source}` and `{target}` in `name` are substituted, for Marian's per-pair models.
    """

    def __init__(self, name: str, source: str, target: str):
        self.name = name.replace("{source}", source).replace("{target}", target)
        self.tokenizer = load_pretrained(transformers.AutoTokenizer, self.name)
        self.prefix, self.generation_options = "", dict[str, int]()
        self._model: Any = None
        if not self._set_direction(source, target):
            raise CheckThatError(f"translator {self.name} cannot translate {source} to {target}")

    def _set_direction(self, source: str, target: str) -> bool:
        """Configure the prefix or the language tokens; return whether the model supports them."""
        model_type = load_pretrained(transformers.AutoConfig, self.name).model_type
        # M2M-100 stores its language tokens outside its vocabulary.
        vocabulary = self.tokenizer.get_vocab() | getattr(self.tokenizer, "lang_token_to_id", {})
        if model_type in ("t5", "mt5"):
            if code := _find_language_token(target, _T5_TARGETS):
                self.prefix = f"translate English to {_T5_TARGETS[code]}: "
            return bool(code and _find_language_token(source, ["en"]))
        if model_type == "marian":
            tokens = list(filter(_MARIAN_TARGET_TOKEN.fullmatch, vocabulary))
            declared_target = self.tokenizer.target_lang or ""
            if token := _find_language_token(target, tokens):
                self.prefix, supports_target = f"{token} ", True
            elif tokens:
                supports_target = bool(_find_language_token(target, [declared_target]))
            else:
                supports_target = _may_include(declared_target, target)
            return supports_target and _may_include(self.tokenizer.source_lang or "", source)
        tokens = list(filter(_LANGUAGE_TOKEN.fullmatch, vocabulary))
        source_token = _find_language_token(source, tokens)
        target_token = _find_language_token(target, tokens)
        if not (source_token and target_token):  # the tokenizer would substitute its unknown token
            return False
        self.tokenizer.src_lang = source_token.strip("_")
        self.generation_options = {"forced_bos_token_id": vocabulary[target_token]}
        return True

    @torch.inference_mode()
    @wrap_out_of_memory("lower the batch size")
    def translate(self, sentences: Sequence[str]) -> list[str | None]:
        """Translate a batch greedily. An overlong input or unterminated output yields `None`."""
        device = choose_device()
        if self._model is None:
            self._model = load_weights(transformers.AutoModelForSeq2SeqLM, self.name, device)
        prompts = [self.prefix + sentence for sentence in sentences]
        input_ids = self.tokenizer(prompts, verbose=False)["input_ids"]
        inputs = {
            index: ids for index, ids in enumerate(input_ids) if len(ids) <= _MAX_SOURCE_TOKENS
        }
        translations: list[str | None] = [None] * len(sentences)
        if not inputs:
            return translations
        with suppress_transformers_output(), use_precision(device, "fp32"):
            batch = self.tokenizer.pad({"input_ids": list(inputs.values())}, return_tensors="pt")
            input_length = batch["input_ids"].shape[1]
            outputs = self._model.generate(
                **batch.to(device),
                **self.generation_options,
                max_new_tokens=min(int(2.2 * input_length) + 10, 2 * _MAX_SOURCE_TOKENS - 2),
                num_beams=1,
                do_sample=False,
                forced_eos_token_id=None,
            )
        for index, ids in zip(inputs, outputs.tolist(), strict=True):
            if self.tokenizer.eos_token_id in ids[1:]:
                text = self.tokenizer.decode(ids, skip_special_tokens=True)
                translations[index] = " ".join(text.split())
        return translations


def _rank_language_match(code: str, language: str) -> int | None:
    """Return how closely a model's `code` matches `language`, in any script; `None` if not at all.

    0 is the same language, 1 its standard variety or its macrolanguage (`arb` and `ar`), and 2 any
    other variety of the macrolanguage `language` (`pbt` for `ps`).
    """
    try:
        candidate, requested = Language.get(code), Language.get(language)
    except ValueError:
        return None
    if candidate.language == requested.language:
        return 0
    standards = {tag.prefer_macrolanguage().language for tag in (candidate, requested)}
    if len(standards) == 1 or standards == {"no", "nb"}:
        return 1
    return 2 if MACROLANGUAGES.get(candidate.language or "") == requested.language else None


def _find_language_token(language: str, tokens: Iterable[str]) -> str | None:
    """Return the token with the closest language, then the closest script and region."""
    matches = []
    for token in tokens:
        code = token.strip("<>_")
        if (rank := _rank_language_match(code, language)) is not None:
            matches.append((rank == 2, tag_distance(language, code), rank, token))
    return min(matches)[-1] if matches else None


def _may_include(declared: str, language: str) -> bool:
    """Return whether a Marian model's `declared` languages may include `language`, as groups do."""
    registry = parse_registry()  # type: ignore[no-untyped-call]
    group_scopes = ("collection", "special")
    groups = {entry["Subtag"] for entry in registry if entry.get("Scope") in group_scopes}
    return any(
        code in groups
        or not re.match(r"[a-z]{2,3}(_|$)", code)
        or _find_language_token(language, [code])
        for code in declared.split("+")
    )
