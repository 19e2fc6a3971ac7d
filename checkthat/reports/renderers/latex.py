"""The LaTeX renderer. Its output compiles with pdfLaTeX, XeLaTeX and LuaLaTeX."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from checkthat.reports.content import ReportContent
from checkthat.reports.renderers.text import build_columns, measure_columns
from checkthat.reports.table import StyledCell, Table, to_single_line

_COLUMN_WIDTH, _PAGE_WIDTH = 46, 80  # in characters, for a two-column paper
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # after `\\`, a bare `[` or `*` would be parsed as its argument
        "*": "{*}",
    }
)
_MATH = {"α": r"\alpha", "κ": r"\kappa", "Δ": r"\Delta", "≤": r"\leq", "≥": r"\geq", "−": "-"}
_CYRILLIC_PATTERN = "[Ѐ-џҐґ]+"
_MISSING_GLYPH_PATTERN = "[^ -žȘ-ț–—‘’‚“”„†‡•…€Ѐ-џҐґ]|[ĦħĸĿŀŉŦŧ]"  # in neither T1 nor T2A fonts
_MACROS = {
    r"\ctcyrillic": r"[1]{\ifdefined\Umathcode#1\else{\fontencoding{T2A}\selectfont#1}\fi}",
    r"\ctunicode": r"[2]{\ifdefined\Umathcode#1\else{[U+#2]}\fi}",
}


def render_latex(report: ReportContent) -> str:
    """Return a float for each table of `report`, after comments with its notes and packages."""
    lines: list[str] = []
    label_counts: Counter[str] = Counter()
    for table in report.tables:
        label = "-".join(re.findall("[a-z0-9]+", table.title.lower())) or "table"
        label_counts[label] += 1
        if label_counts[label] > 1:
            label += f"-{label_counts[label]}"
        if table.rows:
            lines += _format_table(table.drop_empty_columns(), report.title, label)
    body = "".join(line + "\n" for line in lines)
    packages = "booktabs,graphicx" if r"\resizebox" in body else "booktabs"
    encodings = "T2A,T1" if r"\ctcyrillic" in body else "T1"
    notes = [note for note in report.notes if not note.endswith("\n")]
    preamble = [
        *(f"% {_escape_text(text)}" for text in (report.title, *notes)),
        rf"% Needs \usepackage{{{packages}}} and, in pdfLaTeX, \usepackage[{encodings}]{{fontenc}}",
        *(rf"\providecommand{{{name}}}{text}" for name, text in _MACROS.items() if name in body),
    ]
    return "\n".join([*preamble, body])


def _format_table(table: Table, report_title: str, label: str) -> list[str]:
    alignment = "".join("r" if is_numeric else "l" for is_numeric in table.numeric_flags)
    header, cells = _join_cells(map(_escape_text, table.columns)), table.cells
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header]
    for heading, indices in table.iter_groups():
        lines.append(r"\midrule")
        if heading:
            emphasized = rf"\emph{{{_escape_text(heading)}}}"
            lines.append(rf"\multicolumn{{{len(alignment)}}}{{l}}{{{emphasized}}} \\")
        for index in indices:
            bold = table.is_group_heading(index)
            lines.append(_join_cells(_format_cell(table, cell, bold) for cell in cells[index]))
    lines += [r"\bottomrule", r"\end{tabular}"]
    width = measure_columns(build_columns(table))
    if width > _PAGE_WIDTH:
        resize_command = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        lines = [resize_command, *lines[:-1], lines[-1] + "}"]
    environment = "table*" if width > _COLUMN_WIDTH else "table"
    caption = f"{table.title} — {report_title.removesuffix('.')}. {table.caption}".strip()
    return [
        rf"\begin{{{environment}}}",
        r"\centering\small",
        *lines,
        rf"\caption{{{_escape_text(caption)}}}",
        rf"\label{{tab:{label}}}",
        rf"\end{{{environment}}}",
    ]


def _format_cell(table: Table, cell: StyledCell, bold: bool) -> str:
    text, is_numeric = _escape_text(table.format_cell(cell)), not isinstance(cell.value, str)
    if is_numeric:
        text = text.replace("-", "$-$").replace("±", r"$\pm$")
    if text and (cell.bold or bold):
        text = rf"\textbf{{{text}}}"
    if not cell.mark:
        return text
    mark = rf"\textsuperscript{{{_escape_text(cell.mark)}}}"
    if is_numeric and len(cell.mark) <= 2:
        mark = rf"\rlap{{{mark}}}"  # zero width, so that the digits of a column stay aligned
    return text + mark


def _join_cells(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _escape_text(text: str) -> str:
    text = unicodedata.normalize("NFC", to_single_line(text)).translate(_ESCAPES)
    text = re.sub("-(?=-)", "-{}", text)
    text = re.sub(_CYRILLIC_PATTERN, r"\\ctcyrillic{\g<0>}", text)
    return re.sub(_MISSING_GLYPH_PATTERN, lambda match: _escape_symbol(match[0]), text)


def _escape_symbol(character: str) -> str:
    if character in _MATH:
        return f"${_MATH[character]}$"
    return rf"\ctunicode{{{character}}}{{{ord(character):04X}}}"
