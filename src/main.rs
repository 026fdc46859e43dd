//! The `rest2mcp` command.

mod demo;

use clap::Parser;
use mcp_runtime::cli::exit_unless_ok;

/// Serve REST APIs to AI agents over the Model Context Protocol.
#[derive(Parser)]
#[command(name = "rest2mcp", version)]
enum Program {
    /// Wrap a small built-in API, and show a discovery and a call
    Demo(demo::Demo),
}

#[tokio::main]
async fn main() {
    exit_unless_ok(match Program::parse() {
        Program::Demo(demo) => demo.run().await,
    });
}
