//! Finds what a request names, among what its caller may use.

use std::sync::Arc;

use percent_encoding::percent_decode_str;

use super::results::resource_not_found;
use super::{Revision, RpcError};
use crate::json::Object;
use crate::policy::{Entry, Registry};
use crate::text::{shorten, suggestion};
use crate::tool::{Caller, RoutePart, Tool, is_uri, route_parts};

pub(crate) fn named(
    entries: &indexmap::IndexMap<String, Arc<Entry>>,
    kind: &str,
    name: &str,
    caller: &Caller,
) -> Result<Arc<Entry>, RpcError> {
    match entries.get(name).filter(|entry| caller.is_in_group(&entry.tool)) {
        Some(entry) => check_scopes(&entry.tool, kind, name, caller).map(|()| Arc::clone(entry)),
        None => {
            let visible =
                entries.iter().filter(|(_, entry)| caller.may_use(&entry.tool)).map(|(name, _)| name.as_str());
            Err(RpcError::invalid_params(format!(
                "Unknown {kind} `{}`.{}",
                shorten(name, 100),
                suggestion(name, visible)
            )))
        }
    }
}

pub(super) fn check_scopes(tool: &Tool, kind: &str, name: &str, caller: &Caller) -> Result<(), RpcError> {
    if caller.has_scopes_of(tool) {
        return Ok(());
    }
    let scopes = tool.scopes.join(" ");
    let error = RpcError::new(-32602, 403, format!("The {kind} `{name}` needs the scopes: {scopes}"));
    Err(RpcError { scopes: Some(scopes), ..error })
}

/// The resource with this URI, or else the first whose template it fits, with the values of the placeholders.
pub(super) fn resource_at(
    registry: &Registry,
    uri: &str,
    caller: &Caller,
    revision: Revision,
) -> Result<(Arc<Entry>, Object), RpcError> {
    let fixed = registry.resources.get_key_value(uri).into_iter();
    let mut visible = fixed.chain(&registry.resources).filter(|(_, entry)| caller.is_in_group(&entry.tool));
    let found = visible.find_map(|(template, entry)| Some((Arc::clone(entry), fit(template, uri)?)));
    let (entry, values) = found.filter(|_| is_uri(uri)).ok_or_else(|| resource_not_found(uri, revision))?;
    check_scopes(&entry.tool, "resource", &entry.tool.name, caller).map(|()| (entry, values))
}

fn fit(template: &str, mut uri: &str) -> Option<Object> {
    let (mut parts, mut values) = (route_parts(template).peekable(), Object::new());
    while let Some(part) = parts.next() {
        let end = match (part, parts.peek()) {
            (RoutePart::Text(text), _) => uri.starts_with(text).then_some(text.len())?,
            (_, Some(RoutePart::Text(next))) if template.ends_with(next) || matches!(part, RoutePart::Rest(_)) => {
                uri.rfind(next)?
            }
            (_, Some(RoutePart::Text(next))) => uri.find(next)?,
            _ => uri.len(),
        };
        if let Some(name) = part.name() {
            let value = percent_decode_str(&uri[..end]).decode_utf8().ok()?;
            // A function may well join the value to a folder.
            let escapes = value.split(['/', '\\']).any(|step| step == "..") || value.starts_with(['/', '\\']);
            if value.is_empty() || escapes || (matches!(part, RoutePart::Value(_)) && uri[..end].contains('/')) {
                return None;
            }
            values.insert(name, value.into_owned());
        }
        uri = &uri[end..];
    }
    uri.is_empty().then_some(values)
}
