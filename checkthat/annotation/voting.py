"""Align the annotators' rows of one article into cases, and vote on each case."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from checkthat.core.offsets import Offsets, find_overlaps
from checkthat.core.records import Article, Row
from checkthat.core.tasks import Task
from checkthat.scoring.counting import check_pair_limit

_MIN_CONFLICT_IOU = 0.5


class Verdict(StrEnum):
    """The outcome of the vote on a case."""

    KEPT = "kept"
    OPEN = "open"
    OUTVOTED = "outvoted"


@dataclass(eq=False)
class Case:
    """Overlapping rows with one label, at most one from each annotator.

    Attributes:
        votes: The row of each annotator who marked the case, by annotator index.
        annotator_count: The number of annotators who labelled the article.
        conflicts: The cases in which other annotators gave the same text another label.
    """

    votes: dict[int, Row]
    annotator_count: int
    conflicts: list[Case] = field(default_factory=list, repr=False)

    @property
    def row(self) -> Row:
        """The label on the characters that most of the voters marked."""
        rows = list(self.votes.values())
        if len(rows) == 1:
            return rows[0]
        start = sorted(row.start for row in rows)[len(rows) // 2]
        end = sorted((row.end for row in rows), reverse=True)[len(rows) // 2]
        return rows[0]._replace(start=start, end=end)

    @property
    def has_majority(self) -> bool:
        """Whether more than half of the annotators voted for it."""
        return 2 * len(self.votes) > self.annotator_count

    @property
    def verdict(self) -> Verdict:
        """Kept with a majority; open if half voted for it or for a conflicting minority label."""
        if self.has_majority:
            return Verdict.KEPT
        voters = set(self.votes).union(
            *(conflict.votes for conflict in self.conflicts if not conflict.has_majority)
        )
        return Verdict.OPEN if 2 * len(voters) >= self.annotator_count else Verdict.OUTVOTED

    @property
    def kind(self) -> str:
        """The kind of disagreement: `agreed`, `bounds`, `label` or `missed`."""
        if len(self.votes) < self.annotator_count:
            return "label" if self.conflicts else "missed"
        return "bounds" if len({row[2:4] for row in self.votes.values()}) > 1 else "agreed"


def build_cases(versions: Sequence[Article], task: Task) -> list[Case]:
    """Cluster the rows of `versions` greedily by overlap. All rows of a case share a character."""
    votes = [(index, row) for index, version in enumerate(versions) for row in version.gold or ()]
    votes.sort(key=lambda vote: _get_interval(vote[1]))
    rows = [row for _, row in votes]
    case_by_row = [Case({annotator_index: row}, len(versions)) for annotator_index, row in votes]
    row_indices_by_case = {case: [index] for index, case in enumerate(case_by_row)}
    overlaps = sorted(_iter_overlaps(rows, task), key=lambda overlap: -overlap[0])
    for _, first_index, second_index in overlaps:
        first, second = case_by_row[first_index], case_by_row[second_index]
        if rows[first_index].label == rows[second_index].label and _can_merge(first, second):
            first.votes |= second.votes
            for index in row_indices_by_case.pop(second):
                case_by_row[index] = first
                row_indices_by_case[first].append(index)
    high_iou_pairs = [
        (case_by_row[first_index], case_by_row[second_index])
        for iou, first_index, second_index in overlaps
        if iou >= _MIN_CONFLICT_IOU
    ]
    for first, second in dict.fromkeys([*high_iou_pairs, *(pair[::-1] for pair in high_iou_pairs)]):
        if first.row.label != second.row.label and first.votes.keys().isdisjoint(second.votes):
            first.conflicts.append(second)
    return list(row_indices_by_case)


def _can_merge(first: Case, second: Case) -> bool:
    """Return whether the cases have different voters, and all their rows share a character."""
    if not first.votes.keys().isdisjoint(second.votes):
        return False
    starts, ends = zip(*map(_get_interval, (first.votes | second.votes).values()), strict=True)
    return bool(max(starts) < min(ends))


def _get_interval(row: Row) -> Offsets:
    """Return the offsets of `row`, or a unit interval at its paragraph number if it has none."""
    return (row.start, row.end) if row.end else (row.paragraph, row.paragraph + 1)


def _iter_overlaps(sorted_rows: Sequence[Row], task: Task) -> Iterator[tuple[float, int, int]]:
    """Yield `(intersection over union, i, j)`, i < j. Rows that are not spans must coincide."""
    intervals = list(map(_get_interval, sorted_rows))
    source_name = f"article {sorted_rows[0].article}" if sorted_rows else ""
    check_pair_limit([(intervals, intervals)], source_name)
    for index, other_index, intersection in find_overlaps(intervals, intervals):
        (start, end), (other_start, other_end) = intervals[index], intervals[other_index]
        union = max(end, other_end) - min(start, other_start)
        if index < other_index and (task.unit == "span" or intersection == union):
            yield intersection / union, index, other_index
