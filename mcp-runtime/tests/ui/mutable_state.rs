use mcp_runtime::mcp_tool;

#[mcp_tool]
fn f(#[arg(state)] _a: &mut u8) {}

fn main() {
    mcp_runtime::tools![f];
}
