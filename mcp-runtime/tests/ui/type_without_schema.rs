use mcp_runtime::mcp_tool;

struct Database;

#[mcp_tool]
fn f(_database: &Database) {}

fn main() {
    mcp_runtime::tools![f];
}
