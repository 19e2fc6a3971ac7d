import pytest
from helpers import write_jsonl
from llm_server import LLM_OPTIONS, serve_llm


@pytest.fixture
def server(tmp_path_factory, monkeypatch):
    with serve_llm(tmp_path_factory.mktemp("cache"), monkeypatch) as server:
        yield server


@pytest.fixture
def train_without_gold(cli, server):
    """Return a function that writes texts to `texts.jsonl`, and an `llm` model to `model`."""

    def train(*texts, task="spans", **settings):
        records = [
            {"id": number, "language": "en", "text": text} for number, text in enumerate(texts, 1)
        ]
        options = [f"--set={key}={value}" for key, value in settings.items()]
        data = write_jsonl("texts.jsonl", records)
        result = cli("train", data, "--task", task, *LLM_OPTIONS, *options, "-o", "model")
        assert result.code == 0, result.err

    return train
