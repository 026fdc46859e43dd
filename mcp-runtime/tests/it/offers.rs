//! Resources, prompts, completion, log messages, and changes while running.

use mcp_runtime::{Context, Json, LogLevel, Message, Server, mcp_prompt, mcp_resource, mcp_tool, tools};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::support::*;

#[derive(Deserialize, JsonSchema, Debug)]
#[serde(rename_all = "lowercase")]
enum Tone {
    Formal,
    Friendly,
}

#[mcp_resource(uri = "docs://guide", mime_type = "text/markdown", cache = "5m")]
fn guide() -> &'static str {
    "# Guide"
}

#[mcp_resource(uri = "docs://pages/{*path}")]
fn page(#[arg(complete = |typed| vec![format!("{typed}.md")])] path: &str) -> Option<String> {
    (path != "missing").then(|| path.into())
}

#[mcp_resource(uri = "shop://orders/{id}", get = "/orders/{id}")]
async fn order(id: u64);

/// Write to a customer.
#[mcp_prompt]
fn letter(tone: Tone, count: Option<u8>) -> Vec<Message> {
    vec![Message::user(format!("{tone:?} {count:?}")), Message::assistant("Dear")]
}

#[mcp_tool]
fn chatty(context: Context) {
    context.log(LogLevel::Info, "small");
    context.log(LogLevel::Error, "grave");
}

fn offering() -> Server {
    server().tools(tools![guide, page, letter])
}

#[tokio::test]
async fn resources_and_prompts_are_listed_and_read_in_both_eras() {
    let mock =
        Mock::playing(vec![ok(r#"{"id": 7}"#), reply(404, &[], ""), ok(r#"{"id": 7}"#), reply(404, &[], "")]).await;
    let service = offering().forward(mock.upstream(), tools![order]).start().unwrap();
    for (revision, not_found) in [(MODERN, -32602), (LEGACY, -32002)] {
        let mut wire = Wire::open(&service, revision, "{}").await;
        assert_eq!(wire.request("resources/list", "{}").await["result"]["resources"].items().len(), 1);
        let templates = wire.request("resources/templates/list", "{}").await;
        assert_eq!(templates["result"]["resourceTemplates"].items()[0]["uriTemplate"], "docs://pages/{+path}".into());

        let mut read = async |uri: &str| wire.request("resources/read", &format!(r#"{{"uri": "{uri}"}}"#)).await;
        let guide = read("docs://guide").await;
        assert_eq!(
            guide["result"]["contents"],
            json(r##"[{"uri": "docs://guide", "mimeType": "text/markdown", "text": "# Guide"}]"##)
        );
        assert_eq!(guide["result"]["ttlMs"], (revision == MODERN).then_some(300_000).into());
        assert_eq!(read("docs://pages/a/b%20c").await["result"]["contents"].items()[0]["text"], "a/b c".into());
        assert_eq!(read("shop://orders/7").await["result"]["contents"].items()[0]["text"], r#"{"id":7}"#.into());
        for uri in ["shop://orders/8", "docs://pages/missing", "docs://pages/../x", "docs://pages/%2Fetc", "other://x"]
        {
            assert_eq!(code(&read(uri).await), not_found, "{uri}");
        }

        assert_eq!(
            wire.request("prompts/list", "{}").await["result"]["prompts"].items()[0]["arguments"].items().len(),
            2
        );
        let prompt =
            wire.request("prompts/get", r#"{"name": "letter", "arguments": {"tone": "formal", "count": "2"}}"#).await;
        assert_eq!(prompt["result"]["messages"].items()[0]["content"]["text"], "Formal Some(2)".into());
        assert_eq!(code(&wire.request("prompts/get", r#"{"name": "letter"}"#).await), -32602);
    }
}

#[tokio::test]
async fn arguments_are_completed_from_their_type_or_a_function() {
    let mut wire = Wire::open(&offering().start().unwrap(), MODERN, "{}").await;
    let cases = [
        (r#"{"type": "ref/prompt", "name": "letter"}"#, r#"{"name": "tone", "value": "Fr"}"#, r#"["friendly"]"#),
        (
            r#"{"type": "ref/resource", "uri": "docs://pages/{+path}"}"#,
            r#"{"name": "path", "value": "a"}"#,
            r#"["a.md"]"#,
        ),
    ];
    for (reference, argument, values) in cases {
        let reply =
            wire.request("completion/complete", &format!(r#"{{"ref": {reference}, "argument": {argument}}}"#)).await;
        assert_eq!(reply["result"]["completion"]["values"], json(values));
    }
}

#[tokio::test]
async fn log_messages_follow_the_level_that_was_asked_for() {
    let service = server().tools(tools![chatty]).start().unwrap();
    let mut legacy = Wire::open(&service, LEGACY, "{}").await;
    legacy.request("logging/setLevel", r#"{"level": "warning"}"#).await;
    assert_eq!(legacy.request("tools/call", r#"{"name": "chatty"}"#).await["params"]["data"], "grave".into());
    let mut modern = Wire::open(&service, MODERN, "{}").await;
    assert_eq!(text(&modern.call("chatty", "{}").await), "Done.");
    let asking = r#"{"name": "chatty", "_meta": {"io.modelcontextprotocol/logLevel": "info"}}"#;
    assert_eq!(modern.request("tools/call", asking).await["params"]["data"], "small".into());
}

#[tokio::test]
async fn changes_reach_those_who_listen_in_both_eras() {
    let server = offering();
    let live = server.live();
    let service = server.start().unwrap();
    let (mut modern, mut legacy) = (Wire::open(&service, MODERN, "{}").await, Wire::open(&service, LEGACY, "{}").await);
    let filter = r#"{"notifications": {"toolsListChanged": true, "resourceSubscriptions": ["docs://guide"]}}"#;
    assert_eq!(
        modern.request("subscriptions/listen", filter).await["params"]["notifications"],
        json(filter)["notifications"]
    );
    legacy.request("resources/subscribe", r#"{"uri": "docs://guide"}"#).await;
    let http = Http::serve(&service).await;
    let session = http.initialize(LEGACY, "{}").await;
    let open = || http.client.get(format!("{}/mcp", http.origin)).header("mcp-session-id", &session);
    let (replaced, mut stream) = (open().send().await.unwrap(), open().send().await.unwrap());
    assert_eq!(open().header("mcp-protocol-version", "1999").send().await.unwrap().status(), 400);

    live.resource_updated("docs://pages/other");
    live.resource_updated("docs://guide");
    live.add(tools![chatty]).unwrap();
    let changed = Json::from("notifications/tools/list_changed");
    for wire in [&mut modern, &mut legacy] {
        assert_eq!(wire.read().await["params"]["uri"], "docs://guide".into());
        assert_eq!(wire.read().await["method"], changed);
    }
    assert_eq!(next_event(&mut stream).await["method"], changed);

    assert!(!replaced.text().await.unwrap().contains("data:"));

    assert_has(live.add(tools![chatty]).unwrap_err(), &["two tools"]);
    assert!(live.remove("chatty") && !live.remove("chatty"));
    assert!(service.client().call("chatty", json("{}")).await.is_err());
}
