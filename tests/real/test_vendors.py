"""The vendor forms of `catalog`, against the vendors' SDK types and published rules. Nothing is sent to a vendor."""

import json
import re
import subprocess
import typing

import pytest
from jsonschema import Draft202012Validator
from pydantic import TypeAdapter
from support import REST2MCP, example

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def thing(*required, **properties):
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def listing(items):
    return {"type": "array", "items": items}


def parameter(name, schema, place="query", **more):
    return {"name": name, "in": place, "schema": schema, **more}


def operation(name, *parameters, body=None, media="application/json"):
    content = {"requestBody": {"required": True, "content": {media: {"schema": body}}}} if body else {}
    return {"operationId": name, "summary": f"Does {name}.", "parameters": parameters, "responses": {}, **content}


def nested(levels):
    return thing("inner", inner=nested(levels - 1)) if levels else TEXT


ID = parameter("id", WHOLE, "path", required=True)
NODE = {"$ref": "#/components/schemas/Node"}
CARD, CASH = thing("card", card=TEXT, holder=TEXT), thing("cents", cents=WHOLE)
PATHS = {
    "/ping": {"get": operation("ping")},
    "/orders": {
        "get": operation(
            "list_orders",
            parameter("state", TEXT | {"enum": ["open", "closed"], "default": "open"}),
            parameter("ids[]", listing(WHOLE) | {"uniqueItems": True, "minItems": 1}),
            parameter("since", TEXT | {"format": "date-time"}),
            parameter("owner", TEXT | {"format": "uuid", "nullable": True, "maxLength": 36}),
            parameter("size", WHOLE | {"enum": [10, 50]}),
            parameter("filter", thing(city=TEXT, paid={"type": "boolean"}), style="deepObject"),
            parameter("X-Tenant", TEXT | {"pattern": "^[a-z]*$"}, "header"),
            parameter("theme", TEXT, "cookie"),
        ),
        "post": operation(
            "create_order",
            body=thing(
                "lines",
                "payment",
                lines=listing(thing("sku", sku=TEXT, count=WHOLE | {"minimum": 1, "default": 1})),
                payment={"oneOf": [CARD, CASH]},
                address={"allOf": [thing("city", city=TEXT), thing(floor=WHOLE)]},
                id=WHOLE | {"readOnly": True},
            ),
        ),
    },
    "/orders/{id}": {
        "put": operation("replace_order", ID, body=thing("note", note=TEXT, rush={"type": "boolean"})),
        "patch": operation("update_order", ID, body=thing(note=TEXT | {"nullable": True})),
        "delete": operation("删除 an/order", ID, parameter("force", {"type": "boolean"})),
    },
    "/login": {
        "post": operation("log_in", body=thing("user", user=TEXT, otp=TEXT), media="application/x-www-form-urlencoded")
    },
    "/files": {
        "post": operation(
            "upload", body=thing("file", file=TEXT | {"format": "binary"}, note=TEXT), media="multipart/form-data"
        )
    },
    "/batch": {"post": operation("batch", body=listing(CARD))},
    "/contacts": {"post": operation("contact", body={"anyOf": [thing(mail=TEXT, name=TEXT), thing(phone=TEXT)]})},
    "/labels": {"post": operation("set_labels", body=thing(labels={"type": "object", "additionalProperties": TEXT}))},
    "/values": {"post": operation("set_value", body=thing("value", value={}))},
    "/trees": {"post": operation("plant", body=NODE)},
    "/deep": {"post": operation("dig", body=nested(12))},
    "/zones": {"get": operation("zones", parameter("zone", TEXT | {"enum": [f"{n:060}" for n in range(260)]}))},
}
DESCRIPTION = {
    "openapi": "3.0.3",
    "info": {"title": "Varied", "version": "1"},
    "servers": [{"url": "http://127.0.0.1:1"}],
    "paths": PATHS,
    "components": {"schemas": {"Node": thing(name=TEXT, children=listing(NODE))}},
}
STRICT_KEYWORDS = {"type", "description", "enum", "anyOf", "properties", "required", "additionalProperties", "items"}
STRICT_KEYWORDS |= {"pattern", "format", "multipleOf", "minItems", "maxItems"}
STRICT_KEYWORDS |= {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
STRICT_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}


@pytest.fixture(scope="module", params=["description", "functions"])
def program(request, tmp_path_factory):
    """Runs a command on a source of tools."""
    path = tmp_path_factory.mktemp("vendors") / "varied.json"
    path.write_text(json.dumps(DESCRIPTION))

    def run(command, *words):
        start = [REST2MCP, command, path] if request.param == "description" else [example("wrap_rest"), command]
        return subprocess.run([*start, *words], capture_output=True, text=True, timeout=120)

    run.source = request.param
    return run


def catalog(program, form):
    done = program("catalog", "--format", form)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_fits(typed_dict, value):
    assert set(value) <= set(typing.get_type_hints(typed_dict))
    TypeAdapter(typed_dict).validate_python(value, strict=True)


