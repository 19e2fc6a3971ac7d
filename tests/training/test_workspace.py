"""Tests of `checkthat.training.workspace`."""

from dataclasses import replace
from pathlib import Path

import pytest
from helpers import LEXICON, SAMPLE_PATH, write_file
from model_helpers import read_tree

from checkthat.core.records import Article, Row
from checkthat.training.workspace import compute_fingerprint, open_workspace

ARTICLE = Article("1", "en", "Such lies", gold=(Row("1", "Doubt", 5, 9),))


def leave_checkpoint(inputs, content, *, force=False):
    def write_and_interrupt():
        with open_workspace(Path("model"), inputs, resume=False, force=force) as state_directory:
            write_file(state_directory / "checkpoint", content)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_interrupt()


@pytest.mark.parametrize(
    "changes",
    [{"text": "Such liez"}, {"language": "de"}, {"gold": ()}, {"gold": None}, {"part": "dev"}],
)
def test_compute_fingerprint_changed_article_field_changes_digest(changes):
    assert compute_fingerprint([replace(ARTICLE, **changes)]) != compute_fingerprint([ARTICLE])


def test_compute_fingerprint_user_columns_are_ignored():
    assert compute_fingerprint(replace(ARTICLE, columns={"a": 1})) == compute_fingerprint(ARTICLE)


def test_compute_fingerprint_article_moved_between_lists_changes_digest():
    assert compute_fingerprint(([ARTICLE], [])) != compute_fingerprint(([], [ARTICLE]))


def test_open_workspace_force_with_missing_encoder_keeps_checkpoint(cli):
    leave_checkpoint("first run", "hours of work")
    files_before = read_tree()
    options = "--recipe", "small", "--encoder", "./typo", "--force"
    assert cli("train", SAMPLE_PATH, "-o", "model", *options).code == 1
    assert read_tree() == files_before


def test_open_workspace_force_replaces_checkpoint_once_new_state_exists(cli):
    leave_checkpoint("first run", "old")
    leave_checkpoint("second run", "new", force=True)
    assert b"old" not in read_tree().values()
    with open_workspace(Path("model"), "second run", resume=True, force=False) as state_directory:
        assert (state_directory / "checkpoint").read_text() == "new"
    assert list(Path().iterdir()) == []


def test_open_workspace_locked_directory_is_rejected(cli):
    with open_workspace(Path("model"), None, resume=False, force=False):
        result = cli("train", SAMPLE_PATH, "-o", "model", *LEXICON)
    assert result.code == 1
    assert "process" in result.err
