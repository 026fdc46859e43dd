use mcp_runtime::mcp_tool;

struct Order;

#[mcp_tool]
fn f() -> Order {
    Order
}

fn main() {
    mcp_runtime::tools![f];
}
