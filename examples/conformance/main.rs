//! The fixed tools, resources and prompts that the official conformance suite calls, on the public API alone.
//!
//! `cargo run --example conformance -- serve --http 8080`

mod asking;
mod content;
mod tasks;

use std::sync::atomic::{AtomicU32, Ordering};

use mcp_runtime::tool::Kind;
use mcp_runtime::{Error, Live, Output, Server, Tool, mcp_tool, tools};

/// Add a tool, which changes the list.
#[mcp_tool]
fn test_trigger_tool_change(#[arg(state)] live: &Live) -> Result<(), Error> {
    add(live, Kind::Tool)
}

/// Add a prompt, which changes the list.
#[mcp_tool]
fn test_trigger_prompt_change(#[arg(state)] live: &Live) -> Result<(), Error> {
    add(live, Kind::Prompt)
}

fn add(live: &Live, kind: Kind) -> Result<(), Error> {
    static ADDED: AtomicU32 = AtomicU32::new(0);
    let mut added = Tool::new(format!("added_{}", ADDED.fetch_add(1, Ordering::Relaxed)), "Added while running.");
    added.kind = kind;
    live.add([added.handled_by(async |_, _| Ok(Output::from("Here.")))])
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    let server = Server::new("conformance", "1.0.0").tools(content::all()).tools(asking::all()).tools(tasks::all());
    let live = server.live();
    server.state(live).tools(tools![test_trigger_tool_change, test_trigger_prompt_change]).run().await
}
