mod upstream;
mod wire;

use mcp_runtime::{CallResult, Client, Json, Server, Tool};
pub use upstream::*;
pub use wire::*;

pub fn json(text: &str) -> Json {
    text.parse().unwrap_or_else(|error| panic!("{error}: {text}"))
}

pub fn server() -> Server {
    Server::new("test", "1.0.0")
}

pub fn client(tools: Vec<Tool>) -> Client {
    server().tools(tools).start().unwrap().client()
}

pub async fn call(client: &Client, tool: &str, arguments: &str) -> CallResult {
    client.call(tool, json(arguments)).await.unwrap()
}

pub async fn definition(client: &Client, tool: &str) -> Json {
    client.tools().await.unwrap().into_iter().find(|each| each["name"].as_str() == Some(tool)).unwrap()
}

#[track_caller]
pub fn assert_has(text: impl ToString, words: &[&str]) {
    let text = text.to_string();
    for word in words {
        assert!(text.contains(word), "{word:?} is not in {text:?}");
    }
}

#[track_caller]
pub fn assert_fails(result: &CallResult, words: &[&str]) {
    assert!(result.is_error() && result.structured().is_null(), "{}", result.json);
    assert_has(result.text(), words);
}

#[track_caller]
pub fn assert_gives(result: &CallResult, expected: &str) {
    assert_eq!(*result.structured(), json(expected), "{}", result.text());
}

pub fn start_error(server: Server) -> String {
    server.start().err().expect("the server should not start").to_string()
}

/// A folder that no other test uses, below cargo's own.
pub fn scratch(name: &str) -> std::path::PathBuf {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

pub fn assert_portable(node: &Json) {
    assert!(node.as_object().is_some(), "a boolean schema");
    for keyword in ["$ref", "$defs", "$schema", "allOf", "oneOf", "nullable", "prefixItems"] {
        assert!(node.get(keyword).is_none(), "{keyword} in {node}");
    }
    assert!(node["type"].as_str().is_some() != node.get("anyOf").is_some(), "not exactly one type in {node}");
    assert!(node["type"] != "array".into() || node.get("items").is_some());
    assert!(node.get("format").is_none_or(|format| *format == "date-time".into()));
    assert!(node["required"].items().iter().all(|name| node["properties"].get(&name.to_plain()).is_some()));
    let children = node["properties"].members().map(|(_, member)| member).chain(node["anyOf"].items());
    children.chain(node.get("items")).chain(node.get("additionalProperties")).for_each(assert_portable);
}
