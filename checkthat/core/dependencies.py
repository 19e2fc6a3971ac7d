"""Error reporting for missing optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from checkthat.core.errors import CheckThatError

_MODEL_PACKAGES = "torch transformers safetensors sentencex tokenizers onnx onnxruntime onnxscript"
_EXTRA_BY_PACKAGE = {
    **dict.fromkeys(_MODEL_PACKAGES.split(), "models"),
    "openai": "llm",
    "platformdirs": "llm",
    "spacy": "sinaai",
    "cassis": "inception",
}


@contextmanager
def report_missing_dependencies() -> Iterator[None]:
    """Convert a failed import of an optional package into an error that names its extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _EXTRA_BY_PACKAGE:
            raise
        command = f'pip install "checkthat[{_EXTRA_BY_PACKAGE[package]}]"'
        raise CheckThatError(f"package {package} is not installed; run: {command}") from error
