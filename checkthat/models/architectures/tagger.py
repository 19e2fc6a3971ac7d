"""The span detector: encoders with inside, start and end outputs for each technique."""

import logging
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from msgspec import Meta

from checkthat.core.schema import convert_to_type
from checkthat.core.tasks import Task
from checkthat.inference.tagger import Tagger, TaggerEnsemble, get_member_directory
from checkthat.training.config import TaggerSettings
from checkthat.training.job import TrainingJob

if TYPE_CHECKING:
    from checkthat.training.tagger import TaggerNetwork

log = logging.getLogger(__name__)

MemberCount = Annotated[int, Meta(ge=1, le=32)]
MemberOverrides = Annotated[tuple[dict[str, Any], ...], Meta(min_length=1, max_length=32)]


@dataclass(frozen=True, kw_only=True)
class TaggerRecipe(TaggerSettings):
    """The span detector.

    `members` is the number of networks, which differ by seed, or each one's own settings.
    """

    kinds = ("spans", "paragraphs", "segments", "frames")
    mixes_tasks = True
    calibrated = True

    members: MemberCount | MemberOverrides = field(default=1, hash=False)

    def __post_init__(self) -> None:
        if self.members != 1:
            self.build_member_recipes()  # reports an invalid member before any is trained

    def build_member_recipes(self) -> list[TaggerRecipe]:
        """Return a single-network recipe for each member."""
        overrides = self._list_member_overrides()
        recipes = []
        for index, member_settings in enumerate(overrides):
            settings = asdict(self) | {"seed": self.seed + 1000 * index}
            settings["minutes"] /= len(overrides)
            if member_settings.get("encoder", self.encoder) != self.encoder:
                settings["layers"] = 0  # it was chosen for the recipe's encoder
            settings |= member_settings | {"members": 1, "int8": self.int8}
            recipes.append(convert_to_type(settings, TaggerRecipe, f"member {index + 1}"))
        return recipes

    def _list_member_overrides(self) -> tuple[dict[str, Any], ...]:
        return ({},) * self.members if isinstance(self.members, int) else self.members

    def for_fine_tuning(self) -> Self:
        """Return the recipe for fine-tuning, in which members keep only their architecture."""
        members = self.members
        if not isinstance(members, int):
            members = tuple(
                {key: member[key] for key in ("encoder", "layers", "window") if key in member}
                for member in members
            )
        return replace(super().for_fine_tuning(), overlap=0.0, members=members)

    def train(self, job: TrainingJob) -> Tagger | TaggerEnsemble:
        """Train each member on `job`, one after another."""
        if self.members == 1:
            return self._train_network(job)[0]
        recipes = self.build_member_recipes()
        taggers, networks, member_jobs = [], [], []
        for index, recipe in enumerate(recipes):
            log.info("member %d of %d", index + 1, len(recipes))
            member_jobs.append(_build_member_job(job, index))
            tagger, network = recipe._train_network(member_jobs[-1])
            taggers.append(tagger)
            networks.append(network.cpu())  # frees the GPU for the next member
        for network in networks:
            network.to(network.device)
        self._record_members(job, member_jobs)
        return TaggerEnsemble(job.task, tuple(taggers))

    def _train_network(self, job: TrainingJob) -> tuple[Tagger, TaggerNetwork]:
        from checkthat.training.tagger import TaggerNetwork, train_tagger  # needs torch

        recipe = self
        if job.warm_start:
            recipe = replace(self, encoder=str(job.warm_start.directory / "encoder"))
        network = TaggerNetwork(recipe, job.task)
        tagger = Tagger(job.task, network, self.window, self.boundary_weight, self.overlap)
        train_tagger(tagger, network, recipe, job)
        return tagger, network

    def _record_members(self, job: TrainingJob, member_jobs: list[TrainingJob]) -> None:
        """Store in `job` the first member's learning curves, and the totals of all members."""
        job.statistics.update(member_jobs[0].statistics)
        for key in ("step", "tokens", "seconds"):
            job.statistics[key] = sum(member_job.statistics[key] for member_job in member_jobs)
        if any(member_job.resolved_settings for member_job in member_jobs):
            pairs = zip(self._list_member_overrides(), member_jobs, strict=True)
            members = tuple(settings | member.resolved_settings for settings, member in pairs)
            job.resolved_settings.update(minutes=0, members=members)

    def load(self, directory: Path, task: Task, device: str | None) -> Tagger | TaggerEnsemble:
        """Return the tagger or the ensemble that was saved in `directory`."""
        taggers = []
        for index, recipe in enumerate(self.build_member_recipes()):
            member_directory = get_member_directory(directory, index)
            runtime = recipe.load_runtime(member_directory, 3 * len(task.labels), device)
            taggers.append(
                Tagger(task, runtime, recipe.window, recipe.boundary_weight, recipe.overlap)
            )
        return taggers[0] if len(taggers) == 1 else TaggerEnsemble(task, tuple(taggers))


def _build_member_job(job: TrainingJob, index: int) -> TrainingJob:
    """Return `job` for one member, which starts from the parent's member `index` if it has one."""
    work_directory = get_member_directory(job.work_directory, index)
    work_directory.mkdir(parents=True, exist_ok=True)
    warm_start = job.warm_start
    if warm_start and get_member_directory(warm_start.directory, index).is_dir():
        warm_start = replace(
            warm_start, directory=get_member_directory(warm_start.directory, index)
        )
    return replace(
        job,
        work_directory=work_directory,
        warm_start=warm_start,
        statistics={},
        resolved_settings={},
    )
