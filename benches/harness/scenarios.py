"""What is measured under load, and what a right reply is."""

import base64
import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from . import data
from .data import Document
from .protocol import Request, call, names_in, over_http, result_of, session, stateless, value_of

NO_BUDGET = ("--result-budget", "off")
ALONE = ("ours",)


@dataclass(frozen=True)
class Scenario:
    name: str
    title: str
    requests: Callable[[int], list[Request]]
    """The requests of one call, given the server's port."""
    is_right: Callable[..., bool]
    """Judges their replies."""
    peers: tuple[str, ...] = ("ours", "rmcp")
    flags: tuple[str, ...] = ()
    """For our server alone."""
    document: Document | None = None
    extra_tools: int = 0
    in_flight: int = 64
    cores: int = 1
    token_groups: int = 0
    """Above zero, callers present a JWT that names so many groups."""
    tls: bool = False
    stdio: bool = False


def calling(name: str, title: str, tool: str, arguments: dict, expected: dict, **settings: object) -> Scenario:
    return Scenario(name, title, lambda _: [call(tool, arguments)], lambda got: value_of(got) == expected, **settings)


def adding(name: str, title: str, **settings: object) -> Scenario:
    return calling(name, title, "add", {"a": 2, "b": 3}, {"result": 5}, **settings)


def fetching(name: str, title: str, document: Document, **settings: object) -> Scenario:
    large = {"flags": NO_BUDGET, "in_flight": 8} if document.kilobytes >= 100 else {}
    return Scenario(
        name,
        title,
        lambda _: [call("fetch", {"name": document.name})],
        lambda reply: value_of(reply) == document.value(),
        document=document,
        **large | settings,
    )


def sending(name: str, title: str, tool: str, arguments: Callable[[], dict], size: int) -> Scenario:
    """The upstream must receive `size` bytes, and no more beside them than a multipart frame takes."""

    def is_right(reply: bytes) -> bool:
        return size <= int(value_of(reply)["received"]) < size + 500

    return Scenario(name, title, lambda _: [call(tool, arguments())], is_right, in_flight=8)


def lists(reply: bytes, count: int) -> bool:
    return names_in(reply) >= data.extra_tools(count).keys()


def table() -> Iterator[Scenario]:
    servers = ("ours", "rmcp", "fastmcp")
    yield adding("add", "local add(a, b)", peers=servers)
    for label, size, kilobytes in [("1k", "1 KB", 1), ("100k", "100 KB", 100), ("1m", "1 MB", 1000)]:
        yield fetching(f"forward-{label}", f"forward {size}", Document(kilobytes), peers=(*servers, "nginx"))
    yield Scenario(
        "list",
        "list 1,000 tools",
        lambda _: [stateless("tools/list")],
        lambda reply: lists(reply, 1000),
        peers=servers,
        extra_tools=1000,
        in_flight=8,
    )
    yield adding("stdio", "stdio, 64 calls in flight", peers=servers, stdio=True)


def handshake(tools: int) -> Scenario:
    def is_right(greeting: bytes, accepted: bytes, listed: bytes, called: bytes) -> bool:
        is_greeted = "tools" in result_of(greeting)["capabilities"] and not accepted
        return is_greeted and lists(listed, tools) and value_of(called) == {"result": 5}

    return Scenario(
        f"handshake-{tools}",
        f"a new session for each call, {tools} more tools",
        lambda _: session("add", {"a": 2, "b": 3}),
        is_right,
        extra_tools=tools,
        in_flight=16,
    )


def arguments(scale: int) -> Iterator[Scenario]:
    count, levels, kilobytes = 100 * scale, 10 * scale, 100 * scale
    order = {"lines": data.order_lines(count)}
    yield calling(f"arguments-{count}", f"{count:,} objects as arguments", "count", order, {"result": 2 * count})
    yield sending(f"body-{count}", f"{count:,} objects as a body", "order", lambda: order, len(data.compact(order)))
    tree = {"tree": data.tree(levels)}
    yield calling(f"nested-{levels}", f"arguments {levels} levels deep", "weigh", tree, {"result": levels // 2})

    def file() -> dict:
        content = base64.b64encode(random.Random(0).randbytes(kilobytes * 1000)).decode()
        return {"file": {"filename": "scan.bin", "content_type": "application/octet-stream", "base64": content}}

    yield sending(f"upload-{kilobytes}k", f"upload {kilobytes:,} KB", "upload", file, kilobytes * 1000)


def replies(kilobytes: int) -> Iterator[Scenario]:
    label, size, document = f"{kilobytes}k", f"{kilobytes:,} KB", Document(kilobytes)
    yield fetching(f"pretty-{label}", f"forward {size}, pretty-printed", replace(document, pretty=True))
    yield fetching(f"non-ascii-{label}", f"forward {size}, not ASCII", replace(document, non_ascii=True))

    def is_selected(reply: bytes) -> bool:
        items = [{"id": item["id"], "status": item["status"]} for item in document.value()["items"]]
        return value_of(reply) == {"items": items}

    select = call("fetch", {"name": document.name, "_fields": ["items.id", "items.status"]})
    fields = fetching(f"fields-{label}", f"two `_fields` of {size}", document)
    yield replace(fields, requests=lambda _: [select], is_right=is_selected)

    def is_piece(reply: bytes, offset: int) -> bool:
        value = value_of(reply)
        items = value.get("items") or value["result"]
        return "_truncated" in value and items == document.value()["items"][offset : offset + len(items)]

    cut = fetching(f"budget-{label}", f"cut {size} to the budget", document, flags=(), peers=ALONE)
    yield replace(cut, is_right=lambda reply: is_piece(reply, 0))

    middle = kilobytes * 3 // 2

    def read_on(port: int) -> list[Request]:
        handle = value_of(*over_http(port, cut.requests(port)))["_truncated"]["handle"]
        return [call("read_result", {"handle": handle, "offset": middle})]

    yield replace(
        cut,
        name=f"read-result-{label}",
        title=f"`read_result` from the middle of {size}",
        requests=read_on,
        is_right=lambda reply: is_piece(reply, middle),
    )


def search(tools: int) -> Scenario:
    return Scenario(
        f"search-{tools}",
        f"search {tools:,} tools",
        lambda _: [call("search_tools", {"query": "list the refunds of a courier"})],
        lambda reply: "list_courier_refund" in json.dumps(value_of(reply)["tools"]),
        peers=ALONE,
        flags=("--search",),
        extra_tools=tools,
    )


def wide(scale: int) -> Iterator[Scenario]:
    yield handshake(10 * scale)
    yield from arguments(scale)
    yield from replies(100 * scale)
    yield adding(f"jwt-{10 * scale}", f"add, with an RS256 JWT of {10 * scale} groups", token_groups=10 * scale)
    yield fetching(f"tls-{10 * scale}k", f"forward {10 * scale} KB from TLS", Document(10 * scale), tls=True)
    yield search(100 * scale)


TABLE = list(table())
WIDE = [
    *(scenario for pair in zip(wide(1), wide(10), strict=True) for scenario in pair),
    adding("cores-1-add", "add, one core"),
    adding("cores-2-add", "add, two cores", cores=2),
    fetching("cores-1-forward", "forward 100 KB, one core", Document(100)),
    fetching("cores-2-forward", "forward 100 KB, two cores", Document(100), cores=2),
]
