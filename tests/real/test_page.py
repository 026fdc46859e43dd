"""The catalogue page in Chromium, as a file and as `serve --http` serves it."""

import json
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright
from support import REST2MCP, recorder, serve

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}
PHONE = {"width": 360, "height": 740}
LONG = 12345678901234567891
KEY, TOKEN = "key-of-the-nursery", "token-of-the-gardener"
HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>/*DATA*/ /*SCRIPT*/ `<b>bold</b>`"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-pings"]


def record(**properties):
    return {"type": "object", "properties": properties}


def operation(name, tag, summary, path=None, query=None, body=None, reply=None):
    def content(schema):
        return {"content": {"application/json": {"schema": schema}}} if schema else {}

    parameters = [
        {"name": key, "in": place, "required": place == "path", "schema": schema}
        for place, schemas in (("path", path), ("query", query))
        for key, schema in (schemas or {}).items()
    ]
    return {
        "operationId": name,
        "tags": [tag],
        "summary": summary,
        "parameters": parameters,
        "responses": {"200": {"description": "Done", **content(reply)}},
    } | ({"requestBody": {"required": True, **content(body)}} if body else {})


def nursery():
    plant, order = record(plant_id=INTEGER, species=TEXT), record(order_id=INTEGER, state=TEXT)
    by_plant, by_order = {"plant_id": INTEGER}, {"order_id": INTEGER}
    light = {"light": {"type": "string", "enum": ["sun", "shade"]}}
    new_order = record(
        plant_id=INTEGER,
        quantity={"type": "integer", "minimum": 1, "description": "How many pots."},
        wrapping={"type": "string", "enum": ["paper", "jute"]},
        gift={"type": "boolean"},
        note=TEXT,
        address=record(street=TEXT, floor=INTEGER),
    ) | {"required": ["plant_id"]}
    return {
        "/plants": {"get": operation("find_plant", "plants", "Find a seedling.", query=light, reply=plant)},
        "/plants/{plant_id}": {"get": operation("get_plant", "plants", "Fetch a plant.", by_plant, reply=plant)},
        "/orders": {"post": operation("place_order", "orders", "Order a plant.", body=new_order, reply=order)},
        "/orders/{order_id}": {"delete": operation("cancel_order", "orders", "Cancel an order.", by_order)},
    }


def hostile():
    body = record(**{"__proto__": TEXT, "constructor": INTEGER, "choice": {"enum": [HOSTILE, "x" * 300]}})
    body["properties"]["__proto__"] = TEXT | {"description": HOSTILE, "default": HOSTILE}
    return {f"/{'long' * 60}": {"post": operation("constructor", HOSTILE, f"{HOSTILE} {'w' * 400}", body=body)}}


