"""Limits, telemetry, reloading and stopping, as an operator meets them."""

import io
import json
import re
import select
import signal
import subprocess
from contextlib import suppress

import pytest
import requests
from shop import (
    HANDSHAKE,
    LEGACY,
    MODERN,
    PATIENCE,
    TOKENS,
    TOOLS,
    Caller,
    alice_and_bob,
    complaint,
    connect,
    events,
    in_background,
    launch,
    manifest,
    message,
    on_the_wire,
    output,
    result,
    shop,
    until_closed,
)
from support import REST2MCP, ROOT, free_port, listens, recorder, wait_until

ADDED = 'list_returns = { get = "/returns" }\n'
TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


@pytest.fixture
def api(stack):
    return shop(stack)


@pytest.fixture
def start(stack, tmp_path, api):
    def start(*flags, settings=""):
        source = manifest(tmp_path, api.url, settings)
        server = launch(stack, source, *TOKENS, *flags)
        stack.callback(api.release.set)
        server.source = source
        return server, *alice_and_bob(server.origin)

    return start


def assert_busy(caller, limit, tool="list_orders", **arguments):
    for reply in [caller.call(tool, **arguments), caller.but(era=LEGACY).call(tool, **arguments)]:
        assert limit in complaint(reply)
        assert f"Try again in {reply.headers['Retry-After']} s" in complaint(reply)
    plain = caller.plain(tool, **arguments)
    assert plain.status_code == 429
    assert 1 <= int(plain.headers["Retry-After"]) <= 3600


@pytest.mark.parametrize("of", ["caller", "tool", "upstream"])
def test_rates(start, api, of):
    _, alice, bob = start(f"--{of}-rate", "2/h")
    output(alice.call("list_orders"))
    output(alice.call("list_orders"))
    assert_busy(alice, "2 calls in 1h")
    assert len(api.received) == 2
    assert bob.plain("list_orders").ok == (of == "caller")
    assert alice.plain("list_invoices").ok == (of == "tool")


def test_a_rate_lets_calls_in_again(start):
    _, alice, _ = start("--caller-rate", "1/s")
    wait_until(lambda: alice.plain("list_orders").status_code == 429, "a refusal")
    wait_until(lambda: alice.plain("list_orders").ok, "the next window")


@pytest.mark.parametrize("of", ["caller", "tool", "upstream", "server"])
def test_concurrency(stack, start, api, of):
    _, alice, bob = start(*(["--limit", "calls=1"] if of == "server" else [f"--{of}-concurrency", "1"]))
    first = in_background(stack, api, alice.call, "slow_write", id="1")
    api.expect(1)
    assert_busy(alice, "at once", "slow_write", id="2")
    assert api.lines() == ["POST /held/1"]
    assert bob.plain("list_orders").ok == (of in ("caller", "tool"))
    assert alice.plain("list_orders").ok == (of == "tool")
    api.release.set()
    output(first.result())
    output(alice.call("slow_write", id="3"))


def test_an_approved_call_that_is_told_to_try_again_can(stack, start, api):
    _, alice, _ = start("--caller-concurrency", "1")
    approval = alice.ask_refund()
    other = in_background(stack, api, alice.call, "slow_write", id="1")
    api.expect(1)
    assert "Nothing was done. Try again" in complaint(alice.refund(approval))
    api.release.set()
    other.result()
    output(alice.refund(approval))


