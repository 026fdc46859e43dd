"""The command line as a client of running servers: ours, and one written with the official Python SDK."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
from support import REST2MCP, example, free_port, recorder, running, serve

PYTHON_SERVER = '''
import asyncio, sys
from typing import Annotated, Literal

from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("library", version="2.0")

class Book(BaseModel):
    title: str
    year: int | None = None

class Nothing(BaseModel):
    pass

@server.tool()
def check_stock(sku: str, shelf: Literal["front", "back"] = "front") -> dict[str, str]:
    """Find a book."""
    return {"library": sku, "shelf": shelf}

@server.tool()
def shelve(books: list[Book], copies: int | None = None) -> str:
    """Shelve books."""
    return f"{books[0].title} x {copies!r}"

@server.tool()
async def index(context: Context) -> str:
    """Index the books."""
    for done in (1, 2):
        await context.report_progress(done, 2, f"shelf {done}")
        await asyncio.sleep(0.3)
    return "indexed"

def consent() -> Elicit[Nothing]:
    return Elicit("Discard it?", Nothing)

@server.tool()
def discard(agreed: Annotated[Nothing, Resolve(consent)]) -> str:
    """Discard a book."""
    return "discarded"

@server.resource("book://{isbn}")
def book(isbn: str) -> str:
    return isbn

@server.prompt()
def review(title: str) -> str:
    return title

server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
'''
SHOP = """
[api.shop]
base_url = "${SHOP_URL}"
tool.get_order = { get = "/orders/{id}", description = "Fetch an order.", args.id.type = "integer" }
tool.delete_order = { delete = "/orders/{id}", description = "Delete an order.", confirm = true }
"""
WAREHOUSE = {"command": str(example("annotate"))}
LIBRARY = {"command": sys.executable, "args": ["-c", PYTHON_SERVER]}


def run(*words, status=0, env=None):
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "env": os.environ | (env or {})}
    done = subprocess.run([REST2MCP, *words], timeout=120, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def names(catalogue, kind="tools"):
    return [entry["name"] for entry in json.loads(catalogue.stdout)[kind]]


@pytest.fixture
def config(tmp_path):
    def write(**servers):
        (tmp_path / "servers.json").write_text(json.dumps({"mcpServers": servers}))
        return ["--mcp-config", tmp_path / "servers.json"]

    return write


@pytest.fixture(scope="module")
def warehouse():
    with ExitStack() as stack:
        yield serve(stack, [example("annotate"), "serve"]).url


@pytest.fixture(scope="module")
def library():
    port = free_port()
    with running([sys.executable, "-c", PYTHON_SERVER, str(port)], port):
        yield f"http://127.0.0.1:{port}/mcp"


@pytest.fixture
def shop(stack, tmp_path):
    shop = recorder(stack, lambda _: {"id": 2**70})
    shop.manifest = tmp_path / "shop.toml"
    shop.manifest.write_text(SHOP)
    shop.serve = lambda *flags, **env: (
        serve(stack, [REST2MCP, "serve", shop.manifest, *flags], {"SHOP_URL": shop.url} | env).url
    )
    return shop


def test_our_server_is_listed_and_called(warehouse):
    assert "Price a parcel" in run("list", "--mcp", warehouse).stdout
    done = run("call", "--mcp", warehouse, "check_stock", "sku=desk")
    assert (json.loads(done.stdout), done.stderr) == ({"sku": "desk", "available": 2}, "warning: low stock\n")
    assert "no product sofa" in run("call", "--mcp", warehouse, "check_stock", "sku=sofa", status=1).stderr
    assert "`check_stock`" in run("call", "--mcp", warehouse, "check_stok", status=2).stderr
    assert run("check", "--mcp", warehouse).stdout == "No findings.\n"


def test_a_python_server_is_listed_and_called(library):
    catalogue = run("catalog", "--mcp", library)
    assert names(catalogue) == ["check_stock", "shelve", "index", "discard"]
    assert (names(catalogue, "resourceTemplates"), names(catalogue, "prompts")) == (["book"], ["review"])
    assert "Dune x 2" in run("call", "--mcp", library, "shelve", 'books=[{"title": "Dune"}]', "copies=2").stdout
    assert "front" in run("call", "--mcp", library, "check_stock", "sku=a", "shelf=top", status=1).stderr
    findings = json.loads(run("check", "--mcp", library, "--format", "json").stdout)["findings"]
    assert [finding for finding in findings if finding["level"] == "error"] == []


def test_several_servers_are_told_apart_by_prefix(config, library):
    servers = config(warehouse=WAREHOUSE, library={"url": library}, off={"command": "false", "disabled": True})
    assert {"warehouse_check_stock", "library_check_stock"} < set(names(run("catalog", *servers)))
    assert json.loads(run("call", *servers, "warehouse_check_stock", "sku=lamp").stdout)["available"] == 40
    assert json.loads(run("call", *servers, "library_check_stock", "sku=lamp").stdout)["library"] == "lamp"
    assert names(run("catalog", *servers, "--include", "*_index", "--prefix", "my_")) == ["my_library_index"]
    assert "check_stock" in names(run("catalog", *config(alone=WAREHOUSE)))


def test_progress_and_trace_go_to_stderr(library):
    done = run("call", "--mcp", library, "index", "--trace")
    assert json.loads(done.stdout) == {"result": "indexed"}
    assert "] 1/2 shelf 1" in done.stderr
    traced = [(line[:3], json.loads(line[4:])) for line in done.stderr.splitlines() if line[:3] in ("-->", "<--")]
    assert {("-->", "tools/call"), ("<--", "notifications/progress")} < {(way, m.get("method")) for way, m in traced}


def test_a_delete_is_sent_only_with_yes(shop):
    url = shop.serve()
    assert "--yes" in run("call", "--mcp", url, "delete_order", "id=1", status=1).stderr
    run("call", "--mcp", url, "delete_order", "id=2", "--yes", "--dry-run")
    assert json.loads(run("call", "--mcp", url, "delete_order", "id=3", "--yes").stdout) == {"id": 2**70}
    assert [request["line"] for request in shop.received] == ["DELETE /orders/3"]


def test_the_question_of_a_python_server_is_answered_with_yes(config, library):
    assert "--yes" in run("call", "--mcp", library, "discard", status=1).stderr
    assert "discarded" in run("call", *config(library=LIBRARY), "discard", "--yes").stdout


def test_a_tool_that_must_be_a_task_can_be_called(shop):
    shop.manifest.write_text(SHOP + 'tool.export = { post = "/exports", description = "Export.", task = "required" }')
    assert json.loads(run("call", "--mcp", shop.serve(), "export").stdout) == {"id": 2**70}


def test_a_token_is_sent_and_not_shown(shop, config):
    env = {"TOKEN": "only-a-test-token-of-enough-length"}
    url = shop.serve("--token", "me=TOKEN", **env)
    assert "Authorization" in run("list", "--mcp", url, status=2).stderr
    in_config = config(shop={"url": url, "headers": {"Authorization": "Bearer ${TOKEN}"}})
    for source in (["--mcp", url, "--header", "Authorization: Bearer ${TOKEN}"], in_config):
        done = run("list", *source, "--trace", env=env)
        assert "get_order" in done.stdout and env["TOKEN"] not in done.stdout + done.stderr


def test_a_running_server_is_pinned(shop, tmp_path):
    pin, url = tmp_path / "pin.json", shop.serve()
    pin.write_text(run("catalog", "--mcp", url).stdout)
    assert run("catalog", "--mcp", url).stdout == pin.read_text()
    assert run("diff", pin, "--mcp", url).stdout == "No changes.\n"
    assert run("diff", shop.manifest, "--mcp", url, env={"SHOP_URL": shop.url}).stdout == "No changes.\n"
    changes = run("diff", pin, "--mcp", shop.serve("--read-only"), status=1).stdout
    assert "breaking: delete_order: the tool is gone" in changes
    assert shop.received == []


def test_a_changed_python_server_breaks_its_pin(config, library, tmp_path):
    (tmp_path / "pin.json").write_text(run("catalog", "--mcp", library).stdout)
    changed = PYTHON_SERVER.replace("year: int | None = None", "year: int").replace("Find a book", "Find it")
    servers = config(library=LIBRARY | {"args": ["-c", changed]})
    changes = json.loads(run("diff", tmp_path / "pin.json", *servers, "--format", "json", status=1).stdout)["changes"]
    assert {(change["class"], change["name"]) for change in changes if change["class"] != "harmless"} == {
        ("breaking", "shelve"),
        ("reworded", "check_stock"),
    }


def test_a_pin_holds_the_whole_of_a_long_description(config, tmp_path):
    def ending_in(text):
        return config(library=LIBRARY | {"args": ["-c", PYTHON_SERVER.replace("Find a book", "word " * 300 + text)]})

    (tmp_path / "pin.json").write_text(run("catalog", *ending_in("Be kind")).stdout)
    assert "reworded: check_stock" in run("diff", tmp_path / "pin.json", *ending_in("Be rude")).stdout


@pytest.mark.parametrize(
    "script, signs",
    [
        ("echo no licence >&2; exit 3", ["exited", "3", "no licence"]),
        ("echo Usage: other; exit 0", ["something other than MCP on stdout", "Usage: other"]),
        ("cat > /dev/null", ["did not answer"]),
    ],
)
def test_a_server_that_does_not_start_is_explained(config, script, signs):
    patience = "1s" if "cat" in script else "60s"
    servers = config(broken={"command": "sh", "args": ["-c", script]})
    done = run("list", *servers, "--timeout", patience, status=2)
    assert [sign for sign in ["`broken`", *signs] if sign not in done.stderr] == [], done.stderr


def test_a_missing_command_is_named(config):
    assert "no-such-program" in run("list", *config(broken={"command": "./no-such-program"}), status=2).stderr


def test_a_banner_on_stdout_is_only_a_warning(config):
    script = 'echo Welcome; echo \'{"level": "info"}\'; exec "$0"'
    done = run("call", *config(noisy={"command": "sh", "args": ["-c", script, WAREHOUSE["command"]]}), "recount")
    assert done.stdout.strip() == "42 pieces"
    assert "prints on stdout" in done.stderr and "Welcome" in done.stderr


def test_a_wrong_url_is_explained(stack, warehouse):
    for url in (warehouse.replace("/mcp", "/api"), f"http://127.0.0.1:{free_port()}/mcp", recorder(stack).url):
        done = run("list", "--mcp", url, "--timeout", "5s", status=2)
        assert f"no MCP server answers at {url}" in done.stderr
        assert "::" not in done.stderr
    assert "http://" in run("list", "--mcp", warehouse.removeprefix("http://"), status=2).stderr
