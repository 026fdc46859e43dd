use mcp_runtime::mcp_tool;

#[mcp_tool]
fn f(#[arg(rename = "ids[]")] _ids: Vec<u8>) {}

fn main() {
    mcp_runtime::tools![f];
}
