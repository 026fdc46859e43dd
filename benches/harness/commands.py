"""Start-up and each command of `rest2mcp`, on API descriptions."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

from .protocol import Request, call, names_in, over_stdio, stateless, value_of
from .report import medians, print_table
from .system import Command, note, peak_megabytes, require, running

FORMATS = "mcp openai openai-strict anthropic gemini capabilities markdown html".split()

Cost = tuple[float, float]
"""Milliseconds from the start of the process, and its peak megabytes."""


def first_reply(command: Command, request: Request, is_right: Callable[[bytes], object]) -> Cost:
    start = time.perf_counter()
    with running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        reply = over_stdio(server, request)
        elapsed = time.perf_counter() - start
        require(is_right(reply), f"a wrong reply: {reply[:500]!r}")
        return elapsed * 1e3, peak_megabytes(server.pid)


def whole(command: Command, statuses: tuple[int, ...] = (0,)) -> Cost:
    """Linux counts what a child held before `exec`, so no peak here is below this script's own."""
    with TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        require(process.returncode in statuses, f"{command[1]} failed:\n{errors.read().decode()[-2000:]}")
    return elapsed * 1e3, usage.ru_maxrss * 1024 / 1e6


def steps(program: Path, document: Path, base_url: str) -> Iterator[tuple[str, Callable[[], Cost]]]:
    def words(name: str, *rest: object) -> Command:
        return [program, name, document, *rest, "--base-url", base_url]

    search = call("search_tools", {"query": "list, get or create"})
    yield "start to first tool list", partial(first_reply, words("serve"), stateless("tools/list"), names_in)
    yield (
        "start to first search",
        partial(first_reply, words("serve", "--search"), search, lambda reply: "tools" in value_of(reply)),
    )
    yield "`list`", partial(whole, words("list"))
    yield "`check`", partial(whole, words("check"), statuses=(0, 1))
    for name in FORMATS:
        yield f"`catalog --format {name}`", partial(whole, words("catalog", "--format", name))
    yield "`diff` with itself", partial(whole, words("diff", document))
    yield "`generate`", partial(whole, words("generate"))


def run(program: Path, documents: list[Path], base_url: str, runs: int) -> None:
    for document in documents:
        note(f"commands on {document.name}")
        rows = [[title, *medians(step() for _ in range(runs))] for title, step in steps(program, document, base_url)]
        print_table(f"{document.name}, {document.stat().st_size / 1e6:.1f} MB", ["command", "ms", "peak MB"], rows)
