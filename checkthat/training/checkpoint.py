"""Saving and loading the state of a training run, as safetensors."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from checkthat.core.atomic_write import replace_atomically
from checkthat.core.errors import format_option
from checkthat.inference.predictor import wrap_exceptions


@dataclass
class Progress:
    """The progress of a training run. `seconds` excludes evaluations.

    `losses` and `evaluations` are the learning curves, as `(step, value)`.
    """

    step: int = 0
    tokens: int = 0
    seconds: float = 0.0
    scores: list[float] = field(default_factory=list)
    losses: list[tuple[int, float]] = field(default_factory=list)
    evaluations: list[tuple[int, float]] = field(default_factory=list)

    @property
    def evaluations_since_best(self) -> int:
        """The number of evaluations after the one with the best score."""
        if not self.scores:
            return 0
        return len(self.scores) - 1 - self.scores.index(max(self.scores))


def save_checkpoint(
    path: Path, network: nn.Module, progress: Progress, optimizer: Optimizer | None
) -> None:
    """Write the trainable weights of `network`, `progress`, and the state of `optimizer`."""
    tensors: dict[str, Tensor] = {
        f"weight/{name}": weight.detach()
        for name, weight in network.named_parameters()
        if weight.requires_grad
    }
    if optimizer:
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": value for name, value in state.items()}
    with replace_atomically(path) as staging_path, wrap_exceptions(f"cannot write {path}"):
        save_file(tensors, staging_path, {"progress": json.dumps(asdict(progress))})


def load_checkpoint(path: Path, network: nn.Module, optimizer: Optimizer | None) -> Progress:
    """Restore `network` and `optimizer` from `path`, and return the saved progress."""
    groups: dict[str, dict[str, Any]] = {}
    message = f"{path} is corrupt; restart with {format_option('force', True)}"
    with wrap_exceptions(message), safe_open(path, "pt") as file:
        progress = Progress(**json.loads(file.metadata()["progress"]))
        for key in file.keys():  # noqa: SIM118 (not a dict)
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
    network.load_state_dict(groups.pop("weight"), strict=False)
    if optimizer:
        state = {int(index): values for index, values in groups.items()}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return progress
