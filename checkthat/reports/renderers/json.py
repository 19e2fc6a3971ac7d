"""The JSON renderer."""

import json

from checkthat.reports.content import ReportContent


def render_json(report: ReportContent) -> str:
    """Return `report.data` as ASCII JSON, unrounded."""
    return json.dumps(report.data, indent=2, allow_nan=False) + "\n"
