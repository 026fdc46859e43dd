"""One run: starts a server, checks its replies, then measures it under load."""

import json
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp

from . import peers
from .protocol import Request, over_http, over_stdio
from .scenarios import Scenario
from .system import CORES, RELEASE, Command, cpu_seconds, free_port, peak_megabytes, pinned, require, running
from .upstream import Upstream

WARM_UP_SECONDS = 1


@dataclass(frozen=True)
class Figures:
    cpu_microseconds: float
    calls_per_second: float
    p99_milliseconds: float
    peak_megabytes: float
    busy_percent: float


def measure(peer: str, scenario: Scenario, upstream: Upstream, seconds: int, profile: Path | None) -> Figures:
    port = free_port()
    with peers.started(peer, scenario, upstream, port) as server:
        requests, replies = checked(peer, scenario, upstream, server, port)

        def load(seconds: int) -> dict:
            if scenario.stdio:
                words = [RELEASE / "bench-stdio-driver", requests[0].body, len(replies[0]), scenario.in_flight, seconds]
                return drive(words, stdin=server.stdout, stdout=server.stdin)
            steps = write_steps(Path(mkdtemp(dir=upstream.folder)), port, requests, replies)
            return drive(wrk(port, scenario.in_flight, len(requests), seconds, steps), stdout=subprocess.DEVNULL)

        load(WARM_UP_SECONDS)
        # Calls that the warm-up left in flight are not to be charged to the run.
        checked(peer, scenario, upstream, server, port)
        with profiled(server.pid, profile) if profile else nullcontext():
            before = cpu_seconds(server.pid)
            report = load(seconds)
            cpu = cpu_seconds(server.pid) - before
        calls = report["calls"] / len(requests)
        require(calls, "no call was answered: give more --seconds")
        return Figures(
            cpu_microseconds=cpu / calls * 1e6,
            calls_per_second=calls / report["seconds"],
            p99_milliseconds=report["p99"] * 1e3,
            peak_megabytes=peak_megabytes(server.pid),
            busy_percent=cpu / report["seconds"] * 100,
        )


def checked(
    peer: str, scenario: Scenario, upstream: Upstream, server: subprocess.Popen, port: int
) -> tuple[list[Request], list[bytes]]:
    """The requests of one call, and their replies, which are right."""
    if peer == "nginx":
        requests = [Request("", method="GET", path=f"/data/{scenario.document.name}")]
        replies = over_http(port, requests)
        require(replies[0].decode() == scenario.document.text(), "a wrong reply")
        return requests, replies
    requests = scenario.requests(port)
    if scenario.token_groups:
        bearer = {"Authorization": f"Bearer {upstream.jwt(scenario.token_groups)}"}
        requests = [replace(request, headers=request.headers | bearer) for request in requests]
    replies = [over_stdio(server, *requests)] if scenario.stdio else over_http(port, requests)
    require(scenario.is_right(*replies), f"a wrong reply: {replies[-1][:500]!r}")
    return requests, replies


def write_steps(folder: Path, port: int, requests: list[Request], replies: list[bytes]) -> Path:
    for number, (request, reply) in enumerate(zip(requests, replies, strict=True), 1):
        headers = {"Host": f"127.0.0.1:{port}", **request.headers, "Content-Length": len(request.body.encode())}
        head = [f"{request.method} {request.path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
        (folder / f"{number}.request").write_bytes("\r\n".join([*head, "", request.body]).encode())
        (folder / f"{number}.length").write_text(str(len(reply)))
    return folder


def wrk(port: int, connections: int, steps: int, seconds: int, folder: Path) -> Command:
    options = [f"-t{connections if steps > 1 else 1}", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s"]
    return ["wrk", *options, "-s", Path(__file__).with_suffix(".lua"), f"http://127.0.0.1:{port}", "--", folder]


def drive(command: Command, **pipes: object) -> dict:
    done = subprocess.run(pinned(CORES[-1:], command), stderr=subprocess.PIPE, text=True, **pipes)
    require(done.returncode == 0, f"the load failed: {done.stderr}")
    report = json.loads(done.stderr.splitlines()[-1])
    require(not report["errors"], f"replies under load were wrong or lost:\n{done.stderr}")
    return report


@contextmanager
def profiled(pid: int, file: Path) -> Iterator[None]:
    record = ["perf", "record", "--freq", 2999, "--call-graph", "dwarf", "--pid", pid, "--output", file]
    with running(pinned(CORES[-1:], record)) as perf:
        yield
        perf.send_signal(signal.SIGINT)
        perf.wait()
