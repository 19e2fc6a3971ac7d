"""Tests of `checkthat.competition.kit_documents`."""

import pytest
from edition import TASK
from helpers import write_file

from checkthat import Task
from checkthat.competition.kit_documents import serialize_task
from checkthat.core.tasks import list_task_names


@pytest.mark.parametrize("name", list_task_names())
def test_serialize_task_builtin_task_round_trips(tmp_path, name):
    task = Task.read(name)
    path = write_file(tmp_path / "task.toml", serialize_task(task))
    assert Task.read(path).to_json() == task.to_json()


def test_serialize_task_phases_and_withdrawn_ids_round_trip(tmp_path):
    text = f"withdrawn = {{ en = [15] }}\n{TASK}hide_scores = false"
    task = Task.read(write_file(tmp_path / "edition.toml", text))
    path = write_file(tmp_path / "task.toml", serialize_task(task))
    assert Task.read(path).to_json() == task.to_json()
