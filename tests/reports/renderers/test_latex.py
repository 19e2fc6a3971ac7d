"""Tests of `checkthat.reports.renderers.latex`."""

import re
import shutil
import subprocess

import pytest
from helpers import write_file

from checkthat.reports.report import Report
from checkthat.reports.table import Table


@pytest.mark.skipif(not shutil.which("kpsewhich"), reason="needs TeX")
def test_render_latex_special_characters_compiles_with_named_packages(styled_table, tmp_path):
    if subprocess.run(["kpsewhich", "t2aenc.def"], capture_output=True).returncode:
        pytest.skip("needs TeX's Cyrillic fonts")
    names = ["Команда Ёж", "[a]_b^~\\&%$#{}", "*--`", "Łódź ą ș", "فريق 队 😀 ħ α", "e\u0301"]
    rows = [[name, 1.0] for name in names]
    table = Table("Имена & <b>", ["x" * 50, "y" * 50], rows, groups=names)
    body = Report("Заголовок 100%", {}, [styled_table, table, table], ["a\nnote"]).render("latex")
    packages = "".join(re.findall(r"\\usepackage\S+", body))
    document = rf"\documentclass{{article}}{packages}\begin{{document}}{body}\end{{document}}"
    write_file(tmp_path / "paper.tex", document)
    command = ["pdflatex", "-halt-on-error", "-draftmode", "paper.tex"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert process.returncode == 0, process.stdout[-600:]
    assert b"Overfull" not in process.stdout


def test_render_latex_repeated_title_gets_unique_labels(styled_table):
    output = Report("", {}, [styled_table, styled_table]).render("latex")
    labels = re.findall(r"\\label\{(.*)\}", output)
    assert labels == ["tab:systems-by-language", "tab:systems-by-language-2"]
