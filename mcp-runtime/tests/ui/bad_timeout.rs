use mcp_runtime::mcp_tool;

#[mcp_tool(timeout = "soon")]
fn f() {}

fn main() {
    mcp_runtime::tools![f];
}
