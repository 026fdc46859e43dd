use mcp_runtime::mcp_tool;

#[mcp_tool]
async fn f();

fn main() {
    mcp_runtime::tools![f];
}
