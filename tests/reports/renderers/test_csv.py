"""Tests of `checkthat.reports.renderers.csv`."""

from checkthat.reports.report import Report
from checkthat.reports.table import Table


def test_render_csv_negative_number_is_not_escaped():
    assert Report("", {}, [Table("t", ["n"], [[-0.5]])]).render("csv") == "table,n\nt,-0.5\n"
