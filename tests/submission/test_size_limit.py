"""Tests of `checkthat.submission.size_limit`."""

from hypothesis import given
from hypothesis import strategies as st

from checkthat.core.records import Row, RowKey, Thresholds
from checkthat.core.run import Run
from checkthat.core.tasks import PARAGRAPHS, SPANS
from checkthat.submission.size_limit import fit_to_size_limit


@given(
    candidates=st.lists(
        st.tuples(st.sampled_from(["1", "é2"]), st.integers(1, 9), st.integers(0, 3)),
        unique_by=lambda candidate: candidate[:2],
    ),
    margin_bytes=st.integers(0, 400),
    task=st.sampled_from([SPANS, PARAGRAPHS]),
    rng=st.randoms(),
)
def test_fit_to_size_limit_any_row_order_keeps_highest_scores(candidates, margin_bytes, task, rng):
    rows = []
    for article_id, index, score in candidates:
        location = (index, index + 5, 0) if task is SPANS else (0, 0, 1)
        rows.append(Row(article_id, SPANS.labels[index], *location, score / 3))
    keys = frozenset(RowKey(row.article, paragraph=row.paragraph) for row in rows)
    limit = margin_bytes + (0 if task is SPANS else len("1\t1\t\né2\t1\t\n".encode()))

    def fit_rows(selected_rows, max_bytes):
        run = Run(task, tuple(selected_rows), keys, scored=True)
        return fit_to_size_limit(run, Thresholds(), max_bytes)

    fitted = fit_rows(rows, limit)
    assert len(fitted.data) <= limit
    assert fit_rows(rng.sample(rows, len(rows)), limit).data == fitted.data
    ranked = sorted(rows, key=lambda row: (-row.score, row))
    row_count = len(fitted.run.rows)
    assert fit_rows(ranked[:row_count], None).data == fitted.data
    assert row_count == len(rows) or len(fit_rows(ranked[: row_count + 1], None).data) > limit
