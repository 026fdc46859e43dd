//! A module of existing code, annotated. Its functions keep their signatures, so their callers do not change.
//!
//! `cargo run --example annotate -- call shipping_cost grams=1200 zone=europe`

use mcp_runtime::{Error, Server};

#[mcp_runtime::mcp_tools]
mod warehouse {
    use std::collections::BTreeMap;
    use std::time::Duration;

    use anyhow::Context as _;
    use mcp_runtime::{Context, mcp_tool};
    use schemars::JsonSchema;
    use serde::{Deserialize, Serialize};

    pub struct Inventory(pub BTreeMap<&'static str, u32>);

    #[derive(Clone, Copy, Deserialize, JsonSchema)]
    #[serde(rename_all = "lowercase")]
    pub enum Zone {
        Domestic,
        Europe,
        World,
    }

    #[derive(Serialize, JsonSchema)]
    pub struct Stock {
        pub sku: String,
        /// Pieces on the shelf.
        pub available: u32,
    }

    /// Price a parcel, in cents.
    #[mcp_tool(read_only)]
    pub fn shipping_cost(
        /// Weight in grams.
        #[schemars(range(min = 1, max = 30_000))]
        grams: u32,
        #[arg(default = "domestic")] zone: Zone,
    ) -> u32 {
        (400 + grams / 10) * (zone as u32 + 1)
    }

    /// Look up how many pieces of a product are in stock.
    #[mcp_tool(read_only, tags = ["stock"])]
    pub fn check_stock(#[arg(state)] inventory: &Inventory, context: &Context, sku: &str) -> anyhow::Result<Stock> {
        let available = *inventory.0.get(sku).with_context(|| format!("there is no product {sku}"))?;
        if available < 5 {
            context.warn("low stock");
        }
        Ok(Stock { sku: sku.into(), available })
    }

    /// Count every shelf again.
    #[mcp_tool(read_only, tags = ["stock"], timeout = "10s")]
    pub async fn recount(#[arg(state)] inventory: &Inventory, context: Context) -> String {
        for (done, sku) in (1..).zip(inventory.0.keys()) {
            tokio::time::sleep(Duration::from_millis(20)).await;
            println!("counted {sku}");
            context.progress(f64::from(done), inventory.0.len() as f64, *sku);
        }
        format!("{} pieces", inventory.0.values().sum::<u32>())
    }
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    let inventory = warehouse::Inventory([("desk", 2), ("lamp", 40)].into());
    Server::new("warehouse", "1.0.0").state(inventory).tools(warehouse::mcp_tools()).run().await
}
