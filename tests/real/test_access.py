"""Who may call, what they may see, and what belongs to them alone."""

import asyncio
import http.client
import json
import select
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from urllib.parse import parse_qsl

import httpx2
import jwt
import pytest
import requests
from cryptography.hazmat.primitives.asymmetric import ec
from mcp import Client
from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider
from mcp.client.streamable_http import streamable_http_client
from shop import (
    ENV,
    LEGACY,
    MODERN,
    PATIENCE,
    ROWS,
    TOKENS,
    Caller,
    alice_and_bob,
    complaint,
    launch,
    manifest,
    output,
    result,
    shop,
)
from support import ERAS, REST2MCP, TESTBED, call, free_port, node_command, recorder, running, wait_until

READS = {"list_orders", "list_invoices", "export"}
EVERY_TOOL = READS | {"cancel_order", "refund", "slow_write", "report"}
SCOPES = ["--require-scope", "read=read", "--require-scope", "write=write"]


@pytest.fixture
def api(stack):
    return shop(stack)


@pytest.fixture
def start(stack, tmp_path, api):
    def start(*flags, settings="", issuer=None):
        port = free_port()
        oauth = ["--issuer", issuer.url, "--public-url", f"http://127.0.0.1:{port}"] if issuer else []
        server = launch(stack, manifest(tmp_path, api.url, settings), *oauth, *flags, port=port)
        stack.callback(api.release.set)
        return server

    return start


@pytest.fixture
def mint(stack):
    """An issuer whose key is ours, for the tokens that a real one would not sign."""
    key = ec.generate_private_key(ec.SECP256R1())
    public = jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "one"}
    mint = recorder(stack, lambda _: {"issuer": mint.url, "jwks_uri": f"{mint.url}/keys", "keys": [public]})

    def token(audience, **changes):
        claims = {"iss": mint.url, "aud": audience, "sub": "alice", "exp": int(time.time()) + 600} | changes
        given = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(given, key, "ES256", {"kid": "one"})

    mint.token = token
    return mint


def another_issuer(stack, like, port):
    """Each start makes a new key."""
    job = {"port": port, "client_id": like.client_id, "client_secret": like.client_secret}
    stack.enter_context(running([*node_command("issuer.mjs"), json.dumps(job)], port, cwd=TESTBED / "node"))
    return replace(like, url=f"http://127.0.0.1:{port}")


def challenge(reply):
    scheme, parameters = reply.headers["WWW-Authenticate"].split(" ", 1)
    assert scheme == "Bearer"
    return requests.utils.parse_dict_header(parameters)


def on_every_route(caller):
    return [
        caller.call("list_orders"),
        caller.but(era=LEGACY).call("list_orders"),
        caller.rpc("tools/list"),
        caller.plain("list_orders"),
        caller.http("GET", "/capabilities"),
        caller.http("GET", "/"),
    ]


def assert_refused(caller, why=""):
    for reply in on_every_route(caller):
        assert reply.status_code == 401, reply.url
        assert "list_orders" not in reply.text
        assert challenge(reply).get("error") == ("invalid_token" if caller.token else None)
        assert why in challenge(reply).get("error_description", "")


def assert_sees(caller, expected):
    assert caller.tools() == caller.but(era=LEGACY).tools() == expected
    for path, accept in [("/capabilities", "*/*"), ("/", "text/html"), ("/", "application/json")]:
        text = caller.http("GET", path, {"Accept": accept}).text
        assert {name for name in EVERY_TOOL if f'"name":"{name}"' in text} == expected, path


def test_static_tokens(start, api):
    server = start(*TOKENS, "--trace")
    alice, _ = alice_and_bob(server.origin)
    for token in [None, "not-a-known-token", alice.token[:-1], alice.token + "x"]:
        assert_refused(alice.but(token=token))
    in_query = alice.but(token=None).http("GET", "/capabilities", params={"access_token": alice.token})
    assert in_query.status_code == 401
    assert not api.received
    assert alice.but(token=None).http("GET", "/health").ok

    assert all(reply.ok for reply in on_every_route(alice))
    assert [request["headers"]["Authorization"] for request in api.received] == [None] * 3
    assert alice.token not in server.log()


