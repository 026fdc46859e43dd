"""Every message that the Rust tests got from a server, against the published schema of its revision.

`MCP_WIRE_LOG=$PWD/target/wire.jsonl cargo test --workspace` writes them.
"""

import functools
import json
import os
from pathlib import Path

import pytest
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from support import ROOT, node

MODERN, LEGACY = "2026-07-28", "2025-11-25"
# The schema of 2024-11-05 is not in the test bed. Its successor only added to it.
STAND_INS = {"2024-11-05": "2025-03-26"}
RESULTS = {
    # A request that a test wrote by hand has no recorded method.
    "": "Result",
    "initialize": "InitializeResult",
    "server/discover": "DiscoverResult",
    "ping": "EmptyResult",
    "logging/setLevel": "EmptyResult",
    "completion/complete": "CompleteResult",
    "subscriptions/listen": "SubscriptionsListenResult",
    "tools/list": "ListToolsResult",
    "tools/call": "CallToolResult",
    "prompts/list": "ListPromptsResult",
    "prompts/get": "GetPromptResult",
    "resources/list": "ListResourcesResult",
    "resources/templates/list": "ListResourceTemplatesResult",
    "resources/read": "ReadResourceResult",
    "resources/subscribe": "EmptyResult",
    "resources/unsubscribe": "EmptyResult",
    "tasks/get": "GetTaskResult",
    "tasks/update": "UpdateTaskResult",
    "tasks/cancel": "CancelTaskResult",
}
# By `resultType`: the definition, and the methods that may answer with it.
INTERIM_RESULTS = {
    "input_required": ("InputRequiredResult", {"tools/call", "prompts/get", "resources/read"}),
    "task": ("CreateTaskResult", {"tools/call"}),
}
ERRORS = {
    -32700: "ParseError",
    -32600: "InvalidRequestError",
    -32601: "MethodNotFoundError",
    -32602: "InvalidParamsError",
    -32603: "InternalError",
}
ERROR_RESPONSES = {
    -32020: "HeaderMismatchError",
    -32021: "MissingRequiredClientCapabilityError",
    -32022: "UnsupportedProtocolVersionError",
}


@functools.cache
def schemas():
    return node("schemas.mjs", {})


@functools.cache
def validator(revision, name):
    if revision == MODERN and name in schemas()["tasks"]:
        schema = schemas()["tasks"][name]
    else:
        schema = schemas()[revision]
        section = "$defs" if "$defs" in schema else "definitions"
        if name not in schema[section]:
            return None
        schema = schema | {"$ref": f"#/{section}/{name}"}
    return validator_for(schema)(schema)


def parts(revision, method, message):
    """The definitions that apply to a message, each with the part that it is about."""
    if "method" in message:
        kind = "Request" if "id" in message else "Notification"
        return [(f"JSONRPC{kind}", message), (f"Server{kind}", message)]
    if "error" in message:
        if revision < LEGACY and message.get("id", 0) is None:
            # JSON-RPC wants null for an id that could not be read, which these schemas forgot.
            message = message | {"id": 0}
        found = [("JSONRPCError" if revision < LEGACY else "JSONRPCErrorResponse", message)]
        code = message["error"].get("code")
        if code in ERROR_RESPONSES:
            found.append((ERROR_RESPONSES[code], message))
        if code in ERRORS and revision == MODERN:
            found.append((ERRORS[code], message["error"]))
        return found
    result = message.get("result", {})
    name, methods = INTERIM_RESULTS.get(result.get("resultType"), (RESULTS.get(method), {method}))
    found = [("JSONRPCResponse", message), (name if method in methods else None, result)]
    if method == "tasks/get" and result.get("status") == "completed":
        found.append(("CallToolResult", result.get("result")))
    if method == "tasks/get" and result.get("status") == "input_required":
        found.append(("InputRequests", result.get("inputRequests")))
    return found


