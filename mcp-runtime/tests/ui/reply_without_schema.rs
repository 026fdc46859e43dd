use mcp_runtime::mcp_tool;

struct Order;

#[mcp_tool(get = "/a")]
async fn f() -> Order;

fn main() {
    mcp_runtime::tools![f];
}