def large():
    paths = {}
    for n in range(500):
        key, tag = {f"kind{n}_id": INTEGER}, f"group{n % 25}"
        paths[f"/kind{n}s"] = {"post": operation(f"create_kind{n}", tag, "Make one.", reply=record(**key))}
        paths[f"/kind{n}s/{{kind{n}_id}}"] = {"get": operation(f"get_kind{n}", tag, "Fetch one.", key)}
    return paths


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser):
    """A tab that keeps the URLs it `requested`, and fails the test on a script error or a breach of the policy."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.requested, errors = [], []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda message: errors.append(message.text))
    page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
    yield page
    page.close()
    # Chromium logs each refusal by the server, and some tests ask for one.
    assert [error for error in errors if "the server responded with a status of" not in error] == []


@pytest.fixture
def describe(tmp_path):
    def describe(paths):
        info = {"title": "Nursery", "version": "1.0"}
        source = tmp_path / "api.json"
        source.write_text(json.dumps({"openapi": "3.1.0", "info": info, "paths": paths}))
        return source

    return describe


@pytest.fixture
def open_file(page, describe, tmp_path):
    def open_file(paths, fragment=""):
        command = [REST2MCP, "catalog", describe(paths), "--base-url", "http://127.0.0.1:9", "--format", "html"]
        file = tmp_path / "catalog.html"
        file.write_bytes(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        page.goto(file.as_uri() + fragment)
        return file.as_uri()

    return open_file


@pytest.fixture
def open_served(page, describe, stack):
    """Opens the page of a server, and gives the requests that its upstream receives."""

    def open_served(paths, fragment, *options):
        upstream = recorder(stack, lambda _: {"order_id": LONG, "state": HOSTILE})
        command = [REST2MCP, "serve", describe(paths), "--base-url", upstream.url, "--header", "X-Api-Key: ${KEY}"]
        server = serve(stack, [*command, *options], {"KEY": KEY, "TOKEN": TOKEN})
        page.goto(f"{server.origin}/{fragment}")
        return upstream.received

    return open_served


def listed(page):
    return page.locator("#list b")


def heading(page):
    return page.locator("main h2")


def field(page, name):
    return page.get_by_label(name, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def result(page):
    return page.get_by_role("region", name="Result")


def test_search_and_filters_narrow_the_list(page, open_file):
    open_file(nursery())
    expect(listed(page)).to_have_count(4)
    for query, names in {
        "SEEDLING": ["find_plant"],
        "delete /orders": ["cancel_order"],
        "wrapping": ["place_order"],
        "no such thing": [],
    }.items():
        field(page, "Search").fill(query)
        expect(listed(page)).to_have_text(names)
    expect(page.get_by_role("status")).to_have_text("No tool matches.")
    field(page, "Search").fill("")
    field(page, "Tag").select_option("orders")
    expect(listed(page)).to_have_count(2)
    field(page, "Effect").select_option("destructive")
    page.reload()
    expect(listed(page)).to_have_text(["cancel_order"])


def test_a_link_opens_a_tool_with_its_route_hints_and_arguments(page, open_file):
    open_file(nursery(), "#tool=place_order")
    main = page.get_by_role("main")
    expect(heading(page)).to_have_text("place_order")
    expect(main).to_contain_text("POST /orders")
    expect(main.locator(".chip").first).to_have_text("write")
    expect(main.locator(".argument").first).to_contain_text("plant_idrequiredinteger")
    expect(main.locator(".argument", has_text="quantity")).to_contain_text("at least 1How many pots.")
    expect(main.locator(".argument", has_text="wrapping")).to_contain_text("one of paper, jute")
    expect(main).not_to_contain_text("street")
    main.get_by_text("Fields", exact=True).click()
    expect(main).to_contain_text("street")
    expect(main.locator("form")).to_have_count(0)
    main.get_by_role("link", name="orders", exact=True).click()
    expect(listed(page)).to_have_count(2)
    page.go_back()
    expect(heading(page)).to_have_text("place_order")


def test_the_keyboard_finds_and_opens_a_tool(page, open_file):
    open_file(nursery())
    page.keyboard.type("/order")
    expect(field(page, "Search")).to_have_value("order")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(heading(page)).to_have_text(listed(page).nth(1).inner_text())
    page.keyboard.press("Tab")
    expect(page.locator("main :focus")).to_have_count(1)


def test_the_chart_draws_costs_to_scale(page, open_file):
    open_file(nursery())
    tools = json.loads(page.locator("#catalog").text_content())["tools"]
    tokens = sorted((-(-tool["bytes"] // 4) for tool in tools), reverse=True)
    bars = page.get_by_role("figure", name="By tool").get_by_role("link")
    expect(bars.locator("small")).to_have_text([str(n) for n in tokens])
    widths = [bar.bounding_box()["width"] for bar in bars.locator("i").all()]
    assert [width / widths[0] for width in widths] == pytest.approx([n / tokens[0] for n in tokens], abs=0.01)
    expect(page.get_by_role("figure", name="By tag").locator(".clip")).to_have_text(["orders", "plants"])
    bars.first.click()
    expect(heading(page)).to_have_text("place_order")


def test_feeds_lead_from_tool_to_tool(page, open_file):
    open_file(nursery())
    feeds = json.loads(page.locator("#catalog").text_content())["feeds"]
    expect(page.locator(".flow path")).to_have_count(len({(feed["from"], feed["to"]) for feed in feeds}))
    page.locator(".flow").get_by_role("link", name="place_order").first.click()
    expect(page.get_by_role("group", name="Fed by")).to_contain_text("find_plantplant_id → plant_id")
    page.get_by_role("group", name="Can feed").get_by_role("link", name="cancel_order").click()
    expect(heading(page)).to_have_text("cancel_order")


@pytest.mark.parametrize("paths, tool", [(nursery(), "place_order"), (hostile(), "constructor")])
def test_a_phone_needs_no_sideways_scrolling(page, open_served, paths, tool):
    def fits():
        return page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    page.set_viewport_size(PHONE)
    open_served(paths, "")
    expect(page.get_by_role("main")).to_be_hidden()
    assert fits()
    page.get_by_role("link", name="Overview").click()
    assert fits()
    page.get_by_role("figure", name="By tool").get_by_role("link", name=tool).click()
    expect(heading(page)).to_be_focused()
    press(page, "Call")
    expect(result(page).locator("pre").first).to_be_visible()
    assert fits()
    page.get_by_role("link", name="Tools", exact=True).click()
    expect(field(page, "Search")).to_be_visible()


def test_colours_follow_the_system(page, open_file):
    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        colours = page.evaluate("['backgroundColor', 'color'].map(name => getComputedStyle(document.body)[name])")
        return [sum(map(int, colour[4:-1].split(","))) / 3 for colour in colours]

    open_file(nursery())
    (day, ink), (night, chalk) = brightness("light"), brightness("dark")
    assert min(day, chalk) > 200 and max(night, ink) < 60


def test_a_thousand_tools_stay_small_on_the_page(page, open_file):
    open_file(large())
    expect(listed(page)).to_have_count(1000)
    assert page.locator("main *").count() < 400
    assert 0 < page.locator(".node").count() <= 24
    press(page, "Show all 1,000")
    expect(page.get_by_role("figure", name="By tool").locator(".bar")).to_have_count(1000)
    field(page, "Search").fill("get_kind499")
    page.keyboard.press("Enter")
    expect(page.get_by_role("group", name="Fed by")).to_contain_text("create_kind499")


def test_hostile_text_stays_text_and_the_file_asks_for_nothing(page, open_file):
    url = open_file(hostile())
    listed(page).click()
    expect(heading(page)).to_have_text("constructor")
    page.get_by_text("Definition, as a client gets it").click()
    expect(page.locator("main pre")).to_contain_text(HOSTILE)
    expect(page.locator(".argument", has_text="__proto__")).to_contain_text(HOSTILE)
    expect(page.locator("img, main b:text-is('bold')")).to_have_count(0)
    assert page.requested == [url]


def test_the_form_calls_a_tool_and_shows_the_exchange(page, open_served):
    received = open_served(nursery(), "#tool=place_order")
    press(page, "Call")
    expect(result(page)).to_contain_text("failed")
    expect(result(page)).to_contain_text("plant_id")

    field(page, "plant_id").fill(str(LONG))
    field(page, "wrapping").select_option(label="jute")
    field(page, "gift").select_option("false")
    field(page, "address").fill('{"floor": 2')
    press(page, "Call")
    expect(page.locator("textarea:invalid")).to_be_focused()
    field(page, "address").fill('{"floor": 2}')
    press(page, "Call")
    output, request, reply = (result(page).locator("pre").nth(i) for i in range(3))
    expect(output).to_contain_text(f'"order_id": {LONG}')
    expect(request).to_contain_text("==> POST http://127.0.0.1")
    expect(request).to_contain_text("x-api-key: ***", ignore_case=True)
    expect(reply).to_contain_text("<== 200 OK")
    assert KEY not in page.content()
    [sent] = received
    assert sent["headers"]["X-Api-Key"] == KEY
    assert json.loads(sent["body"]) == {"plant_id": LONG, "wrapping": "jute", "gift": False, "address": {"floor": 2}}


def test_arguments_may_have_the_names_of_javascript_internals(page, open_served):
    received = open_served(hostile(), "#tool=constructor")
    field(page, "__proto__").fill('a "b"')
    field(page, "constructor").fill("7")
    press(page, "Call")
    expect(result(page)).to_contain_text(HOSTILE)
    assert json.loads(received[0]["body"]) == {"__proto__": 'a "b"', "constructor": 7}


def test_only_raster_images_are_shown(page, open_served):
    open_served(nursery(), "#tool=find_plant")
    pixel = "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
    blocks = [{"type": "image", "mimeType": kind, "data": pixel} for kind in ("image/gif", "image/svg+xml")]
    page.route("**/tool/find_plant", lambda route: route.fulfill(json={"output": blocks}))
    press(page, "Call")
    expect(result(page).locator("img")).to_have_js_property("naturalWidth", 1)
    expect(result(page).locator("pre")).to_contain_text("image/svg+xml")


def test_a_destructive_call_waits_for_a_yes(page, open_served):
    received = open_served(nursery(), "#tool=cancel_order")
    field(page, "order_id").fill("6")
    press(page, "Call")
    press(page, "Cancel")
    press(page, "Call")
    # An edit withdraws the question.
    field(page, "order_id").fill("7")
    press(page, "Call")
    press(page, "Yes, call it")
    expect(result(page)).to_contain_text("succeeded")
    assert [request["line"] for request in received] == ["DELETE /orders/7"]


def test_a_tool_that_needs_approval_has_no_form(page, open_served):
    open_served(nursery(), "#tool=cancel_order", "--confirm-writes")
    expect(page.get_by_role("main")).to_contain_text("only an MCP client")
    expect(page.locator("main form")).to_have_count(0)


def test_a_guarded_page_asks_for_a_token_and_does_not_store_it(page, open_served):
    received = open_served(nursery(), "#tool=find_plant", "--token", "gardener=TOKEN")
    assert "seedling" not in page.content()
    field(page, "Token").fill("not-the-token-at-all")
    press(page, "Show the tools")
    expect(page.get_by_role("alert")).to_have_text("The server refused this token.")
    field(page, "Token").fill(TOKEN)
    press(page, "Show the tools")
    press(page, "Call")
    expect(result(page)).to_contain_text("succeeded")
    assert [request["line"] for request in received] == ["GET /plants"]
    assert page.evaluate("[localStorage.length, sessionStorage.length, document.cookie]") == [0, 0, ""]
    assert not any(TOKEN in url for url in page.requested)
    page.reload()
    expect(field(page, "Token")).to_be_visible()
