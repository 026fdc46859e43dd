use mcp_runtime::mcp_tool;

struct Shop;

#[mcp_runtime::mcp_tools]
impl Shop {
    #[mcp_tool]
    fn f(&mut self) {}
}

fn main() {}
