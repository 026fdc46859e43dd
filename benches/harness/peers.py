"""The servers under test: how each is built and started."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .data import extra_tools
from .scenarios import Scenario
from .system import BENCHES, CORES, RELEASE, TARGET, Command, await_port, build, note, output_of, pinned, running
from .upstream import AUDIENCE, TOKEN, Upstream, nginx, pool

LABELS = {"ours": "rest2mcp", "rmcp": "rmcp", "fastmcp": "FastMCP", "nginx": "nginx proxy_pass"}
SERVERS = BENCHES / "servers"
PYTHON = TARGET / "fastmcp" / "bin" / "python"


def prepare(peer: str) -> None:
    if peer == "fastmcp":
        note("installing FastMCP")
        output_of([sys.executable, "-m", "venv", TARGET / "fastmcp"])
        output_of([PYTHON, "-m", "pip", "install", "-r", SERVERS / "fastmcp" / "requirements.txt"])
    elif peer != "nginx":
        build(SERVERS / peer)


def command(peer: str, scenario: Scenario, upstream: Upstream, port: int) -> Command:
    address = f"127.0.0.1:{port}"
    if peer == "ours":
        transport = [] if scenario.stdio else ["--http", address]
        issuer = ["--issuer", upstream.url(), "--audience", AUDIENCE, "--keys-url", f"{upstream.url()}/keys.json"]
        return [
            RELEASE / "bench-ours",
            "serve",
            *transport,
            *scenario.flags,
            *(issuer if scenario.token_groups else []),
        ]
    if peer == "rmcp":
        return [RELEASE / "bench-rmcp", *([] if scenario.stdio else [address])]
    if peer == "fastmcp":
        return [PYTHON, SERVERS / "fastmcp" / "server.py", *([] if scenario.stdio else [port])]
    servers = f"""
        {pool(upstream)}
        server {{
            listen {address};
            location / {{
                proxy_pass http://api; proxy_buffers 32 64k;
                proxy_set_header Connection ""; proxy_set_header Authorization "Bearer {TOKEN}";
            }}
        }}"""
    return nginx(upstream.folder, "proxy", servers)


def environment(scenario: Scenario, upstream: Upstream) -> Command:
    """What goes before a server's command."""
    tools = upstream.folder / "tools.tsv"
    tools.write_text("".join(f"{name}\t{text}\n" for name, text in extra_tools(scenario.extra_tools).items()))
    variables = {"BENCH_UPSTREAM": upstream.url(scenario.tls), "BENCH_TOKEN": TOKEN, "BENCH_TOOLS": tools}
    if scenario.tls:
        variables["BENCH_CA"] = upstream.folder / "certificate.pem"
    if scenario.token_groups:
        keys = upstream.folder / "keys.json"
        variables |= {"BENCH_KEYS": keys, "BENCH_ISSUER": upstream.url(), "BENCH_AUDIENCE": AUDIENCE}
    return ["env", *(f"{name}={value}" for name, value in variables.items())]


@contextmanager
def started(peer: str, scenario: Scenario, upstream: Upstream, port: int) -> Iterator[subprocess.Popen]:
    words = pinned(
        CORES[: scenario.cores], [*environment(scenario, upstream), *command(peer, scenario, upstream, port)]
    )
    log = upstream.folder / "server.log"
    with log.open("wb") as errors:
        with running(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors) as server:
            if not scenario.stdio:
                await_port(port, server, log)
            yield server
