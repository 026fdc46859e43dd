"""Three replicas that share a Redis, behind nginx as `deploy/nginx.conf` sets it up."""

import http.client
import itertools
import os
import re
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass

import pytest
import requests
from shop import (
    ENV,
    HANDSHAKE,
    LEGACY,
    MODERN,
    PATIENCE,
    ROWS,
    TASKS,
    TOKENS,
    alice_and_bob,
    answer,
    complaint,
    figure,
    in_background,
    launch,
    manifest,
    message,
    output,
    result,
    shop,
    size,
)
from support import ROOT, free_port, running, wait_until

CLIENTS = 8
NGINX_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    include site.conf;
}
"""


class Cluster:
    def __init__(self, stack, folder, base_url, *flags):
        self.stack, self.folder, self.redis_port = stack, folder, free_port()
        self.start_redis()
        shared = ["--store", f"redis://127.0.0.1:{self.redis_port}", "--sealing-key", "SEALING_KEY"]
        self.command = [manifest(folder, base_url), *TOKENS, *shared, *flags]
        self.replicas = [launch(stack, *self.command) for _ in range(3)]
        self.start_nginx()
        self.alice, self.bob = alice_and_bob(f"http://127.0.0.1:{self.port}")
        # Alice, past the balancer.
        self.at = [self.alice.but(base=replica.origin) for replica in self.replicas]

    def start_redis(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.redis_port), "--save", ""]
        self.redis = self.stack.enter_context(running(command, self.redis_port, cwd=self.folder))
        self.stack.callback(self.redis.send_signal, signal.SIGCONT)

    def start_nginx(self):
        self.port, home = free_port(), self.folder / "balancer"
        ports = [self.port, *(replica.port for replica in self.replicas)]
        site = re.sub(r":808(\d)\b", lambda port: f":{ports[int(port[1])]}", (ROOT / "deploy/nginx.conf").read_text())
        home.mkdir()
        (home / "site.conf").write_text(site)
        (home / "nginx.conf").write_text(NGINX_CONFIG)
        command = ["nginx", "-p", home, "-e", "stderr", "-c", "nginx.conf"]
        self.nginx = self.stack.enter_context(running(command, self.port))

    def restart(self, number):
        old = self.replicas[number]
        old.terminate()
        assert old.wait(PATIENCE) == 0
        self.replicas[number] = launch(self.stack, *self.command, port=old.port)


@pytest.fixture
def api(stack):
    return shop(stack)


@pytest.fixture
def start(stack, tmp_path, api):
    def start(*flags):
        cluster = Cluster(stack, tmp_path, api.url, *flags)
        stack.callback(api.release.set)
        return cluster

    return start


@pytest.fixture
def ledger(nginx, tmp_path):
    """A fast upstream: its URL, and a function that counts how often it got each order."""
    url = nginx("""access_log ledger.log; return 200 '{"ok": true}';""")

    def written():
        # nginx logs a request after it has answered, and before it takes the next.
        requests.get(url)
        return Counter(map(int, re.findall(r"POST /orders/(\d+)/", (tmp_path / "ledger.log").read_text())))

    return url, written


@dataclass
class Write:
    order: int
    began: float
    ended: float
    is_done: bool


@contextmanager
def writing(port):
    """Clients that cancel one order after another, in both eras, and never try again. Gives a growing list."""
    writes, orders, stop = [], itertools.count(), threading.Event()

    def client(era):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
            while not stop.is_set():
                order, began = next(orders), time.monotonic()
                headers, body = message("tools/call", {"name": "cancel_order", "arguments": {"id": str(order)}}, era)
                connection.request("POST", "/mcp", body, headers | {"Authorization": f"Bearer {ENV['ALICE']}"})
                is_done = b'"structuredContent":{"ok":true}' in connection.getresponse().read()
                writes.append(Write(order, began, time.monotonic(), is_done))

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, era) for era in [MODERN, LEGACY] * (CLIENTS // 2)]
        try:
            yield writes
        finally:
            stop.set()
        for each in clients:
            each.result()


def let_pass(writes, count):
    goal = len(writes) + count
    wait_until(lambda: len(writes) >= goal, f"{count} more calls")


def test_a_rolling_restart_loses_no_call(stack, tmp_path, ledger, capsys):
    url, written = ledger
    cluster = Cluster(stack, tmp_path, url, "--caller-rate", "1000000/s")
    quarter = size(2000, 100_000) // 4
    with writing(cluster.port) as writes:
        for number in range(3):
            let_pass(writes, quarter)
            cluster.restart(number)
        let_pass(writes, quarter)
    lost, seconds = [write for write in writes if not write.is_done], writes[-1].ended - writes[0].began
    figure(capsys, f"Rolling restart of 3 replicas: {len(writes):,} calls in {seconds:.0f} s, {len(lost)} lost")
    assert not lost, [line for line in cluster.nginx.log().splitlines() if "refused" not in line][:5]
    assert written() == Counter(write.order for write in writes)


def test_kill_9_under_load_loses_only_calls_in_flight(stack, tmp_path, ledger, capsys):
    url, written = ledger
    cluster, half = Cluster(stack, tmp_path, url), size(1000, 20_000) // 2
    with writing(cluster.port) as writes:
        let_pass(writes, half)
        killed = time.monotonic()
        cluster.replicas[0].kill()
        cluster.replicas[0].wait()
        # By the time that nginx answers this, it has seen the replica's connections close.
        cluster.alice.http("GET", "/health")
        gone = time.monotonic()
        let_pass(writes, half)
    lost, counts = [write for write in writes if not write.is_done], written()
    twice = [order for order, count in counts.items() if count > 1]
    figure(
        capsys, f"kill -9 of 1 of 3: {len(writes):,} calls by {CLIENTS} clients, {len(lost)} lost, {len(twice)} twice"
    )
    assert all(write.began < gone and write.ended > killed for write in lost)
    assert not twice
    assert all(write.order in counts for write in writes if write.is_done)


def test_kill_9_repeats_no_write_and_leaves_no_task_hanging(stack, start, api):
    cluster = start()
    doomed, spared = cluster.at[0].start_task(), cluster.at[1].start_task()
    # Round robin gives one to each replica.
    calls = [in_background(stack, api, cluster.alice.call, "slow_write", id=order) for order in "123"]
    api.expect(5)
    cluster.replicas[0].kill()
    cluster.replicas[0].wait()
    api.release.set()
    assert sorted(call.result().status_code for call in calls) == [200, 200, 502]
    assert cluster.alice.ended_task(spared)["status"] == "completed"
    ended = cluster.alice.ended_task(doomed)
    assert ended["status"] == "failed"
    assert "outcome is unknown" in ended["error"]["message"]
    assert sorted(api.lines()) == [f"POST /held/{what}" for what in ["1", "2", "3", "report", "report"]]


def test_a_session_needs_no_stickiness(start):
    cluster = start()
    session = cluster.at[0].but(era=LEGACY).rpc("initialize", **HANDSHAKE).headers["Mcp-Session-Id"]
    for caller in cluster.at:
        output(caller.but(era=LEGACY, headers={"Mcp-Session-Id": session}).call("list_orders"))


def test_handles_and_tasks_are_shared_but_only_with_their_caller(start, api):
    cluster = start()
    first, second, third = cluster.at
    handle, kept, cancelled = first.handle(), first.start_task(), first.start_task()
    assert output(second.call("read_result", handle=handle, offset=999))["result"] == ROWS[999:]
    assert "not one of yours" in complaint(cluster.bob.call("read_result", handle=handle))
    assert "not one of yours" in complaint(cluster.bob.task(kept, "tasks/cancel"))
    result(second.task(cancelled, "tasks/cancel"))
    assert third.ended_task(cancelled)["status"] == "cancelled"

    # A replica that is told to stop still finishes its tasks.
    cluster.replicas[0].terminate()
    api.release.set()
    assert cluster.replicas[0].wait(PATIENCE) == 0
    assert third.ended_task(kept)["result"]["structuredContent"] == {"ok": True}
    assert third.ended_task(cancelled)["status"] == "cancelled"


def test_an_approval_sent_to_every_replica_at_once_is_used_once(start, api):
    cluster = start()
    approval = cluster.at[0].ask_refund()
    assert "requestState" in complaint(cluster.bob.refund(approval))
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda caller: answer(caller.refund(approval)), cluster.at[1:] * 3))
    assert sum("result" in reply for reply in replies) == 1
    assert api.lines() == ["POST /refunds/7"]


def test_a_rate_is_counted_across_replicas(start):
    cluster = start("--caller-rate", "4/h")
    assert [caller.plain("list_orders").status_code for caller in cluster.at * 2] == [200] * 4 + [429] * 2
    assert cluster.bob.plain("list_orders").ok


@pytest.mark.parametrize("fault", ["dead", "silent"])
def test_without_redis_plain_calls_go_on_and_the_rest_fails_closed(start, api, fault):
    cluster = start("--caller-rate", "1000/s", "--tool-rate", "20/h")
    alice = cluster.at[0]
    handle, approval, task = alice.handle(), alice.ask_refund(), alice.start_task()
    api.expect(2)
    cluster.redis.send_signal(signal.SIGKILL if fault == "dead" else signal.SIGSTOP)
    os.waitid(os.P_PID, cluster.redis.pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)

    for reply in [
        alice.call("read_result", handle=handle),
        alice.task(task),
        alice.rpc("tools/call", TASKS, name="report"),
        alice.refund({}),
        alice.refund(approval),
    ]:
        assert "store cannot be reached" in complaint(reply)
    assert len(api.received) == 2
    assert "handle" not in output(alice.call("export"))["_truncated"]
    assert [alice.plain("list_orders").status_code for _ in range(21)] == [200] * 20 + [429]
    output(cluster.at[1].but(era=LEGACY).call("cancel_order", id="7"))
    assert "the store is away" in cluster.replicas[0].log()

    cluster.start_redis() if fault == "dead" else cluster.redis.send_signal(signal.SIGCONT)
    api.release.set()
    for caller in cluster.at:
        wait_until(lambda caller=caller: "result" in answer(caller.task(task)), "the store")
    assert cluster.alice.ended_task(task)["status"] == "completed"
    output(cluster.at[1].refund(alice.ask_refund()))
    assert "the store is back" in cluster.replicas[0].log()
