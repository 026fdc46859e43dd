//! `rest2mcp demo`: starts a small order API, wraps it, and calls it over MCP.

mod api;

use clap::Args;
use mcp_runtime::cli::{ClientKind, FAILED, entry_for_url, listen, print, serve};
use mcp_runtime::text::with_causes;
use mcp_runtime::{Error, Json, Server, Upstream, json, mcp_tool, tools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Args)]
pub struct Demo {
    /// Keep serving on this address, for a client of your own
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Order {
    id: u64,
    customer: String,
    status: Status,
    total_cents: u64,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Open,
    Shipped,
    Cancelled,
}

/// Price a parcel, in cents.
#[mcp_tool(read_only)]
fn shipping_cost(
    /// Weight in grams.
    #[schemars(range(min = 1))]
    grams: u32,
    #[arg(default = false)] express: bool,
) -> u32 {
    (400 + grams / 10) * if express { 2 } else { 1 }
}

/// List the orders.
#[mcp_tool(get = "/orders")]
async fn list_orders(status: Option<Status>);

/// Fetch one order.
#[mcp_tool(get = "/orders/{id}")]
async fn get_order(id: u64) -> Order;

/// Cancel an order.
#[mcp_tool(post = "/orders/{id}/cancel", destructive)]
async fn cancel_order(id: u64, reason: String);

impl Demo {
    pub async fn run(self) -> Result<i32, Error> {
        let api = listen("0").await?;
        let base_url = format!("http://{}/api", api.local_addr()?);
        tokio::spawn(axum::serve(api, api::router()).into_future());
        let service = Server::new("orders", env!("CARGO_PKG_VERSION"))
            .tools(tools![shipping_cost])
            .forward(Upstream::new(&base_url)?, tools![list_orders, get_order, cancel_order])
            .start()?;

        let listener = listen(self.http.as_deref().unwrap_or("0")).await?;
        let url = format!("http://{}/mcp", listener.local_addr()?);
        if self.http.is_some() {
            print(entry_for_url(ClientKind::Claude, "orders", &url))?;
            return serve(&service, Some(listener)).await.map(|()| 0);
        }
        tokio::spawn(async move { service.serve_http(listener).await });
        print(format!("A REST API runs at {base_url}, and its MCP server at {url}.\n"))?;
        tour(&url).await
    }
}

async fn tour(url: &str) -> Result<i32, Error> {
    let discovered = request(url, "server/discover", json!({})).await?;
    print(format!("  revisions: {}\n", discovered["supportedVersions"]))?;
    for tool in request(url, "tools/list", json!({})).await?["tools"].items() {
        print(format!("  {:14} {}\n", tool["name"].to_plain(), tool["description"].to_plain()))?;
    }
    let mut status = 0;
    for (name, arguments, should_fail) in
        [("get_order", json!({"id": 2}), false), ("shipping_cost", json!({"gram": 250}), true)]
    {
        let result = request(url, "tools/call", json!({"name": name, "arguments": arguments})).await?;
        for block in result["content"].items() {
            print(format!("  {}\n", block["text"].to_plain().replace('\n', "\n  ")))?;
        }
        if result["isError"].is_true() != should_fail {
            status = FAILED;
        }
    }
    print("\nTo connect a client of your own: rest2mcp demo --http 8080\n")?;
    Ok(status)
}

/// One request of MCP 2026-07-28 over HTTP, as any client would send it.
async fn request(url: &str, method: &str, mut params: serde_json::Value) -> Result<Json, Error> {
    const REVISION: &str = "2026-07-28";
    print(format!("\n{method} {params}\n"))?;
    let failed = |error: reqwest::Error| Error::new(with_causes(&error));
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().map_err(failed)?;
    let mut post = client
        .post(url)
        .header("content-type", "application/json")
        .header("accept", "application/json, text/event-stream");
    post = post.header("mcp-protocol-version", REVISION).header("mcp-method", method);
    if let Some(name) = params["name"].as_str() {
        post = post.header("mcp-name", name);
    }
    params["_meta"] =
        json!({"io.modelcontextprotocol/protocolVersion": REVISION, "io.modelcontextprotocol/clientCapabilities": {}});
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let reply: Json = post
        .body(message.to_string())
        .send()
        .await
        .map_err(failed)?
        .text()
        .await
        .map_err(failed)?
        .parse()
        .map_err(Error::new)?;
    reply.get("result").cloned().ok_or_else(|| Error::new(&reply["error"]))
}
