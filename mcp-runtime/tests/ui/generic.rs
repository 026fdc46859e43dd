use mcp_runtime::mcp_tool;

#[mcp_tool]
fn f<T>(_a: T) {}

fn main() {
    mcp_runtime::tools![f];
}
