"""Runs the manifests and the commands of the README and the manual, in the order in which they stand."""

import os
import re
import shlex
import subprocess

import pytest
from support import REST2MCP, ROOT, free_port, running

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
VARIABLES = {name: f"only-a-test-value-for-the-{name}" for name in ("SHOP_TOKEN", "CI_TOKEN", "SEALING_KEY")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_the_links_lead_somewhere(stack, tmp_path, page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M) if anchor else []
        assert not anchor or anchor in [heading.lower().replace(",", "").replace(" ", "-") for heading in headings]

    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "token.txt").write_text("only-a-test")
    env = os.environ | VARIABLES | {"PATH": f"{REST2MCP.parent}:{os.environ['PATH']}"}
    # Whatever a page names by a port is given one that is ours.
    ports = {port: str(free_port()) for port in ("8080", "8081", "9464", "4318", "6379")}
    text = re.sub("|".join(ports), lambda port: ports[port[0]], text)

    def run(line):
        done = subprocess.run(line, shell=True, cwd=tmp_path, env=env, input="", capture_output=True, text=True)
        assert done.returncode == 0, f"{line}\n{done.stderr}"

    for language, block in re.findall(r"^```(\S*)\n(.*?)^```", text, re.M | re.S):
        if language == "toml":
            name = block.split()[1]
            (tmp_path / name).write_text(block)
            run(f"rest2mcp serve {name}")
        elif language == "sh":
            # The lines for cargo are what CI itself runs.
            for line in (line for line in block.splitlines() if not line.startswith("cargo ")):
                if port := re.search(r"--http (\d+)", line):
                    stack.enter_context(running(shlex.split(line), int(port[1]), env, cwd=tmp_path))
                else:
                    run(line)
        else:
            assert language.startswith("rust") and f'/{page.name}")' in (ROOT / "tests/manual/lib.rs").read_text()
