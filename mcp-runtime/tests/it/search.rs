//! `Server::search`.

use mcp_runtime::{Client, Json, json, mcp_tool, tools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::*;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    Open,
    Closed,
}

/// Edit an issue.
#[mcp_tool(patch = "/issues/{index}")]
async fn edit_issue(index: u32, state: Option<State>);

/// Get an issue.
#[mcp_tool(get = "/issues/{index}")]
async fn get_issue(index: u32);

#[mcp_tool(delete = "/repositories/{name}", confirm)]
async fn drop_it(name: String);

/// 查询库存数量
#[mcp_tool(read_only)]
fn kucun(#[arg(state)] count: &u32) -> u32 {
    *count
}

async fn searching() -> (Mock, Client) {
    let mock = Mock::answering(&Json::from_iter(0..20_000).to_string()).await;
    let server = server().state(7_u32).forward(mock.upstream(), tools![edit_issue, get_issue, drop_it, kucun]);
    (mock, server.search().start().unwrap().client())
}

#[tokio::test]
async fn names_paths_enum_values_synonyms_and_chinese_all_count() {
    let (_, client) = searching().await;
    let cases = [
        ("close an issue", "edit_issue"),
        ("show me the ticket", "get_issue"),
        ("remove a repo", "drop_it"),
        ("还有多少库存", "kucun"),
        ("repositry", "drop_it"),
    ];
    for (query, first) in cases {
        let found = client.call("search_tools", json!({"query": query})).await.unwrap();
        assert_eq!(found.structured()["tools"].items()[0]["name"], first.into(), "{query}");
    }
    assert_has(call(&client, "search_tools", r#"{"query": "zebra"}"#).await.text(), &[r#""tools":[]"#, "other words"]);
}

#[tokio::test]
async fn a_call_through_search_is_the_same_as_a_direct_one() {
    let (mock, client) = searching().await;
    let listed = Json::from(client.tools().await.unwrap());
    let names: Vec<_> = listed.items().iter().map(|tool| tool["name"].to_plain()).collect();
    assert_eq!(names, ["read_result", "search_tools", "describe_tool", "call_read_tool", "call_write_tool"]);
    assert!(listed.to_string().len() < 2000);
    assert_has(call(&client, "describe_tool", r#"{"name": "edit_issue"}"#).await.text(), &["inputSchema", "closed"]);

    assert_gives(&call(&client, "call_read_tool", r#"{"name": "kucun"}"#).await, r#"{"result": 7}"#);
    let refusals = [
        (r#"{"name": "edit_issue", "arguments": {"index": 1}}"#, "call_write_tool"),
        (r#"{"name": "get_isue"}"#, "`get_issue`"),
        (r#"{"name": "call_write_tool"}"#, "no tool"),
        (r#"{"name": "get_issue", "arguments": {"index": "x"}}"#, "expected integer"),
        (r#"{"name": "get_issue", "index": 1}"#, "`index` is unknown"),
    ];
    for (arguments, reason) in refusals {
        assert_fails(&call(&client, "call_read_tool", arguments).await, &[reason]);
    }
    let unapproved = client.call("call_write_tool", json!({"name": "drop_it", "arguments": {"name": "x"}})).await;
    assert_has(unapproved.unwrap_err(), &["approval"]);
    assert_eq!(mock.count(), 0);
    let large = call(&client, "call_read_tool", r#"{"name": "get_issue", "arguments": "{\"index\": 1}"}"#).await;
    assert_eq!(large.structured()["_truncated"]["total"], 20_000.into());
}
