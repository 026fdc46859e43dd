use mcp_runtime::mcp_tool;

#[mcp_tool]
fn f(_a: u8, #[arg(rename = "a")] _b: u8) {}

fn main() {
    mcp_runtime::tools![f];
}
