"""The HTML renderer: a self-contained page, or a fragment for a notebook."""

from functools import cache
from typing import TYPE_CHECKING

from checkthat.core.text import escape_control_characters
from checkthat.reports.content import ReportContent
from checkthat.reports.renderers.scales import BarScale, compute_heatmap_colors
from checkthat.reports.table import to_single_line

if TYPE_CHECKING:
    from jinja2 import Environment


def render_html(report: ReportContent) -> str:
    """Return a page with the charts and tables of `report`, and its viewer if it has one."""
    charts = []
    if chart_tables := [table for table in report.charts if table.has_chart]:
        from checkthat.reports.renderers.charts import render_inline_svg

        charts = [(table, render_inline_svg(table)) for table in chart_tables]
    template = _get_environment().get_template("viewer.html" if report.viewer else "report.html")
    return template.render(report=report, charts=charts) + "\n"


def render_fragment(report: ReportContent) -> str:
    """Return the compact view of `report`, with inline styles only and no script."""
    return _get_environment().get_template("fragment.html").render(report=report)


@cache
def _get_environment() -> Environment:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("checkthat.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        single_line=to_single_line, escape_controls=escape_control_characters
    )
    environment.globals.update(BarScale=BarScale, compute_heatmap_colors=compute_heatmap_colors)
    return environment
