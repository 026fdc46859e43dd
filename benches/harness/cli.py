"""Measures rest2mcp beside rmcp, and prints Markdown tables.

Needs Linux, two cores, cargo, nginx, wrk and openssl. The server has the first core; the load and the upstream share
the last. Under load, a reply counts as right if it is no error and is as long, within 8 bytes, as one that was
checked in full. A server that is well under 100% busy was waiting for the load, so only its CPU time counts.
Where a call takes several requests, p99 is that of one request.
"""

import argparse
import sys
from dataclasses import astuple
from fnmatch import fnmatch
from pathlib import Path

from . import builds, chart, commands, library, peers, upstream
from .load import Figures, measure
from .report import Results, medians, print_load
from .scenarios import TABLE, WIDE, Scenario
from .system import BENCHES, RELEASE, ROOT, Failure, build, note, require

GROUPS = {"table": TABLE, "wide": WIDE}
PARTS = ["library", "commands", "crates", "builds"]
NAMES = [*GROUPS, *PARTS, *(scenario.name for scenario in TABLE + WIDE)]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"names: {', '.join(NAMES)}")
    add = parser.add_argument
    add("--only", nargs="+", default=["*"], metavar="NAME", help="the parts or scenarios to run; patterns work too")
    add("--seconds", type=int, default=5, help="of load in each run (default: 5)")
    add("--runs", type=int, default=3, help="to take medians of (default: 3)")
    add("--no-build", action="store_true", help="use the programs that were built last")
    add("--scale", action="store_true", help="add FastMCP and nginx proxy_pass to the main table")
    add("--perf", type=Path, metavar="FILE", help="record a profile of our server, in one run of one scenario")
    add("--chart", type=Path, default=ROOT / "docs/images/speed.svg", metavar="FILE", help="drawn after a whole table")
    add("--documents", type=Path, nargs="+", default=[], metavar="FILE", help="API descriptions, for `commands`")
    add("--base-url", default="http://127.0.0.1:9", metavar="URL", help="for those descriptions; it is never called")
    add("--rest2mcp", type=Path, metavar="FILE", help="the program for `commands`, instead of a new release build")
    options = parser.parse_args()
    for pattern in options.only:
        if not any(fnmatch(name, pattern) for name in NAMES):
            parser.error(f"nothing is named {pattern}: see --help")
    if "commands" in options.only and not options.documents:
        parser.error("`commands` needs --documents")
    return options


def peers_of(scenario: Scenario, options: argparse.Namespace) -> list[str]:
    if options.perf:
        return ["ours"]
    return [peer for peer in scenario.peers if options.scale or peer in ("ours", "rmcp")]


def compare(scenario: Scenario, api: upstream.Upstream, options: argparse.Namespace) -> dict[str, Figures]:
    runs = {peer: [] for peer in peers_of(scenario, options)}
    for _ in range(1 if options.perf else options.runs):
        for peer, figures in runs.items():
            note(f"{scenario.name}: {peer}")
            figures.append(astuple(measure(peer, scenario, api, options.seconds, options.perf)))
    return {peer: Figures(*medians(figures)) for peer, figures in runs.items()}


def run_load(groups: dict[str, list[Scenario]], options: argparse.Namespace) -> None:
    scenarios = [scenario for group in groups.values() for scenario in group]
    require(not options.perf or len(scenarios) == 1, "--perf takes one scenario: name it with --only")
    if not options.no_build:
        for peer in sorted({peer for scenario in scenarios for peer in peers_of(scenario, options)}):
            peers.prepare(peer)
        if any(scenario.stdio for scenario in scenarios):
            build(BENCHES / "stdio-driver")
    with upstream.serving({scenario.document for scenario in scenarios if scenario.document}) as api:
        for name, group in groups.items():
            results: Results = [(scenario, compare(scenario, api, options)) for scenario in group]
            print_load(name.title(), results)
            if group == TABLE:
                options.chart.parent.mkdir(parents=True, exist_ok=True)
                options.chart.write_text(chart.draw(results))


def run(options: argparse.Namespace) -> None:
    def is_chosen(*names: str) -> bool:
        return any(fnmatch(name, pattern) for name in names for pattern in options.only)

    # First, while this script is small: its size is the floor of the commands' peak memory.
    if is_chosen("commands") and options.documents:
        if not options.no_build and not options.rest2mcp:
            build(ROOT)
        commands.run(options.rest2mcp or RELEASE / "rest2mcp", options.documents, options.base_url, options.runs)
    groups = {
        name: chosen
        for name, group in GROUPS.items()
        if (chosen := [scenario for scenario in group if is_chosen(name, scenario.name)])
    }
    if groups:
        run_load(groups, options)
    if is_chosen("library"):
        if not options.no_build:
            peers.prepare("ours")
        library.run(options.seconds, options.runs)
    if is_chosen("crates"):
        builds.count_crates()
    if is_chosen("builds"):
        builds.time_builds(options.runs)


def main() -> None:
    try:
        run(parse())
    except Failure as failure:
        sys.exit(f"error: {failure}")
