"""Render a model's card as the README that the hub shows."""

import json
import re

from checkthat.core.languages import UNKNOWN_LANGUAGE, get_primary_subtag
from checkthat.core.text import escape_control_characters
from checkthat.models.card import Card
from checkthat.models.detection import HUB_NAME_PATTERN
from checkthat.scoring.evaluation import format_ranking_name

_USAGE_EXAMPLE = """\
import checkthat

model = checkthat.load("MODEL")  # this directory, its zip or its name on the hub
model("A text to label.", language="en")"""

_EXAMPLES_WARNING = (
    "This model contains {} example texts from its training data, verbatim and with their gold"
    " labels. Whoever gets the model can read them, and every request sends them to the server."
)
_SERVER_WARNING = (
    "This model is a prompt. It sends your texts to the server that OPENAI_BASE_URL names in your"
    " environment, and stores no address or key."
)
_LIMITATIONS = (
    "A model can leak parts of its training data. Before you share this one, check that the terms"
    " of its training data and of its encoder allow that.",
    "Its labels are often wrong, more so in languages and domains that it was not trained on."
    " They describe wording, and say nothing about whether a text is true.",
)


def format_headline(card: Card) -> str:
    """Return the title of the model's page."""
    return f"A checkthat model for {card.task.name}"


def format_interval(card: Card) -> str:
    """Return the interval of the held-out F1 as a clause, or "" if `card` does not store it."""
    if interval := card.training.get("held_out_interval"):
        return ", 95% interval {:.4f} to {:.4f}".format(*interval)
    return ""


def format_parent_score(card: Card) -> str:
    """Describe the parent's F1 on the same held-out articles; return "" if it was not scored."""
    if "parent_f1" not in card.training:
        return ""
    parent_f1, (low, high) = card.training["parent_f1"], card.training["gain_interval"]
    return (
        f"{parent_f1:.4f} on the same articles; fine-tuning changed F1 by"
        f" {card.held_out_f1 - parent_f1:+.4f}, 95% interval {low:+.4f} to {high:+.4f}"
    )


def summarize_card(card: Card) -> dict[str, str]:
    """Return the main properties of a model as display strings, by their titles."""
    task = card.task
    held_out_score = "not measured"
    if held_out_count := card.training.get("held_out"):
        held_out_score = (
            f"{card.held_out_f1:.4f} ({format_ranking_name(task)}, {task.metric}) on"
            f" {held_out_count} articles{format_interval(card)}; slightly optimistic, since the"
            " thresholds were tuned on them"
        )
    ancestors = [f"{ancestor.name} ({ancestor.task})" for ancestor in reversed(card.lineage)]
    summary = {
        "Task": f"{task.name} ({task.summary})" if task.summary else task.name,
        "Languages": ", ".join(card.languages),
        "Recipe": f"{card.recipe.name} ({card.recipe.model})",
        "Encoder": getattr(card.recipe, "encoder", "none"),
        "Language model": getattr(card.recipe, "llm", ""),
        "Trained on": f"{card.training.get('articles')} articles",
        "Trained from": " after ".join(ancestors),
        "Held-out score": held_out_score,
        "Parent's score": format_parent_score(card),
    }
    return {title: value for title, value in summary.items() if value}


def list_cautions(card: Card) -> list[str]:
    """Return the terms of the task's data, and the cautions that apply to every model."""
    terms = [f"The terms of the task's own data: {card.task.terms}"] if card.task.terms else []
    if example_count := card.training.get("example_texts"):
        terms.append(_EXAMPLES_WARNING.format(example_count))
    if getattr(card.recipe, "llm", ""):
        terms.append(_SERVER_WARNING)
    return [*terms, *_LIMITATIONS]


def render_readme(card: Card) -> str:
    """Render `card` as Markdown, with the YAML front matter that the hub reads."""
    task, summary = card.task, summarize_card(card)
    metadata = {
        "library_name": "checkthat",
        "pipeline_tag": "token-classification" if task.unit == "span" else "text-classification",
        "language": sorted(set(map(get_primary_subtag, card.languages)) - {UNKNOWN_LANGUAGE}),
    }
    if HUB_NAME_PATTERN.fullmatch(summary["Encoder"]):
        metadata["base_model"] = summary["Encoder"]
    front_matter = [f"{key}: {json.dumps(value)}" for key, value in metadata.items()]
    definitions = {label: task.definitions.get(label, "") for label in task.labels}
    blocks = [
        "\n".join(["---", *front_matter, "---"]),
        f"# {_escape_markdown(format_headline(card))}",
        _format_markdown_list(summary),
        f"## Use\n\n```python\n{_USAGE_EXAMPLE}\n```",
        f"## Labels\n\n{_format_markdown_list(definitions)}",
        "## Terms and limits",
        *map(_escape_markdown, list_cautions(card)),
    ]
    return "\n\n".join(blocks) + "\n"


def _format_markdown_list(entries: dict[str, str]) -> str:
    return "\n".join(
        f"- **{_escape_markdown(title)}**: {_escape_markdown(text)}".removesuffix(": ")
        for title, text in entries.items()
    )


def _escape_markdown(text: str) -> str:
    """Return `text` on one line, escaped so that Markdown renders it literally."""
    single_line = " ".join(escape_control_characters(text).split())
    return re.sub(r"[\\`*\[\]<>&]|\b_|_\b", r"\\\g<0>", single_line)
