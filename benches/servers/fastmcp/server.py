"""The tools of the main table on FastMCP. Serves HTTP on the port given as its argument, or stdio without one."""

import os
import sys
from pathlib import Path

import httpx
import uvloop
from fastmcp import FastMCP

server = FastMCP("bench")
client = httpx.AsyncClient(
    base_url=os.environ["BENCH_UPSTREAM"],
    headers={"Authorization": f"Bearer {os.environ['BENCH_TOKEN']}"},
    trust_env=False,
)


@server.tool(output_schema=None, run_in_thread=False)
def add(a: int, b: int) -> dict:
    """Add two numbers."""
    return {"result": a + b}


@server.tool(output_schema=None)
async def fetch(name: str) -> dict:
    """Fetch a document."""
    return (await client.get(f"/data/{name}")).raise_for_status().json()


def find_orders(customer: str, status: str | None = None, limit: int | None = None) -> str:
    """Find orders."""
    return f"{customer} {status} {limit}"


for line in Path(os.environ["BENCH_TOOLS"]).read_text().splitlines():
    name, description = line.split("\t")
    server.tool(find_orders, name=name, description=description, output_schema=None)

if sys.argv[1:]:
    uvloop.run(
        server.run_http_async(
            show_banner=False,
            host="127.0.0.1",
            port=int(sys.argv[1]),
            log_level="warning",
            json_response=True,
            stateless_http=True,
        )
    )
else:
    uvloop.run(server.run_stdio_async(show_banner=False, log_level="warning"))
