"""Tests of `checkthat.competition.standalone`."""

import ast
import sys

import pytest

from checkthat.competition.standalone import build_standalone_program


def test_launcher_on_older_python_exits_with_one_line(monkeypatch):
    launcher = build_standalone_program("checkthat.competition.kit_scorer")["score.py"]
    code = compile(ast.parse(launcher, feature_version=(3, 7)), "score.py", "exec")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", (3, 11, 2))
        with pytest.raises(SystemExit, match=r"\A.*3\.14.*3\.11\Z"):
            exec(code, {})
