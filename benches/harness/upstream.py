"""The static API behind every server, its certificate, and the issuer of callers' tokens."""

import base64
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from .data import Document, compact
from .system import CORES, Command, await_port, free_port, output_of, pinned, running

TOKEN = "bench-0f3a9c71d5e84b26a7c1"
AUDIENCE = "bench"


@dataclass(frozen=True)
class Upstream:
    folder: Path
    port: int = field(default_factory=free_port)
    tls_port: int = field(default_factory=free_port)

    def url(self, tls: bool = False) -> str:
        return f"https://127.0.0.1:{self.tls_port}" if tls else f"http://127.0.0.1:{self.port}"

    def jwt(self, groups: int) -> str:
        claims = {"iss": self.url(), "aud": AUDIENCE, "sub": "someone", "exp": int(time.time()) + 3600}
        claims["groups"] = [f"group-{index:04}" for index in range(groups)]
        parts = [{"alg": "RS256", "typ": "JWT", "kid": "bench"}, claims]
        signed = ".".join(base64url(compact(part).encode()) for part in parts)
        signature = output_of(["openssl", "dgst", "-sha256", "-sign", self.folder / "key.pem"], input=signed.encode())
        return f"{signed}.{base64url(signature)}"


def base64url(content: bytes) -> str:
    return base64.urlsafe_b64encode(content).decode().rstrip("=")


def nginx(folder: Path, name: str, servers: str) -> Command:
    """The command for an nginx of one process, whose CPU time is then all there is."""
    paths = " ".join(f"{kind}_temp_path {name}-{kind};" for kind in "client_body proxy fastcgi uwsgi scgi".split())
    (folder / f"{name}.conf").write_text(f"""
        daemon off; master_process off; pid {name}.pid; error_log stderr;
        events {{ worker_connections 1024; }}
        http {{
            {paths}
            access_log off; sendfile on; open_file_cache max=100; default_type application/json;
            keepalive_requests 1000000000; client_max_body_size 4m; client_body_buffer_size 2m;
            proxy_http_version 1.1;
            {servers}
        }}""")
    return ["nginx", "-e", "stderr", "-p", folder, "-c", f"{name}.conf"]


def pool(upstream: Upstream) -> str:
    return f"upstream api {{ server 127.0.0.1:{upstream.port}; keepalive 128; keepalive_requests 1000000000; }}"


def write_keys(folder: Path) -> None:
    """One RSA key serves for TLS and for tokens."""
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=bench"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    output_of(["openssl", *request.split(), *extensions.split()], cwd=folder)
    modulus = output_of("openssl rsa -in key.pem -noout -modulus".split(), cwd=folder).decode().partition("=")[2]
    key = {"kty": "RSA", "alg": "RS256", "kid": "bench", "e": "AQAB", "n": base64url(bytes.fromhex(modulus))}
    (folder / "keys.json").write_text(compact({"keys": [key]}))


@contextmanager
def serving(documents: Iterable[Document]) -> Iterator[Upstream]:
    with TemporaryDirectory(prefix="rest2mcp-bench-") as name:
        folder = Path(name)
        upstream, log = Upstream(folder), folder / "upstream.log"
        write_keys(folder)
        (folder / "data").mkdir()
        for document in documents:
            (folder / "data" / document.name).write_bytes(document.text().encode())
        # `return` would answer before the body has come, so /sink goes through the proxy, which reads it all first.
        servers = f"""
            {pool(upstream)}
            server {{
                listen 127.0.0.1:{upstream.port}; listen 127.0.0.1:{upstream.tls_port} ssl;
                ssl_certificate certificate.pem; ssl_certificate_key key.pem; ssl_protocols TLSv1.3;
                root .;
                location = /keys.json {{}}
                location = /received {{ return 200 '{{"received":"$arg_bytes"}}'; }}
                location /data/ {{ if ($http_authorization != "Bearer {TOKEN}") {{ return 401; }} }}
                location = /sink {{
                    proxy_pass http://api/received?bytes=$content_length;
                    proxy_pass_request_body off; proxy_set_header Content-Length ""; proxy_set_header Connection "";
                }}
                location / {{ return 404; }}
            }}"""
        with log.open("wb") as errors:
            with running(pinned(CORES[-1:], nginx(folder, "upstream", servers)), stderr=errors) as process:
                await_port(upstream.port, process, log)
                yield upstream
