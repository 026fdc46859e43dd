use mcp_runtime::mcp_tool;

#[mcp_tool(get = "/a")]
async fn f(#[arg(query, header)] a: u8);

fn main() {
    mcp_runtime::tools![f];
}
