//! The attribute macros of `mcp-runtime`. Depend on that crate, which re-exports and documents them.

mod ast;
mod attr;
mod expand;
mod group;
mod types;
mod valid;

use attr::Kind;
use proc_macro::TokenStream;

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn mcp_tool(settings: TokenStream, item: TokenStream) -> TokenStream {
    expand::function(Kind::Tool, settings.into(), item.into()).into()
}

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn mcp_resource(settings: TokenStream, item: TokenStream) -> TokenStream {
    expand::function(Kind::Resource, settings.into(), item.into()).into()
}

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn mcp_prompt(settings: TokenStream, item: TokenStream) -> TokenStream {
    expand::function(Kind::Prompt, settings.into(), item.into()).into()
}

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn mcp_tools(settings: TokenStream, item: TokenStream) -> TokenStream {
    group::container(settings.into(), item.into()).into()
}

#[allow(missing_docs)]
#[proc_macro]
pub fn tools(paths: TokenStream) -> TokenStream {
    group::list(paths.into()).into()
}
