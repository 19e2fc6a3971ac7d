"""Exporting a float network to int8 weights for onnxruntime."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from checkthat.core.errors import CheckThatError, summarize_exception
from checkthat.inference.device import fork_random_state, limit_threads
from checkthat.inference.encoder import load_pretrained
from checkthat.inference.onnx_runtime import Int8Runtime
from checkthat.inference.settings import EncoderSettings
from checkthat.inference.token_network import TokenNetwork
from checkthat.inference.tokens import Indices

_EXPORTABLE_MODEL_TYPES = "bert", "roberta", "xlm-roberta"


def _compute_fused_attention(
    layer: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    """Compute attention over one unpadded window, as a single ONNX operator."""
    head_count, length, head_size = query.shape[1:]
    query, key, value = (
        tensor.transpose(1, 2).reshape(1, length, head_count * head_size)
        for tensor in (query, key, value)
    )
    outputs = torch.onnx.ops.attention(
        query, key, value, q_num_heads=head_count, kv_num_heads=head_count, scale=scaling
    )
    return outputs[0], None


class _SingleWindowModel(nn.Module):
    """Maps one window's word embeddings to logits. It needs no padding and no mask."""

    def __init__(self, network: TokenNetwork):
        super().__init__()
        skip_embeddings = {id(network.encoder.get_input_embeddings()): nn.Embedding(1, 1)}
        self.encoder = deepcopy(network.encoder, skip_embeddings).cpu()
        self.head = deepcopy(network.head).cpu()
        if self.encoder.config.model_type in _EXPORTABLE_MODEL_TYPES:
            transformers.AttentionInterface.register("onnx", _compute_fused_attention)
            self.encoder.set_attn_implementation("onnx")

    def forward(self, embeddings: Tensor) -> Tensor:
        logits: Tensor = self.head(self.encoder(inputs_embeds=embeddings).last_hidden_state)
        return logits


class _TokenScaledLinear(nn.Module):
    """A linear layer that scales each token to the same range before its product."""

    def __init__(self, linear: nn.Linear):
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def forward(self, states: Tensor) -> Tensor:
        scale = states.amax(-1, keepdim=True).clamp(min=0.2)  # GELU's minimum is -0.17
        product = nn.functional.linear(states * (1 / scale), self.weight) * scale
        return product if self.bias is None else product + self.bias


class _ChannelScaledLinear(nn.Module):
    """A linear layer with each input channel's `mean` and `scale` folded into its parameters."""

    def __init__(self, linear: nn.Linear, mean: Tensor, scale: Tensor):
        super().__init__()
        linear.bias = nn.Parameter(linear(mean))
        linear.weight *= scale
        self.linear, self.mean, self.inverse_scale = linear, mean, 1 / scale

    def forward(self, states: Tensor) -> Tensor:
        product: Tensor = self.linear((states - self.mean) * self.inverse_scale)
        return product


@torch.no_grad()
def _smooth_activations(model: _SingleWindowModel, examples: Sequence[Tensor]) -> None:
    """Replace the linear layers by equivalent ones whose inputs have no outliers.

    onnxruntime gives a whole input one int8 scale, so outliers would cost the rest its precision.
    """
    recorded_inputs: dict[nn.Module, list[Tensor]] = {}

    def record_input(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        recorded_inputs.setdefault(layer, []).append(inputs[0])

    layers = {
        name: module
        for name, module in model.encoder.named_modules()
        if isinstance(module, nn.Linear)
    }
    down_projections = {
        layer for layer in layers.values() if layer.in_features > layer.out_features
    }
    other_layers = {*layers.values()} - down_projections
    hooks = [layer.register_forward_pre_hook(record_input) for layer in other_layers]
    for embeddings in examples:
        model(embeddings)
    for hook in hooks:
        hook.remove()
    names_by_input: dict[int, list[str]] = {}  # a shared input is quantized only once
    for name, layer in layers.items():
        if layer in down_projections:
            model.encoder.set_submodule(name, _TokenScaledLinear(layer))
        elif layer in recorded_inputs:
            names_by_input.setdefault(id(recorded_inputs[layer][0]), []).append(name)
    for names in names_by_input.values():
        inputs = torch.cat([tensor.flatten(0, -2) for tensor in recorded_inputs[layers[names[0]]]])
        mean, weights = inputs.mean(0), torch.cat([layers[name].weight for name in names])
        input_range, weight_range = (
            tensor.abs().amax(0).clamp(min=0.01) for tensor in (inputs - mean, weights)
        )
        scale = (input_range / weight_range).sqrt()
        for name in names:
            model.encoder.set_submodule(name, _ChannelScaledLinear(layers[name], mean, scale))


@contextmanager
def _suppress_exporter_warnings() -> Iterator[None]:
    """Hide the warnings of torch's and onnxruntime's exporters, on which a user cannot act."""
    root = logging.getLogger()
    disabled_level, handlers = root.manager.disable, root.handlers[:]
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled_level)
        root.handlers[:] = handlers  # onnxruntime logs to the root logger, which adds a handler


def check_int8_export(settings: EncoderSettings, path: Path) -> str | None:
    """Return why the encoder cannot be exported, or None. A trial export is written to `path`."""
    if (
        load_pretrained(transformers.AutoConfig, settings.encoder).model_type
        in _EXPORTABLE_MODEL_TYPES
    ):
        return None
    network, window = TokenNetwork(settings, 1), np.arange(5, 13)
    try:
        export_int8(network, [window], path)
        next(Int8Runtime.from_network(network, path).run_windows([[window[:3]]]))
    except CheckThatError as error:
        return str(error)
    finally:
        path.unlink(missing_ok=True)
    return None


@limit_threads()
@fork_random_state(torch.device("cpu"))
def export_int8(network: TokenNetwork, windows: Sequence[Indices], path: Path) -> None:
    """Write `network` to the ONNX file `path`, with activations calibrated on `windows`.

    The word embeddings are most of an encoder, and stay in its safetensors file. The graph's input
    is their rows, and is named after that tensor.
    """
    input_name, table = network.get_word_embeddings()
    examples = [
        torch.from_numpy(table[network.text_tokenizer.add_special_tokens(ids)]).float()[None]
        for ids in windows
    ]
    try:
        with TemporaryDirectory(dir=path.parent) as directory, _suppress_exporter_warnings():
            float_path, model = Path(directory, "float.onnx"), _SingleWindowModel(network).eval()
            _smooth_activations(model, examples)
            program: Any = torch.onnx.export(
                model.eval(),
                (max(examples, key=Tensor.numel),),
                input_names=[input_name],
                opset_version=23,
                dynamic_shapes=({1: torch.export.Dim.DYNAMIC},),
                verbose=False,
            )
            for node in program.model.graph:
                node.metadata_props.clear()  # stack traces, which contain local paths
            *_, head_node = (node.name for node in program.model.graph if node.op_type == "MatMul")
            program.save(float_path, external_data=True)
            # `reduce_range` avoids overflow on CPUs without VNNI, where the model may run later.
            quantize_dynamic(
                float_path,
                path,
                op_types_to_quantize=["MatMul"],
                nodes_to_exclude=[head_node],
                per_channel=True,
                reduce_range=True,
                weight_type=QuantType.QInt8,
            )
    except OSError:
        raise
    except Exception as error:  # either exporter may fail on any layer
        raise CheckThatError(f"the export failed ({summarize_exception(error)})") from error