def faults(revision, method, message):
    if isinstance(message, list):
        # The replies of a batch, whose methods are not recorded.
        return faults_of(revision, "JSONRPCBatchResponse", message)
    revision = STAND_INS.get(revision, revision)
    return [fault for name, part in parts(revision, method, message) for fault in faults_of(revision, name, part)]


def faults_of(revision, name, part):
    # Whoever names an unknown revision, in whichever era, is answered as the newest prescribes.
    if not (check := validator(MODERN if name == "UnsupportedProtocolVersionError" else revision, name)):
        return [f"{revision} has no definition for it ({name})"]
    error = best_match(check.iter_errors(part))
    return [f"{name} at {error.json_path}: {error.message[:200]}"] if error else []


@pytest.fixture(scope="module")
def log():
    path = Path(os.environ.get("MCP_WIRE_LOG", ROOT / "target/wire.jsonl"))
    assert path.exists(), f"{path} is missing: run the Rust tests with MCP_WIRE_LOG set"
    return [json.loads(line) for line in set(path.read_bytes().splitlines())]


def test_the_log_covers_both_eras(log):
    assert len(log) >= 100
    answered = {(line["revision"], line["method"]) for line in log if "result" in line["message"]}
    assert answered >= {(MODERN, "server/discover"), (LEGACY, "initialize")}
    assert answered >= {(era, method) for era in (MODERN, LEGACY) for method in ("tools/list", "tools/call")}
    assert all(any(key in line["message"] for line in log) for key in ("error", "method"))


def test_every_message_is_valid(log):
    invalid = [f"{fault}\n  {json.dumps(line)[:400]}" for line in log for fault in faults(**line)]
    assert not invalid, "\n".join(sorted(invalid)[:20])


def reply(**result):
    return {"jsonrpc": "2.0", "id": 1, "result": result}


def error(code, **more):
    return {"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": "no", **more}}


def outgoing(method, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params}


TEXT = [{"type": "text", "text": "hello"}]
TIME = "2026-07-28T00:00:00Z"
TASK = {"taskId": "t", "createdAt": TIME, "lastUpdatedAt": TIME, "ttlMs": 1, "resultType": "complete"}
QUESTION = outgoing("elicitation/create", message="?", requestedSchema={"type": "object", "properties": {}}) | {"id": 1}


@pytest.mark.parametrize(
    "revision, method, valid, broken",
    [
        (LEGACY, "ping", reply(), reply() | {"jsonrpc": "1.0"}),
        ("2025-03-26", "tools/call", reply(content=TEXT), reply(content=[{"type": "resource_link", "uri": "a:b"}])),
        ("2025-06-18", "tools/list", reply(tools=[]), reply(tools=[{"name": "without_schema"}])),
        (LEGACY, "tools/call", reply(content=TEXT), reply(resultType="input_required", requestState="s")),
        (MODERN, "tools/call", reply(content=TEXT, resultType="complete"), reply(content=TEXT)),
        (
            MODERN,
            "tools/list",
            reply(tools=[], resultType="complete", ttlMs=0, cacheScope="public"),
            reply(tools=[], resultType="complete"),
        ),
        (MODERN, "tasks/get", reply(**TASK, status="working"), reply(**TASK, status="failed")),
        (MODERN, "tools/call", error(-32021, data={"requiredCapabilities": {}}), error(-32021)),
        (LEGACY, "tools/call", error(-32602), error("-32602")),
        (
            MODERN,
            "",
            outgoing("notifications/progress", progressToken=1, progress=1),
            outgoing("notifications/progress", progress=1),
        ),
        (LEGACY, "", QUESTION, QUESTION | {"params": {"message": "?"}}),
    ],
)
def test_a_broken_message_is_refused(revision, method, valid, broken):
    assert not faults(revision, method, valid)
    assert faults(revision, method, broken)


def test_the_stateless_era_has_no_requests_to_the_client():
    assert faults(MODERN, "", QUESTION)
