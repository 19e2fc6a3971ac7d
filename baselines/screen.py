"""Screen recipe settings in a two-level fractional factorial design.

    python baselines/screen.py semeval runs.jsonl --leave-out pl --set tokens=400000 \\
        --factor dropout=false,true --factor window=128,256 --factor frozen_layers=0,4

Each factor's effect is estimated from all runs. A run trains on four fifths of the train articles,
and is scored on the other fifth and on the language that is left out; dev is never read. Finished
runs are appended to the results file, so a killed screening continues where it stopped.
"""

import argparse
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import checkthat
from checkthat.core.tasks import SPANS
from checkthat.corpus.splits import split_train_validation
from checkthat.models.registry import load_recipe, parse_settings
from checkthat.training.job import TrainingJob

Settings = dict[str, Any]
Factors = Mapping[str, Sequence[Any]]


def build_design(factors: Factors, run_count: int) -> list[Settings]:
    """Return the settings of each run. `run_count` is a power of two.

    Only Walsh columns of odd weight are used, which gives resolution IV: no main effect is
    confounded with an interaction of two factors.
    """
    columns = [column for column in range(run_count) if column.bit_count() % 2]
    if run_count.bit_count() != 1 or len(factors) > len(columns):
        raise SystemExit(f"--runs must be a power of two >= {2 * len(factors)}; got {run_count}")
    columns.sort(key=int.bit_count)
    return [
        {"seed": run}
        | {
            name: levels[(run & column).bit_count() % 2]
            for (name, levels), column in zip(factors.items(), columns, strict=False)
        }
        for run in range(run_count)
    ]


def estimate_effects(
    design: Sequence[Settings], factors: Factors, scores: Sequence[float]
) -> tuple[dict[str, float], float]:
    """Return each factor's effect (second level minus first), and their standard error."""
    levels = [[run[name] == factors[name][1] for name in factors] for run in design]
    matrix = np.column_stack([np.array(levels, float), np.ones(len(design))])
    coefficients = np.linalg.lstsq(matrix, scores)[0]
    residuals = scores - matrix @ coefficients
    variance = residuals @ residuals / max(len(design) - len(coefficients), 1)
    effects = dict(zip(factors, coefficients[:-1].tolist(), strict=True))
    return effects, 2 * float(np.sqrt(variance / len(design)))


def train_and_score(options: argparse.Namespace, settings: Settings) -> dict[str, float]:
    """Return one model's F1 on held-out articles and on the unseen language."""
    articles = checkthat.Corpus.read(options.corpus, task=SPANS).select(part="train")
    seen = [article for article in articles if article.language != options.leave_out]
    unseen = [article for article in articles if article.language == options.leave_out]
    train, held_out = split_train_validation(seen, 0.2, 0)
    recipe = load_recipe(options.recipe, SPANS, settings)
    with TemporaryDirectory() as directory:
        job = TrainingJob(SPANS, train, held_out, Path(directory))
        predictor = recipe.train(job)
        transfer = TrainingJob(SPANS, train, unseen, Path(directory))
        return {"held_out": job.evaluate(predictor), "unseen": transfer.evaluate(predictor)}


def parse_factor(text: str) -> tuple[str, list[Any]]:
    """Parse `KEY=FIRST,SECOND`."""
    name, _, levels = text.partition("=")
    first, second = (parse_settings([f"{name}={level}"])[name] for level in levels.split(","))
    return name, [first, second]


def main() -> None:
    """Train the runs that the results file lacks, and print each factor's effects."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus")
    parser.add_argument("results", type=Path)
    parser.add_argument("--factor", type=parse_factor, action="append", required=True)
    parser.add_argument("--leave-out", required=True)
    parser.add_argument("--recipe", default="cpu")
    parser.add_argument("--runs", type=int, default=16)
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    factors = dict(options.factor)
    design = [parse_settings(options.set) | run for run in build_design(factors, options.runs)]
    options.results.touch()
    finished = dict(map(json.loads, options.results.read_text().splitlines()))
    keys = [repr((options.corpus, options.recipe, options.leave_out, run)) for run in design]
    for key, settings in zip(keys, design, strict=True):
        if key not in finished:
            finished[key] = train_and_score(options, settings)
            with options.results.open("a") as file:
                print(json.dumps([key, finished[key]]), file=file)
    for test_set in ("held_out", "unseen"):
        scores = [finished[key][test_set] for key in keys]
        effects, standard_error = estimate_effects(design, factors, scores)
        print(f"{test_set}: mean F1 {np.mean(scores):.4f}, standard error {standard_error:.4f}")
        for name, effect in effects.items():
            print(f"  {name}: {factors[name][0]} to {factors[name][1]}  {effect:+.4f}")


if __name__ == "__main__":
    main()
