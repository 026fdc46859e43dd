use mcp_runtime::mcp_tool;

#[mcp_tool]
fn f((_x, _y): (u8, u8)) {}

fn main() {
    mcp_runtime::tools![f];
}
