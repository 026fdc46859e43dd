use mcp_runtime::mcp_tool;

struct Shop;

impl Shop {
    #[mcp_tool]
    fn f(&self) {}
}

fn main() {}
