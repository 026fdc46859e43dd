use mcp_runtime::mcp_tool;

#[mcp_tool(title = "a", title = "b")]
fn f() {}

fn main() {
    mcp_runtime::tools![f];
}
