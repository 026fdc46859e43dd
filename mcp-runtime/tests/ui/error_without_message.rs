use mcp_runtime::mcp_tool;

struct Oops;

#[mcp_tool]
fn f() -> Result<u8, Oops> {
    Err(Oops)
}

fn main() {
    mcp_runtime::tools![f];
}
