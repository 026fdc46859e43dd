//! The `rest2mcp` command.

mod demo;
mod remote;
mod source;

use clap::{CommandFactory, Parser};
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
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() {
    // Many systems start a process with room for only 1,024 files, and each connection is one.
    let _ = rlimit::increase_nofile_limit(65_536);
    exit_unless_ok(match Program::parse() {
        Program::Demo(demo) => demo.run().await,
        Program::Common(command) => command.execute(Source::load).await,
        Program::Schema => print(format!("{:#}\n", mcp_import::manifest_schema())),
        Program::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Program::command(), "rest2mcp", &mut script);
            print(script)
        }
    });
}
