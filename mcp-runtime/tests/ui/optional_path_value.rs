use mcp_runtime::mcp_tool;

#[mcp_tool(get = "/a/{id}")]
async fn f(id: Option<u8>);

fn main() {
    mcp_runtime::tools![f];
}
