"""Reports and tables that the tests of several renderers use."""

import pytest
from helpers import format_tsv_rows, write_file

import checkthat
from checkthat.core.tasks import SPANS
from checkthat.reports.table import StyledCell, Table


@pytest.fixture
def styled_table():
    return Table(
        "Systems by language",
        ("system", "en", "note"),
        [["ours", StyledCell(0.5, bold=True, mark="†", sd=0.02), ""], ["random", -0.25, ""]],
        digits=2,
        caption="† is significant.",
        groups=["", "Baselines"],
        heatmap_columns=["en"],
    )


@pytest.fixture(scope="session")
def score_report(tmp_path_factory):
    """Five languages with 22 gold spans each, of which the run has 1, 5, 9, 13 and 17."""
    directory = tmp_path_factory.mktemp("scores")
    for index, language in enumerate(("ar", "bg", "en", "pt", "sl")):
        rows = [
            f"{index} {label} {number}0 {number}9"
            for number, label in enumerate(SPANS.labels[1:], 1)
        ]
        write_file(directory / f"gold/{language}.txt", format_tsv_rows(*rows))
        write_file(directory / f"run/{language}.txt", format_tsv_rows(*rows[: 4 * index + 1]))
    return checkthat.score(directory / "gold", directory / "run")
