//! A `capabilities.json`, as the plain HTTP face gives it, rewritten as OpenAPI.

use mcp_runtime::json::{Object, escape_step};
use mcp_runtime::tool::Envelope;
use mcp_runtime::{Error, Json};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::Api;
use crate::document::Documents;

const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');

fn entries(root: &Json) -> &[Json] {
    root.get("capabilities").unwrap_or(root).items()
}

pub fn is_list(root: &Json) -> bool {
    entries(root).iter().any(|entry| entry.get("name").is_some() && entry.get("input_schema").is_some())
}

fn route(entry: &Json) -> String {
    format!("/tool/{}", utf8_percent_encode(&entry["name"].to_plain(), IN_SEGMENT))
}

pub fn import(mut documents: Documents) -> Result<Api, Error> {
    let entries = entries(documents.root()).to_vec();
    let mut paths = Object::new();
    for entry in &entries {
        let (route, mut schema) = (route(entry), entry["input_schema"].clone());
        if entry["name"].as_str().is_none_or(|name| name.trim_matches('.').is_empty()) || paths.get(&route).is_some() {
            return Err(Error::new(format!("a capability has no name of its own ({}): give it one", entry["name"]))
                .at(documents.name(0)));
        }
        rebase(
            &mut schema,
            &format!(
                "#/paths/{}/post/requestBody/content/application~1json/schema",
                escape_step(&route).replace('%', "%25")
            ),
        );
        if let Json::Object(schema) = &mut schema
            && schema.get("properties").is_some_and(|properties| properties.members().next().is_none())
            && schema.get("additionalProperties").is_none()
        {
            schema.insert("additionalProperties", false);
        }
        let content = Json::object([("application/json", Json::object([("schema", schema)]))]);
        let operation = Json::object([
            ("operationId", entry["name"].clone()),
            ("description", entry["description"].clone()),
            ("tags", entry["tags"].clone()),
            ("requestBody", Json::object([("required", true.into()), ("content", content)])),
        ]);
        paths.insert(route, Json::object([("post", operation)]));
    }
    // The tools lie beside the list.
    let beside = documents.web_url().and_then(|url| url.join(".").ok());
    let servers = beside.map(|url| Json::object([("url", url.as_str().into())])).into_iter().collect();
    let info = Json::object([("title", "capabilities".into())]);
    documents.replace_root(Json::object([
        ("openapi", "3.1.0".into()),
        ("info", info),
        ("servers", servers),
        ("paths", paths.into()),
    ]));

    let mut api = crate::openapi::import(&documents)?;
    api.upstream = api.upstream.envelope(Envelope { data: Some("/output".into()), ..Envelope::default() })?;
    let by_route: std::collections::HashMap<String, &Json> =
        entries.iter().map(|entry| (route(entry), entry)).collect();
    for tool in &mut api.tools {
        let Some(entry) = tool.endpoint.as_ref().and_then(|endpoint| by_route.get(&endpoint.route)) else { continue };
        tool.version = entry["version"].as_str().map(String::from);
        tool.concurrency = entry["concurrency_limit"].deserialize().ok().filter(|limit| *limit > 0);
        tool.hints.read_only = Some(entry["effect"].as_str() == Some("read"));
        tool.hints.destructive = entry["effect"].as_str().map(|effect| effect == "destructive");
    }
    Ok(api)
}

/// Each schema was a document of its own, to whose root its references lead.
fn rebase(schema: &mut Json, root: &str) {
    match schema {
        Json::Array(items) => items.iter_mut().for_each(|item| rebase(item, root)),
        Json::Object(members) => members.iter_mut().for_each(|(key, value)| match value {
            Json::String(reference) if key == "$ref" && reference.starts_with('#') => {
                reference.replace_range(..1, root)
            }
            _ => rebase(value, root),
        }),
        _ => {}
    }
}
