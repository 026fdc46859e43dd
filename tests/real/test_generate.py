"""What `generate` writes compiles, and sends the same requests as its description."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BUILD, REST2MCP, ROOT, recorder

# A folder of real descriptions, which are not part of the project.
CORPUS = Path(os.environ.get("CORPUS", "/nonexistent"))


def sample(schema, depth, is_full):
    """A value for an advertised schema: with all that is optional near the top, or with none of it."""
    schema = schema.get("anyOf", [schema])[0]
    match schema.get("type"):
        case _ if "enum" in schema:
            return schema["enum"][-1]
        case "object" if "base64" in schema.get("properties", {}):
            return {"filename": "a.txt", "text": "content"}
        case "object":
            members = schema.get("properties", {}).items()
            wanted = [(n, m) for n, m in members if n in schema.get("required", []) or (is_full and depth < 3)]
            return {name: sample(member, depth + 1, is_full) for name, member in wanted if name != "_fields"}
        case "array":
            return [sample(schema["items"], depth, is_full)] * 2
        case "integer" | "number":
            return min(max(schema.get("minimum", 7), 7), schema.get("maximum", 7))
        case "boolean":
            return True
    return "2030-01-02T03:04:05Z" if "format" in schema else "a b&é"


def converse(command, requests):
    """Each request is answered before the next is sent."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        for method, params in requests:
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin)
            server.stdin.flush()
            yield json.loads(server.stdout.readline())["result"]


def comparable(request):
    boundary = request["headers"].get_boundary() or "no boundary"
    headers = {name.lower(): value.replace(boundary, "") for name, value in request["headers"].items()}
    return request["line"], headers, request["body"].replace(boundary.encode(), b"")


@pytest.fixture(params=["shop", "gitea", "docker-engine.yaml", "realworld-conduit.yaml"])
def source(request):
    if request.param == "shop":
        return ROOT / "examples/shop.yaml"
    if request.param == "gitea":
        return f"{request.getfixturevalue('gitea').url}/swagger.v1.json"
    if not CORPUS.is_dir():
        pytest.skip("CORPUS names no folder")
    return CORPUS / request.param


def test_the_crate_sends_the_same_requests(stack, tmp_path, source):
    api, crate = recorder(stack), tmp_path / "crate"
    flags = ["--base-url", api.url]
    generate = [REST2MCP, "generate", source, *flags, "--out", crate, "--runtime-path", ROOT / "mcp-runtime"]
    assert "left out" not in subprocess.run(generate, check=True, capture_output=True, text=True).stderr
    shutil.copy(ROOT / "Cargo.lock", crate)
    build = ["cargo", "build", "--offline", "--message-format=json", "--target-dir", BUILD.parent]
    env = os.environ | {"CARGO_PROFILE_DEV_DEBUG": "false"}
    built = subprocess.run(build, cwd=crate, env=env, capture_output=True, text=True)
    messages = [json.loads(line) for line in built.stdout.splitlines()]
    complaints = [message["message"]["rendered"] for message in messages if message["reason"] == "compiler-message"]
    assert (built.returncode, complaints[:3]) == (0, []), built.stderr
    commands = [[REST2MCP, "serve", source, *flags], [messages[-2]["executable"], "serve"]]

    imported, declared = (next(converse(command, [("tools/list", {})]))["tools"] for command in commands)

    def outline(tools):
        return {tool["name"]: (tool["annotations"], list(tool["inputSchema"]["properties"])) for tool in tools}

    assert outline(declared) == outline(imported)
    calls = [
        ("tools/call", {"name": tool["name"], "arguments": sample(tool["inputSchema"], 0, is_full)})
        for tool in imported
        for is_full in (False, True)
        if tool["name"] != "read_result"
    ]

    def sent(command):
        for result in converse(command, calls):
            yield [comparable(request) for request in api.received] or result["content"][0]["text"]
            api.received.clear()

    expected = list(sent(commands[0]))
    pairs = [(call, want, got) for call, want, got in zip(calls, expected, sent(commands[1]), strict=True)]
    assert [pair for pair in pairs if isinstance(pair[1], list) and pair[1] != pair[2]][:3] == []
    assert sum(isinstance(want, list) for want in expected) > 0.9 * len(calls)
