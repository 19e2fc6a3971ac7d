"""The `llm` recipe: a prompted language model on an OpenAI-compatible server."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from checkthat.core.dependencies import report_missing_dependencies
from checkthat.core.errors import UsageError, format_option
from checkthat.core.files import read_json
from checkthat.core.schema import convert_to_type
from checkthat.core.tasks import TASK_KINDS, Task
from checkthat.inference.predictor import Predictor
from checkthat.inference.settings import FractionBelowOne, PositiveFloat, PositiveInt
from checkthat.models.architectures.json_state import STATE_FILE
from checkthat.models.architectures.llm_prompts import (
    Prompt,
    check_template,
    read_template,
    select_examples,
)
from checkthat.training.config import Recipe
from checkthat.training.job import TrainingJob

CharacterCount = Annotated[int, Meta(ge=20)]


@dataclass(frozen=True, kw_only=True)
class LlmRecipe(Recipe):
    """The prompt and request settings. No setting holds the server's address or key."""

    kinds = TASK_KINDS

    held_out: FractionBelowOne = 0.1
    llm: str = ""  # the model's name on the server
    template: str = ""  # the path of a prompt template, which is read in training only
    examples: Annotated[int, Meta(ge=0, le=1000)] = 8
    example_length: CharacterCount = 1000
    window: CharacterCount = 3000
    samples: Annotated[int, Meta(ge=1, le=100)] = 1
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None  # 0, or 0.7 for several samples
    max_tokens: PositiveInt = 4096
    skip_unparsable: bool = False  # whether a response without an answer counts as no labels
    concurrency: Annotated[int, Meta(ge=1, le=256)] = 16
    retries: Annotated[int, Meta(ge=0, le=100)] = 6
    timeout: PositiveFloat = 600.0

    @report_missing_dependencies()
    def check_environment(self) -> None:
        """Raise unless the model name, the template, the client and the server address exist."""
        from checkthat.models.architectures.llm_client import read_base_url

        if not self.llm:
            example = format_option("settings", "llm=NAME")
            raise UsageError(f"recipe {self.name} requires the model's name: pass {example}")
        read_template(self.template)
        read_base_url()

    def train(self, job: TrainingJob) -> Predictor:
        """Build the prompt from the template and from examples in the training gold, if any."""
        from checkthat.models.architectures.llm_predictor import LlmPredictor

        examples = select_examples(
            job.train, job.task, self.examples, self.example_length, self.seed
        )
        predictor = LlmPredictor(job.task, Prompt(read_template(self.template), examples), self)
        # `usage` is filled in when the held-out articles are scored.
        job.statistics.update(example_texts=len(examples), usage=predictor.usage)
        return predictor

    def load(self, directory: Path, task: Task, device: str | None) -> Predictor:
        """Load the prompt saved in `directory`. Raise if the environment names no server."""
        from checkthat.models.architectures.llm_client import read_base_url
        from checkthat.models.architectures.llm_predictor import LlmPredictor

        read_base_url()
        path = directory / STATE_FILE
        prompt = convert_to_type(read_json(path), Prompt, path)
        check_template(prompt.template, path)
        return LlmPredictor(task, prompt, self)
