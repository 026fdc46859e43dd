//! Streamable HTTP.

use std::time::Duration;

use mcp_runtime::{Context, Server, mcp_tool, tools};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::protocol;
use crate::support::*;

const ADD: &str = r#"{"name": "add", "arguments": {"a": 1, "b": 2}}"#;

#[mcp_tool]
async fn report(context: Context, #[arg(mcp_header = "Region")] region: Option<String>) -> String {
    context.progress(1.0, None, "");
    region.unwrap_or_default()
}

fn configured() -> Server {
    server().tools(tools![protocol::add, report])
}

async fn serve(server: Server) -> Http {
    Http::serve(&server.start().unwrap()).await
}

#[tokio::test]
async fn both_eras_share_one_endpoint() {
    let http = serve(configured()).await;
    let modern = http.modern("tools/call", ADD, &[("mcp-session-id", "ignored")]).await;
    assert_eq!((modern.header("content-type"), modern.header("mcp-session-id")), ("application/json", ""));
    assert_eq!(text(&modern.last()["result"]), r#"{"result":3}"#);

    // Another server stands for a replica, or for this one after a restart.
    let (session, other) = (http.initialize(LEGACY, "{}").await, serve(configured()).await);
    let headers = [("mcp-session-id", session.as_str()), ("mcp-protocol-version", LEGACY)];
    assert_eq!(other.send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#, &headers).await.status, 202);
    assert_has(
        other.send(&message(LEGACY, "{}", 1, "tools/call", ADD), &headers).await.last(),
        &[r#""structuredContent":{"result":3}"#],
    );
    assert_eq!(http.send(&message(LEGACY, "{}", 1, "ping", "{}"), &[("mcp-session-id", "made up")]).await.status, 404);
    assert!(
        http.send(&message(LEGACY, "{}", 1, "initialize", &hello("2024-11-05", "{}")), &[])
            .await
            .last()
            .to_string()
            .contains(LEGACY)
    );
    let batch = format!("[{}]", message(LEGACY, "{}", 1, "ping", "{}"));
    assert_eq!((http.send(&batch, &[]).await.status, http.send(&batch, &headers).await.status), (200, 400));
}

#[tokio::test]
async fn a_reply_is_a_stream_only_if_something_precedes_it() {
    let http = serve(configured()).await;
    let with_token = r#"{"name": "report", "_meta": {"progressToken": "p"}}"#;
    let reply = http.modern("tools/call", with_token, &[]).await;
    assert_eq!(
        (reply.header("content-type"), reply.header("x-accel-buffering"), reply.messages.len()),
        ("text/event-stream", "no", 2)
    );
    assert_eq!(http.modern("tools/call", with_token, &[("accept", "application/json")]).await.messages.len(), 1);
    assert_eq!(
        http.modern("tools/call", r#"{"name": "report"}"#, &[]).await.header("content-type"),
        "application/json"
    );
}

#[tokio::test]
async fn headers_must_agree_with_the_body() {
    let http = serve(configured()).await;
    let in_region = r#"{"name": "report", "arguments": {"region": "é"}}"#;
    let refused = [
        (ADD, ("mcp-method", "")),
        (ADD, ("mcp-method", "tools/list")),
        (ADD, ("mcp-name", "")),
        (ADD, ("mcp-name", "report")),
        (ADD, ("mcp-protocol-version", "")),
        (ADD, ("mcp-protocol-version", LEGACY)),
        (in_region, ("mcp-param-region", "")),
        (in_region, ("mcp-param-region", "=?base64?w6k?=")),
        (r#"{"name": "report"}"#, ("mcp-param-region", "x")),
    ];
    for (params, header) in refused {
        let reply = http.modern("tools/call", params, &[header]).await;
        assert_eq!((reply.status, code(reply.last())), (400, -32020), "{header:?}");
    }
    assert_eq!(
        text(&http.modern("tools/call", in_region, &[("mcp-param-region", "=?base64?w6k=?=")]).await.last()["result"]),
        "é"
    );
    assert_eq!(http.modern("nope", "{}", &[]).await.status, 404);
    assert_eq!(
        http.send(&message(LEGACY, "{}", 1, "ping", "{}"), &[("mcp-protocol-version", "2020-01-01")]).await.status,
        400
    );
}

#[tokio::test]
async fn the_guard_is_on_also_in_the_users_own_router() {
    let service =
        configured().public_url("https://mcp.example").unwrap().allow_origin("https://app.example").start().unwrap();
    let (listener, mounted) = Http::listen().await;
    let app = axum::Router::new().route("/", axum::routing::get(async || "mine")).merge(service.router());
    tokio::spawn(axum::serve(listener, app).into_future());
    assert_eq!(
        mounted.client.get(&mounted.origin).header("host", "any.example").send().await.unwrap().text().await.unwrap(),
        "mine"
    );
    for http in [mounted, Http::serve(&service).await] {
        let cases = [
            (("host", "evil.example"), 403),
            (("host", "localhost.evil.example"), 403),
            (("host", "10.0.0.1"), 403),
            (("origin", "http://evil.example"), 403),
            (("origin", "null"), 403),
            (("host", "[::1]:80"), 200),
            (("host", "mcp.example"), 200),
            (("origin", "http://localhost:5173"), 200),
            (("origin", "https://app.example"), 200),
            (("content-type", "text/plain"), 415),
            (("accept", "text/html"), 406),
        ];
        for (header, status) in cases {
            assert_eq!(http.modern("tools/call", ADD, &[header]).await.status, status, "{header:?}");
        }
        assert_eq!(http.client.get(format!("{}/mcp", http.origin)).send().await.unwrap().status(), 405);
    }
}

#[tokio::test]
async fn large_slow_and_surplus_clients_are_refused() {
    let http = serve(
        configured().limits(|limits| (limits.message_bytes, limits.read_timeout) = (1000, Duration::from_millis(100))),
    )
    .await;
    let answer = async |http: &Http, request: &str| {
        let mut stream = TcpStream::connect(&http.origin[7..]).await.unwrap();
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut answer = vec![0; 1000];
        let length = stream.read(&mut answer).await.unwrap();
        (String::from_utf8_lossy(&answer[..length]).into_owned(), stream)
    };
    let head = |length: u32| {
        format!(
            "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n"
        )
    };
    assert_has(answer(&http, &head(1001)).await.0, &["413", "limit of 1000 bytes"]);
    assert_has(answer(&http, &head(10)).await.0, &["408"]);
    assert_eq!(answer(&http, "POST /mcp HT").await.0, "");

    let http = serve(configured().limits(|limits| limits.connections = 1)).await;
    let _held = answer(&http, &(head(2) + "{}")).await;
    assert_has(answer(&http, "").await.0, &["503", "retry-after"]);
}
