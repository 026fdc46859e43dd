"""The ways in which the server proves itself to an upstream."""

import asyncio
import base64
import json
import os
import subprocess
import time
from dataclasses import replace

import jwt
import pytest
from support import REST2MCP, call, failure, recorder, serve, session, wait_until

RESOURCE = "https://orders.example"


@pytest.fixture
def start(stack, tmp_path):
    """Serves a manifest, with tracing on. Its one tool, `read`, gets `route`."""

    def start(base_url, settings, route="/me", env=None):
        manifest = tmp_path / "api.toml"
        manifest.write_text(f'[api.test]\nbase_url = "{base_url}"\n{settings}\n[api.test.tool.read]\nget = "{route}"\n')
        return serve(stack, [REST2MCP, "serve", manifest, "--trace"], env)

    return start


def read(server):
    return session(server.url, lambda client: call(client, "read"))


def refusal(server):
    return session(server.url, lambda client: failure(client, "read"))


def start_with_oauth(start, base_url, issuer, lifetime=600, route="/me"):
    settings = f"""
        [api.test.auth.oauth]
        token_url = "{issuer.token_url}"
        client_id = "{issuer.client_id}"
        client_secret = "${{CLIENT_SECRET}}"
        scopes = ["read"]
        params = {{ resource = "{RESOURCE}", lifetime = "{lifetime}" }}
    """
    return start(base_url, settings, route, {"CLIENT_SECRET": issuer.client_secret})


def tokens_at(api):
    return [request["headers"]["Authorization"].removeprefix("Bearer ") for request in api.received]


def claims(issuer, token):
    key = jwt.PyJWKClient(issuer.jwks_url).get_signing_key_from_jwt(token)
    return jwt.decode(token, key, audience=RESOURCE, issuer=issuer.url, options={"verify_exp": False})


def test_concurrent_calls_share_one_token(stack, start, issuer):
    api = recorder(stack, lambda request: {"echo": request["headers"]["Authorization"]})
    server = start_with_oauth(start, api.url, issuer)
    results = session(server.url, lambda client: asyncio.gather(*(call(client, "read") for _ in range(20))))
    [token] = set(tokens_at(api))
    assert claims(issuer, token)["scope"] == "read"
    assert results == [{"echo": "Bearer ***"}] * 20
    assert token not in server.log()
    assert issuer.client_secret not in server.log()


def test_a_token_is_renewed_when_it_expires(stack, start, issuer):
    api = recorder(stack, lambda _: {"ok": True})
    server = start_with_oauth(start, api.url, issuer, lifetime=1)
    read(server)
    first = claims(issuer, tokens_at(api)[0])
    # `exp` is rounded down to a whole second.
    wait_until(lambda: time.time() > first["exp"] + 1, "the token to expire")
    read(server)
    assert claims(issuer, tokens_at(api)[1])["exp"] > first["exp"]


def test_a_refused_token_is_renewed_once(start, issuer, httpbin):
    server = start_with_oauth(start, httpbin, issuer, route="/status/401")
    assert "refused this server's credential" in refusal(server)
    assert server.log().count(f"POST {issuer.token_url}") == 2


def test_a_wrong_client_secret_is_not_blamed_on_the_model(stack, start, issuer):
    api = recorder(stack)
    server = start_with_oauth(start, api.url, replace(issuer, client_secret="not-the-right-secret"))
    message = refusal(server)
    assert "invalid_client" in message
    assert "arguments are not at fault" in message
    assert "not-the-right-secret" not in message + server.log()
    assert api.received == []


def test_a_credential_file_is_read_again_when_it_rotates(stack, start, tmp_path):
    def rotate(token):
        (tmp_path / "next").write_text(f"{token}\n")
        os.replace(tmp_path / "next", tmp_path / "token")

    api = recorder(stack, lambda request: {"echo": request["headers"]["Authorization"]})
    tokens = ["token-of-january", "token-of-february"]
    rotate(tokens[0])
    server = start(api.url, 'auth = { bearer = { file = "token" } }')
    for token in tokens:
        rotate(token)
        assert read(server) == {"echo": "Bearer ***"}
        assert token not in server.log()
    assert tokens_at(api) == tokens
    (tmp_path / "token").unlink()
    assert "cannot read the credential" in refusal(server)


