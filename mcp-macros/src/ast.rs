//! An annotated function, as far as the macros care. Its body stays unparsed.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Expr, FnArg, Ident, LitStr, Meta, Pat, Result, Signature, Token, Type, Visibility};

use crate::attr::{self, Entries, Kind};

pub struct Function {
    pub attrs: Vec<Attribute>,
    pub visibility: Visibility,
    /// Without the attributes on its parameters that only the macros know.
    pub signature: Signature,
    /// `None` if it ends in `;`.
    pub body: Option<TokenTree>,
    parameter_attrs: Vec<Vec<Attribute>>,
}

pub struct Declaration<'a> {
    pub kind: Kind,
    pub function: &'a Function,
    pub settings: Entries,
    pub parameters: Vec<Parameter<'a>>,
}

pub struct Parameter<'a> {
    pub pattern: &'a Pat,
    /// `None` for a pattern that is not a plain name.
    pub ident: Option<&'a Ident>,
    pub ty: &'a Type,
    pub settings: Entries,
    attrs: &'a [Attribute],
}

impl Parse for Function {
    fn parse(input: ParseStream) -> Result<Self> {
        let (attrs, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let mut signature: Signature = input.parse().map_err(|error| {
            syn::Error::new(
                error.span(),
                "this attribute goes on a function; for an `impl` or a `mod`, use `#[mcp_tools]`",
            )
        })?;
        let body = match input.parse::<Option<Token![;]>>()? {
            Some(_) => None,
            None => Some(input.parse::<TokenTree>()?)
                .filter(|body| matches!(body, TokenTree::Group(group) if group.delimiter() != Delimiter::Bracket)),
        };
        let mut parameter_attrs = Vec::new();
        for input in &mut signature.inputs {
            if let FnArg::Typed(typed) = input {
                parameter_attrs.push(typed.attrs.clone());
                typed.attrs.retain(|attr| !["arg", "doc", "schemars"].iter().any(|name| attr.path().is_ident(name)));
            }
        }
        Ok(Self { attrs, visibility, signature, body, parameter_attrs })
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { attrs, visibility, signature, body, .. } = self;
        tokens.extend(quote!(#(#attrs)* #visibility #signature #body));
    }
}

impl Function {
    pub fn name(&self) -> String {
        self.signature.ident.unraw().to_string()
    }
}

impl<'a> Declaration<'a> {
    pub fn new(kind: Kind, tokens: TokenStream, function: &'a Function) -> Result<Self> {
        let mut settings = Entries::default();
        let known: &[attr::Keys] = match kind {
            Kind::Tool => &[attr::FUNCTION, attr::ROUTES, attr::ENDPOINT],
            Kind::Resource => &[attr::RESOURCE, attr::FUNCTION, &attr::ROUTES[..1], attr::ENDPOINT],
            Kind::Prompt => &[attr::FUNCTION],
        };
        settings.read(tokens, known)?;
        let typed = function
            .signature
            .inputs
            .iter()
            .filter_map(|input| if let FnArg::Typed(typed) = input { Some(typed) } else { None });
        let mut parameters = Vec::new();
        for (typed, attrs) in typed.zip(&function.parameter_attrs) {
            let mut settings = Entries::default();
            for attr in named(attrs, "arg") {
                settings.read(attr.meta.require_list()?.tokens.clone(), &[attr::ARGUMENT, attr::BINDING])?;
            }
            let ident = if let Pat::Ident(pattern) = &*typed.pat { Some(&pattern.ident) } else { None };
            parameters.push(Parameter { pattern: &typed.pat, ident, ty: &typed.ty, settings, attrs });
        }
        let mut declaration = Self { kind, function, settings, parameters };
        declaration.keep_renamed_in_path();
        Ok(declaration)
    }

    pub fn route(&self) -> Option<&LitStr> {
        self.settings.among(&attr::METHODS).next()?.text.as_ref()
    }

    /// A route may name a parameter as Rust does, although the model knows it by another name.
    fn keep_renamed_in_path(&mut self) {
        let placeholders = self.route().map(|route| placeholders(&route.value())).unwrap_or_default();
        for parameter in &mut self.parameters {
            let own_name =
                parameter.ident.map(|ident| ident.unraw().to_string()).filter(|name| placeholders.contains(name));
            if let Some(name) = own_name.filter(|name| *name != parameter.name() && parameter.place().is_none()) {
                parameter.settings.set_text("path", &name);
            }
        }
    }
}

impl Parameter<'_> {
    /// The name that the model uses. A leading underscore only tells the compiler that it is unused.
    pub fn name(&self) -> String {
        let own = || self.ident.map(|ident| ident.unraw().to_string().trim_start_matches('_').to_owned());
        self.settings.text("rename").map(LitStr::value).or_else(own).unwrap_or_default()
    }

    pub fn place(&self) -> Option<&attr::Entry> {
        self.settings.among(&attr::PLACES).next()
    }

    pub fn attrs<'b>(&'b self, name: &'b str) -> impl Iterator<Item = &'b Attribute> {
        named(self.attrs, name)
    }
}

pub fn named<'a>(attrs: &'a [Attribute], name: &'a str) -> impl Iterator<Item = &'a Attribute> {
    attrs.iter().filter(move |attr| attr.path().is_ident(name))
}

/// An expression for the text of doc comments, which may themselves be macro calls.
pub fn documentation<'a>(docs: impl Iterator<Item = &'a Attribute>) -> TokenStream {
    let lines: Vec<&Expr> =
        docs.filter_map(|attr| if let Meta::NameValue(doc) = &attr.meta { Some(&doc.value) } else { None }).collect();
    quote!(::core::concat!(#(#lines, "\n"),*))
}

pub fn placeholders(route: &str) -> Vec<String> {
    let names = route.split('{').skip(1).filter_map(|rest| rest.split_once('}'));
    names.map(|(name, _)| name.trim_start_matches(['*', '+']).to_owned()).collect()
}
