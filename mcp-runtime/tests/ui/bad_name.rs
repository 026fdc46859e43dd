use mcp_runtime::mcp_tool;

#[mcp_tool(name = "get order")]
fn f() {}

fn main() {
    mcp_runtime::tools![f];
}
