use mcp_runtime::mcp_tool;

#[mcp_tool(readonly)]
fn f() {}

fn main() {
    mcp_runtime::tools![f];
}
