"""Loading pretrained encoders and tokenizers, and `Network`: an encoder with a head."""

import gc
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import transformers
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.functional import pad

from checkthat.core.errors import CheckThatError
from checkthat.inference import hub
from checkthat.inference.device import (
    choose_attention,
    choose_device,
    fork_random_state,
    get_half_dtype,
    move_to_device,
    use_precision,
    wrap_out_of_memory,
)
from checkthat.inference.predictor import wrap_exceptions
from checkthat.inference.settings import HEAD_FILE, EncoderSettings
from checkthat.inference.tokens import TextTokenizer
from checkthat.inference.windows import round_up_length

Batch = dict[str, Tensor]

# In parameters. LaBSE's word embeddings have more, and are six sevenths of a `cpu` model.
FLOAT8_EMBEDDING_THRESHOLD = 300_000_000

_WEIGHT_FILES = "model.safetensors", "model.safetensors.index.json", "pytorch_model.bin"
_VOCABULARY_FILES = (
    "tokenizer.json",
    "vocab.txt",
    "vocab.json",
    "spm.model",
    "spiece.model",
    "sentencepiece.model",
    "sentencepiece.bpe.model",
    "tokenizer.model",
)


@contextmanager
def suppress_transformers_output() -> Iterator[None]:
    """Hide transformers' progress bars, and its reports on intentionally unused weights."""
    hf_logging: Any = transformers.logging
    verbosity = hf_logging.get_verbosity()
    hf_logging.set_verbosity_error()
    hook = hf_logging.set_tqdm_hook(
        lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True})
    )
    try:
        yield
    finally:
        hf_logging.set_verbosity(verbosity)
        hf_logging.set_tqdm_hook(hook)


@suppress_transformers_output()
def load_pretrained(loader: Any, name: str | Path, **options: Any) -> Any:
    """Return `loader.from_pretrained(name, **options)`, from the cache if it is complete."""
    name = str(name)
    if not Path(name).is_dir():
        # From a partial download, transformers would build a tokenizer without a vocabulary.
        if hub.is_cached(name, *_WEIGHT_FILES) and hub.is_cached(name, *_VOCABULARY_FILES):
            with suppress(OSError):
                return loader.from_pretrained(name, local_files_only=True, **options)
        hub.require_hub_file(name, "config.json")
    with wrap_exceptions(f"cannot load {name}: it is corrupt, or not a transformers model"):
        return loader.from_pretrained(name, **options)


def load_weights(loader: Any, name: str | Path, device: torch.device, **options: Any) -> Any:
    """Return the pretrained model `name` on `device`, in float32 whatever its stored type."""
    gc.collect()  # reference cycles keep earlier networks alive, and each may take gigabytes
    with fork_random_state(device):  # weights that the checkpoint lacks are initialized randomly
        # On a GPU, transformers would fetch kernels from the hub, which cannot be exported.
        model = load_pretrained(loader, name, dtype=torch.float32, use_kernels=False, **options)
    with wrap_out_of_memory():
        return model.to(device)


def load_tokenizer(name: str | Path) -> Any:
    """Return the tokenizer of `name`, which must provide character offsets."""
    tokenizer = load_pretrained(transformers.AutoTokenizer, name, split_special_tokens=True)
    if not tokenizer.is_fast:
        raise CheckThatError(f"the tokenizer of {name} gives no offsets; choose another encoder")
    return tokenizer


def load_encoder(name: str | Path, settings: EncoderSettings, device: torch.device) -> Any:
    """Return the encoder `name`, with the layers, dropout and frozen weights of `settings`."""
    config = load_pretrained(transformers.AutoConfig, name)
    if config.is_encoder_decoder:
        raise CheckThatError(f"{name} is an encoder-decoder model; choose an encoder")
    full_depth = config.num_hidden_layers
    config.num_hidden_layers = min(full_depth, settings.layers or full_depth)
    for key, value in config.to_dict().items():
        if "layer" in key and isinstance(value, list) and len(value) == full_depth:
            setattr(config, key, value[: config.num_hidden_layers])
        if not settings.dropout and "dropout" in key and isinstance(value, float):
            setattr(config, key, 0.0)
    options = {"config": config, "attn_implementation": choose_attention(device)}
    encoder = load_weights(transformers.AutoModel, name, device, **options)
    if settings.frozen_layers:
        # With all embeddings frozen too, the backward pass stops above the frozen layers.
        for parameter_name, weight in encoder.named_parameters():
            layer_index = _get_layer_index(parameter_name)
            if layer_index is None:
                weight.requires_grad_("embeddings" not in parameter_name)
            else:
                weight.requires_grad_(layer_index >= settings.frozen_layers)
    encoder.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
    if pooler := getattr(encoder, "pooler", None):  # no head uses it
        pooler.requires_grad_(False)
    return encoder


def _get_layer_index(parameter_name: str) -> int | None:
    """Return the index of the transformer layer that holds a parameter, if any does."""
    match = re.search(r"\.(\d+)\.", parameter_name)
    return int(match[1]) if match else None


@torch.no_grad()
def _validate_encoder(encoder: Any, name: str) -> None:
    """Raise before training if `encoder` is not bidirectional, or could not be saved."""
    with wrap_exceptions(f"{name} cannot be used as an encoder"), TemporaryDirectory() as directory:
        encoder.config.save_pretrained(directory)
        ids = torch.tensor([[5, 6, 7], [5, 6, 8]], device=encoder.device)
        first, second = encoder(input_ids=ids).last_hidden_state[:, 1]
    if first.allclose(second, atol=1e-6):
        raise CheckThatError(f"{name} is a decoder, with causal attention; choose an encoder")


