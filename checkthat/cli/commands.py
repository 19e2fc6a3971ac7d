"""The registry of commands, and the top-level help that lists them."""

from functools import cache
from pathlib import Path
from textwrap import fill
from typing import NamedTuple


class Command(NamedTuple):
    """A command's help texts. `entry_point` defaults to `workflows.NAME:NAME`."""

    summary: str
    example: str
    entry_point: str = ""


_MAIN_COMMANDS = {
    "train": Command("Train a model on a labelled corpus", "train semeval -o model"),
    "predict": Command(
        "Find spans or labels in any texts",
        "predict model news.csv -o spans.csv",
        "cli.predict:run_predict",
    ),
    "submit": Command(
        "Write a valid upload from a model or a run", "submit model checkthat24 -o upload"
    ),
    "validate": Command("Check an upload, or repair it", "validate run.txt --fix clean.txt"),
    "score": Command("Score a run against the gold", "score semeval run"),
}
COMMAND_GROUPS = {
    "Main commands": _MAIN_COMMANDS,
    "Explore": {
        "demo": Command("Train, submit and score on a built-in sample", "demo -o demo"),
        "tasks": Command("List the tasks, or describe a task", "tasks spans"),
        "info": Command("Show a model's card", "info model"),
        "show": Command("Display a run in its articles", "show news.csv spans.csv -o page.html"),
    },
    "Improve a run": {
        "fit": Command("Threshold a scored run to fit the size limit", "fit scored -o upload"),
        "ensemble": Command("Combine several runs", "ensemble first second -o both"),
        "explain": Command("Analyse a run's errors", "explain semeval run -o errors.html"),
        "compare": Command("Test the differences between runs", "compare semeval ours theirs"),
    },
    "Organise a task": {
        "audit": Command("Check a corpus for common defects", "audit semeval"),
        "convert": Command("Write a corpus in another format", "convert semeval -o corpus.jsonl"),
        "agree": Command("Measure agreement and merge annotations", "agree exports -o gold.jsonl"),
        "release": Command("Write the kits for participants", "release gold.jsonl -o release"),
        "bundle": Command(
            "Write a Codabench competition", "bundle gold --articles test -o competition.zip"
        ),
        "leaderboard": Command("Rank the uploads of all teams", "leaderboard gold teams"),
    },
    "Run experiments": {
        "split": Command("Split a corpus by article", "split semeval --hold-out ru -o split.json"),
        "crossval": Command("Cross-validate a recipe", "crossval semeval --folds 5 -o folds"),
        "zeroshot": Command("Score a recipe in unseen languages", "zeroshot semeval -o zeroshot"),
        "augment": Command("Translate or resample a corpus", "augment semeval --to sl -o more"),
        "align train": Command(
            "Train a word aligner", "align train xl-wa -o aligner", "workflows.align:align_train"
        ),
        "align score": Command(
            "Score a word aligner", "align score xl-wa", "workflows.align:align_score"
        ),
    },
}
COMMANDS = {name: command for group in COMMAND_GROUPS.values() for name, command in group.items()}

_BUILTIN_DIRECTORIES = {"tasks": "tasks", "recipes": "models/recipes"}


@cache
def list_builtin_names(kind: str) -> list[str]:
    """Return the names of the built-in `tasks` or `recipes`, without importing their modules."""
    directory = Path(__file__).parents[1] / _BUILTIN_DIRECTORIES[kind]
    return sorted(path.stem for path in directory.glob("*.toml"))


def format_overview() -> str:
    """Return the text of `checkthat --help`."""
    lines = [
        "Train, run, validate and score detectors of persuasion in multilingual news.",
        "",
        "usage: checkthat COMMAND ...    (checkthat COMMAND --help lists its options)",
    ]
    for title, commands in COMMAND_GROUPS.items():
        lines += ["", f"{title}:"]
        for name, command in commands.items():
            lines.append(f"  {name:13}{command.summary}")
            if name in _MAIN_COMMANDS:
                lines.append(f"{'':17}checkthat {command.example}")
    for kind in _BUILTIN_DIRECTORIES:
        text = f"{kind.title()}: {', '.join(list_builtin_names(kind))}"
        lines += ["", fill(text, 79, subsequent_indent="  ", break_on_hyphens=False)]
    return "\n".join(lines) + "\n"
