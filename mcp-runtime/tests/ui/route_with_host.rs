use mcp_runtime::mcp_tool;

#[mcp_tool(get = "https://shop.example/a")]
async fn f();

fn main() {
    mcp_runtime::tools![f];
}
