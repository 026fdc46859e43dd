"""A LangGraph graph over two MCP servers: it orders from a supplier when the warehouse warns of low stock.

The flow is fixed, so it needs no model. From the root of the repository:

    pip install -r tests/real/requirements-langgraph.txt
    cargo build --bins --examples
    python examples/langgraph/restock.py desk lamp
"""

import argparse
import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypedDict

import supplier
from langchain_core.tools import BaseTool
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.interceptors import MCPToolCallRequest
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from mcp.types import CallToolResult

FULL_SHELF = 10


class State(TypedDict, total=False):
    sku: str
    available: int
    warnings: list[str]
    ordered: int


async def keep_warnings(
    request: MCPToolCallRequest, handler: Callable[[MCPToolCallRequest], Awaitable[CallToolResult]]
) -> CallToolResult:
    """The adapter drops a result's `_meta`, where the warnings are, and keeps its structured content."""
    result = await handler(request)
    result.structuredContent = {**(result.structuredContent or {}), "warnings": (result.meta or {}).get("warnings", [])}
    return result


def build(tools: dict[str, BaseTool]) -> CompiledStateGraph:
    async def call(name: str, **arguments: object) -> dict[str, Any]:
        message = await tools[name].ainvoke({"type": "tool_call", "id": name, "name": name, "args": arguments})
        return message.artifact["structured_content"]

    async def check_stock(state: State) -> State:
        stock = await call("warehouse_check_stock", sku=state["sku"])
        return {"available": stock["available"], "warnings": stock["warnings"], "ordered": 0}

    async def order(state: State) -> State:
        offer = await call("supplier_check_stock", sku=state["sku"])
        count = min(FULL_SHELF - state["available"], offer["available"])
        return {"ordered": (await call("supplier_order", sku=state["sku"], count=count))["count"]}

    graph = StateGraph(State).add_node(check_stock).add_node(order)
    graph.add_edge(START, "check_stock")
    graph.add_conditional_edges("check_stock", lambda state: "order" if "low stock" in state["warnings"] else END)
    return graph.compile()


async def main(skus: list[str], programs: Path) -> None:
    with supplier.serve(programs / "rest2mcp") as url:
        servers = {
            "warehouse": {"transport": "stdio", "command": str(programs / "examples/annotate"), "args": []},
            "supplier": {"transport": "http", "url": url},
        }
        client = MultiServerMCPClient(
            servers, tool_name_prefix=True, tool_interceptors=[keep_warnings], handle_tool_errors=False
        )
        graph = build({tool.name: tool for tool in await client.get_tools()})
        for sku in skus:
            state = await graph.ainvoke({"sku": sku})
            print(f"{sku}: {state['available']} in stock, {state['ordered']} ordered")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Order what is low in stock.")
    parser.add_argument("skus", nargs="+", help="products: desk or lamp")
    parser.add_argument("--programs", type=Path, default="target/debug", help="where cargo has built them")
    asyncio.run(main(**vars(parser.parse_args())))
