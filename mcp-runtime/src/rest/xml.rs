//! Writes a value as XML, following the `xml` hints of its schema.

use quick_xml::escape::escape;

use crate::json::Json;
use crate::tool::schema::Shape;

pub(super) fn document(value: &Json, shape: &Shape<'_>) -> Result<String, String> {
    // A text is a document that the caller has written.
    if let Json::String(document) = value {
        return Ok(document.clone());
    }
    let mut out = String::from(r#"<?xml version="1.0" encoding="UTF-8"?>"#);
    let root = shape.name().filter(|name| is_name(name)).unwrap_or_else(|| "root".into());
    element(&mut out, &root, value, shape, true)?;
    Ok(out)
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
        Json::Null => return Ok(()),
        Json::Array(items) => {
            let is_wrapped = is_root || has_role(shape, "wrapped", &["element"]);
            let item_shape = shape.child("items").unwrap_or(unknown);
            let item_name = if is_root { item_shape.name().unwrap_or_else(|| "item".into()) } else { name.clone() };
            let item_name = if is_wrapped { &item_name } else { own };
            items.iter().try_for_each(|item| element(&mut content, item_name, item, &item_shape, false))?;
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
                let Some(member) = object.get(key).filter(|member| !member.is_null()) else { continue };
                if has_role(&member_shape, "attribute", &["attribute"]) {
                    let declaration = namespace(&member_shape)?;
                    attributes.extend(Some(declaration).filter(|declaration| !attributes.contains(declaration)));
                    attributes.push(format!(" {}=\"{}\"", qualified(key, &member_shape)?, escaped(member, true)?));
                } else if has_role(&member_shape, "x-text", &["text", "cdata"]) {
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
