use mcp_runtime::mcp_tool;

#[mcp_tool(get = "/a")]
fn f();

fn main() {
    mcp_runtime::tools![f];
}
