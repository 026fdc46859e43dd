import asyncio
import getpass
import json
import os
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import requests
from mcp import Client, StdioServerParameters

ROOT = Path(__file__).parents[2]
TESTBED = Path(os.environ["TESTBED"])
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / os.environ.get("PROFILE", "debug")
REST2MCP = BUILD / "rest2mcp"
NODE = TESTBED / "conda/bin/node"
ERAS = {"2026-07-28": "auto", "2025-11-25": "legacy"}
# Gitea refuses to run as root.
AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
NOT_ROOT = ("nobody", AS_NOBODY) if os.geteuid() == 0 else (getpass.getuser(), [])


def example(name):
    return BUILD / "examples" / name


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(holds, what, patience=60):
    deadline = time.monotonic() + patience
    while not (value := holds()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)
    return value


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, port, env=None, **options):
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | (env or {}), **options)
        process.log = lambda: Path(log.name).read_text()
        try:
            wait_until(lambda: process.poll() is not None or listens(port), command)
            assert process.poll() is None, process.log()
            yield process
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


def serve(stack, command, env=None, port=None):
    """Starts `command --http`, and gives the process with its `url`."""
    port = port or free_port()
    process = stack.enter_context(running([*command, "--http", str(port)], port, env))
    process.origin, process.port = f"http://127.0.0.1:{port}", port
    process.url = f"{process.origin}/mcp"
    return process


def target(stack, transport, command, env=None):
    """What a client connects to: a URL, or a command to start."""
    if transport == "http":
        return serve(stack, command, env).url
    return {"command": str(command[0]), "args": [str(word) for word in command[1:]], "env": env or {}}


def session(server, script, era="2026-07-28", **options):
    """Runs `await script(client)` with the official Python client."""

    async def run():
        where = server if isinstance(server, str) else StdioServerParameters(**server)
        async with Client(where, mode=ERAS[era], **options) as client:
            assert client.protocol_version == era
            return await script(client)

    return asyncio.run(run())


async def call(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content or result.content[0].text


async def failure(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result
    return result.content[0].text


def node_command(script):
    """Node finds packages from the folder of the script, so the script is passed as text."""
    return [NODE, "--input-type=module", "--eval", Path(__file__).with_name(script).read_text(), "--"]


def node(script, job):
    done = subprocess.run(
        [*node_command(script), json.dumps(job)], cwd=TESTBED / "node", capture_output=True, timeout=120
    )
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    return json.loads(done.stdout)


@dataclass
class Gitea:
    url: str
    token: str

    def api(self, method, path, **body):
        reply = requests.request(
            method, f"{self.url}/api/v1{path}", json=body, headers={"Authorization": f"token {self.token}"}
        )
        reply.raise_for_status()
        return reply


def recorder(stack, respond=lambda request: {}):
    """A REST server that keeps each request in `received`, and answers with JSON."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = {"line": f"{self.command} {self.path}", "headers": self.headers, "body": body}
            server.received.append(request)
            reply = json.dumps(respond(request)).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply if self.command != "HEAD" else b"")

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = answer

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

        def handle_error(self, *_):
            pass

    server = stack.enter_context(Server(("127.0.0.1", 0), Handler))
    server.received, server.url = [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    stack.callback(server.shutdown)
    return server
