"""Choosing the device, and the precision and attention kernel that are fastest on it."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from checkthat.core.errors import CheckThatError, quote_value, summarize_exception
from checkthat.inference import distributed

log = logging.getLogger(__name__)

# cuDNN's kernel is excluded, because it recompiles for each batch shape.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@cache
def choose_device(name: str | None = None) -> torch.device:
    """Return the device `name`; by default this process's CUDA GPU if it works, else the CPU."""
    if name:
        if cause := _check_device(name):
            raise CheckThatError(f"device {quote_value(name)} cannot be used ({cause})")
        return torch.device(name)
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if not accelerator or os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true"):
        return torch.device("cpu")
    cause = "only CUDA is selected automatically"
    if accelerator.type == "cuda":
        index = int(os.environ.get("LOCAL_RANK", 0)) % torch.accelerator.device_count()
        cause = _check_device(f"cuda:{index}")
        if not cause:
            if distributed.get_world_size() > 1:
                torch.cuda.set_device(index)  # NCCL communicates on the current device
            return torch.device("cuda", index)
    log.warning("using the CPU, not %s: %s", accelerator.type, cause)
    return torch.device("cpu")


def _check_device(name: str) -> str | None:
    """Return why a device cannot compute, or None. torch also lists GPUs that it cannot use."""
    try:
        torch.ones(2, device=name).sum().item()
    except Exception as error:  # each backend has its own exception classes
        return summarize_exception(error)
    return None


def move_to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """Return `tensor` on `device`, without blocking the host."""
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def get_gpu_memory() -> int:
    """Return the total memory of the chosen GPU in bytes, or 0 without a GPU."""
    device = choose_device()
    return torch.cuda.mem_get_info(device)[1] if device.type == "cuda" else 0


@contextmanager
def wrap_out_of_memory(
    hint: str = 'free GPU memory, or use the CPU with CUDA_VISIBLE_DEVICES=""',
) -> Iterator[None]:
    """Turn `torch.OutOfMemoryError` into a `CheckThatError` that ends with `hint`."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise CheckThatError(f"the GPU is out of memory; {hint}") from error


@contextmanager
def limit_threads() -> Iterator[None]:
    """Cap torch's thread count at this process's cores, and restore it on exit."""
    previous = torch.get_num_threads()
    limit = min(previous, distributed.count_cores())
    torch.set_num_threads(limit)
    try:
        yield
    finally:
        torch.set_num_threads(previous)


@contextmanager
def fork_random_state(device: torch.device) -> Iterator[None]:
    """Restore torch's random state, for the CPU and for `device`, on exit."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        yield


def seed_device(device: torch.device, seed: int) -> None:
    """Seed the generator of `device` only; `torch.manual_seed` would seed every GPU."""
    if device.type == "cuda":
        torch.cuda.default_generators[device.index or 0].manual_seed(seed)
    else:
        torch.default_generator.manual_seed(seed)


@cache
def get_half_dtype(device: torch.device, precision: str = "auto") -> torch.dtype | None:
    """Return the half-precision type of `device`; None if it has none or `precision` is fp32."""
    if precision != "auto":
        return None
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if has_bfloat16 else torch.float16
    capabilities = torch.cpu.get_capabilities()
    has_bfloat16 = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    return torch.bfloat16 if device.type == "cpu" and has_bfloat16 else None


def choose_attention(device: torch.device) -> str | None:
    """Return transformers' `attn_implementation` for `device`, or None for its default.

    In bfloat16 on a CPU, eager attention trains 1.6 times as fast as torch's fused kernel.
    """
    return "eager" if device.type == "cpu" and get_half_dtype(device) else None


@contextmanager
def use_precision(device: torch.device, precision: str) -> Iterator[None]:
    """Set autocast, the attention kernels and the thread count for running an encoder."""
    half_dtype = get_half_dtype(device, precision)
    with (
        torch.autocast(device.type, half_dtype, enabled=bool(half_dtype)),
        sdpa_kernel(_ATTENTION_KERNELS),
        limit_threads(),
    ):
        yield
