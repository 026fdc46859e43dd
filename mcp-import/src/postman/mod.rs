//! Postman collections, rewritten as OpenAPI so that one importer serves both.
//!
//! A collection holds saved requests and no schemas. Saved values only tell types and serve as examples: none is
//! ever sent unless the model gives it, and those that look like credentials are not even shown.

mod schemas;
mod url;

use std::collections::HashMap;

use indexmap::IndexMap;
use mcp_runtime::Json;
use mcp_runtime::json::Object;
use mcp_runtime::text::words;
use schemas::{body, field};
use url::split_url;

use crate::openapi::{SAVED_QUERY, without_accents};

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
        let (url, method) =
            (request.get("url").unwrap_or(request), request["method"].as_str().unwrap_or("GET").trim().to_uppercase());
        let (server, path, query) = split_url(url, scope);
        let mut parameters: Vec<Json> = Vec::new();
        let mut security = self.scheme_of(request.get("auth").filter(|auth| !auth.is_null()).or(scope.auth));
        for name in mcp_runtime::tool::route_parts(&path).filter_map(|part| part.name()) {
            let saved = url["variable"].items().iter().find(|variable| variable["key"].as_str() == Some(name)).cloned();
            let saved = saved.unwrap_or_else(|| Json::object([("value", scope.variables.get(name).copied().into())]));
            let has_slashes = saved["value"].as_str().is_some_and(|value| value.contains('/'));
            parameters.push(Json::object([
                ("in", "path".into()),
                ("name", name.into()),
                ("allowReserved", has_slashes.into()),
                ("schema", field(name, &saved, false)),
            ]));
        }
        for (place, saved) in [("query", query.as_slice()), ("header", request["header"].items())] {
            for (name, entries) in by_key(saved) {
                let is_cursor = place == "query"
                    && name.to_lowercase().ends_with("token")
                    && name.len() > 5
                    && !name.to_lowercase().contains("access");
                let is_word = |value: &str| {
                    let is_random =
                        value.contains(|c: char| c.is_ascii_digit()) && value.chars().all(char::is_alphanumeric);
                    (1..16).contains(&value.len())
                        && !value.starts_with(['{', '<'])
                        && !value.contains("KEY")
                        && !is_random
                };
                let is_credential =
                    is_credential(name) && !is_cursor && !(name == "key" && is_word(&entries[0]["value"].to_plain()));
                if place == "header"
                    && name.eq_ignore_ascii_case("accept")
                    && !entries[0]["disabled"].is_true()
                    && !entries[0]["value"].to_plain().contains(['{', '*'])
                {
                    parameters.push(Json::object([
                        ("in", place.into()),
                        ("name", name.into()),
                        ("enum", vec![entries[0]["value"].clone()].into()),
                    ]));
                } else if is_credential {
                    security.push(self.add_scheme(name, [("type", "apiKey"), ("in", place), ("name", name)]));
                } else {
                    parameters.push(parameter(place, name, entries[0], entries.len() > 1 || name.ends_with("[]")));
                }
            }
        }
        let name = item["name"].as_str().unwrap_or_default();
        let has_saved_id = path.split('/').skip(2).any(|segment| segment.parse::<u64>().is_ok());
        let fixed = if has_saved_id { format!("It always acts on {path}.") } else { String::new() };
        let mut operation = Object::from_iter([
            ("operationId", words(&without_accents(name)).join("_").into()),
            ("summary", name.into()),
            (
                "description",
                format!("{} {fixed}", description(request).or_else(|| description(item)).unwrap_or_default()).into(),
            ),
            ("tags", scope.folders.iter().copied().collect()),
            ("parameters", parameters.into()),
            (
                SAVED_QUERY,
                Json::object(by_key(&query).into_iter().map(|(name, saved)| (name, saved[0]["value"].clone()))),
            ),
            ("requestBody", body(request, matches!(&*method, "PUT" | "PATCH")).into()),
        ]);
        if !security.is_empty() || request["auth"]["type"].as_str() == Some("noauth") {
            let schemes = Json::Object(security.into_iter().map(|scheme| (scheme, Json::Array(Vec::new()))).collect());
            operation.insert("security", vec![schemes]);
        }
        self.requests.push(Request { method, server, path, operation });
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
    let is_about_one = words.last().is_some_and(|last| ["type", "id", "mode", "method"].contains(&last.as_str()));
    (!is_about_one && has(&["authorization", "auth", "apikey", "token", "secret", "cookie", "appid"]))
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

fn parameter(place: &str, name: &str, saved: &Json, is_list: bool) -> Json {
    Json::object([("in", place.into()), ("name", name.into()), ("schema", field(name, saved, is_list))])
}
