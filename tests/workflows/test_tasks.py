"""Tests of the `tasks` command."""

import pytest
from helpers import write_file

from checkthat.core.tasks import list_task_names


@pytest.mark.parametrize("name", list_task_names())
def test_tasks_builtin_task_is_described_with_valid_example(cli, name):
    description = cli("tasks", name, "--format=json").json
    for key in ("data", "terms", "parity"):
        assert description[key]
    assert description["bibtex"].count("{") == description["bibtex"].count("}")
    assert name in cli("tasks").out
    assert description["example"] in cli("tasks", name).out
    assert cli("validate", write_file("run.txt", description["example"]), "--task", name).code == 0
