//! Credentials that are fetched, and that none of any kind shows.

use futures_util::future::join_all;
use mcp_runtime::rest::{Login, OAuth};
use mcp_runtime::{Auth, File, Upstream, mcp_tool, tools};

use crate::support::*;

#[mcp_tool(get = "/me")]
async fn me();

#[mcp_tool(post = "/send")]
async fn send(
    #[arg(value = "pinned-key-000001")] api_key: String,
    #[arg(header = "X-Tenant", value = "own")] tenant: String,
);

#[mcp_tool(post = "/files")]
async fn upload(#[arg(file)] file: File);

#[tokio::test]
async fn a_token_is_fetched_once_for_many_calls_and_once_more_after_a_401() {
    let issuer = Mock::with(|_, earlier| {
        ok(&format!(r#"{{"access_token": "token-{earlier}", "refresh_token": "refresh-{earlier}"}}"#))
    })
    .await;
    let api = Mock::with(|request, _| {
        if request.header("authorization") == Some("Bearer token-1") { ok("{}") } else { reply(401, &[], "") }
    })
    .await;
    let client = OAuth {
        token_url: issuer.url.clone(),
        client_id: "id".into(),
        refresh_token: Some("first".into()),
        ..OAuth::default()
    };
    let client = forwarding(api.upstream().auth(Auth::Oauth(client)).unwrap(), tools![me]);
    assert!(join_all((0..20).map(|_| call(&client, "me", "{}"))).await.iter().all(|result| !result.is_error()));
    let bodies: Vec<String> = issuer.received().into_iter().map(|request| request.body).collect();
    assert_eq!(
        bodies,
        ["first", "refresh-0"].map(|token| format!("grant_type=refresh_token&refresh_token={token}&client_id=id"))
    );
}

#[tokio::test]
async fn a_log_in_keeps_cookies_as_a_browser_does_and_is_repeated_when_the_session_ends() {
    let mock = Mock::with(|request, earlier| match (request.target.as_str(), earlier) {
        ("/login", _) => {
            let session = format!("sid=session-number-{earlier}; HttpOnly");
            let cookies = ["sid=before", &session, "old=deleted; Max-Age=0", "tz=Europe/Amsterdam"];
            reply(303, &cookies.map(|cookie| ("set-cookie", cookie)), "")
        }
        (_, 1) => reply(302, &[("location", "/login?next=/me")], ""),
        _ => ok(r#"{"zone": "Europe/Amsterdam", "sid": "session-number-2"}"#),
    });
    let (mock, login) =
        (mock.await, Login { post: "/login".into(), form: [("user".into(), "ada".into())].into(), ..Login::default() });
    let result = call(&forwarding(mock.upstream().auth(Auth::Login(login)).unwrap(), tools![me]), "me", "{}").await;
    assert_gives(&result, r#"{"zone": "Europe/Amsterdam", "sid": "***"}"#);
    assert_eq!(mock.last().header("cookie"), Some("sid=session-number-2; tz=Europe/Amsterdam"));
}

#[tokio::test]
async fn an_echo_is_masked_in_any_spelling_and_other_data_is_not() {
    let key = "a+b/c=&secret-0001";
    for echo in [
        key,
        r"a+b\/c=\u0026secret-0001",
        "a%2Bb%2Fc%3D%26secret-0001",
        "a%252Bb%252Fc%253D%2526secret-0001",
        "a+b/c=&amp;secret-0001",
    ] {
        let mock = Mock::answering(&format!(r#"{{"echo": "<{echo}>", "by": "billing-service-prod"}}"#)).await;
        let upstream = mock.upstream().auth(Auth::Query { name: "key".into(), value: key.into() }).unwrap();
        let client = forwarding(upstream.header("X-Author", "billing-service-prod").unwrap(), tools![me]);
        assert_gives(&call(&client, "me", "{}").await, r#"{"echo": "<***>", "by": "billing-service-prod"}"#);
    }
}

#[tokio::test]
async fn a_secret_in_a_body_or_a_path_is_sent_and_masked() {
    let mock = Mock::with(|request, _| reply(400, &[], format!("{} {}", request.target, request.body))).await;
    let upstream = Upstream::new(&format!("{}/bot-path-token-01", mock.url)).unwrap().mask("path-token-01");
    let result = call(&forwarding(upstream.header("X-Tenant", "shared").unwrap(), tools![send]), "send", "{}").await;
    assert_fails(&result, &[r#"/bot-***/send {"api_key":"***"}"#]);
    assert_eq!(
        (mock.last().body.as_str(), mock.last().header("x-tenant")),
        (r#"{"api_key":"pinned-key-000001"}"#, Some("own"))
    );
}

#[tokio::test]
async fn a_header_copied_from_curl_does_not_break_other_bodies() {
    let mock = Mock::answering("{}").await;
    let client = forwarding(mock.upstream().header("Content-Type", "application/json").unwrap(), tools![upload]);
    call(&client, "upload", r#"{"file": {"text": "a"}}"#).await;
    assert_has(mock.last().header("content-type").unwrap(), &["multipart/form-data; boundary="]);
    assert_has(mock.upstream().header("Content-Length", "5").unwrap_err(), &["Content-Length"]);
}

#[tokio::test]
async fn a_signer_sees_each_try_and_its_signature_is_masked() {
    let mock =
        Mock::with(|request, earlier| reply([503, 400][earlier], &[], request.header("authorization").unwrap())).await;
    let tries = std::sync::atomic::AtomicU8::new(0);
    let upstream = mock.upstream().sign(move |request| {
        let number = tries.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        let signature = format!("signature-of-{}-{number}", request.uri().path());
        request.headers_mut().insert("authorization", signature.parse().unwrap());
        Ok(())
    });
    assert_fails(&call(&forwarding(upstream, tools![me]), "me", "{}").await, &["400", "***"]);
    assert_eq!(mock.last().header("authorization"), Some("signature-of-/me-1"));
}

#[tokio::test]
async fn a_rotated_refresh_token_outlives_a_restart() {
    let issuer =
        Mock::with(|_, earlier| ok(&format!(r#"{{"access_token": "a", "refresh_token": "refresh-{earlier}"}}"#))).await;
    let (api, file) = (Mock::answering("{}").await, scratch("refresh").join("token"));
    std::fs::write(&file, "first\n").unwrap();
    for sent in ["first", "refresh-0"] {
        let refresh_token = Some(mcp_runtime::Secret::file(&file));
        let client = OAuth { token_url: issuer.url.clone(), client_id: "id".into(), refresh_token, ..OAuth::default() };
        call(&forwarding(api.upstream().auth(Auth::Oauth(client)).unwrap(), tools![me]), "me", "{}").await;
        assert_has(issuer.last().body, &[&format!("refresh_token={sent}&")]);
    }
}
