"""A real Gitea, served from its own description."""

import asyncio
import base64
import json
from contextlib import ExitStack

import pytest
import requests
from support import ERAS, REST2MCP, call, failure, serve, session, target

HEADER = "Authorization: token ${GITEA_TOKEN}"
BACKLOG = {"owner": "dev", "repo": "backlog"}
NUMBERS = list(range(120, 0, -1))


def command(gitea, *flags):
    return [REST2MCP, "serve", f"{gitea.url}/swagger.v1.json", "--header", HEADER, *flags]


@pytest.fixture(scope="module")
def uploads(tmp_path_factory):
    return tmp_path_factory.mktemp("uploads")


@pytest.fixture(scope="module")
def server(gitea, uploads):
    with ExitStack() as stack:
        yield serve(stack, command(gitea, "--upload-dir", uploads), {"GITEA_TOKEN": gitea.token})


@pytest.fixture(scope="module")
def backlog(gitea):
    gitea.api("POST", "/user/repos", name="backlog", auto_init=True)
    label = gitea.api("POST", "/repos/dev/backlog/labels", name="bug", color="#ee0701").json()["id"]
    for number in reversed(NUMBERS):
        issue = {"title": f"Task {number}", "body": "Something is to be done.", "labels": [label]}
        gitea.api("POST", "/repos/dev/backlog/issues", **issue, assignees=["dev"] if number % 2 else [])


def encoded(data):
    return base64.b64encode(data).decode()


def numbers(result):
    return [issue["number"] for issue in result["result"]]


@pytest.mark.parametrize("transport, era", list(zip(["stdio", "http"], ERAS, strict=True)))
def test_one_command_serves_a_working_day(stack, gitea, transport, era):
    repo = {"owner": "dev", "repo": f"over-{transport}"}
    intro = "# Einführung\n\n100% & more\n"

    async def script(client):
        described = requests.get(f"{gitea.url}/swagger.v1.json").json()["paths"].values()
        assert len((await client.list_tools()).tools) == sum(map(len, described)) + 1
        created = await call(client, "createCurrentUserRepo", name=repo["repo"], auto_init=True, private=True)
        assert (created["full_name"], created["private"]) == (f"dev/over-{transport}", True)

        for title in ["The walrus & the carpenter", "Größe"]:
            assert (await call(client, "issueCreateIssue", **repo, title=title))["title"] == title

        await call(client, "repoCreateFile", **repo, filepath="docs/guide/intro.md", content=encoded(intro.encode()))
        assert await call(client, "repoGetRawFile", **repo, filepath="docs/guide/intro.md") == intro
        assert "404" in await failure(client, "repoGetRawFile", **repo, filepath="docs/guide/outro.md")

        # Gitea indexes issues in the background.
        async with asyncio.timeout(60):
            while not (found := numbers(await call(client, "issueListIssues", **repo, q="walrus"))):
                await asyncio.sleep(0.1)
        assert found == [1]
        everywhere = await call(client, "issueSearchIssues", q="walrus", _fields=["repository.name"])
        assert {"repository": {"name": repo["repo"]}} in everywhere["result"]

    session(target(stack, transport, command(gitea), {"GITEA_TOKEN": gitea.token}), script, era)


def test_attachments_are_uploaded(gitea, server, backlog, uploads):
    data = bytes(range(256)) * 64
    (uploads / "logs").mkdir()
    (uploads / "logs/run 1.zip").write_bytes(data)
    (uploads.parent / "private.txt").write_text("not for upload")
    (uploads / "link.txt").symlink_to(uploads.parent / "private.txt")
    files = [
        ({"filename": "Größe.txt", "text": "zwölf\r\n"}, "Größe.txt", "zwölf\r\n".encode()),
        ({"filename": "dump.zip", "base64": encoded(data)}, "dump.zip", data),
        ({"path": "logs/run 1.zip"}, "run 1.zip", data),
    ]

    async def script(client):
        for file, name, content in files:
            stored = await call(client, "issueCreateIssueAttachment", **BACKLOG, index=1, attachment=file)
            assert (stored["name"], requests.get(stored["browser_download_url"]).content) == (name, content)
        for path in ["../private.txt", "link.txt", str(uploads.parent / "private.txt")]:
            message = await failure(client, "issueCreateIssueAttachment", **BACKLOG, index=1, attachment={"path": path})
            assert "upload folder" in message

    session(server.url, script)
    assert len(gitea.api("GET", "/repos/dev/backlog/issues/1/assets").json()) == len(files)


