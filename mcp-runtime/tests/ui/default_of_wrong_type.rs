use mcp_runtime::mcp_tool;

#[mcp_tool]
fn f(#[arg(default = "yes")] _a: bool) {}

fn main() {
    mcp_runtime::tools![f];
}
