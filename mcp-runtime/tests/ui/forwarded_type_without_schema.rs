use mcp_runtime::mcp_tool;

struct Filter;

#[mcp_tool(post = "/a")]
async fn f(filter: Filter);

fn main() {
    mcp_runtime::tools![f];
}
