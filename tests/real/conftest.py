"""Real servers on loopback. `.ci/testbed` installs them, and `cargo build --bins --examples` builds ours."""

import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests
from support import NOT_ROOT, TESTBED, Gitea, free_port, node_command, running, wait_until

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

NGINX_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    default_type application/json;
    server {{
        listen 127.0.0.1:{port} {ssl};
        {directives}
    }}
}}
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


@pytest.fixture(scope="session")
def httpbin():
    """The URL of an httpbin."""
    port = free_port()
    with running([sys.executable, "-m", "httpbin.core", "--host", "127.0.0.1", "--port", str(port)], port):
        yield f"http://127.0.0.1:{port}"


@dataclass
class Issuer:
    url: str
    client_id: str = "tester"
    # Reserved characters, which must be encoded before they go into a basic header.
    client_secret: str = "only-a-test: 100% +/="

    @property
    def token_url(self):
        return f"{self.url}/token"

    @property
    def jwks_url(self):
        return f"{self.url}/jwks"

    def token(self, resource, scopes=("read", "write"), lifetime=600):
        """A JWT whose audience is `resource` and whose subject is the client. `lifetime` is in seconds."""
        form = {"grant_type": "client_credentials", "client_id": self.client_id, "client_secret": self.client_secret}
        wishes = {"resource": resource, "scope": " ".join(scopes), "lifetime": lifetime}
        reply = requests.post(self.token_url, form | wishes)
        assert reply.ok, reply.text
        return reply.json()["access_token"]


@pytest.fixture(scope="session")
def issuer():
    port = free_port()
    issuer = Issuer(f"http://127.0.0.1:{port}")
    job = {"port": port, "client_id": issuer.client_id, "client_secret": issuer.client_secret}
    with running([*node_command("issuer.mjs"), json.dumps(job)], port, cwd=TESTBED / "node"):
        yield issuer


@pytest.fixture
def prometheus(stack):
    """`prometheus(config)` starts one and gives its URL. It takes about five seconds to find its targets."""

    def start(config, port=None):
        port = port or free_port()
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (home / "prometheus.yml").write_text(json.dumps(config))
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address=127.0.0.1:{port}"]
        stack.enter_context(running([TESTBED / "prometheus/usr/bin/prometheus", *flags], port, cwd=home))
        url = f"http://127.0.0.1:{port}"
        wait_until(lambda: requests.get(f"{url}/-/ready").ok, "Prometheus")
        return url

    return start


@pytest.fixture
def nginx(stack, tmp_path):
    """`nginx(directives)` starts one server and gives its URL. Its paths are relative to `tmp_path`."""

    def start(directives, tls=False):
        port = free_port()
        config = NGINX_CONFIG.format(port=port, ssl="ssl" if tls else "", directives=directives)
        (tmp_path / "nginx.conf").write_text(config)
        stack.enter_context(running(["nginx", "-p", tmp_path, "-e", "stderr", "-c", "nginx.conf"], port))
        return f"{'https' if tls else 'http'}://127.0.0.1:{port}"

    return start
