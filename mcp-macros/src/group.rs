//! Registration: `tools![…]`, and `#[mcp_tools]` on an `impl` or a `mod`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, ExprPath, ImplItem, Item, ItemImpl, ItemMod, Meta, Result, Token};

use crate::ast::{Function, named};
use crate::attr::Kind;
use crate::expand::{self, maker_name};

pub fn list(tokens: TokenStream) -> TokenStream {
    let paths = match Punctuated::<ExprPath, Token![,]>::parse_terminated.parse2(tokens) {
        Ok(paths) => paths,
        Err(error) => {
            return Error::new(error.span(), "list annotated functions by their paths: `tools![a, module::b]`")
                .into_compile_error();
        }
    };
    let calls = paths.into_iter().map(|ExprPath { attrs, mut path, .. }| {
        if let Some(last) = path.segments.last_mut() {
            last.ident = maker_name(&last.ident);
        }
        quote!(#(#attrs)* #path())
    });
    quote!(::std::vec::Vec::<::mcp_runtime::Tool>::from([#(#calls),*]))
}

pub fn container(settings: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = syn::parse2(item.clone()).and_then(|item| match item {
        Item::Impl(block) => of_impl(block),
        Item::Mod(module) => of_module(module),
        other => Err(Error::new_spanned(
            other,
            "`#[mcp_tools]` goes on an `impl` or a `mod`; for one function, use `#[mcp_tool]`",
        )),
    });
    let misuse = (!settings.is_empty())
        .then(|| Error::new_spanned(settings, "`#[mcp_tools]` takes no settings; put them on each function"));
    let misuse = misuse.map(Error::into_compile_error);
    match expanded {
        Ok(expanded) => quote!(#misuse #expanded),
        Err(error) => [error.into_compile_error(), item].into_iter().collect(),
    }
}

fn kind_of(attr: &Attribute) -> Option<Kind> {
    Kind::of_attribute(&attr.path().segments.last()?.ident)
}

/// The function, and the position of its attribute, if `item` is an annotated function.
fn annotated(item: &impl ToTokens) -> Option<(Function, usize, Kind)> {
    let function: Function = syn::parse2(item.to_token_stream()).ok()?;
    let (position, kind) =
        function.attrs.iter().enumerate().find_map(|(position, attr)| Some((position, kind_of(attr)?)))?;
    Some((function, position, kind))
}

fn of_impl(mut block: ItemImpl) -> Result<TokenStream> {
    if let Some((name, _)) = &block.trait_ {
        return Err(Error::new_spanned(
            name,
            "`#[mcp_tools]` goes on a type's own `impl`; add one whose methods call these",
        ));
    }
    let (mut calls, mut uses) = (Vec::new(), Vec::new());
    for item in &mut block.items {
        let Some((mut function, position, kind)) = annotated(item) else { continue };
        let attr = function.attrs.remove(position);
        let settings = if let Meta::List(list) = &attr.meta { list.tokens.clone() } else { TokenStream::new() };
        let (conditions, maker, path) =
            (named(&function.attrs, "cfg"), maker_name(&function.signature.ident), attr.path());
        calls.push(quote!(#(#conditions)* Self::#maker(&this)));
        // The attribute is consumed here, so its import would count as unused.
        uses.push(quote!(#[allow(unused_imports)] use #path as _;));
        *item = ImplItem::Verbatim(expand::items(kind, settings, &function, true));
    }
    block.items.push(ImplItem::Verbatim(quote! {
        /// The annotated methods as tools, all working on `this`.
        pub fn mcp_tools(this: impl ::core::convert::Into<::std::sync::Arc<Self>>) -> ::std::vec::Vec<::mcp_runtime::Tool> {
            #(#uses)*
            #[allow(unused_variables)]
            let this: ::std::sync::Arc<Self> = this.into();
            ::std::vec::Vec::from([#(#calls),*])
        }
    }));
    Ok(block.into_token_stream())
}

fn of_module(mut module: ItemMod) -> Result<TokenStream> {
    let Some((_, items)) = &mut module.content else {
        return Err(Error::new_spanned(
            module,
            "a macro cannot read another file; list its functions with `tools![…]`",
        ));
    };
    let calls = items.iter().filter_map(annotated).map(|(function, ..)| {
        let (conditions, maker) = (named(&function.attrs, "cfg"), maker_name(&function.signature.ident));
        quote!(#(#conditions)* #maker())
    });
    let list = quote! {
        /// The annotated functions of this module as tools.
        pub fn mcp_tools() -> ::std::vec::Vec<::mcp_runtime::Tool> {
            ::std::vec::Vec::from([#(#calls),*])
        }
    };
    items.push(Item::Verbatim(list));
    Ok(module.into_token_stream())
}