def test_a_refusal_does_not_break_the_next_request(start):
    """A client that is challenged comes back at once, on the same connection unless it was told not to."""
    with closing(http.client.HTTPConnection("127.0.0.1", start(*TOKENS).port, timeout=PATIENCE)) as connection:
        connection.request("POST", "/mcp", headers={"Content-Type": "application/json", "Content-Length": "2"})
        # The body comes after the answer, or after a moment if the server waits for it.
        select.select([connection.sock], [], [], 0.5)
        connection.send(b"{}")
        refusal = connection.getresponse()
        refusal.read()
        assert refusal.status == 401
        connection.request("GET", "/capabilities", headers={"Authorization": f"Bearer {ENV['ALICE']}"})
        assert connection.getresponse().status == 200


def test_a_token_in_a_file_is_rotated(start, tmp_path):
    (tmp_path / "token").write_text(ENV["ALICE"])
    old, new = alice_and_bob(start(settings='[server.tokens.alice]\nvalue = { file = "token" }').origin)
    output(old.call("list_orders"))
    (tmp_path / "token").write_text(new.token)
    output(new.call("list_orders"))
    assert_refused(old)


@pytest.mark.parametrize(
    "flags, why",
    [
        (["--token", "alice=SHORT"], "could be guessed"),
        (["--token", "alice=ALICE", "--token", "bob=ALICE"], "the same as another"),
        (["--issuer", "http://127.0.0.1:1"], "--public-url or --audience"),
        (["--sealing-key", "SHORT"], "could be guessed"),
    ],
)
def test_unsafe_settings_stop_the_start(tmp_path, api, flags, why):
    command = [REST2MCP, "serve", manifest(tmp_path, api.url), "--http", "0", *flags]
    done = subprocess.run(command, env=ENV | {"SHORT": "short"}, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 2
    assert why in done.stderr


def test_the_challenge_leads_to_the_issuer(start, issuer):
    server = start(*SCOPES, "--group", "billing=billing", issuer=issuer)
    for prefix in ["", "/billing"]:
        place = challenge(Caller(server.origin + prefix).rpc("tools/list"))["resource_metadata"]
        assert place == f"{server.origin}/.well-known/oauth-protected-resource{prefix}/mcp"
        metadata = requests.get(place).json()
        assert metadata["resource"] == f"{server.origin}{prefix}/mcp"
        assert metadata["authorization_servers"] == [issuer.url]
        assert set(metadata["scopes_supported"]) == {"read", "write"}


class Forgetful:
    """The token storage of a client that has never been here."""

    async def nothing(self, *_):
        return None

    get_tokens = set_tokens = get_client_info = set_client_info = nothing


@pytest.mark.parametrize("era", ERAS)
def test_the_official_client_finds_the_issuer_and_gets_in(start, api, issuer, era):
    server = start(*SCOPES, issuer=issuer)
    auth = ClientCredentialsOAuthProvider(
        server.url, Forgetful(), issuer.client_id, issuer.client_secret, "client_secret_post", issuer=issuer.url
    )

    async def run():
        async with (
            httpx2.AsyncClient(auth=auth, timeout=PATIENCE) as web,
            Client(streamable_http_client(server.url, http_client=web), mode=ERAS[era]) as client,
        ):
            assert client.protocol_version == era
            return await call(client, "cancel_order", id="7")

    assert asyncio.run(run()) == {"ok": True}
    assert [request["headers"]["Authorization"] for request in api.received] == [None]


def test_bad_tokens_of_a_real_issuer_are_refused(stack, start, api, issuer):
    server = start(*SCOPES, issuer=issuer)
    good = Caller(server.origin, issuer.token(server.url))
    brief = issuer.token(server.url, lifetime=1)
    claims = jwt.decode(good.token, options={"verify_signature": False})
    head, _, signature = good.token.split(".")
    unsigned = jwt.encode(claims, None, "none")
    altered = jwt.encode(claims | {"sub": "root"}, None, "none").split(".")[1]
    symmetric = jwt.encode(claims, "k" * 32, "HS256", {"kid": jwt.get_unverified_header(good.token)["kid"]})
    foreign = another_issuer(stack, issuer, free_port()).token(server.url)

    assert_refused(good.but(token=issuer.token("https://other.example/mcp")), "another audience")
    for token in [unsigned, good.token.removesuffix(signature), f"{head}.{altered}.{signature}", symmetric, foreign]:
        assert_refused(good.but(token=token), "signed")
    expires = jwt.decode(brief, options={"verify_signature": False})["exp"]
    wait_until(lambda: time.time() > expires, "the token to expire")
    assert_refused(good.but(token=brief), "expired")

    under_scoped = good.but(token=issuer.token(server.url, ["read"])).call("cancel_order", id="7")
    assert under_scoped.status_code == 403
    assert challenge(under_scoped).items() >= {"error": "insufficient_scope", "scope": "write"}.items()
    assert "resource_metadata" in challenge(under_scoped)
    assert not api.received
    output(good.call("cancel_order", id="7"))


def test_a_good_signature_is_not_enough(start, api, mint):
    server = start(issuer=mint)
    for changes, why in [
        ({"iss": "https://other.example"}, "another issuer"),
        ({"iss": None}, "lacks"),
        ({"aud": None}, "lacks"),
        ({"exp": None}, "lacks"),
        ({"sub": None}, "no subject"),
        ({"nbf": int(time.time()) + 500}, "not valid yet"),
    ]:
        assert_refused(Caller(server.origin, mint.token(server.url, **changes)), why)
    assert not api.received
    output(Caller(server.origin, mint.token(["https://other.example", server.url])).call("list_orders"))


def test_keys_rotate_and_outlast_their_issuer(start, issuer):
    port = free_port()
    with ExitStack() as before:
        old = another_issuer(before, issuer, port)
        server = start(issuer=old)
        used, unused, spare = (Caller(server.origin, old.token(server.url)) for _ in range(3))
        output(used.call("list_orders"))
    output(unused.call("list_orders"))
    with ExitStack() as after:
        fresh = Caller(server.origin, another_issuer(after, issuer, port).token(server.url))
        wait_until(lambda: fresh.call("list_orders").ok, "the new key")
        assert_refused(spare, "not signed with a key of the issuer")


def test_without_keys_a_token_is_neither_taken_nor_blamed(start, api, mint):
    server = start("--keys-url", f"http://127.0.0.1:{free_port()}/keys", issuer=mint)
    reply = Caller(server.origin, mint.token(server.url)).call("list_orders")
    assert reply.status_code == 503
    assert not api.received
    assert int(reply.headers["Retry-After"]) >= 1


def test_a_reload_keeps_the_keys_of_an_issuer_that_is_away(start, issuer):
    with ExitStack() as brief:
        issuer = another_issuer(brief, issuer, free_port())
        server = start(issuer=issuer)
        caller = Caller(server.origin, issuer.token(server.url))
        output(caller.call("list_orders"))
    server.send_signal(signal.SIGHUP)
    wait_until(lambda: "Reloaded" in server.log(), "the reload")
    output(caller.call("list_orders"))


def test_scopes_hold_on_every_route(start, api, mint):
    rules = ["--require-scope", "billing=money", "--scope-implies", "admin=write,money"]
    server = start(*SCOPES, *rules, "--scope-implies", "write=read", issuer=mint)
    nobody, reader, admin = (
        Caller(server.origin, mint.token(server.url, scope=scope)) for scope in ["", "read", "admin"]
    )
    assert_sees(nobody, set())
    assert_sees(reader, {"list_orders", "export"})
    assert_sees(admin, EVERY_TOOL)
    for send in [reader.call, reader.but(era=LEGACY).call, reader.plain]:
        for reply, needs in [(send("cancel_order", id="7"), {"write"}), (send("list_invoices"), {"read", "money"})]:
            assert reply.status_code == 403
            assert set(challenge(reply)["scope"].split()) == needs
        assert "list_invoices" not in send("list_invoice").text
    batch = [{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_invoices"}}]
    assert "needs the scopes" in reader.http("POST", "/mcp", json=batch).text
    assert not api.received
    output(admin.call("list_invoices"))


def test_a_group_serves_only_its_tools(start, api):
    server = start(*TOKENS, "--group", "billing=billing")
    alice, _ = alice_and_bob(f"{server.origin}/billing")
    assert_refused(alice.but(token=None))
    assert_sees(alice, {"list_invoices", "refund"})
    assert_sees(alice.but(base=server.origin), EVERY_TOOL)
    assert "Unknown tool" in complaint(alice.call("list_orders"))
    assert alice.plain("list_orders").status_code == 404
    output(alice.call("list_invoices"))
    assert api.lines() == ["GET /invoices"]


def test_a_token_for_one_group_is_good_nowhere_else(start, issuer):
    server = start("--group", "billing=billing", "--group", "orders=orders", issuer=issuer)
    clerk = Caller(f"{server.origin}/billing", issuer.token(f"{server.origin}/billing/mcp"))
    output(clerk.call("list_invoices"))
    for base in [server.origin, f"{server.origin}/orders"]:
        assert_refused(clerk.but(base=base), "another audience")


@pytest.mark.parametrize("prefix, scopes", [("", "read"), ("/orders", "read,money")], ids=["scope", "group"])
def test_search_finds_nothing_that_is_closed(start, api, prefix, scopes):
    rules = [*SCOPES, "--require-scope", "billing=money", "--group", "orders=orders"]
    alice, _ = alice_and_bob(start("--search", "--token", f"alice=ALICE:{scopes}", *rules).origin + prefix)
    found = output(alice.call("search_tools", query="list orders invoices cancel", limit=50))["tools"]
    assert {tool["name"] for tool in found} - {"export"} == {"list_orders"}
    for tool in ["describe_tool", "call_read_tool", "call_write_tool"]:
        complaint(alice.call(tool, name="list_invoices"))
        assert not alice.plain(tool, name="list_invoices").ok
        assert "list_invoices" not in complaint(alice.call(tool, name="list_invoice"))
    complaint(alice.call("call_write_tool", name="cancel_order", arguments={"id": "7"}))
    output(alice.call("call_read_tool", name="list_orders"))
    assert api.lines() == ["GET /orders"]


def test_what_the_manifest_leaves_out_reaches_no_caller(stack, tmp_path):
    api = recorder(stack, lambda _: {"name": "Ann", "salary": 98765})
    tools = '[api.shop.tool.person]\nget = "/person"\nfields = ["name"]'
    alice, _ = alice_and_bob(launch(stack, manifest(tmp_path, api.url, tools=tools), *TOKENS).origin)
    curious = alice.but(headers={"X-Show-Exchange": "1"})
    for reply in [alice.call("person", _fields=["name", "salary"]), alice.plain("person"), curious.plain("person")]:
        assert "Ann" in reply.text
        assert "98765" not in reply.text


@pytest.fixture(params=["static tokens", "JWTs", "a token and a JWT of one name", "caller headers"])
def two(request, start, mint):
    """Two callers of one server, told apart in each way that there is."""
    if request.param == "caller headers":
        server = start("--caller-header", "X-Shop-Token")
        return [Caller(server.origin, headers={"X-Shop-Token": token}) for token in (ENV["ALICE"], ENV["BOB"])]
    server = start(*TOKENS, issuer=mint)
    alice, bob = alice_and_bob(server.origin)
    by_jwt = [Caller(server.origin, mint.token(server.url, sub=name)) for name in ("alice", "bob")]
    return {"static tokens": [alice, bob], "JWTs": by_jwt}.get(request.param, [alice, by_jwt[0]])


def test_a_handle_belongs_to_its_caller(two):
    owner, other = two
    handle = owner.handle()
    assert "not one of yours" in complaint(other.call("read_result", handle=handle))
    assert other.plain("read_result", handle=handle).status_code == 404
    assert output(owner.call("read_result", handle=handle, offset=999))["result"] == ROWS[999:]
    assert result(owner.rpc("tools/list"))["cacheScope"] == "private"


def test_a_task_belongs_to_its_caller(two, api):
    owner, other = two
    task = owner.start_task()
    for method in ["tasks/get", "tasks/update", "tasks/cancel"]:
        assert "not one of yours" in complaint(other.task(task, method))
    api.release.set()
    assert owner.ended_task(task)["result"]["structuredContent"] == {"ok": True}
    assert "not one of yours" in complaint(other.task(task))


def test_an_approval_serves_its_caller_and_its_call_once(two, api):
    owner, other = two
    approval = owner.ask_refund()
    assert "requestState" in complaint(other.refund(approval))
    assert "requestState" in complaint(owner.refund(approval, order="8"))
    assert result(owner.refund({"inputResponses": approval["inputResponses"]}))["resultType"] == "input_required"
    assert owner.plain("refund", id="7").status_code == 403
    assert not api.received
    output(owner.refund(approval))
    assert "requestState" in complaint(owner.refund(approval))
    assert api.lines() == ["POST /refunds/7"]


def call_in_turns(callers, api):
    """Which `Authorization` values the upstream got for each of the named callers."""
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: output(callers[name].call("list_orders", note=name)), [*callers] * 20))
    sent = {name: set() for name in callers}
    for request in api.received:
        sent[request["line"].split("=")[-1]].add(request["headers"]["Authorization"])
    return sent


def test_each_caller_gets_an_exchanged_token_of_their_own(stack, start, api, mint):
    def exchange(request):
        form = dict(parse_qsl(request["body"].decode()))
        assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:token-exchange"
        assert form["audience"] == "shop"
        subject = jwt.decode(form["subject_token"], options={"verify_signature": False})["sub"]
        return {"access_token": f"exchanged-for-{subject}", "expires_in": 600}

    exchanger = recorder(stack, exchange)
    client = f'token_url = "{exchanger.url}", client_id = "gateway", params.audience = "shop"'
    server = start(*TOKENS, "--trace", settings=f"auth = {{ exchange = {{ {client} }} }}", issuer=mint)
    callers = {name: Caller(server.origin, mint.token(server.url, sub=name)) for name in ("alice", "bob")}
    assert call_in_turns(callers, api) == {name: {f"Bearer exchanged-for-{name}"} for name in callers}
    assert "token of the issuer" in complaint(Caller(server.origin, ENV["ALICE"]).call("list_orders"))
    assert (len(exchanger.received), len(api.received)) == (2, 40)
    assert not any(secret in server.log() for secret in ["exchanged-for", callers["alice"].token])


def test_each_caller_brings_a_header_of_their_own(start, api):
    server = start(*TOKENS, "--trace", settings='auth = { caller = { from = "X-Shop-Token" } }')
    shared = Caller(server.origin, ENV["ALICE"])
    callers = {
        name: shared.but(headers={"X-Shop-Token": f"shop-token-of-{name}", "Cookie": f"user={name}"}, era=era)
        for name, era in [("ann", MODERN), ("ben", LEGACY)]
    }
    assert call_in_turns(callers, api) == {name: {f"Bearer shop-token-of-{name}"} for name in callers}
    assert "X-Shop-Token" in complaint(shared.call("list_orders"))
    assert len(api.received) == 40
    assert not any(name in request["headers"] for request in api.received for name in ["Cookie", "X-Shop-Token"])
    assert "shop-token-of" not in server.log()


def test_a_cookie_set_for_one_caller_is_not_sent_for_another(stack, tmp_path, nginx):
    url = nginx("""add_header Set-Cookie "session=first; Path=/"; return 200 '{"cookie": "$http_cookie"}';""")
    for caller in alice_and_bob(launch(stack, manifest(tmp_path, url), *TOKENS).origin):
        assert output(caller.call("list_orders")) == {"cookie": ""}