@pytest.mark.parametrize(
    "auth, route, expected",
    [
        ('basic = "ada:${SECRET}"', "/basic-auth/ada/open-sesame-1234", {"authenticated": True, "user": "ada"}),
        ('bearer = "${SECRET}"', "/bearer", {"authenticated": True, "token": "***"}),
        ('cookie = { name = "key", value = "${SECRET}" }', "/cookies", {"cookies": {"key": "***"}}),
        ('query = { name = "key", value = "${SECRET}" }', "/get", {"args": {"key": "***"}}),
    ],
    ids=["basic", "bearer", "cookie", "query"],
)
def test_plain_credentials_arrive_and_their_echo_is_masked(start, httpbin, auth, route, expected):
    result = read(start(httpbin, f"auth = {{ {auth} }}", route, {"SECRET": "open-sesame-1234"}))
    assert expected.items() <= result.items()
    assert "open-sesame" not in json.dumps(result)


def test_a_log_in_yields_a_token(stack, start):
    def respond(request):
        is_log_in = request["line"] == "POST /v1/login"
        return {"session": {"id": "id-of-the-session"}} if is_log_in else {"echo": request["headers"]["X-Session"]}

    api = recorder(stack, respond)
    settings = """
        [api.test.auth.login]
        post = "/login"
        json = { "user.name" = "ada", "user.password" = "${PASSWORD}" }
        token = "/session/id"
        header = "X-Session"
    """
    server = start(f"{api.url}/v1", settings, env={"PASSWORD": "open-sesame-1234"})
    assert [read(server), read(server)] == [{"echo": "***"}] * 2
    assert [request["line"] for request in api.received] == ["POST /v1/login", "GET /v1/me", "GET /v1/me"]
    assert json.loads(api.received[0]["body"]) == {"user": {"name": "ada", "password": "open-sesame-1234"}}
    assert api.received[1]["headers"]["X-Session"] == "id-of-the-session"
    assert "open-sesame" not in server.log()


def test_a_log_in_form_yields_a_cookie(start, gitea):
    settings = 'auth.login = { post = "/user/login", form = { user_name = "dev", password = "${PASSWORD}" } }'
    server = start(gitea.url, settings, "/notifications/new", {"PASSWORD": "only-a-test"})
    assert read(server) == {"new": 0}


def test_requests_go_through_a_proxy(stack, start):
    api, proxy = recorder(stack), recorder(stack, lambda _: {"via": "proxy"})
    url = proxy.url.replace("://", "://ada:open-sesame-1234@")
    server = start(api.url, 'proxy = "${PROXY}"', env={"PROXY": url})
    assert read(server) == {"via": "proxy"}
    [request] = proxy.received
    assert (request["line"], api.received) == (f"GET {api.url}/me", [])
    assert request["headers"]["Proxy-Authorization"] == f"Basic {base64.b64encode(b'ada:open-sesame-1234').decode()}"
    assert "open-sesame" not in server.log()


@pytest.fixture
def mutual_tls(nginx, tmp_path):
    """The URL of an nginx that demands a certificate. The PEM files lie beside the manifest."""

    def certify(name, options=""):
        request = "req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        command = f"openssl {request} -subj /CN={name} -keyout {name}.key -out {name}.pem {options}"
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)

    leaf = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    certify("ca")
    certify("other-ca")
    certify("server", f"{leaf} -addext subjectAltName=IP:127.0.0.1")
    certify("client", leaf)
    directives = """
        ssl_certificate server.pem;
        ssl_certificate_key server.key;
        ssl_client_certificate ca.pem;
        ssl_verify_client on;
        location / { return 200 '{"client": "$ssl_client_s_dn"}'; }
    """
    return nginx(directives, tls=True)


def test_mutual_tls_with_a_private_ca(start, mutual_tls, tmp_path):
    settings = 'ca = "ca.pem"\nclient_certificate = "client.pem"\nclient_key = "client.key"'
    assert read(start(mutual_tls, settings)) == {"client": "CN=client"}
    (tmp_path / "both.pem").write_text((tmp_path / "client.key").read_text() + (tmp_path / "client.pem").read_text())
    assert read(start(mutual_tls, 'ca = "ca.pem"\nclient_certificate = "both.pem"')) == {"client": "CN=client"}


def test_a_missing_client_certificate_is_reported(start, mutual_tls):
    assert "No required SSL certificate was sent" in refusal(start(mutual_tls, 'ca = "ca.pem"'))


@pytest.mark.parametrize("settings", ["", 'ca = "other-ca.pem"'], ids=["system", "other"])
def test_an_untrusted_server_is_refused(start, mutual_tls, settings):
    message = refusal(start(mutual_tls, settings))
    assert "certificate" in message
    assert "Nothing was sent" in message
