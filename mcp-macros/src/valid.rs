//! Finds the first mistake in a declaration, so that one mistake gives one error.

use quote::ToTokens;
use syn::{Error, GenericParam, LitStr, ReceiverKind, Result, Safety, Type};

use crate::ast::{Declaration, Parameter, placeholders};
use crate::attr::{self, Kind};
use crate::types;

fn refuse(tokens: impl ToTokens, message: impl std::fmt::Display) -> Result<()> {
    Err(Error::new_spanned(tokens, message))
}

fn is_name(name: &str, punctuation: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

impl Declaration<'_> {
    pub fn validate(&self, is_in_impl: bool) -> Result<()> {
        self.validate_signature(is_in_impl)?;
        self.validate_settings()?;
        for (index, parameter) in self.parameters.iter().enumerate() {
            self.validate_parameter(parameter)?;
            let is_twin = |other: &Parameter| other.name() == parameter.name() && other.attrs("cfg").next().is_none();
            if parameter.ident.is_some()
                && !parameter.settings.is_on("state")
                && self.parameters[..index].iter().any(is_twin)
            {
                refuse(parameter.pattern, format!("two arguments are called `{}`; rename one", parameter.name()))?;
            }
        }
        self.route().map_or(Ok(()), |route| self.validate_route(route))?;
        self.settings.text("uri").map_or(Ok(()), |uri| self.validate_uri(uri))
    }

    fn validate_signature(&self, is_in_impl: bool) -> Result<()> {
        let signature = &self.function.signature;
        if let Some(generic) = signature.generics.params.iter().find(|each| !matches!(each, GenericParam::Lifetime(_)))
        {
            refuse(generic, "a tool cannot be generic; annotate a function that calls this one with concrete types")?;
        }
        if let Safety::Unsafe(keyword) = &signature.safety {
            refuse(keyword, "a tool cannot be `unsafe`; annotate a safe function that calls this one")?;
        }
        let Some(receiver) = signature.receiver() else { return Ok(()) };
        match &receiver.kind {
            _ if !is_in_impl => refuse(receiver, "put `#[mcp_tools]` on the `impl` block of this method"),
            _ if self.route().is_some() => refuse(receiver, "an endpoint takes no `self`; remove it"),
            ReceiverKind::Reference(_, _, None) | ReceiverKind::Typed(..) => Ok(()),
            _ => {
                refuse(receiver, "calls run concurrently, so a tool takes `&self`; keep what changes behind a `Mutex`")
            }
        }
    }

    fn validate_settings(&self) -> Result<()> {
        let (settings, signature) = (&self.settings, &self.function.signature);
        let is_tool_name = |name: &str| is_name(name, "_-") && name.starts_with(|c: char| c.is_ascii_alphabetic());
        let rule = "a name starts with a letter and has at most 64 letters, digits, `_` or `-`";
        match settings.text("name") {
            Some(name) if !is_tool_name(&name.value()) => refuse(name, rule)?,
            None if !is_tool_name(&self.function.name()) => {
                refuse(&signature.ident, format!("{rule}; give one with `name = \"…\"`"))?
            }
            _ => {}
        }
        if let Some(second) = settings.among(&attr::METHODS).nth(1) {
            refuse(&second.key, "a tool has one route; remove this one, or declare a second function")?;
        }
        if let Some(entry) =
            settings.get("destructive").filter(|_| settings.is_on("destructive") && settings.is_on("read_only"))
        {
            refuse(&entry.key, "a tool cannot be both `read_only` and `destructive`; remove one")?;
        }
        if let Some(mode) = settings.text("task").filter(|mode| mode.value() != "required") {
            refuse(mode, "write this as `task` or `task = \"required\"`")?;
        }
        if self.kind == Kind::Resource && settings.get("uri").is_none() {
            refuse(&signature.ident, "a resource needs its URI: `#[mcp_resource(uri = \"scheme://…\")]`")?;
        }
        match (self.route(), &self.function.body, settings.first_of(attr::ENDPOINT)) {
            (Some(route), Some(_), _) => {
                refuse(route, "a function with a route is forwarded; replace its body with `;`, or remove the route")
            }
            (None, None, _) => {
                refuse(&signature.ident, "a function without a body needs a route, such as `get = \"/orders/{id}\"`")
            }
            (Some(_), _, _) if signature.asyncness.is_none() => {
                refuse(signature.fn_token, "an endpoint is called over the network; write `async fn`")
            }
            (None, _, Some(entry)) => {
                refuse(&entry.key, format!("`{}` is for a function with a route; remove it", entry.key))
            }
            _ => Ok(()),
        }
    }

    fn validate_parameter(&self, parameter: &Parameter) -> Result<()> {
        let (settings, is_endpoint) = (&parameter.settings, self.route().is_some());
        if let Some(opaque) = types::find_impl_trait(parameter.ty) {
            refuse(opaque, "`impl Trait` has no schema; annotate a function that calls this one with a concrete type")?;
        }
        if let Some(state) = settings.get("state") {
            return match (settings.0.iter().find(|entry| entry.key != "state"), parameter.ty) {
                _ if is_endpoint => {
                    refuse(&state.key, "an endpoint has no body that could use state; remove this parameter")
                }
                (Some(other), _) => refuse(&other.key, format!("state is not an argument; remove `{}`", other.key)),
                (_, Type::Reference(reference)) if reference.mutability.is_some() => {
                    refuse(reference, "state is shared between calls; take `&` and keep what changes behind a `Mutex`")
                }
                _ => Ok(()),
            };
        }
        let is_flattened = settings.is_on("flatten");
        match settings.text("rename") {
            Some(name) if !is_name(&name.value(), "_.-") => {
                refuse(name, "a name has at most 64 letters, digits, `_`, `.` or `-`")?
            }
            _ if is_endpoint && parameter.ident.is_none() => {
                refuse(parameter.pattern, "give this parameter a plain name")?
            }
            None if !is_flattened && !is_name(&parameter.name(), "_") => {
                refuse(
                    parameter.pattern,
                    "the model needs a plain ASCII name for this; give one with `#[arg(rename = \"…\")]`",
                )?;
            }
            _ => {}
        }
        if let Some(entry) = settings.first_of(attr::BINDING).filter(|_| !is_endpoint) {
            refuse(
                &entry.key,
                format!(
                    "`{}` says where an argument goes in a request, but this function has no route; remove it",
                    entry.key
                ),
            )?;
        }
        if let Some(second) = settings.among(&attr::PLACES).nth(1) {
            refuse(&second.key, "an argument goes in one place; remove this one")?;
        }
        let is_for_one = |entry: &&attr::Entry| {
            entry.code.is_some() || entry.key == "default" || entry.text.is_some() && entry.key != "style"
        };
        if let Some(entry) = settings.0.iter().find(is_for_one).filter(|_| is_flattened) {
            refuse(
                &entry.key,
                format!("a flattened struct is several arguments; say `{}` on its fields, with serde", entry.key),
            )?;
        }
        let is_token = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c))
        };
        match settings
            .among(&["header", "cookie", "mcp_header"])
            .filter_map(|entry| entry.text.as_ref())
            .find(|name| !is_token(&name.value()))
        {
            Some(name) => refuse(name, "this is not a valid name in a header; use letters, digits and `-`"),
            None => Ok(()),
        }
    }

    fn validate_route(&self, route: &LitStr) -> Result<()> {
        let text = route.value();
        if !text.starts_with('/') {
            refuse(route, "a route starts with `/`; the host belongs in `Upstream::new`")?;
        }
        validate_braces(route)?;
        let path_name = |parameter: &Parameter| match parameter.place() {
            Some(place) if place.key == "path" => place.json.as_ref().map(|json| json.trim_matches('"').to_owned()),
            Some(_) => None,
            None => Some(parameter.name()),
        };
        let is_any_flattened = self.parameters.iter().any(|parameter| parameter.settings.is_on("flatten"));
        let names = placeholders(&text);
        for name in &names {
            match self.parameters.iter().find(|parameter| path_name(parameter).as_ref() == Some(name)) {
                None if !is_any_flattened => refuse(
                    route,
                    format!("no parameter fills `{{{name}}}`; add one called `{name}`, or correct the route"),
                )?,
                Some(parameter)
                    if types::option_of(parameter.ty).is_some() && parameter.settings.get("default").is_none() =>
                {
                    refuse(parameter.ty, "a path cannot do without this value; remove the `Option`")?;
                }
                _ => {}
            }
        }
        if let Some(name) = self
            .parameters
            .iter()
            .filter_map(|each| each.settings.text("path"))
            .find(|name| !names.contains(&name.value()))
        {
            refuse(name, "the route has no placeholder of this name; add it there")?;
        }
        self.validate_body(&names)
    }

    fn validate_body(&self, placeholders: &[String]) -> Result<()> {
        let has_body = self.settings.among(&["post", "put", "patch", "query"]).next().is_some();
        let is_in_body = |parameter: &&Parameter| match parameter.place() {
            Some(place) => place.key == "body" || place.key == "form",
            None => (has_body || parameter.settings.is_on("file")) && !placeholders.contains(&parameter.name()),
        };
        let is_whole = |parameter: &&Parameter| {
            parameter.settings.is_on("body")
                && parameter.settings.text("body").is_none()
                && !parameter.settings.is_on("flatten")
        };
        let Some(whole) = self.parameters.iter().find(is_whole) else { return Ok(()) };
        match self.parameters.iter().filter(is_in_body).find(|other| !std::ptr::eq(*other, whole)) {
            Some(other) => refuse(
                other.pattern,
                format!(
                    "`{}` is the whole body already; mark this `#[arg(query)]`, or make both members with `body = \"name\"`",
                    whole.name()
                ),
            ),
            None => Ok(()),
        }
    }

    fn validate_uri(&self, uri: &LitStr) -> Result<()> {
        if !uri.value().contains(':') {
            refuse(uri, "a URI starts with a scheme, as in `docs://guide`")?;
        }
        validate_braces(uri)?;
        match placeholders(&uri.value())
            .iter()
            .find(|name| self.parameters.iter().all(|parameter| parameter.name() != **name))
        {
            Some(name) => {
                refuse(uri, format!("no parameter takes `{{{name}}}`; add one called `{name}`, or correct the URI"))
            }
            None => Ok(()),
        }
    }
}

fn validate_braces(template: &LitStr) -> Result<()> {
    let braces: String = template.value().matches(['{', '}']).collect();
    match braces.replace("{}", "").is_empty() {
        true => Ok(()),
        false => refuse(template, "a brace has no partner; write a placeholder as `{name}`"),
    }
}
