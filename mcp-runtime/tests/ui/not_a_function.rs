use mcp_runtime::mcp_tool;

#[mcp_tool]
struct Shop;

fn main() {}
