"""A scripted OpenAI-compatible server on loopback."""

import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import NamedTuple

MODEL_NAME, API_KEY = "scripted-model", "sk-scripted-key"
LLM_OPTIONS = "--recipe", "llm", "--set", f"llm={MODEL_NAME}"


class HttpError(NamedTuple):
    status: int
    message: str = "error"


class Truncated(str):
    """An answer that reached the token limit."""


def get_text(request):
    """Return the last message of a request."""
    return request["messages"][-1]["content"]


def format_spans(*spans):
    """Return the JSON answer with these `(quote, label)` pairs."""
    return json.dumps({"spans": [{"quote": quote, "label": label} for quote, label in spans]})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        if (authorization := self.headers["Authorization"]) != f"Bearer {API_KEY}":
            answer = HttpError(401, f"Incorrect API key: {authorization}")
        elif request["model"] != MODEL_NAME or self.path != "/v1/chat/completions":
            answer = HttpError(404, "The model does not exist")
        else:
            answer = self.server.respond(request)
        if isinstance(answer, HttpError):
            return self.send_json(answer.status, {"error": {"message": answer.message}})
        if isinstance(answer, dict):
            return self.send_json(200, answer)
        choice = {
            "message": {"role": "assistant", "content": answer},
            "finish_reason": "length" if isinstance(answer, Truncated) else "stop",
        }
        usage = {"prompt_tokens": 100, "completion_tokens": 7}
        return self.send_json(200, {"choices": [choice], "usage": usage})

    def send_json(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "1")
        if status == 307:
            self.send_header("Location", "/moved")
        with suppress(ConnectionError):  # a test may kill the client
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def serve_llm(cache_directory, monkeypatch):
    """Run a server, and point the environment at it and at an empty cache.

    `server.respond(request)` returns an answer's text, a whole body, or an `HttpError`.
    """
    with Server(("127.0.0.1", 0), Handler) as server:
        server.requests, server.respond = [], lambda request: "[]"
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
        monkeypatch.setenv("CHECKTHAT_CACHE", str(cache_directory))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
