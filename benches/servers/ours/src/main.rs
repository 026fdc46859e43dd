//! The benchmark's tools on mcp-runtime, with its default settings.

mod library;
#[path = "../../shapes.rs"]
mod shapes;

use std::env;

use mcp_runtime::{File, Server, Tool, Upstream, mcp_tool, tools};
use shapes::{Line, Node};

/// Add two numbers.
#[mcp_tool]
fn add(a: i64, b: i64) -> i64 {
    a + b
}

/// Count the pieces of an order.
#[mcp_tool]
fn count(lines: Vec<Line>) -> u32 {
    lines.iter().map(|line| line.quantity).sum()
}

/// Weigh a tree.
#[mcp_tool]
fn weigh(tree: Node) -> u32 {
    tree.total()
}

/// Find orders.
#[mcp_tool]
fn find_orders(
    /// Whose orders to find.
    customer: String,
    /// Only orders in this state.
    status: Option<String>,
    /// How many to return.
    limit: Option<u32>,
) -> String {
    format!("{customer} {status:?} {limit:?}")
}

/// Fetch a document.
#[mcp_tool(get = "/data/{name}")]
async fn fetch(name: String);

/// Place an order.
#[mcp_tool(post = "/sink")]
async fn order(lines: Vec<Line>);

/// Upload a file.
#[mcp_tool(post = "/sink")]
async fn upload(#[arg(file)] file: File);

fn copy((name, description): (String, String)) -> impl Iterator<Item = Tool> {
    tools![find_orders].into_iter().map(move |mut tool| {
        (tool.name, tool.description) = (name.clone(), description.clone());
        tool
    })
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let upstream = Upstream::new(&env::var("BENCH_UPSTREAM")?)?.bearer_from_env("BENCH_TOKEN")?;
    let upstream = env::var("BENCH_CA").into_iter().fold(upstream, Upstream::ca);
    let server = Server::new("bench", "1.0.0")
        .tools(tools![add, count, weigh, find_orders])
        .tools(shapes::copies()?.into_iter().flat_map(copy))
        .forward(upstream, tools![fetch, order, upload]);
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [command, words @ ..] if command == "library" => {
            library::time(server.limits(|limits| limits.result_budget = None).start()?.client(), words).await
        }
        _ => Ok(server.run().await?),
    }
}
