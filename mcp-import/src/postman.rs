//! Postman collections, rewritten as OpenAPI so that one importer serves both.
//!
//! A collection holds saved requests and no schemas. Saved values only tell types and serve as examples: none is
//! ever sent unless the model gives it, and those that look like credentials are not even shown.

use std::collections::HashMap;

use indexmap::IndexMap;
use mcp_runtime::Json;
use mcp_runtime::json::Object;
use mcp_runtime::rest::is_secret_name;
use mcp_runtime::text::{shorten, words};
use percent_encoding::percent_decode_str;

use crate::document::relaxed_json;

pub fn is_collection(root: &Json) -> bool {
    [root, &root["collection"]].iter().any(|collection| matches!(collection["item"], Json::Array(_)))
}

pub fn to_openapi(root: &Json) -> Json {
    let collection = root.get("collection").unwrap_or(root);
    let mut converter = Converter::default();
    converter.folder(collection, &Scope::default());

    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    converter.requests.iter().for_each(|request| *counts.entry(&request.server).or_default() += 1);
    let main_server = counts
        .iter()
        .rev()
        .max_by_key(|(_, count)| **count)
        .map(|(server, _)| (*server).to_owned())
        .unwrap_or_default();
    let servers = |url: &str| Json::from(vec![Json::object([("url", url.into())])]);
    let mut paths = Object::new();
    for mut request in converter.requests {
        request.operation.insert("servers", servers(&request.server));
        // Requests often share a method and a path. A fragment is never sent, and so tells them apart.
        let mut keys = std::iter::once(request.path.clone())
            .chain((paths.len()..).map(|number| format!("{}#{number}", request.path)));
        let key = keys
            .find(|key| paths.get(key).is_none_or(|item| item["additionalOperations"].get(&request.method).is_none()))
            .unwrap_or_default();
        let mut operations =
            paths.get(&key).and_then(|item| item["additionalOperations"].as_object()).cloned().unwrap_or_default();
        operations.insert(request.method, request.operation);
        paths.insert(key, Json::object([("additionalOperations", operations.into())]));
    }
    Json::object([
        ("openapi", "3.2.0".into()),
        (
            "info",
            Json::object([
                ("title", collection["info"]["name"].clone()),
                ("version", collection["info"]["version"].clone()),
            ]),
        ),
        ("servers", servers(&main_server)),
        ("paths", paths.into()),
        ("components", Json::object([("securitySchemes", converter.schemes.into())])),
    ])
}

#[derive(Default)]
struct Converter {
    requests: Vec<Request>,
    schemes: Object,
}

struct Request {
    method: String,
    server: String,
    path: String,
    operation: Object,
}

/// What a folder hands down.
#[derive(Clone, Default)]
struct Scope<'a> {
    folders: Vec<&'a str>,
    variables: HashMap<&'a str, &'a str>,
    auth: Option<&'a Json>,
}

