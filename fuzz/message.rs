//! Any bytes as a message: the answer is JSON, and nothing panics.
#![no_main]

use std::sync::LazyLock;

use axum::body::{Body, to_bytes};
use mcp_runtime::json::Raw;
use mcp_runtime::{Json, Server, Upstream, mcp_prompt, mcp_resource, mcp_tool, tools};
use tokio::runtime::{Builder, Runtime};
use tower_service::Service;

#[mcp_tool]
async fn echo(number: Option<u8>, texts: Option<Vec<String>>, any: Option<Json>) -> Json {
    format!("{number:?} {texts:?} {any:?}").into()
}

#[mcp_resource(uri = "docs://{kind}/{*path}.md")]
async fn page(kind: String, path: String) -> String {
    kind + &path
}

#[mcp_prompt]
async fn letter(to: String) -> String {
    to
}

static SERVER: LazyLock<(Runtime, axum::Router)> = LazyLock::new(|| {
    let shop = mcp_import::Api::parse(include_str!("../examples/shop.yaml")).unwrap();
    let server = Server::new("fuzz", "0").tools(tools![echo, page, letter]);
    let service = server.forward(Upstream::in_process(axum::Router::new()), shop.tools).start().unwrap();
    (Builder::new_current_thread().enable_time().start_paused(true).build().unwrap(), service.router())
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut request = axum::http::Request::post("/mcp").header("content-type", "application/json");
    // A stateless request must repeat parts of itself in headers.
    if let Some(message) = str::from_utf8(bytes).ok().and_then(|text| Raw::parse(text, 100).ok()) {
        let version = "/params/_meta/io.modelcontextprotocol~1protocolVersion";
        for (name, pointer) in
            [("mcp-protocol-version", version), ("mcp-method", "/method"), ("mcp-name", "/params/name")]
        {
            let value =
                message.pointer(pointer).and_then(|value| value.to_plain().parse::<axum::http::HeaderValue>().ok());
            request = value.into_iter().fold(request, |request, value| request.header(name, value));
        }
    }
    SERVER.0.block_on(async {
        let Ok(answer) = SERVER.1.clone().call(request.body(Body::from(bytes.to_vec())).unwrap()).await;
        if answer.headers().get("content-type").is_some_and(|kind| kind == "application/json") {
            let body = to_bytes(answer.into_body(), usize::MAX).await.unwrap();
            Raw::parse(str::from_utf8(&body).unwrap(), 1000).unwrap();
        }
    });
});
