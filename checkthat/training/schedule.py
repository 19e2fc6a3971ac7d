"""Training on windows within a budget of epochs, tokens or minutes."""

import logging
import random
import time
from dataclasses import asdict, replace
from functools import partial

from checkthat.core.atomic_write import write_state_file
from checkthat.inference import distributed
from checkthat.inference.token_network import TokenNetwork
from checkthat.inference.windowed_predictor import WindowedPredictor
from checkthat.training.batching import EpochSampler, count_tokens, plan_window_batches
from checkthat.training.config import TokenBudgetRecipe
from checkthat.training.job import TrainingJob
from checkthat.training.trainer import Collate, fine_tune, measure_throughput

log = logging.getLogger(__name__)

_TOKEN_BUDGET_FILE = "tokens"
_EXPORT_SECONDS_PER_PARAMETER = 5e-7
_MIN_TRAINING_FRACTION = 0.1  # of `minutes`, if setup and evaluation would take all of them


def train_on_windows(
    predictor: WindowedPredictor,
    network: TokenNetwork,
    recipe: TokenBudgetRecipe,
    job: TrainingJob,
    sample_epoch: EpochSampler,
    collate: Collate,
) -> None:
    """Fine-tune `network`, the runtime of `predictor`, and record the run in `job`."""
    if recipe.minutes:
        budget_path = job.work_directory / _TOKEN_BUDGET_FILE  # a resumed run keeps its schedule
        if not distributed.run_on_main_process(budget_path.exists):
            trial_batches = plan_window_batches(sample_epoch, replace(recipe, epochs=1, tokens=0))
            throughput = measure_throughput(network, recipe, trial_batches, collate)
            budget = _fit_token_budget(predictor, network, recipe, job, throughput)
            distributed.run_on_main_process(lambda: write_state_file(budget_path, b"%d" % budget))
        tokens = int(distributed.run_on_main_process(budget_path.read_text))
        log.info("minutes=%g gives tokens=%d; set that to repeat the run", recipe.minutes, tokens)
        job.resolved_settings.update(minutes=0, tokens=tokens)
        recipe = replace(recipe, tokens=tokens)
    batches = plan_window_batches(sample_epoch, recipe)
    token_count = sum(map(count_tokens, batches))
    epoch_count = token_count / count_tokens(sample_epoch(random.Random(0)))
    log.info("%s tokens to train on: %.2f epochs", f"{token_count:,}", epoch_count)
    evaluate = partial(job.evaluate, predictor) if recipe.checks > 1 else None
    progress = fine_tune(network, recipe, batches, collate, evaluate, job.work_directory)
    job.statistics.update(asdict(progress))


def _fit_token_budget(
    predictor: WindowedPredictor,
    network: TokenNetwork,
    recipe: TokenBudgetRecipe,
    job: TrainingJob,
    throughput: float,
) -> int:
    """Return the tokens that fit in `recipe.minutes`, less setup, evaluation and export."""
    depth = network.encoder.config.num_hidden_layers
    # A trainable layer's backward pass costs twice its forward pass.
    forward_cost = depth / (depth + 2 * max(depth - recipe.frozen_layers, 0))
    held_out_tokens = sum(predictor.count_tokens(article.text) for article in job.held_out)
    # Besides the checks, the held-out articles are predicted for each set of thresholds.
    pass_count = 2 + (recipe.checks if recipe.checks > 1 else 0)
    reserved_seconds = time.monotonic() - job.start_time
    reserved_seconds += pass_count * held_out_tokens * forward_cost / throughput
    if recipe.int8:
        parameter_count = network.encoder.num_parameters(exclude_embeddings=True)
        reserved_seconds += parameter_count * _EXPORT_SECONDS_PER_PARAMETER
    total_seconds = recipe.minutes * 60
    training_seconds = total_seconds - reserved_seconds
    if training_seconds < total_seconds * _MIN_TRAINING_FRACTION:
        training_seconds = total_seconds * _MIN_TRAINING_FRACTION
        message = "minutes=%g will be exceeded: setup and evaluation take about %.1f minutes"
        log.warning(message, recipe.minutes, reserved_seconds / 60)
    return max(round(throughput * training_seconds), 1)
