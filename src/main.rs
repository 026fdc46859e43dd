//! The `rest2mcp` command.

mod demo;
mod source;

use clap::Parser;
use mcp_runtime::cli::{Command, exit_unless_ok, print};
use source::Source;

/// Serve REST APIs to AI agents over the Model Context Protocol.
#[derive(Parser)]
#[command(name = "rest2mcp", version)]
enum Program {
    /// Wrap a small built-in API, and show a discovery and a call
    Demo(demo::Demo),
    #[command(flatten)]
    Common(Box<Command<Source>>),
    /// Print the JSON Schema of a manifest, for editors
    Schema,
}

#[tokio::main]
async fn main() {
    exit_unless_ok(match Program::parse() {
        Program::Demo(demo) => demo.run().await,
        Program::Common(command) => command.execute(Source::load).await,
        Program::Schema => print(format!("{:#}\n", mcp_import::manifest_schema())),
    });
}
