"""Long work, with the official clients: tasks for those that have them, and progress for the others."""

import asyncio
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal

import pytest
from mcp import MCPError
from mcp.client.extension import ClientExtension, ResultClaim
from mcp.types import CallToolResult, ElicitResult, Request, Result
from pydantic import TypeAdapter
from support import ERAS, REST2MCP, call, node, recorder, serve, session, target, wait_until

MANIFEST = """
[api.reports]
base_url = "${REPORTS_URL}"

[api.reports.tool.export]
post = "/exports"
description = "Export everything."
poll = { status = "/state", done = ["done"], failed = ["failed"], result = "/file", interval = "50ms" }

[api.reports.tool.purge]
post = "/exports"
description = "Export everything, and delete it."
confirm = true
task = "required"
poll = { status = "/state", done = ["done"], failed = ["failed"], result = "/file", interval = "50ms" }

[api.reports.tool.hang]
get = "/hang"
description = "Wait for an answer that never comes."
task = true
"""
FILE = {"rows": 3}


@pytest.fixture
def reports(stack, tmp_path):
    """An upstream with one job, which runs until a test sets its `state`."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self, status, body):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Location", "/jobs/1")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def do_POST(self):
            server.seen.append("start")
            self.answer(202, {})

        def do_GET(self):
            server.seen.append(self.path)
            if self.path == "/hang":
                self.rfile.read()
                server.seen.append("hung up")
            else:
                self.answer(200, FILE if self.path == "/file" else {"state": server.state, "file": "/file"})

        def log_message(self, *_):
            pass

    server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    stack.callback(server.shutdown)
    (tmp_path / "reports.toml").write_text(MANIFEST)
    command, env = [REST2MCP, "serve", tmp_path / "reports.toml"], f"http://127.0.0.1:{server.server_port}"
    server.seen, server.state = [], "running"
    server.over = lambda transport: target(stack, transport, command, {"REPORTS_URL": env})
    return server


class Task(Result):
    result_type: Literal["task"]
    task_id: str
    status: str


class AboutTask(Request[dict[str, Any], str]):
    name_param = "taskId"


async def about(connection, method, task_id):
    request = AboutTask(method=f"tasks/{method}", params={"taskId": task_id})
    return await connection.send_request(request, TypeAdapter(dict))


async def ending(connection, task_id):
    async with asyncio.timeout(60):
        while (task := await about(connection, "get", task_id))["status"] == "working":
            await asyncio.sleep(0.05)
    return task


class Tasks(ClientExtension):
    """The Python SDK has the hooks for the extension, and not the extension itself."""

    identifier = "io.modelcontextprotocol/tasks"

    def claims(self):
        async def resolve(task, context):
            return CallToolResult.model_validate((await ending(context.session, task.task_id))["result"])

        return [ResultClaim(result_type="task", model=Task, resolve=resolve)]


def python_step(server, step, subject):
    async def script(client):
        if step == "start":
            return (await client.session.call_tool(subject, {}, allow_claimed=True)).model_dump(by_alias=True)
        return await (ending(client.session, subject) if step == "wait" else about(client.session, step, subject))

    return session(server, script, extensions=[Tasks()])


def typescript_step(server, step, subject):
    return node("tasks.mjs", {"server": server, "step": step, "subject": subject})


# Each step has a new client and a new connection.
BOTH_CLIENTS = pytest.mark.parametrize("step", [python_step, typescript_step])


@BOTH_CLIENTS
def test_a_job_becomes_a_task_that_outlives_its_connection(reports, step):
    server = reports.over("http")
    task = step(server, "start", "export")
    assert task["status"] == "working"
    wait_until(lambda: reports.seen.count("/jobs/1") > 1, "looks at the job")
    assert step(server, "get", task["taskId"])["status"] == "working"
    reports.state = "done"
    ended = step(server, "wait", task["taskId"])
    assert (ended["status"], ended["result"]["structuredContent"]) == ("completed", FILE)
    step(server, "cancel", task["taskId"])
    assert step(server, "get", task["taskId"]) == ended
    assert (reports.seen.count("start"), reports.seen.count("/file")) == (1, 1)


@BOTH_CLIENTS
def test_cancelling_a_task_ends_its_upstream_request(reports, step):
    server = reports.over("http")
    task = step(server, "start", "hang")
    wait_until(lambda: reports.seen == ["/hang"], "the request")
    step(server, "cancel", task["taskId"])
    assert step(server, "wait", task["taskId"])["status"] == "cancelled"
    wait_until(lambda: reports.seen == ["/hang", "hung up"], "the end of the request")


def test_a_cancelled_job_yields_nothing(reports):
    server = reports.over("http")
    task = python_step(server, "start", "export")
    python_step(server, "cancel", task["taskId"])
    reports.state = "done"
    ended = python_step(server, "wait", task["taskId"])
    assert ended["status"] == "cancelled" and "result" not in ended


def test_a_failed_job_is_a_completed_task_with_a_tool_error(reports):
    server, reports.state = reports.over("http"), "failed"
    ended = python_step(server, "wait", python_step(server, "start", "export")["taskId"])
    assert (ended["status"], ended["result"]["isError"]) == ("completed", True)


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_task_is_approved_before_it_starts(reports, transport):
    async def approve(*_):
        assert reports.seen == []
        return ElicitResult(action="accept")

    reports.state, options = "done", {"extensions": [Tasks()], "elicitation_callback": approve}
    assert session(reports.over(transport), lambda client: call(client, "purge"), **options) == FILE
    assert reports.seen.count("start") == 1


def test_tasks_are_only_for_clients_that_declare_them(reports):
    async def script(client):
        for request in (lambda: client.call_tool("purge"), lambda: about(client.session, "get", "any")):
            with pytest.raises(MCPError) as refusal:
                await request()
            assert Tasks.identifier in refusal.value.data["requiredCapabilities"]["extensions"]

    session(reports.over("http"), script)
    assert reports.seen == []


@pytest.mark.parametrize("era", ERAS)
def test_without_tasks_a_job_is_one_call_with_progress(reports, era):
    async def on_progress(done, total, message):
        reports.state = "done"
        messages.append(message)

    messages = []
    result = session(reports.over("http"), lambda client: client.call_tool("export", {}, None, on_progress), era)
    assert (result.structured_content, messages[0]) == (FILE, "running")


def test_a_silent_call_outlasts_the_time_out_of_a_client(stack, tmp_path):
    # Keep-alives come every 10 s. All clients wait at once, so that the wait is paid once.
    time_out, silence = 20, 24
    slow = recorder(stack, lambda _: time.sleep(silence) or FILE)
    manifest = f'[api.slow]\nbase_url = "{slow.url}"\ntool.think = {{ get = "/think", description = "Think." }}'
    (tmp_path / "slow.toml").write_text(manifest)
    command = [REST2MCP, "serve", tmp_path / "slow.toml"]
    url = serve(stack, command).url

    def think(era, server, resets=True):
        options = {"timeout": time_out * 1000, "resetTimeoutOnProgress": resets}
        return node("client.mjs", {"era": era, "server": server, "calls": [["think", {}]], "options": options})

    with ThreadPoolExecutor(8) as pool:
        patient = [pool.submit(think, era, server) for era in ERAS for server in (url, target(stack, "stdio", command))]
        impatient = pool.submit(think, "2025-11-25", url, resets=False)
        task = python_step(url, "start", "think")
    for seen in (future.result() for future in patient):
        assert seen["results"][0].get("structuredContent") == FILE, seen
        assert seen["progress"] and seen["progress"] == sorted(set(seen["progress"]))
    assert "timed out" in impatient.result()["results"][0]["error"]["message"]
    assert python_step(url, "wait", task["taskId"])["result"]["structuredContent"] == FILE
