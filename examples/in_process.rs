//! An existing axum service gains `/mcp`. Its tools call its own routes, without a socket in between.
//!
//! `cargo run --example in_process -- 127.0.0.1:8080`

use axum::extract::Path;
use axum::routing::get;
use axum::{Json, Router};
use mcp_runtime::{Error, Server, Upstream, json, mcp_tool, tools};

/// Greet someone.
#[mcp_tool(get = "/greetings/{name}")]
async fn greet(name: &str);

#[tokio::main]
async fn main() -> Result<(), Error> {
    let greeting = async |Path(name): Path<String>| Json(json!({"greeting": format!("Hello, {name}!")}));
    let app = Router::new().route("/greetings/{name}", get(greeting));

    let mcp = Server::new("greeter", "1.0.0").forward(Upstream::in_process(app.clone()), tools![greet]).start()?;
    let address = std::env::args().nth(1).unwrap_or_else(|| "127.0.0.1:8080".into());
    let listener = tokio::net::TcpListener::bind(address).await?;
    Ok(axum::serve(listener, app.merge(mcp.router())).await?)
}
