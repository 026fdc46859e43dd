use mcp_runtime::mcp_tool;

#[mcp_tool(get = "/orders/{id}")]
async fn f(order: u64);

fn main() {
    mcp_runtime::tools![f];
}
