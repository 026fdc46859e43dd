//! Any text as a description: each tool has a bounded definition and can be called, and nothing panics.
#![no_main]

use std::sync::LazyLock;

use mcp_runtime::{Json, Server, Upstream, json};
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().start_paused(true).build().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(mut api) = mcp_import::Api::parse(text) else { return };
    for tool in &mut api.tools {
        let definition = tool.definition();
        assert!(definition.len() < 40_000 && definition.parse::<Json>().is_ok());
        // No call may leave the process.
        tool.endpoint.iter_mut().for_each(|endpoint| endpoint.server = None);
    }
    let server = Server::new("fuzz", "0").forward(Upstream::in_process(axum::Router::new()), api.tools.clone());
    let Ok(service) = server.start() else { return };
    for tool in api.tools.iter().take(4) {
        let arguments = Json::object(tool.offered().map(|argument| (argument.name.as_str(), json!("1").into())));
        let _ = RUNTIME.block_on(service.client().call(&tool.name, arguments));
    }
});
