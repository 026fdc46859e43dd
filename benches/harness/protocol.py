"""MCP requests, and a client for checking their replies."""

import json
import subprocess
from dataclasses import dataclass, field
from http.client import HTTPConnection

from .data import compact
from .system import require

STATELESS, HANDSHAKE = "2026-07-28", "2025-11-25"
ID = 1_000_000_000
CLIENT = {"name": "bench", "version": "1.0.0"}
HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
META = {
    "io.modelcontextprotocol/protocolVersion": STATELESS,
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": CLIENT,
}


@dataclass(frozen=True)
class Request:
    body: str
    headers: dict[str, str] = field(default_factory=dict)
    method: str = "POST"
    path: str = "/mcp"


def message(method: str, params: dict) -> str:
    identity = {} if method.startswith("notifications/") else {"id": ID}
    return compact({"jsonrpc": "2.0", **identity, "method": method, "params": params})


def stateless(method: str, **params: object) -> Request:
    headers = {**HEADERS, "MCP-Protocol-Version": STATELESS, "Mcp-Method": method}
    if "name" in params:
        headers["Mcp-Name"] = params["name"]
    return Request(message(method, {**params, "_meta": META}), headers)


def call(tool: str, arguments: dict) -> Request:
    return stateless("tools/call", name=tool, arguments=arguments)


def session(tool: str, arguments: dict) -> list[Request]:
    """One call in a session and on a connection of its own."""
    greeting = {"protocolVersion": HANDSHAKE, "capabilities": {}, "clientInfo": CLIENT}
    headers = {**HEADERS, "MCP-Protocol-Version": HANDSHAKE}
    return [
        Request(message("initialize", greeting), HEADERS),
        Request(message("notifications/initialized", {}), headers),
        Request(message("tools/list", {}), headers),
        Request(message("tools/call", {"name": tool, "arguments": arguments}), {**headers, "Connection": "close"}),
    ]


def over_http(port: int, requests: list[Request]) -> list[bytes]:
    connection, replies, session_header = HTTPConnection("127.0.0.1", port, timeout=60), [], {}
    for request in requests:
        connection.request(request.method, request.path, request.body.encode(), request.headers | session_header)
        response = connection.getresponse()
        replies.append(response.read())
        require(response.status in (200, 202), f"status {response.status}: {replies[-1][:500]!r}")
        if identity := response.getheader("Mcp-Session-Id"):
            session_header = {"Mcp-Session-Id": identity}
    connection.close()
    return replies


def over_stdio(server: subprocess.Popen, request: Request) -> bytes:
    server.stdin.write(f"{request.body}\n".encode())
    server.stdin.flush()
    return server.stdout.readline()


def result_of(reply: bytes) -> dict:
    require(reply, "the server gave no reply")
    answer = json.loads(reply)
    require(answer["id"] == ID and "result" in answer, f"no result: {reply[:500]!r}")
    require(not answer["result"].get("isError"), f"a tool error: {reply[:500]!r}")
    return answer["result"]


def value_of(reply: bytes) -> dict:
    """What a call gave, which must be there twice: as structured content and as text."""
    result = result_of(reply)
    require(json.loads(result["content"][0]["text"]) == result["structuredContent"], "the text is another value")
    return result["structuredContent"]


def names_in(reply: bytes) -> set[str]:
    return {tool["name"] for tool in result_of(reply)["tools"] if tool["inputSchema"]["type"] == "object"}
