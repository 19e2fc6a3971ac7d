"""The report of `explain`: error kinds, label confusions, the threshold curve and the viewer."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal

from checkthat.core.records import Article
from checkthat.reports.builders.scores import build_f1_chart, get_label_term
from checkthat.reports.renderers.viewer import (
    SpanMark,
    ViewerData,
    ViewerDocument,
    ViewerItem,
    build_filter_link,
)
from checkthat.reports.report import Report
from checkthat.reports.table import BarChart, Cell, LineChart, StyledCell, Table
from checkthat.scoring.error_analysis import OUTCOME_KINDS, Outcome
from checkthat.scoring.evaluation import Evaluation, format_ranking_name

type SweepPoint = Mapping[str, float]
"""A `threshold`, with its `f1` and the size of the largest file in `bytes`."""

_MAX_CONFUSIONS = 10
_GOLD_TRACK, _PREDICTED_TRACK = _TRACKS = ("gold", "predicted")
_CONFUSION_COLUMNS = (*_TRACKS, "count")
_CONFUSION_FACET = "taken for"
_KIND_DESCRIPTIONS = {
    "correct": "right label, full credit",
    "boundary": "right label, but the offsets cost credit",
    "wrong-technique": "right offsets, another label",
    "missed": "in the gold, and not predicted",
    "spurious": "predicted, and not in the gold",
}


def build_explanation_report(
    evaluation: Evaluation,
    outcomes: Mapping[str, Sequence[Outcome]],
    articles: Sequence[Article],
    sweep: Sequence[SweepPoint],
    used_point: SweepPoint | None,
    run_name: str,
    has_scores: bool,
) -> Report:
    """Build the report from `outcomes` by language. Marks show scores if `has_scores`."""
    task, scores = evaluation.task, evaluation.to_json()
    term = get_label_term(task)
    by_label = {label: dict.fromkeys(OUTCOME_KINDS, 0) for label in task.labels}
    confusions: Counter[tuple[str, str]] = Counter()
    items: dict[tuple[str, str], list[ViewerItem]] = defaultdict(list)
    for language, language_outcomes in outcomes.items():
        for kind, gold, predicted in language_outcomes:
            row = gold or predicted
            assert row, "an outcome has a gold or a predicted row"
            by_label[row.label][kind] += 1
            facets, marks = {term: row.label}, []
            if gold:
                marks.append(SpanMark(_GOLD_TRACK, gold.label, gold.start, gold.end))
            if predicted:
                marks.append(SpanMark.from_row(_PREDICTED_TRACK, predicted, has_scores))
            if predicted and predicted.label != row.label:
                confusions[row.label, predicted.label] += 1
                facets[_CONFUSION_FACET] = predicted.label
            items[language, row.article].append(ViewerItem(kind, marks, facets))
    kind_counts = {kind: sum(row[kind] for row in by_label.values()) for kind in OUTCOME_KINDS}
    ranked_confusions = [(*pair, count) for pair, count in confusions.items()]
    ranked_confusions.sort(key=lambda confusion: (-confusion[2], confusion))
    best_point = max(reversed(sweep), key=lambda point: point["f1"], default=None)
    markers = {"best": best_point, "used": used_point}
    data = {key: scores[key] for key in ("task", "metric", "signature", "f1")} | {
        "run": run_name,
        "kinds": kind_counts,
        "by_label": by_label,
        "confusions": [
            dict(zip(_CONFUSION_COLUMNS, row, strict=True)) for row in ranked_confusions
        ],
        "sweep": list(sweep),
        **markers,
    }
    legend = dict(_KIND_DESCRIPTIONS)
    if task.unit != "span":
        del legend["boundary"]
    documents = [
        ViewerDocument(article, items[article.language, article.id]) for article in articles
    ]
    charts = [build_f1_chart(term, scores["by_label"])]
    if len(scores["by_language"]) > 1:
        charts.append(build_f1_chart("language", scores["by_language"]))
    if sweep:
        charts.append(_build_threshold_chart(sweep, markers, task.max_bytes))
    summary = [_build_kinds_table(kind_counts), _build_confusions_table(ranked_confusions, term)]
    result = f"{format_ranking_name(task)} {scores['f1']:.4f} ({task.metric})"
    note = f"A gold span and its prediction are one case, counted under the gold's {term}."
    return Report(
        f"{run_name or task.name}: errors behind {result}",
        data,
        [*summary, _build_labels_table(by_label, term)],
        [note, scores["signature"]],
        viewer=ViewerData(documents, _TRACKS, legend, item_plural="cases"),
        summary_tables=summary,
        charts=[*charts, _build_confusion_matrix(confusions)],
    )


def _build_kinds_table(counts: Mapping[str, int]) -> Table:
    rows = [(kind, StyledCell(counts[kind], link=build_filter_link(kind))) for kind in counts]
    return Table("Kinds of error", ("kind", "count"), rows, bar_chart=BarChart("count", sort=False))


def _build_confusions_table(confusions: Sequence[tuple[str, str, int]], term: str) -> Table:
    rows: list[list[Cell]] = []
    for gold, predicted, count in confusions[:_MAX_CONFUSIONS]:
        link = build_filter_link(facets={term: gold, _CONFUSION_FACET: predicted})
        rows.append([gold, predicted, StyledCell(count, link=link)])
    return Table("Commonest confusions", _CONFUSION_COLUMNS, rows)


def _build_labels_table(by_label: Mapping[str, Mapping[str, int]], term: str) -> Table:
    def build_cell(label: str, kind: str) -> Cell:
        count = by_label[label][kind]
        return StyledCell(count, link=build_filter_link(kind, {term: label}) if count else None)

    labels = [label for label, counts in by_label.items() if any(counts.values())]
    rows = [[label, *(build_cell(label, kind) for kind in OUTCOME_KINDS)] for label in labels]
    return Table(f"By {term}", (term, *(kind.partition("-")[0] for kind in OUTCOME_KINDS)), rows)


def _build_threshold_chart(
    sweep: Sequence[SweepPoint], markers: Mapping[str, SweepPoint | None], max_bytes: int | None
) -> Table:
    """Thresholds are not rounded: passed to `--threshold`, each must reproduce its row."""
    rows: list[list[Cell]] = []
    for marker, point in [*(("", point) for point in sweep), *markers.items()]:
        if point:
            digits = len(format(Decimal(str(point["threshold"])), "f").partition(".")[2])
            threshold = StyledCell(point["threshold"], digits=max(digits, 3))
            rows.append([threshold, point["f1"], point["bytes"], marker])
    return Table(
        "F1 and size against the threshold",
        ("threshold", "F1", "bytes", "note"),
        rows,
        digits=3,
        caption="Bytes are the largest language's. The curve has one threshold for all labels.",
        line_chart=LineChart(("F1", "bytes"), marker_column="note", limit=max_bytes),
    )


def _build_confusion_matrix(confusions: Mapping[tuple[str, str], int]) -> Table:
    gold_totals, predicted_totals = Counter[str](), Counter[str]()
    for (gold, predicted), count in sorted(confusions.items()):
        gold_totals[gold] += count
        predicted_totals[predicted] += count
    columns = [label for label, _ in predicted_totals.most_common(_MAX_CONFUSIONS)]
    rows: list[list[Cell]] = [
        [gold, *(confusions.get((gold, predicted)) for predicted in columns)]
        for gold, _ in gold_totals.most_common(_MAX_CONFUSIONS)
    ]
    caption = "Gold in rows, predicted in columns"
    if max(len(gold_totals), len(predicted_totals)) > _MAX_CONFUSIONS:
        caption += f": the {_MAX_CONFUSIONS} most often confused of each"
    header = (_GOLD_TRACK, *columns)
    return Table("Confusions", header, rows, caption=f"{caption}.", heatmap_columns=columns)
