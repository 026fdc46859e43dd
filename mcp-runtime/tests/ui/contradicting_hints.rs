use mcp_runtime::mcp_tool;

#[mcp_tool(read_only, destructive)]
fn f() {}

fn main() {
    mcp_runtime::tools![f];
}
