"""The official suite, on the example that is written for it."""

import json
import subprocess

import pytest
from support import NODE, TESTBED, example, serve

SUITE = TESTBED / "node/node_modules/@modelcontextprotocol/conformance/dist/index.js"


@pytest.mark.parametrize("revision, scenarios", [("2026-07-28", 50), ("2025-11-25", 33)])
def test_every_scenario_passes(stack, tmp_path, revision, scenarios):
    server = serve(stack, [example("conformance"), "serve"])
    command = [NODE, SUITE, "server", "--url", server.url, "--requirements", revision, "--output-dir", tmp_path]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=400)
    # The exit status counts only the scored scenarios.
    reports = {path.parent.name: json.loads(path.read_text()) for path in tmp_path.rglob("checks.json")}
    failures = [
        (name, check["id"], check.get("errorMessage"))
        for name, checks in reports.items()
        for check in checks
        if check["status"] == "FAILURE"
    ]
    assert (failures, len(reports), done.returncode) == ([], scenarios, 0), done.stdout[-3000:]
