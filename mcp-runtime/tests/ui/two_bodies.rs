use mcp_runtime::mcp_tool;

#[mcp_tool(post = "/a")]
async fn f(#[arg(body)] a: Vec<u8>, b: u8);

fn main() {
    mcp_runtime::tools![f];
}
