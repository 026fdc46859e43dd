//! Schemas, from saved values.

use mcp_runtime::Json;
use mcp_runtime::json::Object;
use mcp_runtime::rest::is_secret_name;
use mcp_runtime::text::shorten;
use quick_xml::events::{BytesStart, Event};

use super::{by_key, description};
use crate::document::relaxed_json;

/// The schema of a saved parameter or form field.
pub(super) fn field(name: &str, saved: &Json, is_list: bool) -> Json {
    let example = saved["value"]
        .as_str()
        .filter(|value| is_example(name, value))
        .map(|value| format!("Example: {}", shorten(value, 60)));
    let notes: Vec<String> = description(saved).map(String::from).into_iter().chain(example).collect();
    let one = match saved["type"].as_str() {
        Some("file") => Json::object([("type", "string".into()), ("format", "binary".into())]),
        _ => Json::object([("type", "string".into())]),
    };
    let mut schema = if is_list {
        Object::from_iter([("type", "array".into()), ("items", one)])
    } else {
        one.as_object().cloned().unwrap_or_default()
    };
    schema.insert("description", notes.join(" ").trim());
    schema.into()
}

fn is_private(name: &str) -> bool {
    is_secret_name(name)
        || ["pass", "pwd", "session", "sig", "credential"].iter().any(|word| name.to_lowercase().contains(word))
}

/// Long runs without a space are more often tokens than examples.
fn is_example(name: &str, value: &str) -> bool {
    !is_private(name)
        && !value.is_empty()
        && !value.contains("{{")
        && !value.starts_with('<')
        && value.split([' ', '/', ',']).all(|run| run.len() < 20)
}

/// `may_clear`: whether null clears a member.
pub(super) fn body(request: &Json, may_clear: bool) -> Option<Json> {
    let saved = &request["body"];
    let header = request["header"].items().iter().find(|header| {
        header["key"].as_str().is_some_and(|key| key.eq_ignore_ascii_case("content-type"))
            && !header["disabled"].is_true()
    });
    let declared = header.and_then(|header| header["value"].as_str()).filter(|media_type| !media_type.contains("{{"));
    let object = |properties: Object| Json::object([("type", "object".into()), ("properties", properties.into())]);
    let form = |mode: &str| {
        object(
            by_key(saved[mode].items())
                .into_iter()
                .map(|(name, entries)| (name, field(name, entries[0], entries.len() > 1)))
                .collect(),
        )
    };
    let typed = |kind: &str| Json::object([("type", kind.into())]);
    let (media_type, schema) = match saved["mode"].as_str().filter(|_| !saved["disabled"].is_true())? {
        mode @ ("urlencoded" | "formdata") if by_key(saved[mode].items()).is_empty() => return None,
        "urlencoded" => ("application/x-www-form-urlencoded", form("urlencoded")),
        "formdata" => ("multipart/form-data", form("formdata")),
        "file" => (
            declared.unwrap_or("application/octet-stream"),
            Json::object([("type", "string".into()), ("format", "binary".into())]),
        ),
        "graphql" => (
            "application/json",
            object(Object::from_iter([
                ("query", exemplified(saved["graphql"]["query"].as_str().unwrap_or_default())),
                ("variables", typed("object")),
            ])),
        ),
        _ => {
            let raw = saved["raw"].as_str().filter(|raw| !raw.trim().is_empty())?;
            let language = saved["options"]["raw"]["language"].as_str();
            let is_json = declared
                .map_or(language == Some("json") || raw.trim_start().starts_with(['{', '[']), |media_type| {
                    media_type.contains("json")
                });
            match language {
                _ if is_json => (
                    declared.unwrap_or("application/json"),
                    relaxed_json(&without_bare_variables(raw))
                        .map_or(Json::object([]), |example| infer("", &example, may_clear)),
                ),
                Some("xml") => (declared.unwrap_or("application/xml"), exemplified(raw)),
                _ => (declared.unwrap_or("text/plain"), exemplified(raw)),
            }
        }
    };
    let is_required = schema["type"].as_str() == Some("string");
    Some(Json::object([
        ("required", is_required.into()),
        ("content", Json::object([(media_type, Json::object([("schema", schema)]))])),
    ]))
}

/// A query or an XML document cannot be written without seeing one. What could be a credential in it is left out.
fn exemplified(saved: &str) -> Json {
    let shown =
        if saved.trim_start().starts_with('<') && is_private(saved) { outline(saved) } else { without_secrets(saved) };
    let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    Json::object([
        ("type", "string".into()),
        ("description", (!shown.is_empty()).then(|| format!("Example: {shown}")).into()),
    ])
}

