//! Writes a value as XML, following the `xml` hints of its schema.

use quick_xml::escape::escape;

use crate::json::Json;
use crate::tool::schema::{Shape, Types};

pub(super) fn document(value: &Json, shape: &Shape<'_>) -> Result<String, String> {
    // A text is a document that the caller has written.
    if let Json::String(document) = value {
        return Ok(document.clone());
    }
    let mut out = String::from(r#"<?xml version="1.0" encoding="UTF-8"?>"#);
    let shape = &fitting(shape, value);
    let root = shape.name().filter(|name| is_name(name)).unwrap_or_else(|| "root".into());
    element(&mut out, &root, value, shape, true)?;
    Ok(out)
}

/// Of a union, the alternative that `value` is most likely meant as. Its hints apply.
fn fitting<'a>(shape: &Shape<'a>, value: &Json) -> Shape<'a> {
    let misfit = |branch: &Shape| {
        let members = branch.member_schemas();
        let is_wrong_tag = |(name, member): &(&str, Shape)| {
            value.get(name).zip(member.values()).is_some_and(|(given, allowed)| !allowed.contains(&given))
        };
        let missing = branch.required().iter().filter(|name| value.get(name).is_none()).count();
        let unknown = value.members().filter(|(name, _)| !members.contains_key(name)).count();
        (
            !branch.likely_types().contains(Types::of_value(value)),
            branch.members().iter().any(is_wrong_tag),
            missing + unknown,
        )
    };
    (0..4).fold(shape.clone(), |shape, _| {
        shape.branches().and_then(|all| all.into_iter().min_by_key(misfit)).unwrap_or(shape)
    })
}

fn hint<'a>(shape: &Shape<'a>, key: &str) -> Option<&'a Json> {
    shape.all("xml").find_map(|hints| hints.get(key))
}

/// OpenAPI 3.2 says with `nodeType` what earlier versions said with a flag.
fn has_role(shape: &Shape<'_>, flag: &str, node_types: &[&str]) -> bool {
    hint(shape, flag).is_some_and(Json::is_true)
        || hint(shape, "nodeType").and_then(Json::as_str).is_some_and(|kind| node_types.contains(&kind))
}

/// The keys of a map become names, and names cannot be escaped.
fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "_-.:".contains(c))
}

fn qualified(own: &str, shape: &Shape<'_>) -> Result<String, String> {
    let name = hint(shape, "name").and_then(Json::as_str).unwrap_or(own);
    let name = hint(shape, "prefix")
        .and_then(Json::as_str)
        .map_or_else(|| name.to_owned(), |prefix| format!("{prefix}:{name}"));
    if is_name(&name) { Ok(name) } else { Err(format!("`{name}` cannot be a name in XML")) }
}

fn escaped(value: &Json, is_attribute: bool) -> Result<String, String> {
    let text = value.to_plain();
    if text.contains(|c: char| (c < ' ' && !"\t\n\r".contains(c)) || matches!(c, '\u{fffe}' | '\u{ffff}')) {
        return Err("XML cannot hold control characters".into());
    }
    // A parser would turn these into plain line feeds or spaces.
    let text = escape(text).replace('\r', "&#13;");
    Ok(if is_attribute { text.replace('\n', "&#10;").replace('\t', "&#9;") } else { text })
}

fn namespace(shape: &Shape<'_>) -> Result<String, String> {
    let Some(namespace) = hint(shape, "namespace") else { return Ok(String::new()) };
    let prefix = hint(shape, "prefix").and_then(Json::as_str).map(|prefix| format!(":{prefix}"));
    Ok(format!(" xmlns{}=\"{}\"", prefix.unwrap_or_default(), escaped(namespace, true)?))
}

fn element(out: &mut String, own: &str, value: &Json, shape: &Shape<'_>, is_root: bool) -> Result<(), String> {
    let (name, unknown) = (qualified(own, shape)?, shape.beside(&Json::Null));
    let (mut attributes, mut content) = (vec![namespace(shape)?], String::new());
    match value {
        Json::Null => {
            attributes.push(r#" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true""#.into())
        }
        Json::Array(items) => {
            let is_wrapped = is_root || has_role(shape, "wrapped", &["element"]);
            let item_shape = shape.child("items").unwrap_or(unknown);
            let item_name = if is_root { item_shape.name().unwrap_or_else(|| "item".into()) } else { name.clone() };
            let item_name = if is_wrapped { &item_name } else { own };
            items
                .iter()
                .try_for_each(|item| element(&mut content, item_name, item, &fitting(&item_shape, item), false))?;
            if !is_wrapped {
                out.push_str(&content);
                return Ok(());
            }
        }
        Json::Object(object) => {
            // Order counts in XML, so the schema's goes before the caller's.
            let mut members = shape.members();
            let described = shape.member_schemas();
            members.extend(
                object.iter().filter(|(key, _)| !described.contains_key(key)).map(|(key, _)| (key, unknown.clone())),
            );
            for (key, member_shape) in members {
                let Some(member) = object.get(key) else { continue };
                let member_shape = fitting(&member_shape, member);
                let is_text = has_role(&member_shape, "x-text", &["text", "cdata"]);
                let is_attribute = has_role(&member_shape, "attribute", &["attribute"]);
                if member.is_null() && (is_text || is_attribute) {
                    continue;
                } else if is_attribute {
                    let declaration = namespace(&member_shape)?;
                    attributes.extend(Some(declaration).filter(|declaration| !attributes.contains(declaration)));
                    attributes.push(format!(" {}=\"{}\"", qualified(key, &member_shape)?, escaped(member, true)?));
                } else if is_text {
                    content += &escaped(member, false)?;
                } else {
                    element(&mut content, key, member, &member_shape, false)?;
                }
            }
        }
        _ => content = escaped(value, false)?,
    }
    out.push_str(&format!("<{name}{}>{content}</{name}>", attributes.concat()));
    Ok(())
}
