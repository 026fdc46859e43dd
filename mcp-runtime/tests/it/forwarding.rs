//! Functions without a body, and the requests that they send.

use mcp_runtime::{Auth, File, Secret, ToolError, Upstream, mcp_tool, tools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::*;

#[derive(Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
struct Order {
    id: u64,
    price: f64,
    #[serde(default)]
    lines: Vec<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Filter {
    state: Option<String>,
    tags: Vec<String>,
}

#[mcp_tool(get = "/orders/{id}")]
async fn get_order(id: u64, #[arg(header = "X-Tenant")] tenant: String, expand: Option<bool>) -> Order;

#[mcp_tool(post = "/orders/{id}/cancel")]
async fn cancel(
    #[arg(rename = "order")] id: u32,
    reason: &str,
    note: Option<&str>,
    #[arg(query = "dry-run")] dry: Option<bool>,
);

#[mcp_tool(patch = "/orders/{id}")]
async fn update(id: u64, note: Option<Option<String>>, owner: Option<String>, #[arg(default = 1)] count: u8);

#[mcp_tool(get = "/raw/{*file}")]
async fn raw(file: &str, #[arg(flatten, explode = false)] filter: Filter, #[arg(cookie)] theme: Option<&str>);

#[mcp_tool(put = "/orders")]
async fn replace(#[arg(body)] order: Order);

#[mcp_tool(delete = "/orders")]
async fn remove(#[arg(body = "ids")] ids: Option<&[u8]>, state: Option<Vec<String>>);

#[mcp_tool(post = "/login")]
async fn form(#[arg(form)] user: &str, #[arg(form = "pass word")] password: &str);

#[mcp_tool(post = "/books", content_type = "application/xml", xml_root = "book")]
async fn xml(title: &str, authors: Vec<String>);

#[mcp_tool(post = "/files")]
async fn upload(title: Option<&str>, #[arg(file)] attachment: File);

#[mcp_tool(put = "/blob")]
async fn put_blob(#[arg(body, file)] content: File);

#[tokio::test]
async fn each_argument_goes_to_its_place() {
    let mock = Mock::answering(r#"{"id": 7, "price": 1}"#).await;
    let tools = tools![get_order, cancel, update, raw, replace, remove, form, xml, put_blob];
    let client = forwarding(Upstream::new(&format!("{}/v2/", mock.url)).unwrap(), tools);
    let cases = [
        ("get_order", r#"{"id": 7, "tenant": "north", "expand": true}"#, "GET /v2/orders/7?expand=true", ""),
        (
            "cancel",
            r#"{"order": 7, "reason": "late", "note": null, "dry": false}"#,
            "POST /v2/orders/7/cancel?dry-run=false",
            r#"{"reason":"late"}"#,
        ),
        ("update", r#"{"id": 7}"#, "PATCH /v2/orders/7", r#"{"count":1}"#),
        (
            "update",
            r#"{"id": 7, "note": null, "owner": null}"#,
            "PATCH /v2/orders/7",
            r#"{"note":null,"owner":null,"count":1}"#,
        ),
        ("raw", r#"{"file": "a b/c.md", "tags": ["x,y", "z"]}"#, "GET /v2/raw/a%20b/c.md?tags=x%2Cy,z", ""),
        ("replace", r#"{"order": {"price": 1.10, "id": 1}}"#, "PUT /v2/orders", r#"{"price":1.10,"id":1}"#),
        ("remove", r#"{"ids": [1]}"#, "DELETE /v2/orders", r#"{"ids":[1]}"#),
        ("form", r#"{"user": "a&b", "password": "c d"}"#, "POST /v2/login", "user=a%26b&pass%20word=c%20d"),
        (
            "xml",
            r#"{"title": "<", "authors": ["a", "b"]}"#,
            "POST /v2/books",
            r#"<?xml version="1.0" encoding="UTF-8"?><book><title>&lt;</title><authors>a</authors><authors>b</authors></book>"#,
        ),
        ("put_blob", r#"{"content": {"base64": "aGk"}}"#, "PUT /v2/blob", "hi"),
    ];
    for (tool, arguments, line, body) in cases {
        let result = call(&client, tool, arguments).await;
        assert!(!result.is_error(), "{}", result.text());
        assert_eq!((mock.last().line().as_str(), mock.last().body.as_str()), (line, body));
    }
    assert_eq!(mock.received()[0].header("x-tenant"), Some("north"));
    call(&client, "raw", r#"{"file": "a", "tags": [], "theme": "a; admin=1"}"#).await;
    assert_eq!(mock.last().header("cookie"), Some("theme=a%3B%20admin%3D1"));
}

#[tokio::test]
async fn what_could_change_the_request_is_refused_and_nothing_is_sent() {
    let mock = Mock::answering("{}").await;
    let client = mock.client(tools![cancel, update, raw, remove]);
    assert_fails(&call(&client, "cancel", r#"{"order": 4294967296, "reason": ""}"#).await, &["`order`", "u32"]);
    assert_fails(&call(&client, "update", r#"{"id": 1, "count": null}"#).await, &["`count`"]);
    assert_fails(&call(&client, "remove", r#"{"state": []}"#).await, &["`state`", "empty"]);
    for file in ["", "/", "..", "a/../b", r"a\\..\\b", "./a"] {
        assert_fails(&call(&client, "raw", &format!(r#"{{"file": "{file}", "tags": []}}"#)).await, &["`file`"]);
    }
    assert_eq!(mock.count(), 0);
}

#[tokio::test]
async fn a_typed_reply_keeps_its_own_fields_and_the_upstreams_digits() {
    let mock = Mock::playing(vec![ok(r#"{"secret": "x", "price": 1.10, "id": 7}"#), ok(r#"{"id": "seven"}"#)]).await;
    let client = mock.client(tools![get_order]);
    let arguments = r#"{"id": 7, "tenant": "t"}"#;
    assert_eq!(call(&client, "get_order", arguments).await.text(), r#"{"id":7,"price":1.10,"lines":[]}"#);
    assert_fails(&call(&client, "get_order", arguments).await, &["does not fit its declared type", "seven"]);
    let definition = definition(&client, "get_order").await;
    assert_eq!(definition["outputSchema"]["properties"]["price"]["type"], "number".into());
    assert!(definition["inputSchema"]["properties"].get("_fields").is_none());
}

#[mcp_tool]
async fn reprice(#[arg(state)] shop: &Upstream, id: u64) -> Result<f64, ToolError> {
    let order = get_order(shop, id, "north".into(), None).await?;
    update(shop, id, Some(None), None, 2).await?;
    Ok(order.price)
}

#[tokio::test]
async fn a_declaration_is_also_a_client_function() {
    let mock = Mock::answering(r#"{"id": 7, "price": 2.5}"#).await;
    assert_eq!(
        get_order(&mock.upstream(), 7, "t".into(), None).await,
        Ok(Order { id: 7, price: 2.5, lines: Vec::new() })
    );
    assert_eq!(cancel(&mock.upstream(), 7, "late", None, None).await.unwrap().text(), r#"{"id":7,"price":2.5}"#);
    assert_gives(&call(&mock.client(tools![reprice]), "reprice", r#"{"id": 7}"#).await, r#"{"result": 2.5}"#);
    assert_eq!(mock.last().body, r#"{"note":null,"count":2}"#);
    assert_has(start_error(server().tools(tools![reprice])), &["Upstream", ".forward("]);
    assert_has(start_error(server().tools(tools![cancel])), &["cancel", ".forward("]);
}

#[tokio::test]
async fn credentials_come_from_the_environment_when_the_server_starts() {
    let mock = Mock::answering("{}").await;
    // Cargo sets these for every test, and a test must not change its own environment.
    let cases = [
        (mock.upstream().bearer_from_env("CARGO_PKG_NAME"), "authorization", "Bearer mcp-runtime"),
        (
            mock.upstream().basic_from_env("CARGO_PKG_NAME", "CARGO_PKG_NAME"),
            "authorization",
            "Basic bWNwLXJ1bnRpbWU6bWNwLXJ1bnRpbWU=",
        ),
        (mock.upstream().api_key_from_env("X-Key", "CARGO_PKG_NAME"), "x-key", "mcp-runtime"),
        (mock.upstream().auth(Auth::Bearer(Secret::literal("bearer ${x}"))), "authorization", "bearer ${x}"),
        (Upstream::new(&mock.url.replace("//", "//a:b%40@")), "authorization", "Basic YTpiQA=="),
    ];
    for (upstream, header, value) in cases {
        call(&forwarding(upstream.unwrap(), tools![remove]), "remove", "{}").await;
        assert_eq!(mock.last().header(header), Some(value));
    }
    let unset = mock.upstream().bearer_from_env("NOT_SET_ANYWHERE").unwrap();
    assert_has(start_error(server().forward(unset, tools![remove])), &["NOT_SET_ANYWHERE", "not set"]);
    assert!(!mock.upstream().bearer_from_env("sk-pasted-token").unwrap_err().to_string().contains("sk-"));
}

#[tokio::test]
async fn an_upload_reads_only_below_its_folder() {
    let (mock, outer) = (Mock::answering("{}").await, scratch("uploads"));
    std::fs::create_dir(outer.join("shared")).unwrap();
    std::fs::write(outer.join("shared/a \"b\".txt".replace('"', if cfg!(unix) { "\"" } else { "" })), "inside")
        .unwrap();
    std::fs::write(outer.join("private.txt"), "outside").unwrap();
    let client = forwarding(mock.upstream().upload_dir(outer.join("shared")), tools![upload]);
    let send = async |client, path: &str| {
        mcp_runtime::Client::call(client, "upload", mcp_runtime::json!({"attachment": {"path": path}})).await.unwrap()
    };
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(outer.join("private.txt"), outer.join("shared/link")).unwrap();
        send(&client, "a \"b\".txt").await;
        assert_has(mock.last().body, &["name=\"attachment\"; filename=\"a %22b%22.txt\"", "\r\n\r\ninside\r\n"]);
    }
    let sent = mock.count();
    for path in ["../private.txt", "link", outer.join("private.txt").to_str().unwrap(), "", "missing"] {
        assert_fails(&send(&client, path).await, &["no file", "upload folder"]);
    }
    let without_folder = mock.client(tools![upload]);
    assert_fails(&send(&without_folder, "Cargo.toml").await, &["`attachment.path` is unknown"]);
    assert_fails(
        &call(&client, "upload", r#"{"attachment": {"text": "a", "content_type": "a/b\r\nX: y"}}"#).await,
        &["content_type"],
    );
    assert_eq!(mock.count(), sent);
}

#[tokio::test]
async fn an_upstream_can_be_the_users_own_router() {
    let echo = async |uri: http::Uri, body: String| format!("{uri} {body}");
    let upstream = Upstream::in_process(axum::Router::new().route("/orders/{id}/cancel", axum::routing::post(echo)));
    let client = forwarding(upstream, tools![cancel, remove]);
    assert_eq!(
        call(&client, "cancel", r#"{"order": 1, "reason": "r", "dry": true}"#).await.text(),
        r#"/orders/1/cancel?dry-run=true {"reason":"r"}"#
    );
    assert_fails(&call(&client, "remove", "{}").await, &["404"]);
}
