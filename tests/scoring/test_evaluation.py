"""Tests of `checkthat.scoring.evaluation`, against other implementations and worked examples."""

from dataclasses import replace
from fractions import Fraction
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer
from strategies import SPAN_METRICS, build_run, label_sets, span_metrics, span_rows

from checkthat.core.records import Row, RowKey
from checkthat.core.run import Run
from checkthat.core.tasks import FRAMES, GENRE, SPANS
from checkthat.scoring.evaluation import evaluate
from checkthat.scoring.metrics.registry import METRICS, select_metric

label_set_pairs = st.lists(st.tuples(label_sets, label_sets), min_size=1)
genre_pairs = st.lists(st.tuples(*[st.sampled_from(GENRE.labels)] * 2), min_size=1)


def score_spans(gold, run, metric="checkthat2024"):
    return evaluate({"en": build_run(gold, metric)}, {"en": build_run(run, metric)}).to_json()


def score_label_sets(pairs, task):
    """Score articles whose gold and predicted labels are the members of `pairs`."""
    keys = frozenset(RowKey(str(index)) for index in range(len(pairs)))
    gold, run = (
        [Row(str(index), label) for index, labels in enumerate(side) for label in labels]
        for side in zip(*pairs, strict=True)
    )
    return evaluate({"en": Run(task, gold, keys)}, {"en": Run(task, run, keys)}).to_json()


def binarize_frames(pairs):
    binarizer = MultiLabelBinarizer(classes=FRAMES.labels)
    return [binarizer.fit_transform(side) for side in zip(*pairs, strict=True)]


def make_doubt_rows(*spans):
    return [Row("1", "Doubt", start, end) for start, end in spans]


def compute_reference_credit(predicted, gold):
    overlap = len(set(range(predicted.start, predicted.end)) & set(range(gold.start, gold.end)))
    predicted_length, gold_length = predicted.end - predicted.start, gold.end - gold.start
    if predicted[:2] != gold[:2] or predicted_length > 4 * gold_length:
        return 0
    if predicted_length > 2 * gold_length:
        return Fraction(overlap, predicted_length)
    return 1 if overlap >= gold_length / 2 else Fraction(overlap, gold_length)


def compute_reference_f1(gold, run):
    """Apply the checkthat2024 rule by brute force, in exact fractions."""
    unmatched_gold, unmatched_run, total_credit = sorted(gold), sorted(run), 0
    while pairs := [
        (predicted, gold_row)
        for predicted in unmatched_run
        for gold_row in unmatched_gold
        if compute_reference_credit(predicted, gold_row)
    ]:
        predicted, gold_row = max(pairs, key=lambda pair: compute_reference_credit(*pair))
        total_credit += compute_reference_credit(predicted, gold_row)
        unmatched_run.remove(predicted)
        unmatched_gold.remove(gold_row)
    return total_credit and 2 * total_credit / (total_credit + len(run) + len(unmatched_gold))


@pytest.mark.parametrize(
    ("predicted", "credit"),
    [
        ((100, 110), 1),
        ((105, 125), 1),  # twice as long, with half of the gold span
        ((106, 110), 0.4),
        ((100, 121), 10 / 21),
        ((100, 140), 0.25),
        ((100, 141), 0),
        ((110, 120), 0),
        ((109, 120), 0.1),
    ],
)
def test_evaluate_checkthat2024_boundary_lengths_give_expected_credit(predicted, credit):
    scores = score_spans(make_doubt_rows((100, 110)), make_doubt_rows(predicted))
    assert scores["micro"]["precision"] == pytest.approx(credit)


@given(span_rows, span_rows)
def test_evaluate_checkthat2024_matches_reference_implementation(gold, run):
    assert score_spans(gold, run)["f1"] == pytest.approx(float(compute_reference_f1(gold, run)))


@given(span_rows, span_rows, span_metrics, st.randoms())
def test_evaluate_shuffled_rows_give_equal_scores(gold, run, metric, rng):
    shuffled_sides = [rng.sample(side, len(side)) for side in (gold, run)]
    assert score_spans(*shuffled_sides, metric) == score_spans(gold, run, metric)


@given(span_rows, span_rows, span_metrics)
def test_evaluate_breakdowns_sum_to_total(gold, run, metric):
    sides = [
        {
            language: build_run(rows, metric).select_articles({article_id})
            for language, article_id in (("en", "1"), ("ru", "2"))
        }
        for rows in (gold, run)
    ]
    scores = evaluate(*sides).to_json()
    assert scores["micro"] == pytest.approx(score_spans(gold, run, metric)["micro"])
    total_credit = scores["micro"]["precision"] * scores["predicted"]
    for breakdown in ("by_label", "by_group", "by_language"):
        parts = scores[breakdown].values()
        assert sum(part["support"] for part in parts) == scores["support"]
        credits = [part.get("micro", part)["precision"] * part["predicted"] for part in parts]
        assert sum(credits) == pytest.approx(total_credit)


@given(span_rows, span_rows, span_metrics)
def test_evaluate_repeated_run_keeps_scores_within_unit_interval(gold, run, metric):
    for score in score_spans(gold, run * 5, metric)["micro"].values():
        assert 0 <= score <= 1 + 1e-12


@pytest.mark.parametrize("metric", SPAN_METRICS)
def test_evaluate_repeated_row_does_not_raise_f1(metric):
    gold, run = make_doubt_rows((0, 10), (20, 30)), make_doubt_rows((0, 10))
    assert score_spans(gold, run * 100, metric)["f1"] <= score_spans(gold, run, metric)["f1"]


