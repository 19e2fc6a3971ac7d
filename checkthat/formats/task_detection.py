"""Task detection: which built-in task the parsed records of a run belong to."""

from collections import Counter
from collections.abc import Iterable
from math import inf

from checkthat.core.diagnostics import Severity
from checkthat.core.errors import UsageError, format_option, quote_value
from checkthat.core.tasks import BASE_TASKS, Task, list_task_names, load_builtin_task
from checkthat.formats.named_rows import list_unknown_columns
from checkthat.formats.parsing import ParsedRun
from checkthat.formats.resolution import add_parsed_rows
from checkthat.formats.row_validator import RowValidator
from checkthat.formats.run_builder import RunBuilder
from checkthat.formats.tables import RecordBatch

# A wrong value is weaker evidence against a task than a wrong shape, which counts double.
_VALUE_ERROR_CODES = ("label", "offsets", "conflict")


def infer_task(
    runs: Iterable[ParsedRun], label_column: str | None = None, preferred: Iterable[Task] = ()
) -> Task | None:
    """Return the built-in task of `runs`, trying `preferred` first. Raise if several tasks fit."""
    votes: Counter[tuple[Task, ...]] = Counter()
    for parsed in runs:
        sample = parsed.select_sample()
        candidates = _find_best_fits(sample, preferred, label_column, max_errors=0)
        if candidates := candidates or _list_candidates(parsed, label_column):
            votes[tuple(candidates)] += 1
    if not votes:
        return None
    (leaders, leader_votes), *runners_up = votes.most_common(2)
    names = {task.name for task in leaders}
    for tasks, vote_count in runners_up:
        if leader_votes <= 2 * vote_count:
            names.update(task.name for task in tasks)
    if len(names) > 1:
        raise UsageError(
            f"cannot infer the task: the rows fit {' and '.join(sorted(names))};"
            f" pass one as {format_option('task')}"
        )
    return leaders[0]


def _list_candidates(parsed: ParsedRun, label_column: str | None) -> list[Task]:
    """Return the tasks that `parsed` fits best. A base task tolerates one wrong label."""
    sample = parsed.select_sample()
    if tasks := _find_best_fits(sample, BASE_TASKS.values(), label_column, max_errors=1):
        return _find_exact_siblings(parsed, tasks[0], label_column) or tasks
    all_tasks = map(load_builtin_task, list_task_names())
    if tasks := _find_best_fits(sample, all_tasks, label_column, max_errors=0):
        return tasks
    tasks = _find_best_fits(sample, BASE_TASKS.values(), label_column, max_errors=inf)
    return tasks if len(tasks) == 1 else []


def _find_exact_siblings(
    parsed: ParsedRun, base_task: Task, label_column: str | None
) -> list[Task]:
    """Return the sibling tasks that have every label of `parsed`, if `base_task` lacks some.

    Siblings share their frequent labels with `base_task`, so the sample cannot decide. All rows
    are read only if the sample's labels are spelled as a sibling's, and not as `base_task`'s.
    """
    sample, builder = parsed.select_sample(), RunBuilder(RowValidator(base_task, ""))
    add_parsed_rows(sample, builder, label_column)
    if not any(map(builder.diagnostics.has_code, ("label", "label-form"))):
        return []
    siblings = (load_builtin_task(name) for name in list_task_names() if name not in BASE_TASKS)
    same_kind = (task for task in siblings if task.kind == base_task.kind)
    tasks = _find_best_fits(sample, same_kind, label_column, max_errors=0)
    if not tasks or _find_best_fits(parsed, [base_task], label_column, max_errors=0):
        return []
    return _find_best_fits(parsed, tasks, label_column, max_errors=0)


def _find_best_fits(
    sample: ParsedRun, tasks: Iterable[Task], label_column: str | None, max_errors: float
) -> list[Task]:
    """Return those of `tasks` under which `sample` has the fewest errors, up to `max_errors`."""
    costs = {}
    for task in tasks:
        builder = RunBuilder(RowValidator(task, ""))
        add_parsed_rows(sample, builder, label_column)
        error_count = sum(
            count if group[0].code in _VALUE_ERROR_CODES else 2 * count
            for group, count in builder.diagnostics.iter_groups(Severity.ERROR)
        )
        if not builder.usable or error_count > max_errors:
            continue
        if task.name in BASE_TASKS:
            support = builder.row_count + bool(builder.add_deferred_rows)
        else:
            support = _has_exact_spelling(sample, builder)
        # Without a tab or a label, any line would pass for an article that has no frame.
        if support or (max_errors == inf and (error_count or sample.has_tabs)):
            is_weak_shape = task.unit == "article" and error_count > 0
            costs[task] = (
                error_count,
                -support,
                is_weak_shape,
                builder.diagnostics.has_code("format"),
            )
    return [task for task, cost in costs.items() if cost == min(costs.values())]


def _has_exact_spelling(sample: ParsedRun, builder: RunBuilder) -> bool:
    """Return whether ids, labels and keys are written as the builder's task requires.

    A sibling task accepts the base tasks' labels as aliases, so validity alone is no evidence.
    """
    task = builder.task
    article_ids = [name for target in builder.split_by_language() for name in target.article_ids]
    if not article_ids or not (builder.row_count or task.kind == "segments"):
        return False
    batches = (item for item in sample.items if isinstance(item, RecordBatch))
    if len(task.labels) == 1 and any(map(list_unknown_columns, batches)):
        return False  # an unknown column may hold labels
    was_normalized = any(map(builder.diagnostics.has_code, ("label-form", "keys")))
    return not was_normalized and any(name.endswith(task.id_ending) for name in article_ids)


def explain_task_mismatch(parsed: ParsedRun, builder: RunBuilder) -> str | None:
    """Return the one cause of all invalid rows in `builder`, if `parsed` is of another task."""
    task, sample = builder.task, parsed.select_sample()
    other_tasks = (load_builtin_task(name) for name in list_task_names() if name != task.name)
    fitting_tasks = _find_best_fits(sample, BASE_TASKS.values(), None, max_errors=0)
    for other in fitting_tasks or _find_best_fits(sample, other_tasks, None, max_errors=0):
        if (other.kind, other.labels) != (task.kind, task.labels):
            return f"expected rows of {task.name}, got rows of {other.name}"
    suggestions = builder.validator.labels.suggestions
    if len(builder.invalid_rows) > 1 and suggestions and not any(suggestions.values()):
        example = quote_value(next(iter(suggestions)))
        return f"none of its labels, such as {example}, is a label of {task.name}"
    if builder.lenient and not builder.keys:
        return f"none of its rows is a valid row of {task.name}"
    return None