/// The names in an XML document, and of its values only the namespaces.
fn outline(xml: &str) -> String {
    let opening = |tag: &BytesStart| {
        let attributes = tag.attributes().flatten().map(|attribute| {
            let name = attribute.key.as_ref();
            format!(" {name}=\"{}\"", if name.starts_with("xmlns") { &attribute.value } else { "…" })
        });
        format!("<{}{}", tag.name().as_ref(), attributes.collect::<String>())
    };
    let (mut reader, mut shown) = (quick_xml::Reader::from_str(xml), String::new());
    loop {
        match reader.read_event() {
            Ok(Event::Start(tag)) => shown += &(opening(&tag) + ">"),
            Ok(Event::Empty(tag)) => shown += &(opening(&tag) + "/>"),
            Ok(Event::End(tag)) => shown += &format!("</{}>", tag.name().as_ref()),
            Ok(Event::Text(text)) if text.trim().is_empty() => {}
            Ok(Event::Text(_) | Event::CData(_)) if !shown.ends_with('…') => shown.push('…'),
            Ok(Event::Eof) | Err(_) => return shown,
            Ok(_) => {}
        }
    }
}

fn without_secrets(saved: &str) -> String {
    let (mut shown, mut is_after_secret) = (String::new(), false);
    for piece in saved.split_inclusive(['<', '>', '"', '\'', '\n', '&']) {
        let (text, end) = piece.split_at(piece.trim_end_matches(['<', '>', '"', '\'', '\n', '&']).len());
        let is_long = text
            .split([' ', '/', ',', ':', '(', '.'])
            .any(|run| run.len() >= 20 && run.contains(|c: char| c.is_ascii_digit()));
        let is_assigned = is_private(text)
            && text.split_once(['=', ':']).is_some_and(|(_, value)| !value.trim().is_empty())
            && end != ">";
        shown.extend([
            if (is_after_secret && !text.trim().is_empty()) || is_long || is_assigned { "…" } else { text },
            end,
        ]);
        is_after_secret = is_private(text) && !text.starts_with('/');
    }
    shown
}

/// `{"id": {{id}}}` is no JSON until its variable has a value.
fn without_bare_variables(raw: &str) -> String {
    let (mut out, mut rest, mut is_in_string) = (String::new(), raw, false);
    while let Some(next) = rest.chars().next() {
        let variable = rest
            .strip_prefix("{{")
            .filter(|_| !is_in_string)
            .and_then(|inside| inside.split_once("}}"))
            .filter(|(name, _)| !name.contains(['"', '{']));
        let length = if next == '\\' { rest.chars().take(2).map(char::len_utf8).sum() } else { next.len_utf8() };
        is_in_string = (is_in_string != (next == '"')) && next != '\n';
        out.push_str(variable.map_or(&rest[..length], |_| "null"));
        rest = variable.map_or(&rest[length..], |(_, after)| after);
    }
    out
}

/// One example shows the members that there may be, not all that there are. So nothing is required or closed.
fn infer(name: &str, example: &Json, may_clear: bool) -> Json {
    let mut schema = Object::new();
    let kind = match example {
        Json::Null => return schema.into(),
        Json::Bool(_) => "boolean",
        Json::Number(_) => "number",
        // As Postman writes a collection that it has made from a description.
        Json::String(text) if ["<integer>", "<long>", "<number>", "<double>", "<float>"].contains(&text.as_str()) => {
            "number"
        }
        Json::String(text) if text == "<boolean>" => "boolean",
        Json::String(text) => {
            schema.insert("description", is_example(name, text).then(|| format!("Example: {}", shorten(text, 60))));
            "string"
        }
        Json::Array(items) => {
            let is_uniform = items.windows(2).all(|pair| are_alike(&pair[0], &pair[1]));
            schema.insert("items", infer(name, items.first().filter(|_| is_uniform).unwrap_or(&Json::Null), false));
            "array"
        }
        Json::Object(members) => {
            // What stands under a private name is private too.
            let inner = |own: &str, member: &Json| infer(if is_private(name) { name } else { own }, member, may_clear);
            schema.insert(
                "properties",
                members.iter().map(|(own, member)| (own, inner(own, member))).collect::<Object>(),
            );
            schema.insert("additionalProperties", true);
            "object"
        }
    };
    schema.insert("type", kind);
    schema.insert("nullable", may_clear && !name.is_empty());
    schema.into()
}

fn are_alike(left: &Json, right: &Json) -> bool {
    std::mem::discriminant(left) == std::mem::discriminant(right)
        && left.members().all(|(name, member)| right.get(name).is_none_or(|other| are_alike(member, other)))
        && left.items().first().is_none_or(|first| right.items().iter().all(|other| are_alike(first, other)))
}
