"""A small API, a server in front of it, and callers who see the HTTP that MCP clients hide."""

import json
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import requests
from support import REST2MCP, recorder, serve, wait_until

FULL = os.environ.get("FULL") == "1"
# Only ever reached by a hang.
PATIENCE = 60
MODERN, LEGACY = "2026-07-28", "2025-11-25"
TASKS = {"extensions": {"io.modelcontextprotocol/tasks": {}}}
FORMS = {"elicitation": {"form": {}}}
ROWS = [{"row": number, "text": "x" * 100} for number in range(1000)]

ENV = {"ALICE": "alice-only-a-test", "BOB": "bob-only-a-test-too", "SEALING_KEY": "only-a-test-" * 3}
TOKENS = ["--token", "alice=ALICE", "--token", "bob=BOB"]

TOOLS = """
[api.shop.tool]
list_orders = { get = "/orders", tags = ["orders"], args.note = { type = "string" } }
cancel_order = { post = "/orders/{id}/cancel", tags = ["orders"] }
list_invoices = { get = "/invoices", tags = ["billing"] }
refund = { post = "/refunds/{id}", tags = ["billing"], confirm = true }
export = { get = "/export" }
slow_write = { post = "/held/{id}" }
report = { post = "/held/report", task = true }
"""


def size(short, full):
    return full if FULL else short


def figure(capsys, text):
    if FULL:
        with capsys.disabled():
            print(f"\n{text}")


def shop(stack):
    """What goes to `/held` is answered only after `release.set()`."""

    def respond(request):
        if "/held" in request["line"]:
            api.release.wait()
        return ROWS if "/export" in request["line"] else {"ok": True}

    api = recorder(stack, respond)
    api.release = threading.Event()
    api.lines = lambda: [request["line"] for request in api.received]
    api.expect = lambda count: wait_until(lambda: len(api.received) >= count, f"{count} upstream requests")
    return api


def manifest(folder, base_url, settings="", tools=TOOLS):
    """`settings` continue the table of the API."""
    path = folder / "shop.toml"
    path.write_text(f'[api.shop]\nbase_url = "{base_url}"\n{settings}\n{tools}')
    return path


def launch(stack, source, *flags, port=None, under=()):
    server = serve(stack, [*under, REST2MCP, "serve", source, *flags], ENV, port)
    # The port opens before the handlers of signals are in place.
    wait_until(lambda: "Serving" in server.log() or server.poll() is not None, "the server")
    assert server.poll() is None, server.log()
    return server


def in_background(stack, api, work, *arguments, **named):
    """A future of what `work` gives. The end of the test releases the upstream, so that it cannot hang."""
    pool = stack.enter_context(ThreadPoolExecutor(1))
    stack.callback(api.release.set)
    return pool.submit(work, *arguments, **named)


def message(method, params, era=MODERN, can=None):
    """The headers and the body of a request. `can` are the client's capabilities."""
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": era,
    }
    if era == MODERN:
        meta = {"io.modelcontextprotocol/protocolVersion": era, "io.modelcontextprotocol/clientCapabilities": can or {}}
        params = params | {"_meta": meta | params.get("_meta", {})}
        name = params.get("name") or params.get("taskId")
        headers |= {"Mcp-Method": method} | ({"Mcp-Name": name} if name else {})
    return headers, json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


HANDSHAKE = {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def events(reply):
    return (json.loads(line[5:]) for line in reply.iter_lines(chunk_size=None) if line.startswith(b"data:"))


def answer(reply):
    return [*events(reply)][-1] if reply.headers["Content-Type"] == "text/event-stream" else reply.json()


def result(reply):
    assert reply.status_code == 200, reply.text
    assert "result" in (whole := answer(reply)), whole
    return whole["result"]


def output(reply):
    assert not (called := result(reply)).get("isError"), called
    return called["structuredContent"]


def complaint(reply):
    """The text of a tool's failure, or of a protocol error."""
    if "error" in (whole := answer(reply)):
        return whole["error"]["message"]
    assert whole["result"].get("isError"), whole
    return whole["result"]["content"][0]["text"]


@dataclass
class Caller:
    base: str
    token: str | None = None
    headers: dict = field(default_factory=dict)
    era: str = MODERN

    def but(self, **changes):
        return replace(self, **changes)

    def http(self, method, path, headers=None, **options):
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        headers = (headers or {}) | bearer | self.headers
        return requests.request(method, self.base + path, headers=headers, timeout=PATIENCE, **options)

    def rpc(self, method, can=None, stream=False, **params):
        headers, body = message(method, params, self.era, can)
        return self.http("POST", "/mcp", headers, data=body, stream=stream)

    def call(self, tool, /, **arguments):
        return self.rpc("tools/call", name=tool, arguments=arguments)

    def plain(self, tool, /, **arguments):
        return self.http("POST", f"/tool/{tool}", json=arguments)

    def tools(self):
        return {tool["name"] for tool in result(self.rpc("tools/list"))["tools"]} - {"read_result"}

    def handle(self):
        return output(self.call("export"))["_truncated"]["handle"]

    def start_task(self):
        return result(self.rpc("tools/call", TASKS, name="report"))["taskId"]

    def task(self, task_id, method="tasks/get"):
        return self.rpc(method, TASKS, taskId=task_id)

    def ended_task(self, task_id):
        wait_until(lambda: result(self.task(task_id))["status"] != "working", "the task to end")
        return result(self.task(task_id))

    def ask_refund(self):
        """What a second request needs to carry, for the refund to count as approved."""
        asked = result(self.refund({}))
        answers = {key: {"action": "accept", "content": {}} for key in asked["inputRequests"]}
        return {"requestState": asked["requestState"], "inputResponses": answers}

    def refund(self, approval, order="7"):
        return self.rpc("tools/call", FORMS, name="refund", arguments={"id": order}, **approval)


def alice_and_bob(base):
    return Caller(base, ENV["ALICE"]), Caller(base, ENV["BOB"])


def on_the_wire(headers, body):
    headers = {"Host": "127.0.0.1", "Content-Length": len(body)} | headers
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"POST /mcp HTTP/1.1\r\n{lines}\r\n".encode() + body


def connect(port):
    return socket.create_connection(("127.0.0.1", port), PATIENCE)


def until_closed(connection):
    with connection.makefile("rb") as stream:
        return stream.read()
