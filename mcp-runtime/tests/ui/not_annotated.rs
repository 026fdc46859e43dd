use mcp_runtime::mcp_tool;

#[mcp_tool]
fn g() {}

#[allow(dead_code)]
fn f() {}

fn main() {
    mcp_runtime::tools![f];
}
