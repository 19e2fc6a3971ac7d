"""One-to-one exact matching, of spans and of the labels of articles and segments."""

from collections import Counter
from collections.abc import Sequence

from checkthat.core.offsets import Offsets
from checkthat.scoring.counts import Counts, Metric


def count_exact_matches(gold: Sequence[Offsets], run: Sequence[Offsets]) -> Counts:
    """Return the counts of `run`, in which offsets match only if they are equal."""
    unique_gold = set(gold)
    if len(unique_gold) == len(gold):
        match_count = len(unique_gold.intersection(run))
    else:
        match_count = (Counter(gold) & Counter(run)).total()
    return tuple.__new__(Counts, (match_count, len(run), match_count, len(gold), len(gold)))


EXACT_SPANS = Metric(count_exact_matches)
EXACT_LABELS = Metric(count_exact_matches, ("segment", "article"), skips_absent_labels=True)
