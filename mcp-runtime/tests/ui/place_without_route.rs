use mcp_runtime::mcp_tool;

#[mcp_tool]
fn f(#[arg(header = "X-A")] _a: u8) {}

fn main() {
    mcp_runtime::tools![f];
}
