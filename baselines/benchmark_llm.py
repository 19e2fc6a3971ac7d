"""Measure the request rate of the `llm` recipe against a loopback server of fixed latency.

    python baselines/benchmark_llm.py [--latency SECONDS] [--texts COUNT]

Each concurrency starts with an empty cache. The time covers the whole call, including the first
request, which is sent alone, and excludes imports.
"""

import argparse
import json
import os
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import checkthat

_ANSWER = json.dumps({"spans": [{"quote": "These clowns", "label": "Name_Calling-Labeling"}]})
_RESPONSE = json.dumps({"choices": [{"message": {"content": _ANSWER}}]}).encode()


def start_server(latency: float) -> ThreadingHTTPServer:
    """Start a server that answers every request after `latency` seconds."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            time.sleep(latency)
            self.send_response(200)
            self.send_header("Content-Length", str(len(_RESPONSE)))
            self.end_headers()
            self.wfile.write(_RESPONSE)

        def log_message(self, *arguments: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    server = Server(("127.0.0.1", 0), Handler)
    Thread(target=server.serve_forever, daemon=True).start()
    return server


def measure_rate(concurrency: int, text_count: int) -> float:
    """Return the requests per second of a model that labels `text_count` distinct texts."""
    texts = [f"These clowns have betrayed us {index} times." for index in range(text_count)]
    with TemporaryDirectory() as directory:
        os.environ["CHECKTHAT_CACHE"] = directory
        settings = {"llm": "benchmark", "concurrency": concurrency}
        checkthat.train([], Path(directory, "model"), recipe="llm", settings=settings)
        model = checkthat.load(Path(directory, "model"))
        start_time = time.perf_counter()
        spans = model(texts)
        seconds = time.perf_counter() - start_time
    assert sum(map(len, spans)) == text_count
    return text_count / seconds


def main() -> None:
    """Print the rates with 1 and 16 concurrent requests, and their ratio."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=0.5)
    parser.add_argument("--texts", type=int, default=320)
    arguments = parser.parse_args()
    server = start_server(arguments.latency)
    os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{server.server_port}/v1"
    os.environ |= {"OPENAI_API_KEY": "", "no_proxy": "127.0.0.1"}
    measure_rate(1, 1)  # triggers the client's lazy imports
    serial, concurrent = (measure_rate(concurrency, arguments.texts) for concurrency in (1, 16))
    print(f"1 at once: {serial:.2f} requests/s")
    print(f"16 at once: {concurrent:.2f} requests/s, {concurrent / serial:.1f} times as many")


if __name__ == "__main__":
    main()