def pad_arrays(arrays: Sequence[Any], padding_value: float) -> Tensor:
    """Stack `arrays` into one tensor, padding their first axis to the longest."""
    tensors = [torch.as_tensor(array) for array in arrays]
    return nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=padding_value)


class Network(nn.Module):
    """An encoder, its tokenizer and a head. In a subclass, `forward` returns the loss.

    With `model_directory`, it loads the weights that `save` wrote, and is ready to predict.
    """

    def __init__(
        self,
        settings: EncoderSettings,
        output_count: int,
        model_directory: Path | None = None,
        device: str | None = None,
    ):
        super().__init__()
        self.settings, self.device = settings, choose_device(device)
        source = model_directory / "encoder" if model_directory else settings.encoder
        self.tokenizer = load_tokenizer(source)
        self.encoder = load_encoder(source, settings, self.device)
        self.text_tokenizer = TextTokenizer(self.tokenizer.backend_tokenizer)
        self.pad_id = self.tokenizer.pad_token_id or 0
        # RoBERTa's position ids start at 2.
        position_count = getattr(self.encoder.config, "max_position_embeddings", 512) - 2
        max_window = position_count - self.text_tokenizer.special_token_count
        if settings.window > max_window:
            raise CheckThatError(
                f"expected window <= {max_window} for {settings.encoder}; got {settings.window}"
            )
        with fork_random_state(self.device):
            torch.default_generator.manual_seed(settings.seed)
            head = self.build_head(self.encoder.config.hidden_size, output_count)
        self.head = head.to(self.device)
        if model_directory:
            self._load_head(model_directory)
        else:
            _validate_encoder(self.encoder, settings.encoder)
            self.round_weights()

    def _get_storage_dtype(self, weight: Tensor) -> torch.dtype:
        """Return float16, or float8 for a very large embedding table that is not trained."""
        if not weight.is_floating_point():
            return weight.dtype
        if self.settings.freeze_embeddings and weight.numel() > FLOAT8_EMBEDDING_THRESHOLD:
            return torch.float8_e4m3fn
        return torch.float16

    @torch.no_grad()
    def round_weights(self) -> None:
        """Round the encoder's weights to the values that `save` will write."""
        for weight in self.encoder.parameters():
            for chunk in weight.view(-1).split(1 << 20):
                chunk.copy_(chunk.to(self._get_storage_dtype(weight)))

    def get_word_embeddings(self) -> tuple[str, Any]:
        """Return the parameter name and the values of the word embeddings."""
        table = self.encoder.get_input_embeddings().weight
        name = next(name for name, weight in self.encoder.named_parameters() if weight is table)
        return name, table.detach().cpu().numpy()

    def build_head(self, hidden_size: int, output_count: int) -> nn.Module:
        """Return the layers on top of the encoder."""
        return nn.Linear(hidden_size, output_count)

    def build_inputs(self, windows: Sequence[Any]) -> Batch:
        """Return the encoder's inputs for `windows` of token ids without special tokens."""
        return self.pad_inputs([self.text_tokenizer.add_special_tokens(ids) for ids in windows])

    def pad_inputs(self, sequences: Sequence[Any]) -> Batch:
        """Return the encoder's inputs for `sequences` of token ids with special tokens."""
        return {
            "ids": pad_arrays(sequences, self.pad_id),
            "mask": pad_arrays([np.ones(len(ids), dtype=np.int64) for ids in sequences], 0),
        }

    def encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        """Return the last hidden states in float32. Only the encoder runs in half precision."""
        length = ids.shape[1] - self.text_tokenizer.special_token_count
        padding = 0, round_up_length(length, self.settings.window) - length
        padded_ids = pad(move_to_device(ids, self.device), padding, value=self.pad_id)
        mask, config = pad(move_to_device(mask, self.device), padding), self.encoder.config
        if config._attn_implementation == "sdpa" and not getattr(config, "sliding_window", None):
            # transformers would copy a 2D mask back to the host, to look for padding.
            # It uses a 4D mask unchanged, even in layers with sliding-window attention.
            mask = mask[:, None, None].bool()
        with use_precision(self.device, self.settings.precision):
            output = self.encoder(input_ids=padded_ids, attention_mask=mask)
        states: Tensor = output.last_hidden_state[:, : ids.shape[1]].float()
        return states

    def save(self, directory: Path) -> None:
        """Write the encoder, its tokenizer and the head into `directory`."""
        with suppress_transformers_output(), wrap_exceptions(f"cannot write {directory}"):
            state = {
                name: weight.to(self._get_storage_dtype(weight))
                for name, weight in self.encoder.state_dict().items()
            }
            self.encoder.save_pretrained(directory / "encoder", state_dict=state)
            self.tokenizer.save_pretrained(directory / "encoder")
            save_file(self.head.state_dict(), directory / HEAD_FILE)
        for path in directory.rglob("*.safetensors"):  # safetensors creates them with mode 600
            shutil.copymode(directory / "encoder" / "config.json", path)

    def _load_head(self, directory: Path) -> None:
        with wrap_exceptions(f"{directory}: the model is corrupt"):
            self.head.load_state_dict(load_file(directory / HEAD_FILE))
        if half_dtype := get_half_dtype(self.device, self.settings.precision):
            # Otherwise autocast would convert the same weights again for every batch.
            for module in self.encoder.modules():
                if isinstance(module, nn.Linear):
                    module.to(half_dtype)
        self.eval()
