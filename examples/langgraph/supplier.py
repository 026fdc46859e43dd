"""Stands in for a supplier: a tiny REST API, and rest2mcp in front of it."""

import json
import os
import re
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Api(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.answer({"available": 6})

    def do_POST(self) -> None:
        self.answer({"id": 1, **json.loads(self.rfile.read(int(self.headers["Content-Length"])))})

    def answer(self, body: dict[str, object]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@contextmanager
def serve(rest2mcp: Path) -> Iterator[str]:
    """Gives the URL of the MCP server."""
    api = ThreadingHTTPServer(("127.0.0.1", 0), Api)
    threading.Thread(target=api.serve_forever, daemon=True).start()
    command = [rest2mcp, "serve", Path(__file__).with_suffix(".toml"), "--http", "127.0.0.1:0"]
    env = os.environ | {"SUPPLIER_URL": f"http://127.0.0.1:{api.server_port}"}
    with api, subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(url[0] for line in server.stderr if (url := re.search(r"http://\S+/mcp", line)))
        finally:
            server.terminate()
            api.shutdown()
