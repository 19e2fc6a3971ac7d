"""Tests of `checkthat.reports.grouping`."""

import pytest

from checkthat.core.errors import CheckThatError, UsageError
from checkthat.core.records import Article
from checkthat.reports.grouping import resolve_dimensions


def resolve_dimension(specification, **columns):
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    articles = [Article("1", "en", "", columns=record) for record in records]
    (dimension,) = resolve_dimensions(articles, specification)
    return dimension


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-02-01", "2023-11-30"),
        ("2024-02-01T00:30:00+02:00", "2023-11-30 23:59"),
        ("2024/2/1", "2023/11/30"),
        (20240201, 20231130),
        ("2024-02", "2023-11"),
        ("01.02.2024", "30.11.2023"),
        ("01/02/2024", "30/11/2023"),
        ("2/1/24 9:05 AM", "11/30/23 1:00 PM"),
        ("Thu, 01 Feb 2024 08:00:00 GMT", "Thu, 30 Nov 2023 08:00:00 GMT"),
        ("February 1, 2024", "November 30, 2023"),
    ],
)
def test_resolve_dimensions_date_column_groups_by_month_in_order(dates):
    dimension = resolve_dimension("published", published=dates)
    assert dimension.values == ["2024-02", "2023-11"]
    assert dimension.order == ["2023-11", "2024-02"]


@pytest.mark.parametrize(
    ("specification", "expected"),
    [("year", "2024"), ("month", "2024-02"), ("day", "2024-02-01"), ("seen:year", "2024")],
)
def test_resolve_dimensions_period_uses_date_column(specification, expected):
    dimension = resolve_dimension(specification, outlet=["Post"], seen=["2024-02-01"])
    assert dimension.values == [expected]


def test_resolve_dimensions_non_dates_in_date_column_come_last():
    dates = ["unknown", None, "2024-02-01", "2023-11-30"]
    assert resolve_dimension("date", date=dates).order == [
        "2023-11",
        "2024-02",
        "(none)",
        "unknown",
    ]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([10, 10, None, 9], ["9", "10", "(none)"]),
        (["April", "April", "Mar", "january"], ["january", "Mar", "April"]),
        (["a", "c", "c", "b"], ["c", "a", "b"]),
    ],
)
def test_resolve_dimensions_existing_column_is_sorted_by_its_type(values, expected):
    dimension = resolve_dimension("month", month=values, date=["2024-02-01"] * 4)
    assert dimension.order == expected


def test_resolve_dimensions_ignores_case_and_unicode_form():
    dimension = resolve_dimension("outlet", OUTLET=["PAÍS", "País", "Pai\u0301s", "País"])
    assert dimension.values == ["País"] * 4


def test_resolve_dimensions_column_name_with_comma_is_not_split():
    assert resolve_dimension("city, state", **{"city, state": ["Reno"]}).values == ["Reno"]


def test_resolve_dimensions_ambiguous_dates_raise_error_with_both_readings():
    with pytest.raises(CheckThatError, match=r"01/02/2024.*2024-02.*2024-01"):
        resolve_dimension("date", date=["01/02/2024", "03/04/2024"])


@pytest.mark.parametrize(
    ("specification", "columns", "expected"),
    [
        ("month", {"outlet": ["Post"]}, "outlet"),
        ("month", {"made": ["2024-02-01"], "seen": ["2024-03-01"]}, "made:month or seen:month"),
        ("outlet:month", {"outlet": ["Post"]}, "'Post'"),
        ("seen:week", {"seen": ["2024-03-01"]}, "'seen:week'"),
    ],
)
def test_resolve_dimensions_unresolvable_period_raises_error(specification, columns, expected):
    with pytest.raises(UsageError, match=expected):
        resolve_dimension(specification, **columns)
