"""Tests of `checkthat.reports.renderers.html`."""

import re


def test_render_fragment_has_no_script_or_stylesheet(score_report):
    html = score_report._repr_html_()
    assert "0.5806" in html
    assert not re.search("<(style|script|html|link)", html)
