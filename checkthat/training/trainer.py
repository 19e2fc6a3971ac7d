"""The training loop of every neural model."""

import ctypes
import logging
import math
import platform
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from checkthat.core.errors import CheckThatError, format_option, running_in_cli
from checkthat.core.progress import create_progress_bar
from checkthat.inference import distributed
from checkthat.inference.device import (
    choose_device,
    fork_random_state,
    limit_threads,
    seed_device,
    wrap_out_of_memory,
)
from checkthat.inference.encoder import Batch, Network
from checkthat.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from checkthat.training.config import NeuralRecipe
from checkthat.training.step import TrainingStep

log = logging.getLogger(__name__)

type Collate = Callable[[Sequence[Any]], Batch]

CHECKPOINT_INTERVAL_SECONDS = 60.0
# The host reads the loss once in this many steps, and runs ahead of a GPU in between.
_SYNC_INTERVAL_STEPS = 10
_MAX_CURVE_POINTS = 100
_MEASUREMENT_SECONDS = 5.0
_OUT_OF_MEMORY_HINT = "lower the setting batch_tokens or batch_size, or choose a smaller encoder"


@wrap_out_of_memory(_OUT_OF_MEMORY_HINT)
@limit_threads()
def fine_tune(
    network: nn.Module,
    recipe: NeuralRecipe,
    batches: Sequence[Sequence[Any]],
    collate: Collate,
    evaluate: Callable[[], float] | None,
    checkpoint_directory: Path,
    title: str = "training",
) -> Progress:
    """Train `network` on `batches`, and restore the weights with the best `evaluate` score.

    Training resumes if `checkpoint_directory` has a checkpoint; as `batches` are planned in
    advance, the result is that of an uninterrupted run. `collate` turns a batch into the
    network's arguments, which include a token `mask`. Several processes split each batch's rows,
    and so reach the weights that one process would.
    """
    _disable_heap_trimming()
    trainer = _Trainer(network, recipe, batches, collate, checkpoint_directory, title)
    with fork_random_state(choose_device()):
        trainer.train(evaluate)
    if trainer.progress.evaluations_since_best:
        load_checkpoint(trainer.best_path, network, None)
    distributed.all_gather(None)  # no process may delete the checkpoint while another reads it
    for module in network.modules():
        if isinstance(module, Network):
            module.round_weights()
    network.eval()
    return trainer.progress


@wrap_out_of_memory(_OUT_OF_MEMORY_HINT)
@limit_threads()
def measure_throughput(
    network: nn.Module, recipe: NeuralRecipe, batches: Sequence[Sequence[Any]], collate: Collate
) -> float:
    """Return the training speed in tokens per second. No weight changes, as the rate is 0."""
    _disable_heap_trimming()
    training_step, pending = TrainingStep(network.train(), recipe), cycle(batches)
    with fork_random_state(training_step.device):
        for _ in ("warm-up", "measurement"):
            started, token_count, elapsed = time.monotonic(), 0, 0.0
            while elapsed < _MEASUREMENT_SECONDS:
                batch = collate(next(pending))
                training_step(batch, 0.0).item()
                token_count += _count_tokens(batch)
                elapsed = distributed.all_gather(time.monotonic() - started)[0]
    return token_count / elapsed


