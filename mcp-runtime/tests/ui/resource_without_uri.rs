#[mcp_runtime::mcp_resource]
fn f() {}

fn main() {}
