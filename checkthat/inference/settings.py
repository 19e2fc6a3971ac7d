"""The settings of a pretrained encoder, and the constrained types that settings share."""

import sys
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Annotated, Literal

from msgspec import Meta

INT8_FILE = "int8.onnx"
ENCODER_FILE = "encoder/model.safetensors"
HEAD_FILE = "head.safetensors"

NonEmptyString = Annotated[str, Meta(min_length=1)]
NonNegativeInt = Annotated[int, Meta(ge=0)]
PositiveInt = Annotated[int, Meta(ge=1)]
TokenCount = Annotated[int, Meta(ge=8)]
NonNegativeFloat = Annotated[float, Meta(ge=0, le=1e300)]
PositiveFloat = Annotated[float, Meta(gt=0, le=1e300)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
FractionBelowOne = Annotated[float, Meta(ge=0, lt=1)]


@dataclass(frozen=True, kw_only=True)
class EncoderSettings:
    """The encoder's name, depth, window size in tokens, and precision."""

    encoder: NonEmptyString
    layers: NonNegativeInt = 0
    window: TokenCount = 128
    precision: Literal["auto", "fp32"] = "auto"

    # Recipes that train the encoder override these as dataclass fields.
    seed = 0
    dropout = False
    freeze_embeddings = True
    frozen_layers = 0


def check_int8_runtime() -> str | None:
    """Return why int8 weights cannot run although float weights can, or None."""
    if find_spec("onnxruntime") or not find_spec("torch"):
        return None
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    return f"onnxruntime is not installed for Python {version} (it supports up to 3.14)"
