"""Real servers on loopback. `.ci/testbed` installs them, and `cargo build --bins --examples` builds ours."""

import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import NOT_ROOT, TESTBED, Gitea, free_port, running

GITEA_CONFIG = """
RUN_USER = {user}
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {home}/gitea.db
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[log]
LEVEL = Warn
"""


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def gitea():
    user, prefix = NOT_ROOT
    port = free_port()
    with tempfile.TemporaryDirectory() as home:
        config = Path(home, "app.ini")
        config.write_text(GITEA_CONFIG.format(user=user, home=home, port=port))
        for path in (home, config):
            shutil.chown(path, user)
        command = [*prefix, "env", f"HOME={home}", f"USER={user}", TESTBED / "conda/bin/gitea", "-c", config]

        def run(words):
            return subprocess.run([*command, *words.split()], cwd=home, check=True, capture_output=True, text=True)

        run("migrate")
        run("admin user create --admin --username dev --password only-a-test --email dev@example.com")
        run("admin user must-change-password --unset dev")
        token = run("admin user generate-access-token -u dev -t t --scopes all --raw").stdout.split()[-1]
        with running([*command, "web"], port, cwd=home):
            yield Gitea(f"http://127.0.0.1:{port}", token)
