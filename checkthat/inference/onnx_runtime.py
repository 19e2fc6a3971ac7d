"""Prediction on a CPU with int8 weights in onnxruntime, without torch."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Self

import ml_dtypes
import numpy as np
import onnxruntime
import tokenizers
from numpy.typing import NDArray

from checkthat.inference import distributed
from checkthat.inference.logits import Floats, require_finite
from checkthat.inference.predictor import wrap_exceptions
from checkthat.inference.settings import ENCODER_FILE, INT8_FILE
from checkthat.inference.tokens import Indices, TextTokenizer

EmbeddingTable = NDArray[Any]

_SAFETENSORS_DTYPES = {"F16": np.float16, "F8_E4M3": ml_dtypes.float8_e4m3fn}


def _map_word_embeddings(model_directory: Path, tensor_name: str) -> EmbeddingTable:
    """Memory-map the encoder's word embeddings, so that only the rows in use are read."""
    path = model_directory / ENCODER_FILE
    with wrap_exceptions(f"{model_directory}: the model is corrupt"), path.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        entry = json.loads(file.read(header_size))[tensor_name]
        dtype = _SAFETENSORS_DTYPES[entry["dtype"]]
        offset = 8 + header_size + entry["data_offsets"][0]
        return np.asarray(np.memmap(path, dtype, "r", offset, tuple(entry["shape"])))


class Int8Runtime:
    """Runs one window on each core, while the caller decodes the finished ones."""

    def __init__(
        self,
        path: Path,
        text_tokenizer: TextTokenizer,
        load_embeddings: Callable[[str], EmbeddingTable],
    ):
        self.path, self.text_tokenizer = path, text_tokenizer
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would cache a memory plan for every length
        options.log_severity_level = 4
        with wrap_exceptions(f"onnxruntime cannot open {path}"):
            self.session = onnxruntime.InferenceSession(
                path,
                options,
                ["CPUExecutionProvider"],
                disabled_optimizers=["SkipLayerNormFusion"],  # slower than the unfused operators
            )
        # In model format 1 the input is token ids, and the file has its own word embeddings.
        self.input_name = self.session.get_inputs()[0].name
        self.embeddings = None if self.input_name == "ids" else load_embeddings(self.input_name)

    @classmethod
    def from_network(cls, network: Any, path: Path) -> Self:
        """Return the runtime of a `TokenNetwork` that has been exported to `path`."""
        return cls(path, network.text_tokenizer, lambda _: network.get_word_embeddings()[1])

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Return the runtime of a model directory."""
        tokenizer_path = directory / "encoder" / "tokenizer.json"
        with wrap_exceptions(f"cannot read the tokenizer of {directory}"):
            tokenizer = TextTokenizer(tokenizers.Tokenizer.from_file(str(tokenizer_path)))
        return cls(directory / INT8_FILE, tokenizer, partial(_map_word_embeddings, directory))

    def run_windows(self, texts: Sequence[Sequence[Indices]]) -> Iterator[Floats]:
        """Yield logits of shape (token, output) for each window of each text, in order."""
        pool = ThreadPoolExecutor(distributed.count_cores())
        try:
            yield from pool.map(self._run_window, chain.from_iterable(texts))
        finally:
            pool.shutdown(cancel_futures=True)

    def _run_window(self, window: Indices) -> Floats:
        # Activations are scaled by their range in a batch, so each batch is a single window.
        with wrap_exceptions(f"onnxruntime cannot run {self.path}"):
            inputs: NDArray[Any] = self.text_tokenizer.add_special_tokens(window)
            if self.embeddings is not None:
                inputs = self.embeddings[inputs].astype(np.float32)
            (logits,) = self.session.run(None, {self.input_name: inputs[None]})
        return require_finite(logits[0])

    def save(self, directory: Path) -> None:
        """Copy the int8 weights into `directory`."""
        shutil.copyfile(self.path, directory / INT8_FILE)
