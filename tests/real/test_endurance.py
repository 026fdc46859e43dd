"""Memory under volume, and each limit under a cap. `FULL=1 PROFILE=release` runs the full sizes and prints figures."""

import http.client
import json
import re
import resource
import select
import subprocess
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from shop import (
    ENV,
    HANDSHAKE,
    LEGACY,
    MODERN,
    PATIENCE,
    TOKENS,
    Caller,
    complaint,
    connect,
    figure,
    launch,
    manifest,
    message,
    on_the_wire,
    output,
    result,
    shop,
    size,
)
from support import REST2MCP, free_port

MIB = 1 << 20
# Past either, the kernel ends the process. The time is that of the processor, so a busy machine does not matter.
CAPPED = ["prlimit", f"--data={768 * MIB}", "--cpu=30"]
BEARER = {"Authorization": f"Bearer {ENV['ALICE']}"}
CALL = {"name": "list_orders", "arguments": {"note": "a few words"}}
DONE = b'"structuredContent":{"ok":true}'


@pytest.fixture
def fast_api(nginx):
    return nginx("""keepalive_requests 10000000; return 200 '{"ok": true}';""")


def memory(process, measure="VmRSS"):
    """In MiB."""
    return int(re.search(rf"{measure}:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def request(method, params, era=MODERN):
    headers, body = message(method, params, era)
    return on_the_wire(headers | BEARER, body)


def exchange(connection, requests, count, sign):
    """Sends pipelined requests, and reads until `count` replies have shown `sign`."""
    connection.sendall(requests)
    replies = b""
    while replies.count(sign) < count:
        assert b'"isError":true' not in replies and b'"error"' not in replies, replies[-500:]
        assert (more := connection.recv(1 << 16)), "the server closed the connection"
        replies += more


def flood(port, requests, count, sign, per_connection):
    """Sends `count` requests, 50 at a time on each of 10 connections."""
    batch = b"".join(requests * (50 // len(requests)))

    def client(_):
        with connect(port) as connection:
            for _ in range(per_connection // 50):
                exchange(connection, batch, 50, sign)

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(client, range(count // per_connection)))


def test_memory_stays_level(stack, tmp_path, fast_api, capsys):
    watched = ["--metrics", str(free_port()), "--caller-rate", "1000000/s", "--caller-concurrency", "100"]
    server = launch(stack, manifest(tmp_path, fast_api), *TOKENS, *watched)
    calls, handshakes = size(12_000, 1_000_000), size(5000, 100_000)
    first, both_eras = size(5000, 100_000), [request("tools/call", CALL, era) for era in (MODERN, LEGACY)]
    began = time.monotonic()
    flood(server.port, both_eras, first, DONE, 500)
    before = memory(server)
    flood(server.port, [request("initialize", HANDSHAKE, LEGACY)], handshakes, b"mcp-session-id:", 50)
    flood(server.port, both_eras, calls - first, DONE, 500)
    after, seconds = memory(server), time.monotonic() - began
    figure(
        capsys,
        f"Memory: {before:.1f} MiB after {first:,} calls; {after:.1f} MiB ({after / before - 1:+.1%}) "
        f"after {calls:,} calls and {handshakes:,} abandoned handshakes, in {seconds:.0f} s",
    )
    assert after <= before * 1.1


def test_open_connections_are_held(stack, tmp_path, fast_api, capsys):
    server = launch(stack, manifest(tmp_path, fast_api), *TOKENS, "--limit", "read_timeout=10m")
    count, call, before = size(500, 5000), request("tools/call", CALL), memory(server)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], count + 500), limits[1]))
    stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
    connections = [stack.enter_context(connect(server.port)) for _ in range(count)]
    for connection in connections * 2:
        exchange(connection, call, 1, DONE)
    after = memory(server)
    figure(capsys, f"{count:,} open connections: {after:.1f} MiB, {(after - before) * 1024 / count:.0f} KiB each")
    output(Caller(server.origin, ENV["ALICE"]).call("list_orders"))


def test_a_stdio_client_that_stops_reading_is_not_read_either(stack, tmp_path, fast_api, capsys):
    command = [REST2MCP, "serve", manifest(tmp_path, fast_api)]
    server = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0))
    stack.callback(server.kill)
    body, sent = message("tools/call", CALL)[1], 0

    def offer(seconds):
        """Writes for as long as the server reads. A line is shorter than PIPE_BUF, and so goes in whole."""
        nonlocal sent
        while select.select([], [server.stdin], [], seconds)[1]:
            sent += 1
            assert sent < 20_000, "the server reads on without bound"
            server.stdin.write(body.replace(b'"id": 1', b'"id": %d' % sent) + b"\n")

    def settle():
        """Until the server neither reads nor works."""
        while True:
            work = Path(f"/proc/{server.pid}/stat").read_text().split()[13:15]
            offer(1)
            if work == Path(f"/proc/{server.pid}/stat").read_text().split()[13:15]:
                return

    server.stdin.write(body.replace(b'"id": 1', b'"id": 0') + b"\n")
    assert DONE in server.stdout.readline()
    settle()
    before, pause = memory(server), size(1, 20)
    offer(pause)
    after = memory(server)
    figure(capsys, f"stdio, not read: {before:.1f} MiB after {sent:,} calls, and {after:.1f} MiB {pause} s later")
    assert after <= before * 1.1

    replies, _ = server.communicate(timeout=PATIENCE)
    assert sorted(json.loads(line)["id"] for line in replies.splitlines()) == list(range(1, sent + 1))
    assert replies.count(DONE) == sent


@pytest.fixture
def capped(stack, tmp_path, request, capsys):
    """Starts a server under the caps, and gives a caller. The server must outlive the test."""
    servers = []

    def start(base_url, *flags, **options):
        servers.append(launch(stack, manifest(tmp_path, base_url, **options), *flags, under=CAPPED))
        return Caller(servers[0].origin)

    yield start
    assert servers[0].poll() is None, servers[0].log()
    assert Caller(servers[0].origin).tools()
    figure(capsys, f"{request.node.name}: at most {memory(servers[0], 'VmHWM'):.0f} MiB")


@pytest.mark.parametrize("path", ["/mcp", "/tool/list_orders"])
@pytest.mark.parametrize("length", ["stated", "endless"])
def test_the_limit_of_a_message(capped, fast_api, path, length):
    port = int(capped(fast_api).base.rsplit(":", 1)[1])
    framing = f"Content-Length: {1 << 40}" if length == "stated" else "Transfer-Encoding: chunked"
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n{framing}\r\n\r\n"
    with connect(port) as connection:
        connection.sendall(head.encode())
        if length == "endless":
            connection.sendall(b"%x\r\n" % (1 << 40) + b" " * (16 * MIB + 1))
        with http.client.HTTPResponse(connection) as reply:
            reply.begin()
            assert reply.status == 413
            assert str(16 * MIB) in reply.read().decode()


def test_the_limit_of_a_line_on_stdio(tmp_path, fast_api):
    command = [*CAPPED, REST2MCP, "serve", manifest(tmp_path, fast_api)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        for _ in range(size(64, 1024)):
            server.stdin.write(b"x" * MIB)
        replies, _ = server.communicate(b"\n" + message("tools/call", CALL)[1] + b"\n", timeout=PATIENCE)
    refusal, done = replies.splitlines()
    assert str(16 * MIB) in json.loads(refusal)["error"]["message"]
    assert DONE in done


def test_a_message_of_many_small_values_within_the_limit(capped, fast_api):
    caller = capped(fast_api, "--log", "json")
    headers, body = message("tools/call", {"name": "list_orders", "arguments": {"note": "HERE"}})
    values = b"[" + b"0," * (size(1, 8) * MIB - 1000) + b"0]"
    assert "note" in complaint(caller.http("POST", "/mcp", headers, data=body.replace(b'"HERE"', values)))


@pytest.mark.parametrize("depth", [129, 1_000_000])
def test_the_limit_of_depth(capped, fast_api, depth):
    caller, nested = capped(fast_api), b"[" * depth + b"]" * depth
    headers, body = message("tools/call", {"name": "list_orders", "arguments": {"note": "HERE"}})
    for path, data in [("/mcp", body.replace(b'"HERE"', nested)), ("/tool/list_orders", b'{"note":%s}' % nested)]:
        reply = caller.http("POST", path, headers, data=data)
        assert reply.status_code == 400
        assert "128" in reply.text


def test_the_limit_of_a_batch(capped, fast_api):
    batch = [{"jsonrpc": "2.0", "id": number, "method": "tools/list"} for number in range(257)]
    assert "256" in complaint(capped(fast_api).http("POST", "/mcp", json=batch))


@pytest.mark.parametrize("is_compressed", [False, True])
def test_the_limit_of_a_reply(capped, nginx, tmp_path, is_compressed):
    with open(tmp_path / "orders", "wb") as reply:
        if is_compressed:
            # A stream that would unpack to 2 GiB. Each piece starts afresh, so one can be repeated.
            packer = zlib.compressobj(wbits=31)
            start, piece = (packer.compress(b" " * MIB) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
            reply.write(start + piece * 2047)
        else:
            reply.truncate(2048 * MIB)
    url = nginx("root .;" + "add_header Content-Encoding gzip;" * is_compressed)
    assert str(32 * MIB) in complaint(capped(url).call("list_orders"))


def test_the_result_budget_and_the_bound_on_what_is_kept(capped, nginx, tmp_path):
    (tmp_path / "export").write_text(json.dumps(["x" * 10_000] * 800))
    caller = capped(nginx("root .;"))
    first = result(caller.call("export"))
    assert len(first["content"][0]["text"]) <= 40_000
    handles = [caller.handle() for _ in range(size(9, 200))]
    assert "expired" in complaint(caller.call("read_result", handle=first["structuredContent"]["_truncated"]["handle"]))
    output(caller.call("read_result", handle=handles[-1], offset=799))


def test_the_deadlines_of_a_call_and_of_a_task(stack, capped):
    api = shop(stack)
    stack.callback(api.release.set)
    caller = capped(api.url, "--timeout", "300ms", "--limit", "task_timeout=600ms")
    assert "timed out after 300ms" in complaint(caller.call("slow_write", id="1"))
    assert caller.plain("slow_write", id="2").status_code == 504
    assert "timed out after 600ms" in caller.ended_task(caller.start_task())["result"]["content"][0]["text"]


def load(source):
    command = [*CAPPED, REST2MCP, "catalog", source, "--format", "mcp"]
    return subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE)


def test_the_limit_of_a_description(tmp_path):
    with open(tmp_path / "huge.json", "wb") as source:
        source.truncate(2048 * MIB)
    done = load(tmp_path / "huge.json")
    assert done.returncode == 2
    assert str(128 * MIB) in done.stderr


def test_aliases_expand_within_a_bound(tmp_path):
    levels = "".join(f"x-{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 10)}]\n" for level in range(1, 12))
    (tmp_path / "aliases.yaml").write_text(f"openapi: 3.0.0\npaths: {{}}\nx-0: &a0 [leaf]\n{levels}")
    done = load(tmp_path / "aliases.yaml")
    assert done.returncode == 2
    assert "alias" in done.stderr


def test_references_expand_within_a_bound(tmp_path):
    def reference(level):
        return {"$ref": f"#/components/schemas/s{level}"}

    schemas = {f"s{level}": {"properties": dict.fromkeys("abcdefghij", reference(level + 1))} for level in range(30)}
    operation = {"operationId": "grow", "requestBody": {"content": {"application/json": {"schema": reference(0)}}}}
    description = {
        "openapi": "3.0.0",
        "paths": {"/grow": {"post": operation}},
        "components": {"schemas": schemas | {"s30": {"type": "string"}}},
    }
    (tmp_path / "references.json").write_text(json.dumps(description))
    done = load(tmp_path / "references.json")
    assert done.returncode == 0, done.stderr
    assert '"grow"' in done.stdout
    assert len(done.stdout) < MIB
