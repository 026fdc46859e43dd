"""Folders, builds and processes."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

BENCHES = Path(__file__).resolve().parent.parent
ROOT = BENCHES.parent
TARGET = ROOT / "target" / "benches"
RELEASE = TARGET / "release"
CORES = sorted(os.sched_getaffinity(0))

Command = Sequence[object]


class Failure(Exception):
    """A wrong reply or a failed step, after which no figure would mean anything."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Failure(problem)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def output_of(command: Command, **options: object) -> bytes:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, **options)
    require(done.returncode == 0, f"{' '.join(words)[:200]} failed:\n{done.stderr.decode()[-4000:]}")
    return done.stdout


def build(crate: Path) -> None:
    note(f"building {crate}")
    output_of(["cargo", "build", "--release", "--target-dir", TARGET], cwd=crate)


def pinned(cores: Sequence[int], command: Command) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), *map(str, command)]


@contextmanager
def running(command: Command, **options: object) -> Iterator[subprocess.Popen]:
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def await_port(port: int, process: subprocess.Popen, log: Path) -> None:
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.02)
    raise Failure(f"the server did not start:\n{log.read_text()}")


def cpu_seconds(pid: int) -> float:
    """User and system time, of all threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
