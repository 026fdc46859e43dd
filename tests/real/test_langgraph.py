"""examples/langgraph, in its own environment: its adapter needs an older `mcp`."""

import subprocess

from support import BUILD, ROOT, TESTBED


def test_only_what_is_low_in_stock_is_ordered():
    command = [TESTBED / "requirements-langgraph/bin/python", ROOT / "examples/langgraph/restock.py"]
    done = subprocess.run([*command, "desk", "lamp", "--programs", BUILD], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == ["desk: 2 in stock, 6 ordered", "lamp: 40 in stock, 0 ordered"]
    assert (done.stderr.count("GET /stock/"), done.stderr.count("POST /orders")) == (1, 1)
