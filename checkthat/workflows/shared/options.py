"""The arguments that commands share, each with one meaning and one line of help.

The command line is built from the annotations of a command's function.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache, wraps
from inspect import Parameter, signature
from math import inf
from numbers import Integral, Real
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypedDict, get_args, get_origin

from checkthat.core.atomic_write import output_transaction
from checkthat.core.errors import UsageError, format_option, format_suggestion, quote_value
from checkthat.core.files import StrPath, register_input, track_inputs
from checkthat.core.records import PARTS
from checkthat.core.tasks import Task


class Option(NamedTuple):
    """The syntax and help of one argument.

    Attributes:
        type: The type of its value; `bool` makes it a flag.
        bounds: The inclusive range of a number.
        repeatable: Whether it may be given several times, which yields a list.
        variadic: Whether it takes several values after one flag.
        may_be_empty: Whether a repeatable positional argument may be given no times.
    """

    metavar: str
    help: str
    type: Any = str
    choices: tuple[str, ...] = ()
    bounds: tuple[float, float] | None = None
    repeatable: bool = False
    positional: bool = False
    variadic: bool = False
    may_be_empty: bool = False


def make_argument(metavar: str, help: str, *, repeatable: bool = False) -> Option:
    """Return a positional argument."""
    return Option(metavar, help, repeatable=repeatable, positional=True)


def make_flag(help: str) -> Option:
    """Return an option without a value. If it defaults to true, `--no-NAME` disables it."""
    return Option("", help, bool)


def make_integer_option(metavar: str, help: str, minimum: int = 0) -> Option:
    """Return an option that takes an integer of at least `minimum`."""
    return Option(metavar, help, int, bounds=(minimum, inf))


def make_fraction_option(metavar: str, help: str) -> Option:
    """Return an option that takes a number from 0 to 1."""
    return Option(metavar, help, float, bounds=(0, 1))


# These are assignments and not `type` statements, whose metadata `get_options` would not see.
# In Python, each positional argument is a path, a DataFrame or the domain object itself.
CorpusArgument = Annotated[
    Any, make_argument("DATA", "The organisers' directory, JSON Lines or a table.")
]
CorporaArgument = Annotated[
    Any, make_argument("DATA", "The organisers' directory, or other corpora.", repeatable=True)
]
ArticlesArgument = Annotated[
    Any, make_argument("ARTICLES", "Texts: a directory, a table or JSON Lines.")
]
GoldArgument = Annotated[
    Any, make_argument("GOLD", "Rows in a file, directory or zip; or a corpus with gold.")
]
RunArgument = Annotated[
    Any, make_argument("RUN", "A file, or a directory or zip with one for each language.")
]
ModelArgument = Annotated[
    Any, make_argument("MODEL", "A model's directory, its zip, or its name on the hub.")
]

OutputOption = Annotated[StrPath, Option("PATH", "Where to write the result.", Path)]
OptionalOutputOption = Annotated[StrPath | None, Option("PATH", "Where to write the result.", Path)]
ForceOption = Annotated[bool, make_flag("Replace an earlier result.")]
ResumeOption = Annotated[bool, make_flag("Resume an interrupted run.")]
SeedOption = Annotated[int, make_integer_option("N", "The random seed.")]
DrawsOption = Annotated[
    int | None,
    make_integer_option("N", "Bootstrap samples; 1,000 by default, more for many runs.", 1),
]
MaxBytesOption = Annotated[
    int | None, make_integer_option("N", "The size limit per language; by default the task's.", 1)
]
ThresholdOption = Annotated[
    float | None, make_fraction_option("T", "The minimum score to keep, for every label.")
]
AdaptOption = Annotated[
    bool, make_flag("Keep the model's thresholds, instead of adapting them to the test set.")
]
Int8Option = Annotated[bool, make_flag("Use the float weights, even if there are int8 ones.")]
EncoderOption = Annotated[
    StrPath | None, Option("NAME", "A hub encoder, or a local directory.", Path)
]
AlignerOption = Annotated[
    StrPath | None, Option("NAME", "A trained aligner, or an encoder; by default LaBSE.", Path)
]
RecipeOption = Annotated[
    StrPath | None, Option("NAME|FILE", "One of {recipes}; by default cpu or gpu.", Path)
]
SettingsOption = Annotated[
    Mapping[str, Any] | None,
    Option("KEY=VALUE", "Change one setting of the recipe.", repeatable=True),
]
LenientOption = Annotated[
    bool, make_flag("Accept invalid rows: they count as wrong, or are omitted.")
]
LabelMapOption = Annotated[
    StrPath | Mapping[str, str] | None, Option("FILE", "Your names for the task's labels.")
]
LanguageTags = str | Iterable[str] | None
LanguagesOption = Annotated[LanguageTags, Option("L,L", "Only these languages.")]
TaskOption = Annotated[
    StrPath | Task | None, Option("NAME|FILE", "One of {tasks}; or a task file.")
]
SplitOption = Annotated[StrPath | None, Option("FILE", "A file that `split` wrote.", Path)]


class CorpusOptions(TypedDict, total=False):
    """Options for reading a corpus."""

    task: TaskOption
    languages: LanguagesOption
    text_column: Annotated[str | None, Option("NAME", "The column of a table that has the texts.")]
    id_column: Annotated[str | None, Option("NAME", "The column of a table that has the ids.")]
    label_column: Annotated[
        str | None,
        Option("NAME", "The column of a table that has the labels; or gold=NAME,run=NAME."),
    ]
    input_format: Annotated[
        str | None,
        Option("FORMAT", "The input's format, such as csv, jsonl or brat; or gold=A,run=B."),
    ]


class TrainerOptions(TypedDict, total=False):
    """Options for training weights, and for resuming or replacing an earlier run."""

    encoder: EncoderOption
    settings: SettingsOption
    resume: ResumeOption
    force: ForceOption


class TrainingOptions(TrainerOptions, CorpusOptions, total=False):
    """Options for training a model on a corpus."""

    recipe: RecipeOption


class SelectionOptions(CorpusOptions, total=False):
    """Options for selecting a part of a corpus."""

    part: Annotated[str | None, Option("PART", "Only train, dev or test.", choices=PARTS)]
    split: SplitOption


class ReferenceOptions(SelectionOptions, total=False):
    """Options for the articles that rows are checked against."""

    articles: Annotated[Any, Option("DATA", "The texts, to check ids and offsets against.")]


class RunOptions(ReferenceOptions, total=False):
    """Options for reading a run."""

    lenient: LenientOption
    label_map: LabelMapOption


class MetricOptions(ReferenceOptions, total=False):
    """Options for selecting the metric."""

    metric: Annotated[str | None, Option("NAME", "Another metric that suits the task: {metrics}.")]


class RankingOptions(RunOptions, MetricOptions, total=False):
    """Options for reading and scoring uploads."""


class ScoringOptions(RankingOptions, total=False):
    """Options for scoring runs that may have a score column."""

    threshold: ThresholdOption


class ScoreViewOptions(ScoringOptions, total=False):
    """Options for scoring with coarser labels."""

    ignore_labels: Annotated[bool, make_flag("Score only the offsets.")]
    groups: Annotated[bool, make_flag("Score by group, not by technique.")]


@cache
def get_options(function: Callable[..., Any]) -> dict[str, tuple[Option, Any]]:
    """Return the option and default of each argument of `function`, including `**options`."""
    options: dict[str, tuple[Option, Any]] = {}
    for name, parameter in signature(function).parameters.items():
        if parameter.kind is Parameter.VAR_KEYWORD:
            annotations = get_args(parameter.annotation)[0].__annotations__
            options |= {key: (hint.__metadata__[0], None) for key, hint in annotations.items()}
        elif get_origin(parameter.annotation) is Annotated:
            options[name] = parameter.annotation.__metadata__[0], parameter.default
    return options


def command[**Parameters, Result](
    function: Callable[Parameters, Result],
) -> Callable[Parameters, Result]:
    """Make `function` validate its arguments, protect its inputs and publish outputs on success."""

    @wraps(function)
    def run_command(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        options, command_name = get_options(function), function.__name__
        arguments = dict(zip(options, args, strict=False)) | kwargs
        for name, value in arguments.items():
            if name not in options:
                suggestion = format_suggestion(name, options)
                raise UsageError(f"{command_name} has no argument {name}; {suggestion}")
            option, default = options[name]
            if value is None and default is Parameter.empty:
                raise UsageError(f"{command_name} requires {name}; got None")
            if value is not None and (expected := _describe_expected_value(option, value)):
                raise UsageError(
                    f"{format_option(name)} takes {expected}; got {quote_value(value)}"
                )
        with track_inputs(), output_transaction():
            # An output check that precedes reading must already know the input files.
            for name, value in arguments.items():
                _register_input_files(options[name][0], value)
            return function(*args, **kwargs)

    return run_command


def _register_input_files(option: Option, value: object) -> None:
    values = value if option.repeatable and isinstance(value, list | tuple) else [value]
    for path in values:
        if option.positional and isinstance(path, str | os.PathLike):
            register_input(Path(path))


def _describe_expected_value(option: Option, value: Any) -> str | None:
    """Return what `option` accepts if `value` is invalid, or else None."""
    if option.type is Path and not isinstance(value, str | os.PathLike):
        return "a path or name"
    if option.choices and value not in option.choices:
        return " or ".join(option.choices)
    if not option.bounds:
        return None
    minimum, maximum = option.bounds
    if option.type is int:
        is_valid = isinstance(value, Integral) and minimum <= int(value) <= maximum
        return None if is_valid else f"an integer of at least {minimum}"
    is_valid = isinstance(value, Real) and minimum <= float(value) <= maximum
    return None if is_valid else f"a number from {minimum} to {maximum}"
