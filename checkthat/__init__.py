"""Train, run, validate and score detectors of persuasion in multilingual news.

Names are imported on first use, so that scoring does not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from checkthat.core.errors import CheckThatError
    from checkthat.core.records import Row
    from checkthat.core.run import Run
    from checkthat.core.tasks import Task
    from checkthat.corpus.corpus import Corpus
    from checkthat.models.model import Model, load
    from checkthat.reports.report import Report
    from checkthat.workflows.agree import agree
    from checkthat.workflows.audit import audit
    from checkthat.workflows.bundle import bundle
    from checkthat.workflows.compare import compare
    from checkthat.workflows.convert import convert
    from checkthat.workflows.crossval import crossval
    from checkthat.workflows.decode import decode
    from checkthat.workflows.demo import demo
    from checkthat.workflows.ensemble import ensemble
    from checkthat.workflows.explain import explain
    from checkthat.workflows.fit import fit
    from checkthat.workflows.info import info
    from checkthat.workflows.leaderboard import leaderboard
    from checkthat.workflows.predict import predict
    from checkthat.workflows.release import release
    from checkthat.workflows.score import score
    from checkthat.workflows.show import show
    from checkthat.workflows.split import split
    from checkthat.workflows.submit import submit
    from checkthat.workflows.tasks import tasks
    from checkthat.workflows.train import train
    from checkthat.workflows.validate import validate
    from checkthat.workflows.zeroshot import zeroshot

__version__ = "0.3.0"
__all__ = [
    "CheckThatError",
    "Corpus",
    "Model",
    "Report",
    "Row",
    "Run",
    "Task",
    "agree",
    "audit",
    "bundle",
    "compare",
    "convert",
    "crossval",
    "decode",
    "demo",
    "ensemble",
    "explain",
    "fit",
    "info",
    "leaderboard",
    "load",
    "predict",
    "release",
    "score",
    "show",
    "split",
    "submit",
    "tasks",
    "train",
    "validate",
    "zeroshot",
]

_MODULE_BY_NAME = {
    "CheckThatError": "core.errors",
    "Corpus": "corpus.corpus",
    "Row": "core.records",
    "Run": "core.run",
    "Task": "core.tasks",
    "Model": "models.model",
    "load": "models.model",
    "Report": "reports.report",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'checkthat' has no attribute {name!r}")
    module_name = _MODULE_BY_NAME.get(name, f"workflows.{name}")
    return getattr(import_module(f"checkthat.{module_name}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