def assert_same_tools(program, declarations, schema_key):
    listed = [(tool["name"], tool["description"], tool["inputSchema"]) for tool in catalog(program, "mcp")["tools"]]
    assert [(tool["name"], tool["description"], tool[schema_key]) for tool in declarations] == listed
    for name, _, schema in listed:
        assert re.fullmatch("[a-zA-Z][a-zA-Z0-9_-]{0,63}", name)
        assert schema["type"] == "object" and not {"anyOf", "oneOf", "allOf"} & set(schema)
        Draft202012Validator.check_schema(schema)


def test_openai(program):
    from openai.types.chat import ChatCompletionFunctionToolParam
    from openai.types.shared_params import FunctionDefinition

    tools = catalog(program, "openai")
    for tool in tools + catalog(program, "openai-strict"):
        assert_fits(ChatCompletionFunctionToolParam, tool)
        assert_fits(FunctionDefinition, tool["function"])
    assert_same_tools(program, [tool["function"] for tool in tools], "parameters")


def test_anthropic(program):
    from anthropic.types import ToolParam

    tools = catalog(program, "anthropic")
    for tool in tools:
        assert_fits(ToolParam, tool)
        assert all(re.fullmatch("[a-zA-Z0-9_.-]{1,64}", name) for name in tool["input_schema"]["properties"])
    assert_same_tools(program, tools, "input_schema")


def test_gemini(program):
    from google.genai.types import Tool

    tool = catalog(program, "gemini")
    assert Tool.model_validate(tool).model_dump(by_alias=True, exclude_none=True) == tool
    assert_same_tools(program, tool["functionDeclarations"], "parametersJsonSchema")


def walk(schema, level=1):
    yield schema, level
    for branch in schema.get("anyOf", []):
        yield from walk(branch, level)
    for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from walk(inner, level + 1)


def assert_strict(root):
    """The rules under "Supported schemas" in OpenAI's guide to structured outputs."""
    assert root["type"] == "object" and "anyOf" not in root
    names, values = [], []
    for schema, level in walk(root):
        assert set(schema) <= STRICT_KEYWORDS and level <= 10
        assert "type" in schema or "anyOf" in schema
        assert schema.get("format", "date") in STRICT_FORMATS
        assert ("items" in schema) == (schema.get("type") == "array")
        if schema.get("type") == "object":
            assert schema["additionalProperties"] is False and schema["required"] == list(schema["properties"])
            names += schema["properties"]
        choices = [str(value) for value in schema.get("enum", [])]
        assert len(choices) <= 250 or len("".join(choices)) <= 15_000
        values += choices
    assert len(names) <= 5000 and len(values) <= 1000 and len("".join(names + values)) <= 120_000


def strict_tools(program):
    functions = [tool["function"] for tool in catalog(program, "openai-strict")]
    return {function["name"]: function["parameters"] for function in functions if function["strict"]}


def test_strict_tools_keep_the_published_rules(program):
    for schema in strict_tools(program).values():
        assert_strict(schema)


def test_a_tool_that_cannot_be_strict_falls_back_with_its_reason(program):
    done, strict = program("catalog", "--format", "openai-strict"), strict_tools(program)
    reasons = dict(re.findall(r"(\S+) is not strict: (.+)", done.stderr))
    for tool, plain in zip(json.loads(done.stdout), catalog(program, "openai"), strict=True):
        assert (tool["function"]["name"] in reasons) != tool["function"]["strict"]
        assert tool["function"]["strict"] or tool["function"] == plain["function"] | {"strict": False}
    assert "null must differ from absent" in reasons["update_order"]
    if program.source == "description":
        assert set(reasons) >= {"set_labels", "set_value", "plant", "dig"}
        assert set(strict) >= {"ping", "list_orders", "create_order", "log_in", "upload", "batch"}


def sample(schema, filled_levels, name=None):
    """What a strict model may write: null for all that is optional below the first `filled_levels`."""
    branches = schema.get("anyOf", [schema])
    is_wanted = filled_levels > 0 and name != "base64" or name == "text"
    if {"type": "null"} in branches and not is_wanted:
        return None
    schema = branches[0]
    match schema["type"]:
        case _ if "enum" in schema:
            return schema["enum"][0]
        case "object":
            return {name: sample(member, filled_levels - 1, name) for name, member in schema["properties"].items()}
        case "array":
            return [sample(schema["items"], filled_levels)]
        case "string":
            return "2030-01-02T03:04:05Z" if "format" in schema else "abc"
        case kind:
            return True if kind == "boolean" else max(1, schema.get("minimum", 1))


def without_nulls(value):
    if isinstance(value, dict):
        return {name: without_nulls(member) for name, member in value.items() if member is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("filled_levels", [1, 2])
def test_null_means_absent_in_a_strict_tool(program, filled_levels):
    def request(name, arguments):
        done = program("call", name, "--dry-run", "--json", json.dumps(arguments))
        assert done.returncode == 0, (name, arguments, done.stderr)
        boundary = re.search("boundary=(.+)", done.stdout)
        return done.stdout.replace(boundary[1], "") if boundary else done.stdout

    for name, schema in strict_tools(program).items():
        arguments = sample(schema, filled_levels)
        Draft202012Validator(schema).validate(arguments)
        assert request(name, arguments) == request(name, without_nulls(arguments))
