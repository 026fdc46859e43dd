"""The examples, driven by the official clients over both transports and in both eras."""

import json

import pytest
from support import ERAS, REST2MCP, call, example, failure, free_port, node, recorder, running, serve, session, target

TRANSPORTS = pytest.mark.parametrize("transport", ["stdio", "http"])
BOTH_ERAS = pytest.mark.parametrize("era", ERAS)
TYPESCRIPT = pytest.mark.parametrize("client, era", [("client", era) for era in ERAS] + [("sdk", "2025-11-25")])


@TRANSPORTS
@BOTH_ERAS
def test_python_calls_annotated_functions(stack, transport, era):
    async def script(client):
        assert [tool.name for tool in (await client.list_tools()).tools] == ["shipping_cost", "check_stock", "recount"]
        assert await call(client, "shipping_cost", grams=1000, zone="europe") == {"result": 1000}
        assert "minimum of 1" in await failure(client, "shipping_cost", grams=0)
        assert "no product sofa" in await failure(client, "check_stock", sku="sofa")
        stock = await client.call_tool("check_stock", {"sku": "desk"})
        assert (stock.structured_content, stock.meta["warnings"]) == ({"sku": "desk", "available": 2}, ["low stock"])
        updates = []

        async def on_progress(done, total, message):
            updates.append((done, total, message))

        # This tool also prints, which must not reach the client.
        assert (await client.call_tool("recount", progress_callback=on_progress)).content[0].text == "42 pieces"
        assert updates[0] == (1, 2, "desk")

    session(target(stack, transport, [example("annotate"), "serve"]), script, era)


@TRANSPORTS
@TYPESCRIPT
def test_typescript_calls_annotated_functions(stack, transport, client, era):
    calls = [["check_stock", {"sku": "lamp"}], ["shipping_cost", {"grams": "x"}], ["recount", {}]]
    server = target(stack, transport, [example("annotate"), "serve"])
    seen = node("client.mjs", {"client": client, "era": era, "server": server, "calls": calls})
    assert (seen["era"], seen["progress"][0]) == (era, 1)
    assert seen["results"][0]["structuredContent"] == {"sku": "lamp", "available": 40}
    assert seen["results"][1]["isError"]
    assert seen["results"][2]["content"][0]["text"] == "42 pieces"


@TRANSPORTS
@pytest.mark.parametrize("client", ["python", "client"])
@BOTH_ERAS
def test_calls_are_forwarded(stack, transport, client, era):
    shop = recorder(stack, lambda _: {"id": 7, "status": "open", "note": None, "internal": "x"})
    command = [example("wrap_rest"), "serve", "--base-url", shop.url]
    server = target(stack, transport, command, {"SHOP_TOKEN": "token-of-the-shop"})
    calls = [["get_order", {"id": 7}], ["update_order", {"id": 7, "note": None}], ["cancel_if_open", {"id": 7}]]

    async def script(client):
        return [await call(client, name, **arguments) for name, arguments in calls][0]

    if client == "python":
        order = session(server, script, era)
    else:
        order = node("client.mjs", {"era": era, "server": server, "calls": calls})["results"][0]["structuredContent"]
    assert order == {"id": 7, "status": "open", "note": None}
    assert [(request["line"], request["body"]) for request in shop.received] == [
        ("GET /api/v2/orders/7", b""),
        ("PATCH /api/v2/orders/7", b'{"note":null}'),
        ("GET /api/v2/orders/7", b""),
        ("POST /api/v2/orders/7/cancel", b'{"reason":"no longer wanted"}'),
    ]
    assert {request["headers"]["Authorization"] for request in shop.received} == {"Bearer token-of-the-shop"}


def test_a_mounted_server_calls_its_own_routes(stack):
    port = free_port()
    stack.enter_context(running([example("in_process"), f"127.0.0.1:{port}"], port))
    greeting = session(f"http://127.0.0.1:{port}/mcp", lambda client: call(client, "greet", name="Zoë"))
    assert greeting == {"greeting": "Hello, Zoë!"}


def test_the_demo_serves_at_the_url_that_it_prints(stack):
    demo = serve(stack, [REST2MCP, "demo"])
    assert session(demo.url, lambda client: call(client, "get_order", id=1))["customer"] == "Ada"
    assert json.JSONDecoder().raw_decode(demo.log())[0]["mcpServers"]["orders"]["url"] == demo.url


def test_an_issue_is_created_and_read_on_gitea(stack, gitea):
    async def script(client):
        repo = {"owner": "dev", "repo": "declared"}
        assert (await call(client, "create_repository", name="declared"))["full_name"] == "dev/declared"
        created = await call(client, "create_issue", **repo, title="Größe & 100%", body="line\nbreak")
        assert created == {"number": 1, "title": "Größe & 100%", "body": "line\nbreak", "state": "open"}
        assert await call(client, "get_issue", **repo, number=1) == created
        assert (await call(client, "edit_issue", **repo, number=1, state="closed"))["state"] == "closed"
        assert (await call(client, "list_issues", **repo, state="closed"))["result"][0]["user"] == {"login": "dev"}
        assert "404" in await failure(client, "get_issue", **repo, number=2)

    command = [example("gitea"), "serve", "--base-url", gitea.url]
    session(target(stack, "stdio", command, {"GITEA_TOKEN": gitea.token}), script)