impl Converter {
    fn folder<'a>(&mut self, folder: &'a Json, outer: &Scope<'a>) {
        let mut scope = outer.clone();
        scope.folders.extend(folder["name"].as_str());
        scope.auth = folder.get("auth").filter(|auth| !auth.is_null()).or(scope.auth);
        let enabled = folder["variable"].items().iter().filter(|variable| !variable["disabled"].is_true());
        scope.variables.extend(enabled.filter_map(|variable| {
            Some((variable["key"].as_str()?, variable["value"].as_str().filter(|value| !value.is_empty())?))
        }));
        for item in folder["item"].items() {
            match item.get("request") {
                Some(request) => self.request(item, request, &scope),
                None => self.folder(item, &scope),
            }
        }
    }

    fn request(&mut self, item: &Json, request: &Json, scope: &Scope<'_>) {
        let url = request.get("url").unwrap_or(request);
        let (server, path, query) = split_url(url, scope);
        let mut parameters: Vec<Json> = Vec::new();
        let mut security = self.scheme_of(request.get("auth").filter(|auth| !auth.is_null()).or(scope.auth));
        for name in mcp_runtime::tool::route_parts(&path).filter_map(|part| part.name()) {
            let saved = url["variable"].items().iter().find(|variable| variable["key"].as_str() == Some(name)).cloned();
            let saved = saved.unwrap_or_else(|| Json::object([("value", scope.variables.get(name).copied().into())]));
            parameters.push(parameter("path", name, &saved, false));
        }
        for (place, saved) in [("query", query.as_slice()), ("header", request["header"].items())] {
            for (name, entries) in by_key(saved) {
                let is_credential = is_credential(name)
                    && (place == "header"
                        || !name.to_lowercase().ends_with("token")
                        || name.to_lowercase().contains("access"));
                if is_credential {
                    security.push(self.add_scheme(name, [("type", "apiKey"), ("in", place), ("name", name)]));
                } else {
                    parameters.push(parameter(place, name, entries[0], entries.len() > 1 || name.ends_with("[]")));
                }
            }
        }
        let name = item["name"].as_str().unwrap_or_default();
        let mut operation = Object::from_iter([
            ("operationId", words(name).join("_").into()),
            ("summary", name.into()),
            ("description", description(request).or_else(|| description(item)).into()),
            ("tags", scope.folders.iter().copied().collect()),
            ("parameters", parameters.into()),
            ("requestBody", body(request).into()),
        ]);
        if !security.is_empty() || request["auth"]["type"].as_str() == Some("noauth") {
            let schemes = Json::Object(security.into_iter().map(|scheme| (scheme, Json::Array(Vec::new()))).collect());
            operation.insert("security", vec![schemes]);
        }
        self.requests.push(Request {
            method: request["method"].as_str().unwrap_or("GET").to_uppercase(),
            server,
            path,
            operation,
        });
    }

    fn scheme_of(&mut self, auth: Option<&Json>) -> Vec<String> {
        let Some(auth) = auth else { return Vec::new() };
        let setting = |key: &str| {
            let listed = auth["apikey"].items().iter().find(|entry| entry["key"].as_str() == Some(key));
            listed.map_or(&auth["apikey"][key], |entry| &entry["value"]).as_str()
        };
        let scheme = match auth["type"].as_str() {
            Some("basic") => self.add_scheme("basic", [("type", "http"), ("scheme", "basic")]),
            Some("bearer" | "oauth2" | "jwt") => self.add_scheme("bearer", [("type", "http"), ("scheme", "bearer")]),
            Some("apikey") => {
                let name = setting("key").unwrap_or("X-API-Key");
                self.add_scheme(name, [("type", "apiKey"), ("in", setting("in").unwrap_or("header")), ("name", name)])
            }
            _ => return Vec::new(),
        };
        vec![scheme]
    }

    fn add_scheme<const N: usize>(&mut self, name: &str, members: [(&str, &str); N]) -> String {
        self.schemes.insert(name, Json::object(members.map(|(key, value)| (key, value.into()))));
        name.into()
    }
}

/// By whole words, so that `author`, `keyword` and `Idempotency-Key` stay arguments.
fn is_credential(name: &str) -> bool {
    let words = words(name);
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    has(&["authorization", "auth", "apikey", "token", "secret", "cookie", "appid"])
        || (has(&["key"]) && (words.len() == 1 || has(&["api", "access", "app", "subscription"])))
}

fn by_key(entries: &[Json]) -> IndexMap<&str, Vec<&Json>> {
    let mut grouped: IndexMap<&str, Vec<&Json>> = IndexMap::new();
    for (key, entry) in
        entries.iter().filter_map(|entry| Some((entry["key"].as_str().filter(|key| !key.is_empty())?, entry)))
    {
        grouped.entry(key).or_default().push(entry);
    }
    grouped
}

fn description(holder: &Json) -> Option<&str> {
    holder["description"].as_str().or(holder["description"]["content"].as_str())
}

