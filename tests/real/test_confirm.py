"""Confirmation, with the official clients: what a person has not approved is never sent."""

import asyncio

import pytest
from mcp import MCPError
from mcp.types import ElicitResult
from support import ERAS, REST2MCP, call, failure, node, recorder, session, target

MANIFEST = """
[api.shop]
base_url = "${SHOP_URL}"
auth = { bearer = "${SHOP_TOKEN}" }
confirm_writes = true
tool.get_order = { get = "/orders/{id}", description = "Fetch an order.", args.id.type = "integer" }
tool.delete_order = { delete = "/orders/{id}", description = "Delete an order.", args.id.type = "integer" }
tool.delete_user = { delete = "/users/{id}", description = "Delete a user.", args.id.type = "integer" }
"""
TOKEN = "token-of-the-shop"
INVALID_PARAMS, MISSING_CAPABILITY = -32602, -32021
TRANSPORTS = pytest.mark.parametrize("transport", ["stdio", "http"])
BOTH_ERAS = pytest.mark.parametrize("era", ERAS)


@pytest.fixture
def shop(stack, tmp_path):
    shop = recorder(stack, lambda _: {"ok": True})
    (tmp_path / "shop.toml").write_text(MANIFEST)
    command, env = [REST2MCP, "serve", tmp_path / "shop.toml"], {"SHOP_URL": shop.url, "SHOP_TOKEN": TOKEN}
    shop.over = lambda transport, *flags: target(stack, transport, [*command, *flags], env)
    shop.lines = lambda: [request["line"] for request in shop.received]
    return shop


class Person:
    def __init__(self, *actions):
        self.actions, self.questions = list(actions), []

    async def answer(self, _, question):
        self.questions.append(question.message)
        return ElicitResult(action=self.actions.pop(0))


def assert_only_the_first_was_sent(shop, questions):
    assert shop.lines() == ["DELETE /orders/1", "GET /orders/2"]
    assert len(questions) == 3
    for number, question in enumerate(questions, 1):
        assert f"DELETE {shop.url}/orders/{number}" in question
        assert TOKEN not in question


@TRANSPORTS
@BOTH_ERAS
def test_python_sends_only_the_approved_delete(shop, transport, era):
    async def script(client):
        assert await call(client, "delete_order", id=1) == {"ok": True}
        assert "declined" in await failure(client, "delete_order", id=2)
        assert "nothing was done" in await failure(client, "delete_order", id=3)
        await call(client, "get_order", id=2)

    person = Person("accept", "decline", "cancel")
    session(shop.over(transport), script, era, elicitation_callback=person.answer)
    assert_only_the_first_was_sent(shop, person.questions)


@TRANSPORTS
@BOTH_ERAS
def test_typescript_sends_only_the_approved_delete(shop, transport, era):
    calls = [*(["delete_order", {"id": number}] for number in (1, 2, 3)), ["get_order", {"id": 2}]]
    job = {"era": era, "server": shop.over(transport), "calls": calls, "answers": ["accept", "decline", "cancel"]}
    seen = node("client.mjs", job)
    assert [result.get("isError", False) for result in seen["results"]] == [False, True, True, False]
    assert_only_the_first_was_sent(shop, seen["questions"])


@BOTH_ERAS
def test_a_call_through_search_is_confirmed_too(shop, era):
    async def script(client):
        assert "call_write_tool" in await failure(client, "call_read_tool", name="delete_order", arguments={"id": 9})
        await call(client, "call_write_tool", name="delete_order", arguments={"id": 1})
        await failure(client, "call_write_tool", name="delete_order", arguments={"id": 2})
        await failure(client, "delete_order", id=3)
        await call(client, "call_read_tool", name="get_order", arguments={"id": 2})

    person = Person("accept", "decline", "decline")
    session(shop.over("stdio", "--search"), script, era, elicitation_callback=person.answer)
    assert_only_the_first_was_sent(shop, person.questions)


@TRANSPORTS
@BOTH_ERAS
def test_a_client_that_cannot_ask_is_refused(shop, transport, era):
    async def script(client):
        if era == "2025-11-25":
            return await failure(client, "delete_order", id=1)
        with pytest.raises(MCPError) as refusal:
            await client.call_tool("delete_order", {"id": 1})
        assert refusal.value.code == MISSING_CAPABILITY
        assert "elicitation" in refusal.value.data["requiredCapabilities"]
        return refusal.value.message

    server = shop.over(transport)
    assert "approval" in session(server, script, era)
    [result] = node("client.mjs", {"era": era, "server": server, "calls": [["delete_order", {"id": 1}]]})["results"]
    assert result["isError"] if era == "2025-11-25" else result["error"]["code"] == MISSING_CAPABILITY
    assert shop.lines() == []


async def approver(client):
    """Starts to delete order 1, and gives its state and a function that repeats the call with a yes."""
    asked = await client.session.call_tool("delete_order", {"id": 1}, allow_input_required=True)
    yes = {key: ElicitResult(action="accept") for key in asked.input_requests}

    async def approve(tool="delete_order", order=1, state=asked.request_state):
        try:
            result = await client.session.call_tool(
                tool, {"id": order}, input_responses=yes, request_state=state, allow_input_required=True
            )
        except MCPError as error:
            return error.code
        return result.result_type

    return asked.request_state, approve


@TRANSPORTS
def test_python_cannot_alter_or_replay_an_approval(shop, transport):
    async def script(client):
        state, approve = await approver(client)
        middle = len(state) // 2
        assert await approve(state=None) == "input_required"
        for altered in (state[:middle] + "AB"[state[middle] == "A"] + state[middle + 1 :], state[:-4], ""):
            assert await approve(state=altered) == INVALID_PARAMS
        assert await approve(order=2) == INVALID_PARAMS
        assert await approve(tool="delete_user") == INVALID_PARAMS
        assert shop.lines() == []
        assert await approve() == "complete"
        assert await approve() == INVALID_PARAMS

    session(shop.over(transport), script, elicitation_callback=Person().answer)
    assert shop.lines() == ["DELETE /orders/1"]


def test_an_approval_that_is_sent_many_times_at_once_counts_once(shop):
    async def script(client):
        _, approve = await approver(client)
        return await asyncio.gather(*(approve() for _ in range(8)))

    outcomes = session(shop.over("http"), script, elicitation_callback=Person().answer)
    assert (outcomes.count("complete"), outcomes.count(INVALID_PARAMS)) == (1, 7)
    assert shop.lines() == ["DELETE /orders/1"]


def test_typescript_cannot_alter_or_replay_an_approval(shop):
    job = {"server": shop.over("http"), "name": "delete_order", "args": {"id": 1}, "otherArgs": {"id": 2}}
    assert node("rounds.mjs", job) == {
        "withoutState": "input_required",
        "altered": INVALID_PARAMS,
        "otherArguments": INVALID_PARAMS,
        "right": {"ok": True},
        "replayed": INVALID_PARAMS,
    }
    assert shop.lines() == ["DELETE /orders/1"]
