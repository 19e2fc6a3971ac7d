"""Grouping of articles by their columns, for the `by` option of `show`."""

import calendar
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import count
from typing import NamedTuple
from unicodedata import normalize

from checkthat.core.errors import CheckThatError, UsageError, format_list, quote_value
from checkthat.core.records import Article

_MISSING_VALUE = "(none)"
_PERIOD_FORMATS = {"year": "%Y", "month": "%Y-%m", "day": "%Y-%m-%d"}
_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y-%m", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%b-%Y", "%d-%b-%y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %Y", "%B %Y"),
)
_WEEKDAY_OR_TIME_PATTERN = re.compile(r"^[A-Za-z]+, |[ T,]+\d\d?:\d\d.*")
_COMPACT_DATE_PATTERN = re.compile(r"^((?:19|20)\d\d)(\d\d)(\d\d)$")
_ORDINALS = {_MISSING_VALUE: "inf"} | {
    name.lower(): str(month.value)
    for month in calendar.Month
    for name in (month.name, month.name[:3])
}
_DATE_SAMPLE_SIZE = 50


class Dimension(NamedTuple):
    """One column to group by. `values` has an entry per article; `order` has the distinct ones.

    `is_ordinal` is true for dates and numbers, which ascend. Other values descend by frequency.
    """

    name: str
    values: Sequence[str]
    order: Sequence[str]
    is_ordinal: bool


def resolve_dimensions(articles: Sequence[Article], specification: str) -> list[Dimension]:
    """Parse `specification`: comma-separated column names, `PERIOD` or `COLUMN:PERIOD`.

    A period is `year`, `month` or `day`; alone, it refers to the only date column.
    A date column without a period is grouped by month.
    """
    records = [
        {"language": article.language, "part": article.part, **article.columns}
        for article in articles
    ]
    column_names = dict.fromkeys(name for record in records for name in record)
    columns = {name: [_format_value(row.get(name)) for row in records] for name in column_names}
    names = [specification] if specification in columns else specification.split(",")
    return [_resolve_dimension(name, columns) for name in dict.fromkeys(names)]


def group_articles(dimensions: Sequence[Dimension]) -> dict[tuple[str, ...], list[int]]:
    """Return the article indices of each combination of values that occurs, in order."""
    groups: dict[tuple[str, ...], list[int]] = {}
    for index, key in enumerate(zip(*(dimension.values for dimension in dimensions), strict=True)):
        groups.setdefault(key, []).append(index)
    ranks = [dict(zip(dimension.order, count())) for dimension in dimensions]
    keys = sorted(groups, key=lambda key: [ranks[axis][value] for axis, value in enumerate(key)])
    return {key: groups[key] for key in keys}


def _resolve_dimension(name: str, columns: Mapping[str, Sequence[str]]) -> Dimension:
    if name not in columns:
        name = {_fold_value(column): column for column in columns}.get(
            _fold_value(name), name.strip()
        )
    column, _, period = name.rpartition(":")
    if name in columns:
        column, period = name, name if name in _PERIOD_FORMATS else "month"
    elif name in _PERIOD_FORMATS:
        column = _find_date_column(columns, period)
    elif column not in columns or period not in _PERIOD_FORMATS:
        raise UsageError(
            f"the articles have no column {quote_value(name)}; expected one of"
            f" {format_list(columns, 20)}, or a date column with :year, :month or :day"
        )
    values = columns[column]
    if date_mappings := _parse_dates(values):
        periods = _format_periods(date_mappings, period, column)
        values = [periods.get(value, value) for value in values]
        other_values = sorted(set(values) - set(periods.values()))
        return Dimension(name, values, [*sorted(set(periods.values())), *other_values], True)
    if name != column:
        raise UsageError(
            f"expected dates such as 2024-03-31 in the column {quote_value(column)};"
            f" got {quote_value(values[0])}"
        )
    # Values that differ only in case or Unicode form take their most frequent spelling.
    spellings = {_fold_value(value): value for value, _ in Counter(values).most_common()[::-1]}
    values = [spellings[_fold_value(value)] for value in values]
    return Dimension(name, values, *_sort_values(values))


def _find_date_column(columns: Mapping[str, Sequence[str]], period: str) -> str:
    candidates = [name for name, values in columns.items() if _parse_dates(values)]
    if len(candidates) != 1:
        choices = " or ".join(f"{name}:{period}" for name in candidates)
        hint = f"pass {choices}" if choices else f"the columns are {format_list(columns, 20)}"
        raise UsageError(
            f"grouping by {period} needs one column of dates such as 2024-03-31;"
            f" found {len(candidates)}; {hint}"
        )
    return candidates[0]


def _parse_dates(values: Sequence[str]) -> list[dict[str, date]]:
    """Map `values` to dates in each format that parses the most; `[]` unless over half parse."""
    texts = {
        value: _COMPACT_DATE_PATTERN.sub(r"\1-\2-\3", _WEEKDAY_OR_TIME_PATTERN.sub("", value))
        for value in dict.fromkeys(values)
        if value != _MISSING_VALUE
    }
    sample, date_mappings = list(texts.values())[:_DATE_SAMPLE_SIZE], []
    for date_format in _DATE_FORMATS:
        if any(_parse_date(text, date_format) for text in sample):
            dates = {text: _parse_date(text, date_format) for text in set(texts.values())}
            date_mappings.append({value: day for value in texts if (day := dates[texts[value]])})
    max_count = max(map(len, date_mappings), default=0)
    return [
        date_by_value
        for date_by_value in date_mappings
        if len(date_by_value) == max_count > len(texts) / 2
    ]


def _parse_date(text: str, date_format: str) -> date | None:
    try:
        return date.strptime(text, date_format)
    except ValueError:
        return None


def _format_periods(
    date_mappings: Sequence[Mapping[str, date]], period: str, column: str
) -> dict[str, str]:
    """Map each value to its `period`, on which all `date_mappings` must agree."""
    periods: dict[str, str] = {}
    for date_by_value in date_mappings:
        for value, day in date_by_value.items():
            label = day.strftime(_PERIOD_FORMATS[period])
            if periods.setdefault(value, label) != label:
                raise CheckThatError(
                    f"the date {quote_value(value)} in the column {quote_value(column)} is"
                    f" ambiguous ({periods[value]} or {label}); expected dates such as 2024-03-31"
                )
    return periods


def _sort_values(values: Sequence[str]) -> tuple[list[str], bool]:
    """Return the distinct `values` in order, and whether they are numbers or month names."""
    counts = Counter(values)
    try:
        return sorted(counts, key=lambda value: float(_ORDINALS.get(value.lower()) or value)), True
    except ValueError:
        return sorted(counts, key=lambda value: (-counts[value], value)), False


def _fold_value(value: str) -> str:
    return normalize("NFKC", value).strip().casefold()


def _format_value(value: object) -> str:
    return _MISSING_VALUE if value is None else str(value).strip() or _MISSING_VALUE
