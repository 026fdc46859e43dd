//! Writes the function as it was, and beside it a hidden one that makes its `Tool`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, Ident, ReceiverKind, ReturnType, Type};

use crate::ast::{Declaration, Function, Parameter, documentation, named};
use crate::attr::{Entry, Kind, literal, span_of};
use crate::types;

/// The name of the hidden function. It clashes with nothing, and tells what is missing when it cannot be found.
pub fn maker_name(function: &Ident) -> Ident {
    format_ident!("__{}_annotated_with_mcp_tool", function.unraw(), span = function.span())
}

/// A variable that the user's code cannot name or shadow.
fn local(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

pub fn function(kind: Kind, settings: TokenStream, item: TokenStream) -> TokenStream {
    match syn::parse2::<Function>(item.clone()) {
        Ok(function) => items(kind, settings, &function, false),
        Err(error) => [error.into_compile_error(), item].into_iter().collect(),
    }
}

/// After a mistake, stand-ins keep the function's callers and its registration from failing too.
pub fn items(kind: Kind, settings: TokenStream, function: &Function, is_in_impl: bool) -> TokenStream {
    let declaration =
        Declaration::new(kind, settings, function).and_then(|each| each.validate(is_in_impl).map(|()| each));
    let (error, making) = match &declaration {
        Ok(declaration) => (None, declaration.making(is_in_impl)),
        Err(error) => (Some(error.to_compile_error()), quote!(::core::unreachable!())),
    };
    let itself = match (&function.body, &declaration) {
        (Some(_), _) => function.to_token_stream(),
        (None, Ok(declaration)) => client(function, Some((declaration, is_in_impl))),
        (None, Err(_)) => client(function, None),
    };
    let (conditions, visibility, maker) =
        (named(&function.attrs, "cfg"), &function.visibility, maker_name(&function.signature.ident));
    let this = local("this");
    let receiver = is_in_impl.then(|| quote!(#this: &::std::sync::Arc<Self>));
    quote! {
        #error
        #itself

        #(#conditions)*
        #[doc(hidden)]
        #[allow(dead_code, deprecated, non_snake_case, unreachable_code, unused_imports, unused_mut, unused_parens, unused_variables)]
        #[allow(clippy::all, clippy::pedantic)]
        #visibility fn #maker(#receiver) -> ::mcp_runtime::Tool {
            #making
        }
    }
}

impl Declaration<'_> {
    fn making(&self, is_in_impl: bool) -> TokenStream {
        let builder = local("builder");
        let (name, settings) = (self.function.name(), self.settings.to_json());
        let description = documentation(named(&self.function.attrs, "doc"));
        let prompt = (self.kind == Kind::Prompt).then(|| quote!(#builder.prompt();));
        let schema = self.settings.get("input_schema").and_then(|entry| entry.code.as_ref());
        let schema = schema.map(|code| quote!(#builder.input_schema(::mcp_runtime::__private::to_json(&#code));));
        let parameters = self
            .parameters
            .iter()
            .enumerate()
            .map(|(index, parameter)| parameter.declare(index, self.route().is_some()));
        let ending = match self.route() {
            Some(_) => {
                let reply = reply_type(self.function).map(|ty| quote_spanned!(span_of(ty)=> #builder.reply::<#ty>();));
                quote!(#reply #builder.finish())
            }
            None => self.calling(is_in_impl),
        };
        quote! {
            use ::mcp_runtime::__private::choices::*;
            let mut #builder = ::mcp_runtime::__private::Builder::new(#name, #description, #settings);
            #prompt
            #schema
            #(#parameters)*
            #ending
        }
    }

    fn calling(&self, is_in_impl: bool) -> TokenStream {
        let (builder, call, this, value) = (local("builder"), local("call"), local("this"), local("value"));
        let signature = &self.function.signature;
        let (mut reads, mut checks, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
        arguments.extend(signature.receiver().map(|receiver| match &receiver.kind {
            ReceiverKind::Typed(_, ty) if types::reference_of(ty).is_none() => quote!(#this),
            _ => quote!(&#this),
        }));
        for (index, parameter) in self.parameters.iter().enumerate() {
            let (slot, variable) = (local(&format!("slot{index}")), local(&format!("argument{index}")));
            let conditions: TokenStream = parameter.attrs("cfg").map(ToTokens::to_token_stream).collect();
            let take = if parameter.is_nested_option() { quote!(take_nested) } else { quote!(take) };
            let lent = match (parameter.settings.is_on("state"), types::reference_of(parameter.ty)) {
                (true, Some(_)) => quote!(&*#variable),
                (true, None) => quote_spanned!(span_of(parameter.ty)=> ::core::clone::Clone::clone(&*#variable)),
                (false, _) => types::lend(parameter.ty, quote!(#variable)),
            };
            reads.push(quote!(#conditions let #variable = #slot.#take(#call);));
            checks.push(quote!(#conditions let mut #variable = #variable?;));
            arguments.push(quote!(#conditions (#lent)));
        }

        let name = &signature.ident;
        let (target, share) = match is_in_impl {
            true => (quote!(Self::#name), Some(quote!(let #this = ::std::sync::Arc::clone(&#this);))),
            false => (quote!(#name), None),
        };
        let returned = if let ReturnType::Type(_, ty) = &signature.output { Some(&**ty) } else { None };
        let span = returned.map_or(name.span(), span_of).resolved_at(Span::mixed_site());
        let probe = quote_spanned!(span=> ::mcp_runtime::__private::Probe);
        let schema = returned.filter(|ty| types::find_impl_trait(ty).is_none() && !matches!(ty, Type::Never(_))).map(|ty| {
            let ty = types::without_lifetimes(ty);
            quote!(#builder.returns((&&&(&&&#probe::<#ty>::NEW).mcp_outcome().success(#probe::<#ty>::NEW)).mcp_schema());)
        });
        let wait = signature.asyncness.map(|_| quote!(.await));
        let spanned = Ident::new(&value.to_string(), span);
        let conversion = quote_spanned! {span=>
            let #spanned = (&&&#probe::of(&#spanned)).mcp_outcome().split(#spanned)?;
            (&&#probe::of(&#spanned)).mcp_value().output(#spanned)
        };
        // A `match` keeps what was lent alive for a result that borrows from it.
        let run = quote!(let #value = match #target(#(#arguments),*) #wait { #value => { #conversion } }; #value);
        let (method, job) = match signature.asyncness {
            Some(_) => (quote!(asynchronous), quote!(::std::boxed::Box::pin(async move { #run }))),
            None => (quote!(blocking), quote!(::std::boxed::Box::new(move || { #run }))),
        };
        quote! {
            #schema
            #share
            #builder.#method(move |#call| {
                #(#reads)*
                #(#checks)*
                #share
                ::core::option::Option::Some(#job)
            })
        }
    }
}

impl Parameter<'_> {
    fn is_nested_option(&self) -> bool {
        types::option_of(self.ty).and_then(types::option_of).is_some()
    }

    fn declare(&self, index: usize, is_forwarded: bool) -> TokenStream {
        let (builder, slot) = (local("builder"), local(&format!("slot{index}")));
        let conditions = self.attrs("cfg");
        if self.settings.is_on("state") {
            let ty =
                types::without_lifetimes(types::reference_of(self.ty).map_or(self.ty, |reference| &reference.elem));
            return quote!(#(#conditions)* let #slot = #builder.state::<#ty>(););
        }
        let (ty, name, settings) = (types::owned(self.ty), self.name(), self.settings.to_json());
        let description = documentation(self.attrs("doc"));
        let reader = match is_forwarded {
            true => quote!(::mcp_runtime::__private::forwarded::<#ty>()),
            false => quote!(::mcp_runtime::__private::parameter::<#ty>()),
        };
        let making = match self.settings.is_on("flatten") {
            true => quote!(#builder.flattened(#reader, #name, #settings)),
            false => quote!(#builder.parameter(#reader, #name, #description, #settings)),
        };
        let constraints: Vec<_> = self.attrs("schemars").collect();
        let constrain = (!constraints.is_empty()).then(|| {
            quote! {
                #[derive(::mcp_runtime::schemars::JsonSchema)]
                #[schemars(crate = "::mcp_runtime::schemars")]
                struct __McpConstrained { #(#constraints)* value: #ty }
                #builder.constrain(<__McpConstrained as ::mcp_runtime::schemars::JsonSchema>::json_schema);
            }
        });
        let default = self
            .settings
            .get("default")
            .map(|entry| self.value_of(entry, &ty))
            .map(|value| quote!(#builder.default(#value);));
        let pin = self
            .settings
            .get("value")
            .map(|entry| self.value_of(entry, &ty))
            .map(|value| quote!(#builder.pin(#value);));
        let completer = self
            .settings
            .get("complete")
            .and_then(|entry| entry.code.as_ref())
            .map(|code| quote!(#builder.completer(#code);));
        let nested = self.is_nested_option().then(|| quote!(#builder.null_clears();));
        quote! {
            #(#conditions)*
            let #slot = {
                let #slot = #making;
                #constrain #default #pin #completer #nested
                #slot
            };
        }
    }

    /// A literal is taken as JSON, so that `"fast"` serves for a `String` or an enum, and `5` for an `Option`.
    fn value_of(&self, entry: &Entry, ty: &Type) -> TokenStream {
        let to_json = quote!(::mcp_runtime::__private::to_json);
        match (&entry.code, entry.code.as_ref().and_then(literal)) {
            (Some(code), _) if types::is_primitive(ty) => quote!(#to_json::<#ty>(&(#code))),
            (_, Some(json)) => quote!(::core::primitive::str::parse(#json)),
            (Some(Expr::Path(none)), _) if none.path.is_ident("None") => quote!(::core::primitive::str::parse("null")),
            (Some(code), _) => quote_spanned!(span_of(code)=> #to_json(&(#code))),
            (None, _) => quote_spanned!(entry.key.span()=> #to_json::<#ty>(&::core::default::Default::default())),
        }
    }
}

fn reply_type(function: &Function) -> Option<&Type> {
    match &function.signature.output {
        ReturnType::Type(_, ty) if !types::is_unit(ty) => Some(ty),
        _ => None,
    }
}

/// A function without a body becomes a client function that takes the upstream first.
fn client(function: &Function, declared: Option<(&Declaration, bool)>) -> TokenStream {
    let Function { attrs, visibility, signature, .. } = function;
    let (name, generics, inputs) = (
        &signature.ident,
        &signature.generics,
        signature.inputs.iter().filter(|input| matches!(input, syn::FnArg::Typed(_))),
    );
    let (upstream, call) = (local("upstream"), local("call"));
    let reply = reply_type(function);
    let returned = reply.map_or(quote!(::mcp_runtime::Output), ToTokens::to_token_stream);
    let body = match declared {
        None => quote!(::core::unreachable!()),
        Some((_, true)) => {
            quote_spanned!(name.span()=> ::core::compile_error!("declare an endpoint outside the `impl` block"))
        }
        Some((declaration, false)) => {
            let maker = maker_name(name);
            let arguments = declaration.parameters.iter().map(|parameter| {
                let (conditions, ident, name) = (parameter.attrs("cfg"), parameter.ident, parameter.name());
                let value = quote!((&&::mcp_runtime::__private::Probe::of(&#ident)).mcp_json(&#ident));
                match (parameter.settings.is_on("flatten"), parameter.is_nested_option()) {
                    (true, _) => quote!(#(#conditions)* #call.members(#value)?;),
                    (_, true) => quote!(#(#conditions)* #call.argument(#name, #value, #ident.is_some())?;),
                    _ => quote!(#(#conditions)* #call.argument(#name, #value, false)?;),
                }
            });
            let send = if reply.is_some() {
                quote!(#call.typed(#upstream).await)
            } else {
                quote!(#call.untyped(#upstream).await)
            };
            quote! {
                use ::mcp_runtime::__private::choices::*;
                static __MCP_DECLARED: ::mcp_runtime::__private::Declared = ::mcp_runtime::__private::Declared::new(#maker);
                let mut #call = __MCP_DECLARED.call();
                #(#arguments)*
                #send
            }
        }
    };
    quote! {
        #(#attrs)*
        #[allow(dead_code, unused_imports, unused_mut, unused_variables, clippy::too_many_arguments)]
        #visibility async fn #name #generics(#upstream: &::mcp_runtime::Upstream, #(#inputs),*)
            -> ::core::result::Result<#returned, ::mcp_runtime::ToolError>
        {
            #body
        }
    }
}
