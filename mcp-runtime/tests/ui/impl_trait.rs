use mcp_runtime::mcp_tool;

#[mcp_tool]
fn f(_a: impl AsRef<str>) {}

fn main() {
    mcp_runtime::tools![f];
}
