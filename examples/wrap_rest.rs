//! Declares the endpoints of a REST API, and combines two of them in one tool.
//!
//! `cargo run --example wrap_rest -- call cancel_order id=7 reason=late --dry-run`

use mcp_runtime::{Error, Server, ToolError, Upstream, mcp_tool, tools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Only these fields of the reply reach the model.
#[derive(Deserialize, Serialize, JsonSchema)]
struct Order {
    id: u64,
    status: String,
    note: Option<String>,
}

/// Fetch one order.
#[mcp_tool(get = "/orders/{id}")]
async fn get_order(id: u64, #[arg(header = "X-Tenant")] tenant: Option<&str>) -> Order;

/// Change an order. What is left out stays as it is.
#[mcp_tool(patch = "/orders/{id}")]
async fn update_order(
    id: u64,
    /// Null removes the note.
    note: Option<Option<String>>,
);

/// Cancel an order.
#[mcp_tool(post = "/orders/{id}/cancel", destructive)]
async fn cancel_order(id: u64, reason: &str);

/// Cancel an order unless it has been shipped.
#[mcp_tool(destructive)]
async fn cancel_if_open(#[arg(state)] shop: &Upstream, id: u64) -> Result<String, ToolError> {
    let order = get_order(shop, id, None).await?;
    if order.status != "open" {
        return Ok(format!("Order {id} is {}, and stays so.", order.status));
    }
    cancel_order(shop, id, "no longer wanted").await?;
    Ok(format!("Order {id} is cancelled."))
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    let shop = Upstream::new("https://shop.example/api/v2")?.bearer_from_env("SHOP_TOKEN")?;
    Server::new("shop", "1.0.0")
        .forward(shop, tools![get_order, update_order, cancel_order, cancel_if_open])
        .run()
        .await
}