@pytest.mark.parametrize("limit, sizes", [({}, [30] * 4), ({"limit": 120}, [50, 50, 20])], ids=["default", "capped"])
def test_following_the_page_note_gives_each_issue_once(server, backlog, limit, sizes):
    async def script(client):
        pages, arguments = [], BACKLOG | limit | {"_fields": ["number"]}
        while arguments:
            page = await call(client, "issueListIssues", **arguments)
            assert page["_page"]["total"] == 120
            pages.append(numbers(page))
            arguments = page["_page"].get("next")
        return pages

    pages = session(server.url, script)
    assert [len(page) for page in pages] == sizes
    assert sorted(sum(pages, []), reverse=True) == NUMBERS


def test_a_manifest_collects_the_pages(stack, gitea, backlog, tmp_path):
    manifest = tmp_path / "gitea.toml"
    manifest.write_text(f"""
        [api.gitea]
        openapi = "{gitea.url}/swagger.v1.json"
        secrets.AuthorizationHeaderToken = "token ${{GITEA_TOKEN}}"
        include = ["issueListIssues"]
        tool.issueListIssues = {{ fields = ["number"], paging.collect = 3 }}
    """)

    async def script(client):
        whole = await call(client, "issueListIssues", **BACKLOG, limit=50)
        assert (sorted(numbers(whole), reverse=True), whole["_page"]) == (NUMBERS, {"total": 120})
        first = await call(client, "issueListIssues", **BACKLOG, limit=25)
        rest = await call(client, "issueListIssues", **first["_page"]["next"])
        assert (len(numbers(first)), numbers(first) + numbers(rest)) == (75, numbers(whole))
        assert "next" not in rest["_page"]

    session(target(stack, "stdio", [REST2MCP, "serve", manifest], {"GITEA_TOKEN": gitea.token}), script)


def test_six_fields_take_under_a_tenth_of_the_reply(gitea, server, backlog):
    full = gitea.api("GET", "/repos/dev/backlog/issues?limit=50")
    arguments = BACKLOG | {"limit": 50, "_fields": ["number", "title", "state", "user.login", "comments", "updated_at"]}
    result = session(server.url, lambda client: client.call_tool("issueListIssues", arguments))
    plain = ["number", "title", "state", "comments", "updated_at"]
    expected = [{name: issue[name] for name in plain} | {"user": {"login": "dev"}} for issue in full.json()]
    assert json.loads(result.content[0].text)["result"] == expected
    assert len(result.content[0].text.encode()) < len(full.content) / 10


def test_a_large_list_is_cut_to_whole_items_and_read_on(gitea, server, backlog):
    async def script(client):
        piece = await call(client, "issueListIssues", **BACKLOG, limit=50)
        assert (piece["_truncated"]["total"], piece["_page"]["next"]["page"]) == (50, 2)
        issues = piece["result"]
        while note := piece.get("_truncated"):
            piece = await call(client, "read_result", handle=note["handle"], offset=note["offset"])
            issues += piece["result"]
        return issues

    assert session(server.url, script) == gitea.api("GET", "/repos/dev/backlog/issues?limit=50").json()


def test_a_file_of_three_megabytes_is_read_whole(gitea, server, backlog):
    text = "".join(f'{number:06} "Größe" \\ 大きさ 📏\tof this line\n' for number in range(70_000))
    assert len(text.encode()) > 3_000_000
    gitea.api("POST", "/repos/dev/backlog/contents/large.txt", content=encoded(text.encode()))

    async def script(client):
        pieces, tool, arguments = [], "repoGetRawFile", BACKLOG | {"filepath": "large.txt"}
        while True:
            piece, *notes = [block.text for block in (await client.call_tool(tool, arguments)).content]
            assert len("".join([piece, *notes]).encode()) <= 40_000
            pieces.append(piece)
            if not notes:
                return "".join(pieces)
            note = json.loads(notes[0])["_truncated"]
            tool, arguments = "read_result", {"handle": note["handle"], "offset": note["offset"]}

    is_whole = session(server.url, script) == text
    assert is_whole


def test_a_wrong_token_is_not_blamed_on_the_model(stack, gitea):
    server = target(stack, "stdio", command(gitea), {"GITEA_TOKEN": "not-a-token-of-gitea"})
    message = session(server, lambda client: failure(client, "userGetCurrent"))
    assert "refused this server's credential" in message
    assert "not-a-token-of-gitea" not in message