def test_connections_past_the_limit_are_turned_away(stack, start):
    server, *_ = start("--limit", "connections=4", "--limit", "read_timeout=10m")

    def hold():
        connection = stack.enter_context(connect(server.port))
        connection.sendall(b"GET /health HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
        return connection if connection.recv(4096).startswith(b"HTTP/1.1 200") else None

    held = [wait_until(hold, "a free place") for _ in range(4)]
    with connect(server.port) as extra:
        assert re.match(rb"HTTP/1.1 503 .*retry-after: \d", until_closed(extra), re.DOTALL)
    held.pop().close()
    wait_until(hold, "the place that was given up")


@pytest.mark.parametrize("stops", ["before the head", "within the head", "within the body", "never"])
def test_slow_senders_are_dropped(start, api, stops):
    server, alice, _ = start("--limit", "read_timeout=500ms")
    headers, body = message("tools/call", {"name": "list_orders"})
    request = on_the_wire(headers | {"Authorization": f"Bearer {alice.token}"}, body)
    with connect(server.port) as slow:
        slow.sendall({"before the head": b"", "within the body": request[:-1]}.get(stops, request[:30]))
        if stops == "never":
            with suppress(ConnectionError):
                wait_until(lambda: select.select([slow], [], [], 0)[0] or not slow.send(b"x"), "the end of a trickle")
        else:
            assert until_closed(slow).startswith(b"HTTP/1.1 408") or stops != "within the body"
    assert not api.received


def lines_of(server, count):
    def lines():
        return [line for line in server.log().splitlines() if "duration_ms" in line]

    wait_until(lambda: len(lines()) >= count, f"{count} lines")
    return lines()


def test_each_call_is_one_line_of_json(start):
    server, alice, bob = start("--log", "json", "--caller-rate", "2/h")
    alice.call("list_orders", note="private")
    alice.but(era=LEGACY).call("cancel_order")
    alice.call("list_orders")
    bob.plain("list_invoices")
    lines = [json.loads(line) for line in lines_of(server, 4)]
    assert sorted((line["caller"], line["tool"], line["outcome"]) for line in lines) == [
        ("alice", "cancel_order", "invalid_arguments"),
        ("alice", "list_orders", "busy"),
        ("alice", "list_orders", "ok"),
        ("bob", "list_invoices", "ok"),
    ]
    assert all(line["time"] and line["duration_ms"] >= 0 and line["result_bytes"] > 0 for line in lines)
    assert max(line["argument_bytes"] for line in lines) == len('{"note":"private"}')
    assert "private" not in server.log()


def test_arguments_are_logged_when_asked_for_and_cannot_forge_a_line(start):
    server, alice, _ = start("--log", "text", "--log-arguments")
    alice.call("list_orders", note="one\ncaller=bob duration_ms=1", password="only-a-test")
    [line] = lines_of(server, 1)
    assert " caller=alice tool=list_orders outcome=invalid_arguments " in line
    assert line.endswith(r'arguments={"note":"one\ncaller=bob duration_ms=1","password":"***"}')


def test_prometheus_scrapes_the_metrics(start, prometheus):
    port = free_port()
    _, alice, _ = start("--metrics", str(port))
    for _ in range(3):
        output(alice.call("list_orders"))
    complaint(alice.call("cancel_order"))
    complaint(alice.call("made_up"))
    job = {"job_name": "shop", "scrape_interval": "1s", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
    url = prometheus({"scrape_configs": [job]})

    def series(query):
        found = requests.get(f"{url}/api/v1/query", {"query": query}).json()["data"]["result"]
        return {(each["metric"].get("tool"), each["metric"].get("outcome")): float(each["value"][1]) for each in found}

    calls = wait_until(lambda: series("mcp_calls_total"), "a scrape")
    assert calls.items() >= {("list_orders", "ok"): 3, ("cancel_order", "invalid_arguments"): 1}.items()
    assert "made_up" not in str(calls)
    assert series("mcp_call_duration_seconds_count")["list_orders", None] == 3
    assert series("mcp_result_bytes_total")["list_orders", None] > 0
    assert alice.http("GET", "/metrics").status_code == 404


def fields(data, *path):
    """The length-delimited protobuf fields at a path of field numbers."""
    stream = io.BytesIO(data)

    def varint():
        [byte] = stream.read(1)
        return byte if byte < 128 else byte - 128 + (varint() << 7)

    while stream.tell() < len(data):
        number, kind = divmod(varint(), 8)
        value = varint() if kind == 0 else stream.read(varint() if kind == 2 else {1: 8, 5: 4}[kind])
        if number == path[0]:
            yield from fields(value, *path[1:]) if path[1:] else [value]


@pytest.mark.parametrize("way", ["meta", "header", "plain"])
def test_a_trace_runs_from_the_client_through_a_span_to_the_upstream(stack, start, api, way):
    collector = recorder(stack)
    server, alice, _ = start("--traces", collector.url, "--log", "json")
    context = {"traceparent": f"00-{TRACE}-{PARENT}-01"}
    if way == "meta":
        alice.rpc("tools/call", name="list_orders", arguments={"note": "private"}, _meta=context)
    else:
        getattr(alice.but(headers=context), "call" if way == "header" else "plain")("list_orders", note="private")
    # Stopping sends the last batch.
    server.terminate()
    server.wait(PATIENCE)

    [export] = collector.received
    assert export["line"] == "POST /v1/traces"
    [span] = fields(export["body"], 1, 2, 2)
    [trace], [own], [parent], [name] = (fields(span, number) for number in (1, 2, 4, 5))
    assert (trace.hex(), parent.hex(), name) == (TRACE, PARENT, b"tools/call list_orders")
    assert b"private" not in export["body"]
    assert api.received[0]["headers"]["traceparent"] == f"00-{TRACE}-{own.hex()}-01"
    assert json.loads(lines_of(server, 1)[0])["trace_id"] == TRACE


def test_calls_go_on_without_the_collector(start):
    server, alice, _ = start("--traces", f"http://127.0.0.1:{free_port()}")
    output(alice.call("list_orders"))
    server.terminate()
    assert server.wait(PATIENCE) == 0


def edit(server, text):
    draft = server.source.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(server.source)


def notifications(stack, caller):
    if caller.era == MODERN:
        reply = caller.rpc("subscriptions/listen", stream=True, notifications={"toolsListChanged": True})
        stream = events(stack.enter_context(reply))
        assert next(stream)["method"] == "notifications/subscriptions/acknowledged"
        return stream
    greeting = caller.rpc("initialize", **HANDSHAKE)
    assert result(greeting)["capabilities"]["tools"]["listChanged"]
    headers = {"Mcp-Session-Id": greeting.headers["Mcp-Session-Id"], "Accept": "text/event-stream"}
    return events(stack.enter_context(caller.http("GET", "/mcp", headers, stream=True)))


@pytest.mark.parametrize("era", [MODERN, LEGACY])
@pytest.mark.parametrize("by", ["watch", "SIGHUP"])
def test_a_reload_tells_clients_and_spares_calls_in_flight(stack, start, api, by, era):
    server, alice, _ = start(*["--watch"] * (by == "watch"))
    alice = alice.but(era=era)
    stream = notifications(stack, alice)
    running = in_background(stack, api, alice.call, "slow_write", id="1")
    api.expect(1)
    edit(server, server.source.read_text().replace("slow_write", "renamed") + ADDED)
    if by == "SIGHUP":
        server.send_signal(signal.SIGHUP)
    wait_until(lambda: "Reloaded" in server.log(), "the reload")
    assert alice.tools() & {"slow_write", "renamed", "list_returns"} == {"renamed", "list_returns"}
    output(alice.call("list_returns"))
    api.release.set()
    output(running.result())
    # The end of the server ends the stream, so that a missing notification cannot hang the test.
    server.terminate()
    methods = [event["method"] for event in stream if "method" in event]
    assert methods == ["notifications/tools/list_changed", *["notifications/cancelled"] * (era == MODERN)]


@pytest.mark.parametrize("fault", ["[broken", 'bad = { gte = "/x" }', '[server]\ntokens.eve.value = "${UNSET}"', None])
def test_a_broken_edit_keeps_the_last_good_one(start, fault):
    server, alice, _ = start("--watch")
    good, before = server.source.read_text(), alice.tools()
    edit(server, good + ADDED + fault) if fault else server.source.unlink()
    wait_until(lambda: "the last good one stays" in server.log(), "the warning")
    assert alice.tools() == before
    output(alice.call("list_orders"))
    edit(server, good + ADDED)
    wait_until(lambda: "list_returns" in alice.tools(), "the mended source")


def test_a_reload_revokes_a_token_but_never_the_last(stack, tmp_path, api):
    def write(*names):
        tokens = "".join(f'[server.tokens.{name}]\nvalue = "${{{name.upper()}}}"\n' for name in names)
        return manifest(tmp_path, api.url, tools=TOOLS + tokens)

    def reload(*names):
        write(*names)
        before = server.log().lower().count("reloaded")
        server.send_signal(signal.SIGHUP)
        wait_until(lambda: server.log().lower().count("reloaded") > before, "the reload")

    server = launch(stack, write("alice", "bob"))
    alice, bob = alice_and_bob(server.origin)
    reload("alice")
    assert (alice.call("list_orders").status_code, bob.call("list_orders").status_code) == (200, 401)
    # Behind a proxy, a server on loopback is as exposed as any other.
    reload()
    assert Caller(server.origin).call("list_orders").status_code == 401


def test_sigterm_drains_calls_and_tasks(stack, start, api):
    server, alice, _ = start("--log", "json")
    calls = [
        in_background(stack, api, send, "slow_write", id="1")
        for send in (alice.call, alice.but(era=LEGACY).call, alice.plain)
    ]
    alice.start_task()
    api.expect(4)
    stack.enter_context(connect(server.port))
    server.terminate()
    wait_until(lambda: not listens(server.port), "the listener to close")
    assert server.poll() is None
    api.release.set()
    assert all('"ok":true' in call.result().text for call in calls)
    assert server.wait(PATIENCE) == 0
    assert [json.loads(line)["outcome"] for line in lines_of(server, 4)] == ["ok"] * 4


def test_sigterm_answers_the_connections_that_wait_to_be_accepted(stack, start):
    server, alice, _ = start()
    headers, body = message("tools/call", {"name": "list_orders"})
    request = on_the_wire(headers | {"Authorization": f"Bearer {alice.token}", "Connection": "close"}, body)
    server.send_signal(signal.SIGSTOP)
    stack.callback(server.send_signal, signal.SIGCONT)
    waiting = [stack.enter_context(connect(server.port)) for _ in range(200)]
    for connection in waiting:
        connection.sendall(request)
    server.terminate()
    server.send_signal(signal.SIGCONT)
    assert all(b'"ok":true' in until_closed(connection) for connection in waiting)


def test_a_second_signal_does_not_wait(stack, start, api):
    server, alice, _ = start("--timeout", "1h")
    in_background(stack, api, alice.call, "slow_write", id="1")
    api.expect(1)
    server.terminate()
    wait_until(lambda: not listens(server.port), "the listener to close")
    server.terminate()
    assert server.wait(PATIENCE) == 130


def test_the_manifest_for_kubernetes_loads():
    source = ROOT / "deploy/kubernetes/server.toml"
    done = subprocess.run([REST2MCP, "list", source], capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    assert "cancel_order" in done.stdout