class _Trainer:
    """The state of one call of `fine_tune`."""

    def __init__(
        self,
        network: nn.Module,
        recipe: NeuralRecipe,
        batches: Sequence[Sequence[Any]],
        collate: Collate,
        checkpoint_directory: Path,
        title: str,
    ):
        self.network, self.recipe, self.title = network, recipe, title
        self.batches, self.collate = batches, collate
        self.training_step = TrainingStep(network, recipe)
        self.last_path = checkpoint_directory / "last.safetensors"
        self.best_path = checkpoint_directory / "best.safetensors"
        self.next_checkpoint_time = time.monotonic() + CHECKPOINT_INTERVAL_SECONDS
        self.progress = Progress()
        if self.last_path.exists():
            self.progress = load_checkpoint(self.last_path, network, self.training_step.optimizer)
            log.info("%s: resuming after step %d of %d", title, self.progress.step, len(batches))

    @property
    def is_finished(self) -> bool:
        """Whether all batches are done, or early stopping applies."""
        stops_early = 0 < self.recipe.patience <= self.progress.evaluations_since_best
        return stops_early or self.progress.step >= len(self.batches)

    def train(self, evaluate: Callable[[], float] | None) -> None:
        """Run the remaining steps, with evaluations and checkpoints."""
        progress, step_count = self.progress, len(self.batches)
        evaluation_count = self.recipe.get_evaluation_count()
        evaluation_steps = {
            math.ceil(step_count * number / evaluation_count)
            for number in range(1, evaluation_count + 1)
        }
        first_step, first_seconds, has_estimate = progress.step, progress.seconds, False
        with create_progress_bar(self.title, step_count, "step", progress.step) as bar:
            while not self.is_finished:
                next_evaluation = min(step for step in evaluation_steps if step > progress.step)
                interval = min(_SYNC_INTERVAL_STEPS, next_evaluation - progress.step)
                loss = self._run_interval(interval)
                bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
                bar.update(interval)
                elapsed = progress.seconds - first_seconds
                if not has_estimate and elapsed > 2 * _MEASUREMENT_SECONDS:
                    bar.clear()
                    self._log_remaining_time(elapsed / (progress.step - first_step))
                    has_estimate = True
                is_evaluation_step = progress.step == next_evaluation
                if is_evaluation_step and evaluate:
                    bar.clear()
                    self._record_evaluation(evaluate)
                distributed.run_on_main_process(partial(self._save_if_due, is_evaluation_step))

    def _run_interval(self, step_count: int) -> float:
        """Run `step_count` steps, and return their mean loss."""
        progress, started = self.progress, time.monotonic()
        self.network.train()
        local_loss = torch.stack([self._run_step() for _ in range(step_count)]).mean().item()
        loss = sum(distributed.all_gather(local_loss)) / distributed.get_world_size()
        if not math.isfinite(loss):
            raise CheckThatError(
                f"the loss is {loss} at step {progress.step}; lower learning_rate or set"
                f" precision=fp32, and restart with {format_option('force', True)}"
            )
        progress.seconds += time.monotonic() - started
        if progress.step * _MAX_CURVE_POINTS >= (len(progress.losses) + 1) * len(self.batches):
            progress.losses.append((progress.step, round(loss, 5)))
        return loss

    def _run_step(self) -> Tensor:
        step = self.progress.step
        batch = self.collate(self.batches[step])
        # A seed for each step makes dropout the same after resuming.
        seed = self.recipe.seed * 1_000_003 + step + (distributed.get_rank() << 52)
        seed_device(self.training_step.device, seed)
        rate_factor = _compute_rate_factor(step, len(self.batches), self.recipe.warmup)
        loss = self.training_step(batch, rate_factor)
        self.progress.step += 1
        self.progress.tokens += _count_tokens(batch)
        return loss

    def _log_remaining_time(self, seconds_per_step: float) -> None:
        minutes = (len(self.batches) - self.progress.step) * seconds_per_step / 60
        message = "%s: %.2f seconds per step; about %d min remaining"
        log.info(message, self.title, seconds_per_step, math.ceil(minutes))

    def _record_evaluation(self, evaluate: Callable[[], float]) -> None:
        self.network.eval()
        score = distributed.all_gather(evaluate())[0]
        self.progress.scores.append(score)
        self.progress.evaluations.append((self.progress.step, score))
        message = "%s: step %d of %d, held-out score %.4f"
        log.info(message, self.title, self.progress.step, len(self.batches), score)

    def _save_if_due(self, is_evaluation_step: bool) -> None:
        is_best = is_evaluation_step and not self.progress.evaluations_since_best
        if is_best and not self.is_finished:
            save_checkpoint(self.best_path, self.network, self.progress, None)
        started = time.monotonic()
        if is_evaluation_step or started > self.next_checkpoint_time:
            optimizer = None if self.is_finished else self.training_step.optimizer
            save_checkpoint(self.last_path, self.network, self.progress, optimizer)
            # Saving takes at most a twentieth of the time, even on a slow disk.
            duration = time.monotonic() - started
            self.next_checkpoint_time = started + max(CHECKPOINT_INTERVAL_SECONDS, 20 * duration)


def _count_tokens(batch: Batch) -> int:
    return int(batch["mask"].numpy().sum())


def _disable_heap_trimming() -> None:
    """Make glibc keep freed tensors, which saves an eighth of the time in page faults.

    This cannot be undone, so it is skipped in a program that calls checkthat as a library.
    """
    if running_in_cli.get() and platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)


def _compute_rate_factor(step: int, step_count: int, warmup: float) -> float:
    """Return the learning rate's factor: a linear warm-up to 1, then a linear decay to 0."""
    warmup_steps = int(step_count * warmup)
    if step < warmup_steps:
        return (step + 1) / (warmup_steps + 1)
    return (step_count - step) / (step_count - warmup_steps)
