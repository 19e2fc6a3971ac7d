"""An encoder with a linear head on every token: the float runtime of the default models."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from checkthat.inference.device import wrap_out_of_memory
from checkthat.inference.encoder import Network
from checkthat.inference.logits import Floats, require_finite
from checkthat.inference.tokens import Indices
from checkthat.inference.windows import round_up_length, split_batches

_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 1024, 16_384


class TokenNetwork(Network):
    """A token classifier. A subclass implements `forward`, which returns the loss."""

    def compute_logits(self, ids: Tensor, mask: Tensor) -> Tensor:
        """Return logits of shape (window, token, output), special tokens included."""
        logits: Tensor = self.head(self.encode(ids, mask))
        return logits

    @contextmanager
    def bypass_head(self) -> Iterator[None]:
        """Make the network output the encoder's hidden states instead of logits."""
        head, self.head = self.head, nn.Identity()
        try:
            self.eval()
            yield
        finally:
            self.head = head

    def get_head(self) -> tuple[Floats, Floats]:
        """Return the head's weight and bias."""
        state = self.head.state_dict()
        return state["weight"].cpu().numpy(), state["bias"].cpu().numpy()

    def set_head(self, weight: Floats, bias: Floats) -> None:
        """Replace the head's `weight` and `bias`."""
        self.head.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})

    @torch.inference_mode()
    @wrap_out_of_memory()
    def run_windows(self, texts: Sequence[Sequence[Indices]]) -> Iterator[Floats]:
        """Yield logits of shape (token, output) for each window of each text, in order.

        Kernels round differently at different batch shapes. On a CPU no batch mixes texts, so a
        text's scores do not depend on the other texts. On a GPU that would waste the device.
        """
        is_cpu = self.device.type == "cpu"
        windows: list[Indices] = []
        buckets: dict[tuple[int, int], list[int]] = {}
        for text_index, text_windows in enumerate(texts):
            for window in text_windows:
                length = round_up_length(len(window), self.settings.window)
                buckets.setdefault((length, text_index if is_cpu else 0), []).append(len(windows))
                windows.append(window)
        batch_tokens = _CPU_BATCH_TOKENS if is_cpu else _GPU_BATCH_TOKENS
        queued = [
            (batch, self.compute_logits(**self.build_inputs([windows[index] for index in batch])))
            for (length, _), indices in buckets.items()
            for batch in split_batches(indices, max(batch_tokens // length, 1))
        ]
        # No result is copied to the host before every batch is queued, so a GPU never waits.
        logits_by_index = {
            index: logits[: len(windows[index]) + self.text_tokenizer.special_token_count]
            for batch, batch_logits in queued
            for index, logits in zip(batch, require_finite(batch_logits.cpu().numpy()), strict=True)
        }
        return (logits_by_index[index] for index in range(len(windows)))
