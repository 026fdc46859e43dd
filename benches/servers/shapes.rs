//! The argument types and the list of extra tools that both Rust servers share.

use std::{env, fs, io};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Line {
    pub sku: String,
    pub quantity: u32,
    pub price: f64,
    pub tags: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Node {
    pub weight: u32,
    pub children: Vec<Node>,
}

impl Node {
    pub fn total(&self) -> u32 {
        self.weight + self.children.iter().map(Self::total).sum::<u32>()
    }
}

/// The name and description of each copy of `find_orders`, from the tab-separated file `BENCH_TOOLS`.
pub fn copies() -> io::Result<Vec<(String, String)>> {
    let table = env::var("BENCH_TOOLS").map_or(Ok(String::new()), fs::read_to_string)?;
    Ok(table.lines().filter_map(|line| line.split_once('\t')).map(|(name, text)| (name.into(), text.into())).collect())
}
