//! JSON-RPC and the revisions, on the stdio framing.

use mcp_runtime::{Content, Json, Service, mcp_tool, tools};

use crate::support::*;

/// Add two numbers.
#[mcp_tool(read_only)]
pub fn add(a: i64, b: i64) -> i64 {
    a + b
}

#[mcp_tool]
fn sound() -> Vec<Content> {
    vec![Content::audio([1], "audio/wav"), Content::link("a://b", "b")]
}

fn start() -> Service {
    server().tools(tools![add, sound]).instructions("Be brief.").start().unwrap()
}

#[tokio::test]
async fn each_revision_is_served_in_its_own_form() {
    let kinds = [
        ("2024-11-05", "resource text"),
        ("2025-03-26", "audio text"),
        ("2025-06-18", "audio resource_link"),
        (LEGACY, "audio resource_link"),
        (MODERN, "audio resource_link"),
    ];
    for (revision, kinds) in kinds {
        let mut wire = Wire::open(&start(), revision, "{}").await;
        assert_has(&wire.greeting, &[revision, "Be brief.", r#""name":"test","version":"1.0.0""#]);
        assert_eq!(wire.request("tools/list", "{}").await["result"]["tools"].items().len(), 2);
        let result = wire.call("add", r#"{"a": 1, "b": 2}"#).await;
        assert_eq!(text(&result), r#"{"result":3}"#);
        assert_eq!(result.get("structuredContent").is_some(), revision >= "2025-06-18");
        assert_eq!(result.get("resultType").is_some(), revision == MODERN);
        let blocks = wire.call("sound", "{}").await["content"].clone();
        assert_eq!(blocks.items().iter().map(|block| block["type"].to_plain()).collect::<Vec<_>>().join(" "), kinds);
    }
}

#[tokio::test]
async fn capabilities_follow_what_is_registered() {
    assert_eq!(Wire::open(&start(), LEGACY, "{}").await.greeting["capabilities"], json(r#"{"tools": {}}"#));
    assert_eq!(Wire::open(&server().start().unwrap(), MODERN, "{}").await.greeting["capabilities"], json("{}"));
}

#[tokio::test]
async fn an_unknown_revision_is_negotiated_or_refused() {
    let mut wire = Wire::silent(&start(), LEGACY);
    assert_eq!(
        wire.request("initialize", &hello("2099-01-01", "{}")).await["result"]["protocolVersion"],
        LEGACY.into()
    );
    let meta = r#"{"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01", "io.modelcontextprotocol/clientCapabilities": {}}}"#;
    let refusal = wire.request("tools/list", meta).await;
    assert_eq!(code(&refusal), -32022);
    assert_has(&refusal["error"]["data"], &[MODERN, r#""requested":"2099-01-01""#]);
    assert_eq!(
        code(
            &wire
                .request("tools/list", r#"{"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}}"#)
                .await
        ),
        -32602
    );
    assert_eq!(code(&Wire::silent(&start(), MODERN).request("ping", "{}").await), -32601);
}

#[tokio::test]
async fn malformed_messages_get_their_codes() {
    let mut wire = Wire::open(&start(), LEGACY, "{}").await;
    let cases: [(&[u8], i32, Json); 12] = [
        (b"{", -32700, Json::Null),
        (b"\xff", -32700, Json::Null),
        (b"7", -32600, Json::Null),
        (b"[]", -32600, Json::Null),
        (br#"{"id":90,"method":"ping"}"#, -32600, 90.into()),
        (br#"{"jsonrpc":"2.0","id":"a"}"#, -32600, "a".into()),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600, Json::Null),
        (br#"{"jsonrpc":"2.0","id":90,"method":7}"#, -32600, 90.into()),
        (br#"{"jsonrpc":"2.0","id":90,"method":"nope"}"#, -32601, 90.into()),
        (br#"{"jsonrpc":"2.0","id":90,"method":"tools/call"}"#, -32602, 90.into()),
        (
            br#"{"jsonrpc":"2.0","id":90,"method":"tools/call","params":{"name":"add","arguments":[]}}"#,
            -32602,
            90.into(),
        ),
        (br#"{"jsonrpc":"2.0","id":90,"method":"tools/list","params":{"cursor":"x"}}"#, -32602, 90.into()),
    ];
    for (line, expected, id) in cases {
        wire.write(line);
        let reply = wire.read().await;
        assert_eq!((code(&reply), &reply["id"]), (expected, &id), "{}", String::from_utf8_lossy(line));
    }
    assert_has(wire.request("tools/call", r#"{"name": "ad"}"#).await, &["-32602", "Did you mean `add`?"]);
    wire.write("\r\n{\"jsonrpc\":\"2.0\",\"method\":\"notifications/unknown\"}\r\n\u{feff}{\"jsonrpc\":\"2.0\",\"id\":123456789012345678901234567890,\"method\":\"ping\"}\r");
    assert_eq!(wire.read().await["id"].to_string(), "123456789012345678901234567890");
}

#[tokio::test]
async fn input_past_a_limit_is_refused_and_the_next_message_is_served() {
    let service = server().tools(tools![add]).limits(|limits| limits.message_bytes = 20_000).start().unwrap();
    let mut wire = Wire::open(&service, LEGACY, "{}").await;
    let id = wire.send_call("add", &format!(r#"{{"a": "{}"}}"#, "x".repeat(50_000)));
    assert_has(wire.read().await, &["-32600", "limit of 20000 bytes", &format!(r#""id":{id}"#)]);
    wire.write(format!(
        r#"{{"jsonrpc":"2.0","id":90,"method":"ping","params":{{"a":{}{}}}}}"#,
        "[".repeat(5000),
        "]".repeat(5000)
    ));
    assert_has(wire.read().await, &["-32600", "limit of 128 levels", r#""id":90"#]);
    assert_eq!(wire.request("ping", "{}").await["result"], json("{}"));
}

#[tokio::test]
async fn only_one_revision_has_batches() {
    let call = message(LEGACY, "{}", 91, "tools/call", r#"{"name": "add", "arguments": {"a": 1, "b": 1}}"#);
    let batch = format!(
        r#"[{call},{{"jsonrpc":"2.0","method":"notifications/initialized"}},{{"jsonrpc":"2.0","id":92,"method":"ping"}}]"#
    );
    let mut wire = Wire::open(&start(), "2025-03-26", "{}").await;
    wire.write(&batch);
    assert_eq!(wire.read().await.items().iter().map(|reply| reply["id"].clone()).collect::<Json>(), json("[91, 92]"));
    let mut wire = Wire::open(&start(), LEGACY, "{}").await;
    wire.write(&batch);
    assert_eq!(code(&wire.read().await), -32600);
}

#[tokio::test]
async fn a_list_has_pages_only_when_asked() {
    let service = server().tools(tools![add, sound]).limits(|limits| limits.page_size = Some(1)).start().unwrap();
    let first = Wire::open(&service, MODERN, "{}").await.request("tools/list", "{}").await["result"].clone();
    assert_eq!((first["tools"].items().len(), &first["nextCursor"]), (1, &"1".into()));
    assert_eq!(service.client().tools().await.unwrap(), start().client().tools().await.unwrap());
}
