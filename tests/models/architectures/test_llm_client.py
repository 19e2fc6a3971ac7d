"""Tests of `checkthat.models.architectures.llm_client`, through `predict`."""

from pathlib import Path

import pytest
from llm_server import API_KEY, MODEL_NAME, HttpError, format_spans

import checkthat

PREDICT = "predict", "model", "texts.jsonl", "-o", "run.txt"
TEXTS = [f"A mess, number {number}." for number in range(20)]
ANSWER = format_spans(("mess", "Doubt"))


def test_predict_announces_address_without_credentials_before_first_request(
    server, train_without_gold, monkeypatch, caplog
):
    train_without_gold("A mess.")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("//", "//user:secret@"))
    monkeypatch.setattr(
        "httpx2.Client.send", lambda *arguments, **options: pytest.fail(caplog.text)
    )
    with pytest.raises(pytest.fail.Exception, match=server.url):
        checkthat.load("model")("A mess.")
    assert "secret" not in caplog.text


def test_predict_wrong_key_fails_on_first_request_without_echoing_it(
    cli, server, train_without_gold, monkeypatch
):
    train_without_gold(*TEXTS)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong")
    result = cli(*PREDICT)
    assert result.code == 1
    assert len(server.requests) == 1
    assert "OPENAI_API_KEY" in result.err
    assert "sk-wrong" not in result.err


def test_predict_wrong_model_name_fails_on_first_request(cli, server, train_without_gold):
    train_without_gold(*TEXTS, llm="typo")
    result = cli(*PREDICT)
    assert result.code == 1
    assert len(server.requests) == 1
    assert "llm=typo" in result.err


@pytest.mark.parametrize("status", [429, 500, 503])
def test_predict_transient_error_is_retried(cli, server, train_without_gold, status):
    train_without_gold("A mess.")
    server.respond = lambda request: HttpError(status) if len(server.requests) < 4 else ANSWER
    assert cli(*PREDICT).code == 0
    assert Path("run.txt").read_text() == "1\tDoubt\t2\t6\n"
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ("response_format", "This response_format type is unavailable"),
        ("temperature", "Unsupported value: 'temperature' does not support 0"),
        ("max_completion_tokens", "'max_tokens' is too large"),
    ],
)
def test_predict_rejected_parameter_is_omitted(cli, server, train_without_gold, parameter, message):
    train_without_gold(*TEXTS)
    server.respond = lambda request: HttpError(400, message) if parameter in request else ANSWER
    assert cli(*PREDICT).code == 0
    assert [parameter in request for request in server.requests] == [True] + [False] * len(TEXTS)


@pytest.mark.parametrize(
    "response",
    [HttpError(307), HttpError(400, "too long"), {"error": "overloaded"}, {"choices": []}],
)
def test_predict_redirect_or_invalid_response_fails(cli, server, train_without_gold, response):
    train_without_gold(*TEXTS)
    server.respond = lambda request: response
    assert cli(*PREDICT).code == 1
    assert len(server.requests) == 1
    assert not Path("run.txt").exists()


def test_predict_stopped_server_names_address(cli, server, train_without_gold):
    train_without_gold("A mess.", retries=0)
    server.shutdown()
    server.server_close()
    result = cli(*PREDICT)
    assert result.code == 1
    assert server.url in result.err.splitlines()[-1]


def test_predict_request_names_model_and_schema(cli, server, train_without_gold):
    train_without_gold("A mess.")
    result = cli(*PREDICT)
    (request,) = server.requests
    assert request["model"] == MODEL_NAME
    span_schema = request["response_format"]["json_schema"]["schema"]["properties"]["spans"][
        "items"
    ]
    assert len(span_schema["properties"]["label"]["enum"]) == 23
    assert API_KEY not in result.err