def test_evaluate_wrong_label_counts_one_false_positive():
    gold = make_doubt_rows((0, 10))
    by_label = score_spans(gold, [Row("1", "Slogans", 0, 10), *gold])["by_label"]
    assert by_label["Doubt"]["f1"] == 1
    assert by_label["Slogans"]["predicted"] == 1
    assert by_label["Slogans"]["precision"] == 0


def test_evaluate_overlap2019_merges_overlapping_but_not_adjacent_spans():
    run = make_doubt_rows((0, 4), (2, 5), (5, 15))
    micro = score_spans(make_doubt_rows((0, 10)), run, "overlap2019")["micro"]
    assert (micro["precision"], micro["recall"]) == ((1 + 0.5) / 2, 1)


def test_evaluate_exact_matches_one_to_one():
    run = make_doubt_rows((0, 5), (0, 5), (6, 8))
    micro = score_spans(make_doubt_rows((0, 5), (6, 9)), run, "exact")["micro"]
    assert (micro["precision"], micro["recall"]) == (1 / 3, 1 / 2)


@pytest.mark.parametrize("metric", ["checkthat2024", "character-f1"])
def test_evaluate_huge_offset_is_scored(metric):
    gold, run = make_doubt_rows((0, 3_000_000_000)), make_doubt_rows((5, 3_000_000_000))
    assert score_spans(gold, run, metric)["f1"] == pytest.approx(1)


@given(span_rows, span_rows)
def test_evaluate_character_f1_matches_scikit_learn(gold, run):
    character_sets = [
        {(row.article, row.label, index) for row in rows for index in range(row.start, row.end)}
        for rows in (gold, run)
    ]
    characters = [None, *set.union(*character_sets)]
    vectors = [[character in side for character in characters] for side in character_sets]
    expected = precision_recall_fscore_support(*vectors, average="binary", zero_division=0)
    micro = score_spans(gold, run, "character-f1")["micro"]
    assert tuple(micro.values()) == pytest.approx(expected[:3])


@given(label_set_pairs)
def test_evaluate_frames_matches_scikit_learn(pairs):
    scores = score_label_sets(pairs, FRAMES)
    for average in ("micro", "macro"):
        expected = f1_score(*binarize_frames(pairs), average=average, zero_division=1)
        assert scores[average]["f1"] == pytest.approx(expected)


@given(label_set_pairs)
def test_evaluate_exact_match_matches_scikit_learn(pairs):
    scores = score_label_sets(pairs, select_metric(FRAMES, "exact-match"))
    assert scores["f1"] == pytest.approx(accuracy_score(*binarize_frames(pairs)))


@given(label_set_pairs)
def test_evaluate_document_f1_matches_scikit_learn(pairs):
    scores = score_label_sets(pairs, select_metric(FRAMES, "document-f1"))
    expected = f1_score(*binarize_frames(pairs), average="samples", zero_division=1)
    assert scores["f1"] == pytest.approx(expected)


def test_evaluate_exact_match_language_without_run_earns_nothing():
    task = select_metric(FRAMES, "exact-match")
    unlabelled = Run(task, keys=frozenset({RowKey("1")}))
    assert evaluate({"en": unlabelled, "fr": unlabelled}, {"en": unlabelled}).to_json()["f1"] == 0.5


@given(genre_pairs)
def test_evaluate_genre_matches_scikit_learn(pairs):
    scores = score_label_sets([([gold], [predicted]) for gold, predicted in pairs], GENRE)
    for average in ("micro", "macro"):
        expected = f1_score(*zip(*pairs, strict=True), average=average)
        assert scores[average]["f1"] == pytest.approx(expected)


@given(genre_pairs)
def test_evaluate_positive_label_matches_scikit_learn(pairs):
    task = replace(GENRE, ranked_by="binary", positive_label="satire")
    scores = score_label_sets([([gold], [predicted]) for gold, predicted in pairs], task)
    sides = zip(*pairs, strict=True)
    expected = f1_score(*sides, labels=["satire"], average="macro", zero_division=0)
    assert scores["f1"] == pytest.approx(expected)


def test_evaluate_span_gold_signature_ignores_articles_without_spans():
    rows = make_doubt_rows((0, 10))
    with_empty_article = Run(SPANS, rows, frozenset({RowKey("1"), RowKey("2")}))
    signatures = {
        evaluate({"en": gold}, {}).signature for gold in (Run(SPANS, rows), with_empty_article)
    }
    assert len(signatures) == 1


def test_evaluate_signature_digest_is_stable_across_platforms():
    serialized = (  # ((article, label), [(start, end)]) in version 2 of marshal
        b"(\x02\0\0\0(\x02\0\0\0u\x01\0\0\x001u\x05\0\0\0Doubt"
        b"[\x01\0\0\0(\x02\0\0\0i\0\0\0\0i\x09\0\0\0"
    )
    signature = score_spans(make_doubt_rows((0, 9)), [])["signature"]
    assert f"|digest:{sha256(serialized).hexdigest()[:8]}|" in signature


@given(span_rows, span_rows, st.sampled_from(["overlap2019", "overlap2021"]))
def test_recount_variant_metric_equals_counting_every_group(gold, run, metric_name):
    evaluation, fresh_evaluation = (
        evaluate({"en": build_run(gold, name)}, {"en": build_run(run, name)})
        for name in (metric_name, "exact")
    )
    metric = METRICS[metric_name]
    for variant in filter(None, (metric.corrected_metric, metric.unmerged_metric)):
        expected = fresh_evaluation.recount(variant).compute_scores()["micro"]
        assert evaluation.recount(variant).compute_scores()["micro"] == pytest.approx(expected)
