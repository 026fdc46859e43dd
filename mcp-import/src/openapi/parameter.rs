//! The parameters of an operation, each as an argument that still has its wire name.

use mcp_runtime::Json;
use mcp_runtime::rest::is_reserved_header;
use mcp_runtime::text::shorten;
use mcp_runtime::tool::{Argument, Binding, Place, Style};

use super::mend::Mender;
use super::{is_set, text};
use crate::document::Node;

/// `None` for one that is never an argument. Swagger's `body` and `formData` give the places of a body.
pub(super) fn read<'a>(node: &Node<'a>, route: &str, mender: &mut Mender<'a>) -> Result<Option<Argument>, String> {
    let source = node.value;
    let location = text(&source["in"]).unwrap_or_default().to_lowercase();
    let Some(name) =
        text(&source["name"]).or_else(|| matches!(location.as_str(), "body" | "querystring").then(|| location.clone()))
    else {
        mender.warn(node, "a parameter has no name", "It is left out.");
        return Ok(None);
    };
    let place = match location.as_str() {
        "path" => Place::Path,
        "query" => Place::Query,
        "querystring" => Place::QueryString,
        "header" if is_reserved_header(&name) => return Ok(None),
        "header" => Place::Header,
        "cookie" => Place::Cookie,
        "body" => Place::Body,
        "formdata" | "form" => Place::Member,
        "" if route.contains(&format!("{{{name}}}")) => Place::Path,
        "" => Place::Query,
        _ if is_set(&source["required"]) => {
            return Err(format!("its parameter `{name}` is `in: {location}`, which is no place in a request"));
        }
        _ => {
            mender.warn(node, format!("`in: {location}` is no place in a request"), "The parameter is left out.");
            return Ok(None);
        }
    };
    if place == Place::Header && http::HeaderName::try_from(&name).is_err() {
        mender.warn(node, format!("`{name}` cannot be the name of a header"), "The parameter is left out.");
        return Ok(None);
    }

    let content = node.get("content").members().next();
    let schema = match &content {
        Some((_, media)) => mender.documents.follow(media.clone())?.get("schema"),
        None if source.get("schema").is_some() => node.get("schema"),
        None => node.clone(),
    };
    let mut argument = Argument::new(name, mender.mend(&schema));
    let is_untyped =
        argument.schema.members().all(|(keyword, _)| matches!(keyword, "description" | "default" | "title"));
    if let (Json::Object(schema), true) =
        (&mut argument.schema, is_untyped && content.is_none() && place != Place::Body)
    {
        schema.insert("type", "string");
    }
    let deprecated = is_set(&source["deprecated"]).then(|| "Deprecated.".to_owned());
    let description: Vec<String> = deprecated.into_iter().chain(text(&source["description"])).collect();
    argument.description = Some(shorten(&description.join(" "), 1024).into_owned()).filter(|text| !text.is_empty());
    // Swagger's parameter is its own schema, and so would hold its description twice. Of a body, only the schema may be kept.
    if let (Json::Object(own), true) =
        (&mut argument.schema, std::ptr::eq(schema.value, source) && place != Place::Body)
    {
        own.remove("description");
    }
    argument.required = place == Place::Path || is_set(&source["required"]);
    argument.binding.place = Some(place);
    argument.binding.name = Some(argument.name.clone());
    argument.binding.media_type = content
        .map(|(media_type, _)| media_type.to_owned())
        .filter(|media_type| !media_type.contains("form-urlencoded"));
    read_style(source, &mut argument.binding);
    if source["type"].as_str() == Some("array")
        && mender.documents.root().get("swagger").is_some()
        && argument.binding.explode.is_none()
    {
        argument.binding.explode = Some(false);
    }
    Ok(Some(argument))
}

/// From a parameter, or from the `encoding` of a form's field.
pub(super) fn read_style(source: &Json, binding: &mut Binding) {
    (binding.style, binding.explode) = match source["collectionFormat"].as_str() {
        Some("multi") => (None, Some(true)),
        Some("brackets") => (Some(Style::DeepObject), None),
        Some("ssv") => (Some(Style::SpaceDelimited), Some(false)),
        Some("tsv") => (Some(Style::TabDelimited), Some(false)),
        Some("pipes") => (Some(Style::PipeDelimited), Some(false)),
        Some(_) => (None, Some(false)),
        None => (source.get("style").and_then(|style| style.deserialize().ok()), source.get("explode").map(is_set)),
    };
}
