"""Prometheus, httpbin and nginx, each served from a manifest alone."""

import base64
import json
from contextlib import ExitStack

import pytest
import requests
from support import ERAS, REST2MCP, ROOT, call, failure, free_port, recorder, serve, session, target, wait_until

HTTPBIN = """
[api.httpbin]
base_url = "${HTTPBIN_URL}"
auth = { bearer = "token-for-httpbin-alone" }

[api.httpbin.tool]
get = { get = "/{*path}" }
post = { post = "/{*path}" }
get_redirect = { get = "/redirect-to", args = { url = {}, status_code = { default = 302 } } }
delay = { get = "/delay/{seconds}" }
drip = { get = "/drip?duration=0.2&numbytes=5&delay=0" }
hasty_delay = { get = "/delay/10", timeout = "300ms" }
hasty_write = { post = "/delay/10", timeout = "300ms" }
hasty_drip = { get = "/drip?duration=10&numbytes=100&delay=0", timeout = "300ms" }
tagged = { get = "/etag/v1", response_headers = ["ETag"], fields = ["args"] }

[api.httpbin.tool.post_redirect]
post = "/redirect-to?url=/anything"
args.status_code = { query = true, type = "integer" }
args.note = {}
"""


def test_prometheus_is_queried_from_the_example(stack, prometheus):
    port = free_port()
    jobs = [{"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]} for job in ["a&b", "c"]]
    url = prometheus({"global": {"scrape_interval": "500ms"}, "scrape_configs": jobs}, port)
    wait_until(lambda: len(requests.get(f"{url}/api/v1/query?query=up").json()["data"]["result"]) == 2, "a scrape")

    async def script(client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert all(tool.annotations.read_only_hint for tool in tools.values())
        assert list(tools["query"].input_schema["properties"]) == ["query", "time"]
        assert await call(client, "query", query="1 + 1", time=60) == {"resultType": "scalar", "result": [60, "2"]}
        [sample] = (await call(client, "query", query='up{job="a&b"}'))["result"]
        assert (sample["metric"]["job"], sample["value"][1]) == ("a&b", "1")
        [line] = (await call(client, "query_range", query="time()", start="0", end="1970-01-01T00:02:00Z"))["result"]
        assert line["values"] == [[0, "0"], [60, "60"], [120, "120"]]
        series = (await call(client, "find_series", selectors=['up{job="a&b"}', 'up{job="c"}']))["result"]
        assert sorted(labels["job"] for labels in series) == ["a&b", "c"]
        assert await call(client, "label_values", label="job") == {"result": ["a&b", "c"]}
        targets = (await call(client, "list_targets"))["activeTargets"]
        assert [list(each) for each in targets] == [["labels", "lastError", "health"]] * 2
        mistake = await failure(client, "query", query="sum(")
        assert "parse error" in mistake
        assert "Correct the arguments" in mistake

    command = [REST2MCP, "serve", ROOT / "examples/prometheus.toml"]
    for era in ERAS:
        session(target(stack, "stdio", command, {"PROMETHEUS_URL": url}), script, era)


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    path = tmp_path_factory.mktemp("httpbin") / "httpbin.toml"
    path.write_text(HTTPBIN)
    return path


@pytest.fixture(scope="module")
def server(manifest, httpbin):
    with ExitStack() as stack:
        yield serve(stack, [REST2MCP, "serve", manifest, "--trace"], {"HTTPBIN_URL": httpbin})


def result_of(server, tool, **arguments):
    return session(server.url, lambda client: call(client, tool, **arguments))


def failure_of(server, tool, **arguments):
    return session(server.url, lambda client: failure(client, tool, **arguments))


def content_of(server, path):
    [content] = session(server.url, lambda client: client.call_tool("get", {"path": path})).content
    return content


@pytest.mark.parametrize("status", [200, 201, 204])
def test_an_empty_success_gives_its_status(server, status):
    assert result_of(server, "post", path=f"status/{status}") == {"status": status}


@pytest.mark.parametrize(
    "method, status, requests_sent, advice",
    [
        ("get", 400, 1, "Correct the arguments"),
        ("get", 401, 1, "refused this server's credential"),
        ("get", 403, 1, "credential is not allowed"),
        ("get", 404, 1, "Check the ids"),
        ("get", 418, 1, "teapot"),
        ("get", 429, 3, "Try again later"),
        ("get", 500, 1, "upstream's fault"),
        ("get", 503, 3, "upstream's fault"),
        ("post", 429, 1, "Try again later"),
        ("post", 503, 1, "outcome is unknown"),
    ],
)
def test_a_failure_says_whose_it_is_and_only_reads_are_retried(server, httpbin, method, status, requests_sent, advice):
    message = failure_of(server, method, path=f"status/{status}")
    assert f"failed with {status}" in message
    assert advice in message
    assert server.log().count(f"==> {method.upper()} {httpbin}/status/{status}") == requests_sent


@pytest.mark.parametrize("path", ["relative-redirect/3", "absolute-redirect/3"])
def test_redirects_are_followed_within_the_origin(server, httpbin, path):
    echo = result_of(server, "get", path=path)
    assert (echo["url"], echo["headers"]["Authorization"]) == (f"{httpbin}/get", "Bearer ***")


def test_redirects_are_not_followed_for_ever(server):
    assert "redirects more than" in failure_of(server, "get", path="redirect/50")


@pytest.mark.parametrize("status, method, body", [(303, "GET", None), (307, "POST", {"note": "ü"})])
def test_a_write_follows_a_redirect_that_says_how(server, status, method, body):
    echo = result_of(server, "post_redirect", status_code=status, note="ü")
    assert (echo["method"], echo["json"]) == (method, body)


@pytest.mark.parametrize("status", [301, 302])
def test_a_write_is_not_turned_into_a_read(server, status):
    assert "not followed" in failure_of(server, "post_redirect", status_code=status, note="x")


def test_another_origin_is_reached_only_if_listed_and_without_credentials(stack, server, manifest, httpbin):
    other = recorder(stack, lambda _: {"at": "other"})
    assert "--allow-host" in failure_of(server, "get_redirect", url=other.url)
    assert other.received == []
    command = [REST2MCP, "serve", manifest, "--allow-host", other.url.removeprefix("http://")]
    assert result_of(serve(stack, command, {"HTTPBIN_URL": httpbin}), "get_redirect", url=other.url) == {"at": "other"}
    assert "Authorization" not in other.received[0]["headers"]


def test_a_slow_reply_is_awaited_until_the_deadline(server, httpbin):
    assert result_of(server, "delay", seconds=0.5)["url"] == f"{httpbin}/delay/0.5"
    assert "300ms" in failure_of(server, "hasty_delay")
    assert "300ms" in failure_of(server, "hasty_drip")
    assert "outcome is unknown" in failure_of(server, "hasty_write")


@pytest.mark.parametrize("path, mark", [("gzip", "gzipped"), ("deflate", "deflated")])
def test_a_compressed_reply_is_unpacked(server, path, mark):
    assert result_of(server, "get", path=path)[mark] is True


def test_a_compression_that_was_not_asked_for_is_never_passed_on_as_text(server):
    result = session(server.url, lambda client: client.call_tool("get", {"path": "brotli"}))
    assert result.is_error or (result.structured_content or {}).get("brotli")


@pytest.mark.parametrize("kind", ["png", "jpeg", "webp"])
def test_an_image_stays_an_image(server, httpbin, kind):
    image = content_of(server, f"image/{kind}")
    assert (image.type, image.mime_type) == ("image", f"image/{kind}")
    assert base64.b64decode(image.data) == requests.get(f"{httpbin}/image/{kind}").content


def test_other_bytes_are_never_cut(server, httpbin):
    blob = content_of(server, "range/100000").resource.blob
    assert base64.b64decode(blob) == requests.get(f"{httpbin}/range/100000").content


@pytest.mark.parametrize("path", ["encoding/utf8", "xml", "html", "robots.txt"])
def test_text_stays_text(server, httpbin, path):
    assert content_of(server, path).text == requests.get(f"{httpbin}/{path}").content.decode()


def test_text_is_decoded_by_its_charset(stack, nginx, manifest, tmp_path):
    texts = {"windows-1252": "Größe: 5 €", "shift_jis": "大きさ", "koi8-r": "размер", "utf-16le": "Größe 📏"}
    for charset, text in texts.items():
        (tmp_path / f"{charset}.txt").write_text(text, charset)
        (tmp_path / f"{charset}.json").write_text(f'{{"text": "{text}"}}', charset)
    locations = [
        f'location = /{charset}.{ending} {{ default_type "{media_type}; charset={charset}"; }}'
        for charset in texts
        for ending, media_type in [("txt", "text/plain"), ("json", "application/json")]
    ]
    server = serve(stack, [REST2MCP, "serve", manifest], {"HTTPBIN_URL": nginx(f"root .; {' '.join(locations)}")})
    for charset, text in texts.items():
        assert result_of(server, "get", path=f"{charset}.txt") == text
        assert result_of(server, "get", path=f"{charset}.json") == {"text": text}


def test_a_stream_of_json_lines_arrives_whole(server):
    # httpbin calls it application/json, which it is not.
    lines = content_of(server, "stream/5").text.splitlines()
    assert [json.loads(line)["id"] for line in lines] == [0, 1, 2, 3, 4]


def test_a_dripping_reply_arrives_whole(server):
    assert (
        base64.b64decode(session(server.url, lambda client: client.call_tool("drip")).content[0].resource.blob)
        == b"*" * 5
    )


def test_named_headers_are_passed_on(server):
    assert result_of(server, "tagged") == {"args": {}, "_headers": {"ETag": "v1"}}
