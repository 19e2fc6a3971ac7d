"""The registry of architectures, and the loading of recipes from TOML files and settings."""

import json
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from checkthat.core.dependencies import report_missing_dependencies
from checkthat.core.errors import CheckThatError, UsageError, format_option, quote_value
from checkthat.core.labels import map_shared_labels
from checkthat.core.schema import convert_to_type, read_toml
from checkthat.core.tasks import FRAMES, TASK_KINDS, Task
from checkthat.models.architectures import (
    classifier,
    lexicon,
    llm,
    prior,
    probe,
    sinaai,
    svm,
    tagger,
    unibo,
)
from checkthat.training.config import Recipe

RECIPES_DIRECTORY = Path(__file__).with_name("recipes")
_GPU_RECIPE_MIN_BYTES = 14e9

RECIPE_CLASSES: dict[str, type[Recipe]] = {
    "tagger": tagger.TaggerRecipe,
    "classifier": classifier.ClassifierRecipe,
    "probe": probe.ProbeRecipe,
    "cascade": unibo.CascadeRecipe,
    "sinaai": sinaai.SinaaiRecipe,
    "svm": svm.SvmRecipe,
    "prior": prior.PriorRecipe,
    "lexicon": lexicon.LexiconRecipe,
    "llm": llm.LlmRecipe,
}


def list_builtin_recipes() -> list[str]:
    """Return the names of the built-in recipes."""
    return sorted(path.stem for path in RECIPES_DIRECTORY.glob("*.toml"))


@report_missing_dependencies()
def select_default_recipe() -> str:
    """Return `gpu` if this machine has a GPU with enough memory, and `cpu` otherwise."""
    from checkthat.inference.device import get_gpu_memory

    return "gpu" if get_gpu_memory() >= _GPU_RECIPE_MIN_BYTES else "cpu"


def convert_settings[T](target_type: type[T], values: Mapping[str, Any], origin: object) -> T:
    """Validate `values` as `target_type`. A path counts as a string, and `2e6` as an integer.

    `origin` names the source of the values in error messages.
    """

    def parse_number(text: str) -> float:
        number = float(text)
        return int(number) if number.is_integer() and abs(number) < 2**53 else number

    json_values = json.loads(json.dumps(values, default=str), parse_float=parse_number)
    return convert_to_type(json_values, target_type, origin)


def parse_recipe(values: Mapping[str, Any], origin: object) -> Recipe:
    """Return an instance of the recipe class that `values["model"]` names."""
    architecture = str(values.get("model"))
    if architecture not in RECIPE_CLASSES:
        raise CheckThatError(
            f"{origin}: expected 'model' to be one of {', '.join(RECIPE_CLASSES)};"
            f" got {quote_value(architecture)}"
        )
    return convert_settings(RECIPE_CLASSES[architecture], values, origin)


def load_recipe(name: str, task: Task, settings: Mapping[str, Any] | None = None) -> Recipe:
    """Load the built-in recipe or TOML file `name` for `task`, and apply `settings`."""
    values = _read_settings(name, task.kind, ())
    if task.unit == "segment" and map_shared_labels(task, FRAMES):
        # Frames depend on the topic, so segments use the model that suits article frames.
        frame_values = _read_settings(name, FRAMES.kind, ())
        frame_class = RECIPE_CLASSES.get(str(frame_values.get("model")))
        if frame_class and task.kind in frame_class.kinds:
            values = frame_values
    values = {"name": Path(name).stem, **_merge_settings(values, settings or {})}
    return build_recipe(values, task, name)


def build_recipe(values: Mapping[str, Any], task: Task, name: str) -> Recipe:
    """Parse `values` as the recipe `name`, and raise if it does not support `task`."""
    recipe = parse_recipe(values, f"recipe {name}")
    if task.kind not in recipe.kinds:
        raise UsageError(f"recipe {name} supports {', '.join(recipe.kinds)}; got task {task.name}")
    return recipe


def _read_settings(name: str, task_kind: str, derived_paths: tuple[Path, ...]) -> dict[str, Any]:
    """Merge a recipe's `base`, its top-level keys and its table for `task_kind`, in that order.

    `derived_paths` are the recipe files whose `base` keys led to this one.
    """
    builtin_names = list_builtin_recipes()
    path = RECIPES_DIRECTORY / f"{name}.toml" if name in builtin_names else Path(name)
    if derived_paths:
        path = derived_paths[-1].parent / path
    if not path.is_file():
        raise UsageError(
            f"unknown recipe {quote_value(name)}; expected a TOML file or one of"
            f" {', '.join(builtin_names)}"
        )
    path = path.resolve()
    if path in derived_paths:
        raise CheckThatError(f"recipe '{path}' is its own base")
    values = read_toml(path)
    tables = {kind: values.pop(kind) for kind in TASK_KINDS if isinstance(values.get(kind), dict)}
    tables.setdefault("segments", tables.get("paragraphs", {}))
    base_values = {}
    if "base" in values:
        base_values = _read_settings(str(values.pop("base")), task_kind, (*derived_paths, path))
    return _merge_settings(base_values, values | tables.get(task_kind, {}))


def _merge_settings(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Apply `overrides` to `base`. A new encoder resets `layers`, which was chosen for the old."""
    if "layers" in base and overrides.get("encoder") not in (None, base.get("encoder")):
        return {**base, "layers": 0, **overrides}
    return {**base, **overrides}


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """Parse `KEY=VALUE` strings. A value that is not valid TOML is taken as a string."""
    settings = {}
    for assignment in assignments:
        key, separator, text = map(str.strip, assignment.partition("="))
        if not separator:
            raise UsageError(
                f"expected KEY=VALUE for {format_option('settings')}; got {quote_value(assignment)}"
            )
        try:
            value = tomllib.loads(f"value = {text.lower()}")["value"]  # accepts `True` too
        except ValueError:
            value = text
        settings[key] = text.strip("\"'") if isinstance(value, str) else value
    return settings
