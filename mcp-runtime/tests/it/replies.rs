//! Replies of every kind, beyond those of the forwarding cases.

use mcp_runtime::{Json, mcp_tool, tools};

use crate::support::*;

#[mcp_tool(get = "/any", response_headers = ["ETag"])]
async fn any();

#[mcp_tool(get = "/any", fields = ["a"])]
async fn some();

#[mcp_tool(post = "/any", envelope(ok("/code" = 0), data = "/data"))]
async fn wrapped();

#[mcp_tool(post = "/any", content_type = "text/plain; charset=iso-8859-1")]
async fn latin(#[arg(body)] text: String);

async fn answered(tool: &str, arguments: &str, reply: Reply) -> mcp_runtime::CallResult {
    call(&Mock::playing(vec![reply]).await.client(tools![any, some, wrapped]), tool, arguments).await
}

fn typed(media_type: &str, body: impl AsRef<[u8]>) -> Reply {
    reply(200, &[("content-type", media_type)], body)
}

#[tokio::test]
async fn streams_become_progress_and_then_a_list() {
    let cases = [
        ("application/x-ndjson", "{\"a\": 1.10}\n\n{\"a\": 2}\n", r#"[{"a": 1.10}, {"a": 2}]"#),
        (
            "text/event-stream",
            ": hi\r\ndata: {\"a\": 1}\r\n\r\nevent: end\ndata: bye\n\n",
            r#"[{"a": 1}, {"event": "end", "data": "bye"}]"#,
        ),
    ];
    for (media_type, body, list) in cases {
        let result = answered("any", "{}", typed(media_type, body)).await;
        assert_eq!((&result.structured()["result"], result.notifications.len()), (&json(list), 2));
    }
}

#[tokio::test]
async fn text_is_decoded_by_what_it_declares() {
    let xml = b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>";
    assert_has(
        answered("some", "{}", typed("text/plain ; charset=ISO-8859-1", b"{\"a\": \"\xe9\"}")).await.text(),
        &["é"],
    );
    assert_has(answered("any", "{}", typed("application/xml", xml)).await.text(), &["<a>é</a>"]);
    assert_eq!(
        answered("any", "{}", typed("audio/wav", [1, 2, 3])).await.json["content"].items()[0]["type"],
        "audio".into()
    );

    let mock = Mock::answering("{}").await;
    call(&mock.client(tools![latin]), "latin", r#"{"text": "é"}"#).await;
    assert_eq!(mock.last().header("content-length"), Some("1"));
    assert_fails(&call(&mock.client(tools![latin]), "latin", r#"{"text": "京"}"#).await, &["charset"]);
}

#[tokio::test]
async fn named_headers_and_the_place_of_a_new_thing_are_passed_on() {
    let headers = [("content-type", "application/json"), ("etag", "v1"), ("x-internal", "no"), ("location", "/any/7")];
    let result = answered("any", "{}", reply(201, &headers, "{}")).await;
    assert_gives(&result, r#"{"_headers": {"ETag": "v1", "location": "/any/7"}}"#);
}

#[tokio::test]
async fn what_is_declared_about_json_is_not_skipped_for_a_reply_that_is_none() {
    assert_fails(&answered("wrapped", "{}", typed("text/html", "<p>Please log in</p>")).await, &["Please log in"]);
    assert_eq!(answered("wrapped", "{}", typed("text/csv", "a;b")).await.text(), "a;b");
    let result = answered("some", "{}", ok(r#"{"a": NaN, "hash": "private"}"#)).await;
    assert!(result.is_error() && !result.text().contains("private"));
    let compressed = reply(200, &[("content-type", "application/json"), ("content-encoding", "br")], [11, 2]);
    assert_fails(&answered("any", "{}", compressed).await, &["compressed with br"]);
}

#[tokio::test]
async fn fields_reach_through_lists_and_a_misspelt_one_is_named() {
    let body = r#"{"items": [{"id": 1, "x": 2}], "@odata.count": 1}"#;
    let ask =
        async |fields: &str| answered("any", &format!(r#"{{"_fields": {fields}}}"#), typed("text/plain", body)).await;
    assert_eq!(ask(r#"["items.id", "@odata.count"]"#).await.structured()["items"], json(r#"[{"id": 1}]"#));
    assert_has(&ask(r#"["items.idd"]"#).await.structured()["_warning"], &["items.idd", "id, x"]);
    let widened = answered("some", r#"{"_fields": ["b"]}"#, ok(r#"{"a": 1, "b": 2}"#)).await;
    assert_eq!(widened.structured()["b"], Json::Null);
}
