"""The terminal view of one text with its predicted spans."""

from collections.abc import Sequence
from itertools import cycle

from rich.text import Text

from checkthat.core.records import Row
from checkthat.core.text import escape_control_characters
from checkthat.reports.table import to_single_line

_COLORS = ("red", "blue", "green", "magenta", "cyan", "yellow")


def render_highlighted_text(text: str, rows: Sequence[Row]) -> Text:
    """Return `text` with the spans of `rows` underlined, followed by a line for each row."""
    output = Text(escape_control_characters(text))
    colors = dict(zip(dict.fromkeys(row.label for row in rows), cycle(_COLORS)))
    for row in sorted(rows, key=lambda row: row.start - row.end):  # shorter spans are drawn on top
        offsets = (len(escape_control_characters(text[:offset])) for offset in (row.start, row.end))
        output.stylize(f"underline {colors[row.label]}", *offsets)
    output.append("\n" if rows else "\n\nNothing reaches the model's thresholds.")
    for row in rows:
        output.append(f"\n{row.score:.2f}  ").append(to_single_line(row.label), colors[row.label])
        if row.end:
            output.append(f"  {row.start}-{row.end}  {to_single_line(text[row.start : row.end])}")
        elif row.paragraph:
            output.append(f"  paragraph {row.paragraph}")
    return output
