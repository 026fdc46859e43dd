//! The benchmark's tools on rmcp, set up for speed: stateless, JSON replies, one router, one list, one client.
//!
//! Serves HTTP at the address given as its argument, or stdio without one.

mod jwt;
#[path = "../../shapes.rs"]
mod shapes;
mod tools;

use std::sync::Arc;
use std::{env, fs};

use axum::serve::ListenerExt;
use rmcp::ServiceExt;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tools::Bench;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let bench = Bench::new(client()?, env::var("BENCH_UPSTREAM")?, shapes::copies()?);
    let Some(address) = env::args().nth(1) else {
        bench.serve(rmcp::transport::io::stdio_pipes()).await?.waiting().await?;
        return Ok(());
    };
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_sse_keep_alive(None);
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(bench.clone()), sessions, config);
    let mut router = axum::Router::new().route_service("/mcp", service);
    if let Ok(keys) = env::var("BENCH_KEYS") {
        router = jwt::guard(router, &keys)?;
    }
    let listener = tokio::net::TcpListener::bind(address).await?.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, router).await?)
}

fn client() -> anyhow::Result<reqwest::Client> {
    let bearer = format!("Bearer {}", env::var("BENCH_TOKEN")?).parse()?;
    let roots = env::var("BENCH_CA").map_or(Ok(Vec::new()), fs::read)?;
    Ok(reqwest::Client::builder()
        .default_headers([(reqwest::header::AUTHORIZATION, bearer)].into_iter().collect())
        .tls_certs_only(reqwest::Certificate::from_pem_bundle(&roots)?)
        .no_proxy()
        .build()?)
}
