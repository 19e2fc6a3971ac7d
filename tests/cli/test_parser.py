"""Tests of `checkthat.cli.parser`."""

import pytest

from checkthat.cli.commands import COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_command_help_shows_example_and_no_python_syntax(cli, name):
    result = cli(*name.split(), "--help")
    assert result.code == 0
    assert f"checkthat {COMMANDS[name].example}" in result.out
    assert not [word for word in ("<str>", "<int>", "None", ">>>", "{") if word in result.out]