/// The server, the path with its placeholders, and the saved query.
fn split_url(url: &Json, scope: &Scope<'_>) -> (String, String, Vec<Json>) {
    let joined = |key: &str, separator: &str| {
        url[key].as_str().map_or_else(
            || {
                url[key]
                    .items()
                    .iter()
                    .map(|part| part["value"].as_str().map_or(part.to_plain(), Into::into))
                    .collect::<Vec<_>>()
                    .join(separator)
            },
            String::from,
        )
    };
    let assembled = || {
        let (protocol, port) = (
            url["protocol"].as_str().map(|protocol| format!("{protocol}://")),
            url.get("port").map(|port| format!(":{}", port.to_plain())),
        );
        format!(
            "{}{}{}/{}",
            protocol.unwrap_or_default(),
            joined("host", "."),
            port.unwrap_or_default(),
            joined("path", "/").trim_start_matches('/')
        )
    };
    let raw = url
        .as_str()
        .or(url["raw"].as_str())
        .filter(|raw| !raw.trim().is_empty())
        .map_or_else(assembled, |raw| raw.trim().to_owned());
    let (address, raw_query) = raw.split('#').next().unwrap_or_default().split_once('?').unwrap_or((&raw, ""));
    let host_start = address.find("://").map_or(0, |at| at + 3);
    let (host, path) = address.split_at(address[host_start..].find('/').map_or(address.len(), |at| host_start + at));

    // Variables may hold variables. A few rounds resolve them, and leave a cycle unresolved.
    let resolve = |text: String| {
        scope.variables.iter().fold(text, |text, (name, value)| {
            if text.len() < 2000 { text.replace(&format!("{{{{{name}}}}}"), value) } else { text }
        })
    };
    let server = (0..4).fold(host.to_owned(), |server, _| resolve(server)).replace("{{", "{").replace("}}", "}");
    let server = if server.contains("://") || server.starts_with('{') || server.is_empty() {
        server
    } else {
        format!("https://{server}")
    };
    let segments = path.split('/').map(|segment| match segment.strip_prefix(':').filter(|name| !name.is_empty()) {
        Some(name) => {
            name.split_once('.').map_or(format!("{{{name}}}"), |(name, ending)| format!("{{{name}}}.{ending}"))
        }
        None => segment.replace("{{", "{").replace("}}", "}"),
    });
    let pairs = raw_query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    let decoded = |text: &str| Json::from(&*percent_decode_str(text).decode_utf8_lossy());
    let query = match url.get("query") {
        Some(listed) => listed
            .items()
            .iter()
            .map(|entry| {
                Json::object(entry.members().map(|(key, value)| {
                    (key, if key == "key" { value.as_str().map_or(Json::Null, decoded) } else { value.clone() })
                }))
            })
            .collect(),
        None => pairs.map(|(key, value)| Json::object([("key", decoded(key)), ("value", decoded(value))])).collect(),
    };
    (server, segments.collect::<Vec<_>>().join("/"), query)
}

fn parameter(place: &str, name: &str, saved: &Json, is_list: bool) -> Json {
    Json::object([("in", place.into()), ("name", name.into()), ("schema", field(name, saved, is_list))])
}

/// The schema of a saved parameter or form field.
fn field(name: &str, saved: &Json, is_list: bool) -> Json {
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

/// Long runs without a space are more often tokens than examples.
fn is_example(name: &str, value: &str) -> bool {
    let is_private = is_secret_name(name)
        || ["pass", "pwd", "session", "sig", "credential"].iter().any(|word| name.to_lowercase().contains(word));
    !is_private
        && !value.is_empty()
        && !value.contains("{{")
        && !value.starts_with('<')
        && value.split([' ', '/', ',']).all(|run| run.len() < 20)
}

fn body(request: &Json) -> Option<Json> {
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
            object(Object::from_iter([("query", typed("string")), ("variables", typed("object"))])),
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
                    relaxed_json(&without_bare_variables(raw)).map_or(Json::object([]), |example| infer(&example)),
                ),
                Some("xml") => (declared.unwrap_or("application/xml"), typed("string")),
                _ => (declared.unwrap_or("text/plain"), typed("string")),
            }
        }
    };
    Some(Json::object([("content", Json::object([(media_type, Json::object([("schema", schema)]))]))]))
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
fn infer(example: &Json) -> Json {
    let typed = |kind: &str| ("type", Json::from(kind));
    match example {
        Json::Null => Json::object([]),
        Json::Bool(_) => Json::object([typed("boolean")]),
        Json::Number(_) => Json::object([typed("number")]),
        // As Postman writes a collection that it has made from a description.
        Json::String(text) => Json::object([typed(match text.as_str() {
            "<integer>" | "<long>" | "<number>" | "<double>" | "<float>" => "number",
            "<boolean>" => "boolean",
            _ => "string",
        })]),
        Json::Array(items) => {
            let is_uniform =
                items.windows(2).all(|pair| std::mem::discriminant(&pair[0]) == std::mem::discriminant(&pair[1]));
            Json::object([
                typed("array"),
                ("items", infer(items.first().filter(|_| is_uniform).unwrap_or(&Json::Null))),
            ])
        }
        Json::Object(members) => {
            let properties = Json::Object(members.iter().map(|(name, member)| (name, infer(member))).collect());
            Json::object([typed("object"), ("properties", properties), ("additionalProperties", true.into())])
        }
    }
}
