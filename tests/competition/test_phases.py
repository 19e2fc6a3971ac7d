"""Tests of `checkthat.competition.phases`."""

import pytest

from checkthat import CheckThatError
from checkthat.competition.phases import schedule_phases
from checkthat.core.tasks import Phase


@pytest.mark.parametrize(
    ("first_end", "second_start"), [(None, "2028-04-01"), ("2028-03-31", None), ("2028-04-01",) * 2]
)
def test_schedule_phases_omitted_or_shared_date_makes_phases_adjacent(first_end, second_start):
    first, second = schedule_phases(
        [Phase("A", "dev", "2028-01-10", first_end), Phase("B", "test", second_start)]
    )
    assert first.end.isoformat() == "2028-03-31T23:59:59+00:00"
    assert second.start.isoformat() == "2028-04-01T00:00:00+00:00"


def test_schedule_phases_end_with_offset_is_converted_to_utc():
    (phase,) = schedule_phases([Phase("A", "test", end="2028-04-10T23:00:00-12:00")])
    assert phase.end.isoformat() == "2028-04-11T11:00:00+00:00"


@pytest.mark.parametrize(
    ("first_end", "second_start", "second_end"),
    [("2028-04-02", "2028-04-01", None), (None, None, None), ("2028-04-02", None, "2028-04-01")],
)
def test_schedule_phases_overlapping_or_undated_phase_raises(first_end, second_start, second_end):
    phases = [Phase("A", "dev", None, first_end), Phase("B", "test", second_start, second_end)]
    with pytest.raises(CheckThatError, match="'B'"):
        schedule_phases(phases)


@pytest.mark.parametrize(
    ("part", "settings", "expected"),
    [
        ("test", {}, (True, 5, None)),
        ("test", {"hide_scores": False}, (False, 5, None)),
        ("test", {"uploads": 50}, (True, 50, None)),
        ("test", {"uploads_per_day": 2}, (True, None, 2)),
        ("dev", {}, (False, None, None)),
        ("dev", {"hide_scores": True}, (True, None, None)),
    ],
)
def test_schedule_phases_declared_settings_override_defaults_of_part(part, settings, expected):
    (phase,) = schedule_phases([Phase("A", part, **settings)])
    assert (phase.hide_scores, phase.uploads, phase.uploads_per_day) == expected
