//! Any reply of an upstream: the result is JSON, has no credential in it, and nothing panics.
//!
//! The input's first four lines are `Content-Type`, `Link`, `_fields` and the tool's name. The rest is the body.
#![no_main]

use std::sync::{LazyLock, Mutex};

use axum::http::{HeaderMap, HeaderValue};
use mcp_runtime::{Client, Json, Server, Upstream, json, mcp_tool, tools};
use tokio::runtime::{Builder, Runtime};

#[mcp_tool(get = "/")]
async fn plain(page: Option<u32>);

#[mcp_tool(get = "/", envelope(ok("/code" = 0), data = "/data", error = "/msg"))]
async fn wrapped();

#[mcp_tool(get = "/", paging(cursor = "after", next = "/next", items = "/items", total = "/total", collect = 3))]
async fn paged(after: Option<String>);

static REPLY: Mutex<Option<(HeaderMap, Vec<u8>)>> = Mutex::new(None);
static SERVER: LazyLock<(Runtime, Client)> = LazyLock::new(|| {
    let router = axum::Router::new().fallback(async || REPLY.lock().unwrap().clone().unwrap());
    let upstream = Upstream::in_process(router).header("X-Key", "the/credential-0001").unwrap();
    let server = Server::new("fuzz", "0").limits(|limits| limits.result_budget = Some(600));
    let client = server.forward(upstream, tools![plain, wrapped, paged]).start().unwrap().client();
    (Builder::new_current_thread().enable_time().start_paused(true).build().unwrap(), client)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [kind, link, fields, tool, body] = bytes.splitn(5, |byte| *byte == b'\n').collect::<Vec<_>>()[..] else {
        return;
    };
    let headers = [("content-type", kind), ("link", link)]
        .map(|(name, value)| Some((name.parse().ok()?, HeaderValue::from_bytes(value).ok()?)));
    *REPLY.lock().unwrap() = Some((headers.into_iter().flatten().collect(), body.into()));
    SERVER.0.block_on(async {
        let arguments = json!({"_fields": [String::from_utf8_lossy(fields)]});
        let Ok(result) = SERVER.1.call(&String::from_utf8_lossy(tool), &arguments).await else { return };
        let text = result.text();
        assert!(!text.contains("panicked: ") || bytes.windows(8).any(|word| word == b"panicked"), "{text}");
        if let Some(Json::String(handle)) = result.structured()["_truncated"].get("handle") {
            let rest = json!({"handle": handle, "offset": result.structured()["_truncated"]["offset"].to_value()});
            SERVER.1.call("read_result", rest).await.unwrap();
        }
        if !result.structured().is_null() {
            mcp_runtime::json::Raw::parse(&result.json["content"].items()[0]["text"].to_plain(), usize::MAX).unwrap();
            assert!(!result.structured()["result"].to_string().contains("the/credential-0001"));
        }
    });
});
