"""Classification of gold and predicted spans into matches and kinds of error."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from checkthat.core.offsets import Offsets, find_overlaps
from checkthat.core.records import Row
from checkthat.core.run import Run
from checkthat.scoring.counting import check_pair_limit
from checkthat.scoring.counts import CreditFunction
from checkthat.scoring.metrics.checkthat2024 import match_spans
from checkthat.scoring.metrics.registry import METRICS

OUTCOME_KINDS = ("correct", "boundary", "wrong-technique", "missed", "spurious")


class Outcome(NamedTuple):
    """A gold span, a prediction or a matched pair, with its kind from `OUTCOME_KINDS`."""

    kind: str
    gold: Row | None
    predicted: Row | None


def classify_spans(gold: Run, run: Run) -> list[Outcome]:
    """Return outcomes that contain each span of `gold` and of `run` exactly once.

    Spans with the same label are matched first: `correct` at full credit, else `boundary`.
    Remaining spans that would earn credit with another label are `wrong-technique`.
    """
    compute_credit = METRICS[gold.task.metric].compute_credit
    outcomes = []
    unmatched = list(gold.rows), list(run.rows)
    for same_label in (True, False):
        groups: dict[tuple[str, str], tuple[list[Row], list[Row]]] = {}
        for side_index, rows in enumerate(unmatched):
            for row in sorted(rows, key=lambda row: (row.start, row.end, row.label)):
                key = row.article, row.label if same_label else ""
                groups.setdefault(key, ([], []))[side_index].append(row)
        check_pair_limit((_list_offsets(*group) for group in groups.values()), run.name)
        unmatched = [], []
        for _, (gold_rows, run_rows) in sorted(groups.items()):
            matches = dict(_match_indices(*_list_offsets(gold_rows, run_rows), same_label))
            for run_index, gold_index in matches.items():
                pair = gold_rows[gold_index], run_rows[run_index]
                outcomes.append(Outcome(_classify_match(*pair, compute_credit, same_label), *pair))
            matched_gold = set(matches.values())
            unmatched[0].extend(
                row for index, row in enumerate(gold_rows) if index not in matched_gold
            )
            unmatched[1].extend(row for index, row in enumerate(run_rows) if index not in matches)
    outcomes += [Outcome("missed", row, None) for row in unmatched[0]]
    return outcomes + [Outcome("spurious", None, row) for row in unmatched[1]]


def _classify_match(
    gold: Row, predicted: Row, compute_credit: CreditFunction, same_label: bool
) -> str:
    if not same_label:
        return "wrong-technique"
    overlap = min(predicted.end, gold.end) - max(predicted.start, gold.start)
    credit = compute_credit(overlap, predicted.end - predicted.start, gold.end - gold.start)
    return "correct" if credit == 1 else "boundary"


def _list_offsets(gold: Sequence[Row], run: Sequence[Row]) -> tuple[list[Offsets], list[Offsets]]:
    return [(row.start, row.end) for row in gold], [(row.start, row.end) for row in run]


def _match_indices(
    gold: list[Offsets], run: list[Offsets], any_overlap: bool
) -> Iterator[tuple[int, int]]:
    """Yield `(run index, gold index)` of matches and, with `any_overlap`, of zero-credit pairs."""
    candidates = [*match_spans(gold, run), *(find_overlaps(gold, run) if any_overlap else ())]
    matched_run_indices, matched_gold_indices = set(), set()
    for run_index, gold_index, _ in candidates:
        if run_index not in matched_run_indices and gold_index not in matched_gold_indices:
            matched_run_indices.add(run_index)
            matched_gold_indices.add(gold_index)
            yield run_index, gold_index
