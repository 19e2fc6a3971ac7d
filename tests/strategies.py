"""Hypothesis strategies for offsets, rows and label sets."""

from hypothesis import strategies as st

from checkthat.core.records import Row, RowKey
from checkthat.core.run import Run
from checkthat.core.tasks import FRAMES, SPANS
from checkthat.scoring.metrics.registry import select_metric

SPAN_METRICS = ("checkthat2024", "overlap2019", "exact", "character-f1")

span_metrics = st.sampled_from(SPAN_METRICS)
span_offsets = st.builds(
    lambda start, length: (start, start + length), st.integers(0, 40), st.integers(1, 25)
)
span_rows = st.lists(
    st.builds(
        lambda article_id, label, offsets, tenths: Row(article_id, label, *offsets, 0, tenths / 10),
        st.sampled_from("12"),
        st.sampled_from(["Doubt", "Slogans", "Repetition"]),
        span_offsets,
        st.integers(0, 10),
    ),
    max_size=15,
)
label_sets = st.sets(st.sampled_from(FRAMES.labels[:5]))


def build_run(rows, metric, scored=False):
    """Return a run of the span `rows` whose task has `metric`."""
    keys = frozenset(RowKey(row.article) for row in rows)
    return Run(select_metric(SPANS, metric), tuple(rows), keys, scored=scored)
