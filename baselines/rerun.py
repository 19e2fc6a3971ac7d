"""Train the reference systems on the SemEval-2023 data, and print their dev scores."""

import argparse
import logging
from pathlib import Path

import checkthat
from checkthat.reports.report import RENDERERS
from checkthat.reports.table import Table

RECIPES_BY_TASK = {
    "spans": ("lexicon", "small", "cpu", "gpu", "unibo"),
    "genre": ("random", "majority", "svm", "cpu", "gpu", "sinaai"),
    "frames": ("random", "majority", "svm", "cpu", "gpu", "sinaai"),
    "paragraphs": ("random", "majority", "svm", "cpu", "gpu", "sinaai"),
}


def score_reference_systems(
    data: Path, output_directory: Path, recipes: list[str]
) -> checkthat.Report:
    """Return each system's F1 by language. Models and runs in `output_directory` are reused."""
    scores = {}
    for task, task_recipes in RECIPES_BY_TASK.items():
        for recipe in (name for name in task_recipes if name in recipes):
            model_path = output_directory / f"{task}-{recipe}" / "model"
            run_path = model_path.with_name("dev.zip")
            if not model_path.exists():
                run_path.unlink(missing_ok=True)
                checkthat.train(data, model_path, task=task, recipe=recipe, resume=True)
            if not run_path.exists():
                checkthat.predict(model_path, data, run_path, part="dev")
            report = checkthat.score(data, run_path, task=task, part="dev")
            by_language = {language: row["f1"] for language, row in report["by_language"].items()}
            scores[f"{task} {recipe}"] = by_language | {"mean": report["mean"]["f1"]}
    table = Table.from_records("Dev sets", ("system", *next(iter(scores.values()))), scores)
    return checkthat.Report("Reference systems: macro-F1 for genre, else micro-F1", scores, [table])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the SemEval-2023 directory")
    parser.add_argument("-o", "--output", type=Path, default=Path("submissions/baselines"))
    parser.add_argument(
        "--recipes",
        nargs="+",
        choices=sorted({name for names in RECIPES_BY_TASK.values() for name in names}),
        default=["random", "majority", "svm", "lexicon"],
        help="by default, those that need no torch",
    )
    parser.add_argument("--format", choices=RENDERERS, default="table")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("checkthat").setLevel(logging.INFO)
    try:
        report = score_reference_systems(options.data, options.output, options.recipes)
    except checkthat.CheckThatError as error:
        parser.exit(1, f"error: {error}\n")
    print(report.render(options.format), end="")
