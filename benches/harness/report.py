"""Medians and Markdown tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from statistics import median

from .load import Figures
from .peers import LABELS
from .scenarios import Scenario

Results = list[tuple[Scenario, dict[str, Figures]]]


def medians(runs: Iterable[Sequence[float]]) -> list[float]:
    return [median(column) for column in zip(*runs, strict=True)]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(title: str, head: list[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n## {title}\n")
    for row in [head, ["---"] * len(head), *rows]:
        cells = (number(cell) if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def print_load(title: str, results: Results) -> None:
    def rows() -> Iterator[list[object]]:
        for scenario, by_peer in results:
            for peer, figures in by_peer.items():
                ours = by_peer["ours"]
                cpu = figures.cpu_microseconds / ours.cpu_microseconds
                rate = ours.calls_per_second / figures.calls_per_second
                label, lead = (scenario.title, "") if peer == "ours" else ("", f"{cpu:.2f}× / {rate:.2f}×")
                yield [label, LABELS[peer], *astuple(figures), lead]

    head = ["scenario", "server", "CPU µs/call", "calls/s", "p99 ms", "peak MB", "busy %", "our lead: CPU / calls/s"]
    print_table(title, head, rows())
