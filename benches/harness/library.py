"""What one call takes through the in-process client, which also builds a tree of the result."""

import json
from statistics import median

from . import peers, upstream
from .data import Document
from .report import print_table
from .scenarios import TABLE
from .system import CORES, RELEASE, output_of, pinned, require

DOCUMENTS = [Document(1), Document(100), Document(1000)]


def run(seconds: int, runs: int) -> None:
    calls = [("add(a, b)", "add", {"a": 2, "b": 3}, {"result": 5})]
    calls += [(f"forward {each.kilobytes:,} KB", "fetch", {"name": each.name}, each.value()) for each in DOCUMENTS]
    with upstream.serving(set(DOCUMENTS)) as api:
        environment = peers.environment(TABLE[0], api)

        def microseconds(tool: str, arguments: dict, expected: dict) -> float:
            command = [*environment, RELEASE / "bench-ours", "library", tool, json.dumps(arguments), seconds]
            time, result = output_of(pinned(CORES[:1], command)).splitlines()
            require(json.loads(result) == expected, f"a wrong result: {result[:500]!r}")
            return float(time)

        rows = [[title, median(microseconds(*call) for _ in range(runs))] for title, *call in calls]
    print_table("In process, one call at a time", ["call", "µs"], rows)
