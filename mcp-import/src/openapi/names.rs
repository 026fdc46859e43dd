//! Names that every host takes, for tools and for arguments.

use std::collections::HashMap;

use mcp_runtime::tool::{BUILT_IN_NAMES, fit_name, is_argument_name, is_tool_name, short_hash};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::operation::Operation;

pub fn without_accents(text: &str) -> String {
    text.nfd().filter(|character| !is_combining_mark(*character)).collect()
}

/// The runs of `text` that are made of ASCII letters, digits and `kept`, joined by `_`.
fn cleaned(text: &str, kept: &str) -> String {
    without_accents(text)
        .split(|c: char| !c.is_ascii_alphanumeric() && !kept.contains(c))
        .filter(|run| !run.is_empty())
        .collect::<Vec<_>>()
        .join("_")
}

fn of_route(operation: &Operation<'_>) -> String {
    cleaned(&format!("{} {}", operation.endpoint.method.as_str().to_lowercase(), operation.key), "")
}

/// `None` if too little of it would be left to mean anything.
fn of_id(id: &str) -> Option<String> {
    if is_tool_name(id) {
        return Some(id.into());
    }
    let (name, letters) = (cleaned(id, "_-"), id.chars().filter(|c| c.is_alphabetic()).count());
    let name = name.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
    (2 * name.chars().filter(char::is_ascii_alphabetic).count() > letters).then(|| name.into())
}

/// All that would share a name get a suffix, so that a name never passes from one operation to another.
pub(super) fn of_tools(operations: &[Operation<'_>]) -> Vec<String> {
    let own = |operation: &Operation| operation.id.as_deref().and_then(of_id);
    let mut names: Vec<String> =
        operations.iter().map(|operation| fit_name(own(operation).unwrap_or_else(|| of_route(operation)))).collect();
    for round in 0..3 {
        let mut counts: HashMap<String, usize> = BUILT_IN_NAMES.iter().map(|name| ((*name).to_owned(), 1)).collect();
        names.iter().for_each(|name| *counts.entry(name.clone()).or_default() += 1);
        for (index, (name, operation)) in
            names.iter_mut().zip(operations).enumerate().filter(|(_, (name, _))| counts[name.as_str()] > 1)
        {
            let suffix = match round {
                0 if own(operation).is_some() => of_route(operation),
                0 | 1 => short_hash(&format!("{} {}", operation.endpoint.method, operation.key)),
                _ => index.to_string(),
            };
            *name = fit_name(format!("{name}_{suffix}"));
        }
    }
    names
}

pub(super) fn of_argument(wire_name: &str) -> String {
    if is_argument_name(wire_name) {
        return wire_name.into();
    }
    let spelt = [("<=", " lte "), (">=", " gte "), ("!=", " ne "), ("<", " lt "), (">", " gt ")]
        .iter()
        .fold(wire_name.to_owned(), |name, (sign, word)| name.replace(sign, word));
    match cleaned(&spelt, "_.-") {
        name if name.contains(|c: char| c.is_ascii_alphanumeric()) => fit_name(name),
        _ => format!("arg_{}", short_hash(wire_name)),
    }
}
