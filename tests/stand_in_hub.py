"""A mock of the Hugging Face Hub, served on loopback."""

import json
import os
from contextlib import contextmanager
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit

COMMIT_HASH = "1" * 40


class MockHubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        url_path = unquote(urlsplit(self.path).path)
        self.server.requests.append(f"{self.command} {url_path}")
        segments = url_path.removeprefix("/api/models")[1:].split("/", 4)
        owner, name, endpoint, _, filename = segments + [""] * (5 - len(segments))
        directory = self.server.models.get(f"{owner}/{name}")
        if name == "gated":
            return self.send_body(403, error_code="GatedRepo")
        if not directory:
            return self.send_body(404, error_code="RepoNotFound")
        files = {
            path.relative_to(directory).as_posix(): path.read_bytes()
            for path in directory.rglob("*")
            if path.is_file()
        }
        if endpoint == "resolve" and filename in files:
            return self.send_body(200, files[filename])
        if endpoint == "tree" and not filename:
            tree = [
                {"type": "file", "path": path, "size": len(data), "oid": sha1(data).hexdigest()}
                for path, data in files.items()
            ]
            return self.send_body(200, json.dumps(tree).encode())
        if endpoint in ("resolve", "tree"):
            return self.send_body(404, error_code="EntryNotFound")
        model_info = {"id": f"{owner}/{name}", "sha": COMMIT_HASH}
        return self.send_body(200, json.dumps(model_info).encode())

    do_HEAD = do_GET

    def send_body(self, status, body=b"", error_code=""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT_HASH)
        self.send_header("X-Error-Code", error_code)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_mock_hub(models, cache_directory):
    """Serve `models`, which maps hub names to directories, and yield the server.

    `server.environment` points a subprocess at the server and at `cache_directory`.
    `server.requests` lists the requests that it has received.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), MockHubHandler) as server:
        server.models, server.requests = models, []
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        server.environment = inherited | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(cache_directory),
            "HF_HUB_DISABLE_XET": "1",
            "no_proxy": "127.0.0.1",
        }
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
