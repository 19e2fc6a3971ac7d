"""One optimization step: forward pass, backward pass, gradient clipping and AdamW."""

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from checkthat.inference import distributed
from checkthat.inference.device import choose_device, get_half_dtype, move_to_device
from checkthat.inference.encoder import Batch
from checkthat.training.config import NeuralRecipe

_MAX_GRADIENT_NORM = 1.0


class TrainingStep:
    """A callable that updates `network`, whose `forward` returns the loss of a batch."""

    def __init__(self, network: nn.Module, recipe: NeuralRecipe):
        self.device = choose_device()
        self.model = network.to(self.device)
        self.optimizer = _build_optimizer(network, recipe)
        if distributed.get_world_size() > 1:
            distributed.all_gather(None)  # the first call creates the process group
            # `static_graph` allows parameters that an encoder never uses.
            self.model = DistributedDataParallel(
                network, static_graph=True, forward_sync_buffers=False
            )
        is_float16 = get_half_dtype(self.device, recipe.precision) == torch.float16
        self.scaler = torch.GradScaler(self.device.type, enabled=is_float16)

    def __call__(self, batch: Batch, rate_factor: float) -> Tensor:
        """Train on `batch` at `rate_factor` times the peak learning rates; return the loss."""
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_lr"] * rate_factor
        shard, loss_weight = _shard_batch(batch)
        inputs = {name: move_to_device(tensor, self.device) for name, tensor in shard.items()}
        loss: Tensor = self.model(**inputs) * loss_weight
        torch.autograd.backward(self.scaler.scale(loss))
        self.scaler.unscale_(self.optimizer)
        nn.utils.clip_grad_norm_(self.model.parameters(), _MAX_GRADIENT_NORM)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        return loss.detach()


def _shard_batch(batch: Batch) -> tuple[Batch, float]:
    """Return this process's rows, and the weight that makes the mean loss that of `batch`."""
    row_count, world_size = len(batch["mask"]), distributed.get_world_size()
    shard_size = len(distributed.shard_items(range(row_count)))
    # A process without a row must still take part in the backward pass.
    rows = slice(distributed.get_rank(), None, world_size) if shard_size else slice(1)
    shard = {name: tensor[rows] for name, tensor in batch.items()}
    return shard, shard_size * world_size / row_count


def _build_optimizer(network: nn.Module, recipe: NeuralRecipe) -> torch.optim.AdamW:
    """Return AdamW with a parameter group for each peak learning rate and weight decay."""
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, weight in network.named_parameters():
        if weight.requires_grad:
            is_in_encoder = "encoder" in name.split(".")
            peak_lr = recipe.learning_rate if is_in_encoder else recipe.head_learning_rate
            weight_decay = recipe.weight_decay if weight.ndim > 1 else 0.0
            groups.setdefault((peak_lr, weight_decay), []).append(weight)
    parameter_groups = [
        {"params": weights, "peak_lr": peak_lr, "weight_decay": weight_decay}
        for (peak_lr, weight_decay), weights in groups.items()
    ]
    return torch.optim.AdamW(parameter_groups, fused=True)
