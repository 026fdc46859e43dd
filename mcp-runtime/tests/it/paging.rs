use mcp_runtime::{Json, mcp_tool, tools};

use crate::support::*;

#[mcp_tool(get = "/c", paging(cursor = "after", next = "/next", items = "/items"))]
async fn by_cursor(after: Option<String>);

#[mcp_tool(get = "/o", paging(offset = "skip", items = "/items", total = "/total", collect = 9))]
async fn by_offset(skip: Option<u32>);

#[mcp_tool(get = "/p", paging(page = "page", items = "/items", collect = 2))]
async fn by_page(#[arg(default = 0)] page: u32);

#[mcp_tool(get = "/p", paging(page = "page"))]
async fn by_unknown_page(page: Option<u32>);

#[mcp_tool(get = "/l", paging(collect = 9))]
async fn by_link(page: Option<u32>, q: Option<String>);

#[mcp_tool(get = "/l")]
async fn plain(page: Option<u32>, q: Option<String>);

fn linked(body: &str, next: &str) -> Reply {
    reply(200, &[("content-type", "application/json"), ("link", &format!("<{next}>; rel=\"next\""))], body)
}

#[tokio::test]
async fn each_kind_of_paging_gives_each_item_once() {
    let mock = Mock::with(|request, _| {
        let number = |name| request.query(name).map_or(0, |text| text.parse::<usize>().unwrap());
        let start = number("after") + number("skip") + 2 * number("page");
        let next = Json::from((start < 3).then(|| (start + 2).to_string()));
        ok(&format!(r#"{{"items": {:?}, "total": 5, "next": {next}}}"#, Vec::from_iter(start..5.min(start + 2))))
    });
    let client = mock.await.client(tools![by_cursor, by_offset, by_page]);
    assert_gives(&call(&client, "by_cursor", "{}").await, r#"{"result": [0, 1], "_page": {"next": {"after": "2"}}}"#);
    assert_gives(&call(&client, "by_cursor", r#"{"after": "4"}"#).await, r#"{"result": [4]}"#);
    let collected = call(&client, "by_offset", "{}").await;
    assert_gives(&collected, r#"{"result": [0, 1, 2, 3, 4], "_page": {"total": 5}}"#);
    assert_eq!(collected.notifications.len(), 2);
    assert_gives(&call(&client, "by_page", "{}").await, r#"{"result": [0, 1, 2, 3], "_page": {"next": {"page": 2}}}"#);
    assert_has(
        start_error(server().forward(Mock::answering("").await.upstream(), tools![by_unknown_page])),
        &["from 0 or from 1"],
    );
}

#[tokio::test]
async fn collecting_never_loops_or_leaves_the_origin_and_says_when_it_stops_short() {
    let elsewhere = Mock::answering("[9]").await;
    let page = reply(200, &[("content-type", "text/html")], "<p>busy</p>");
    let cases = [
        (vec![linked("[1]", "?page=2"), linked("[2]", "?page=2")], "[1,2]", "circle"),
        (vec![linked("[1]", "?page=2"), linked("[1]", "?page=3")], "[1]", "same page"),
        (vec![linked("[1]", "?page=2"), page], "[1]", "not a list"),
        (vec![linked("[1]", &format!("{}/other", elsewhere.url))], "[1]", "/other"),
    ];
    for (replies, items, reason) in cases {
        let result = call(&Mock::playing(replies).await.client(tools![by_link]), "by_link", "{}").await;
        assert_eq!(result.structured()["result"], json(items));
        assert_has(&result.structured()["_page"]["more"], &[reason]);
    }
    assert_eq!(elsewhere.count(), 0);
}

#[tokio::test]
async fn nothing_is_lost_when_a_reply_is_not_as_declared() {
    for (body, expected) in [
        (r#"{"error": "quota"}"#, r#"{"error": "quota"}"#),
        (r#"{"data": {"items": [1]}}"#, r#"{"data": {"items": [1]}}"#),
        (r#"{"total": 0}"#, r#"{"result": []}"#),
    ] {
        assert_gives(&call(&Mock::answering(body).await.client(tools![by_cursor]), "by_cursor", "{}").await, expected);
    }
    let client = Mock::playing(vec![linked("[1]", "?page=2&after=z")]).await.client(tools![plain]);
    assert_eq!(
        call(&client, "plain", r#"{"q": "x"}"#).await.structured()["_page"]["next"],
        json(r#"{"q": "x", "page": 2}"#)
    );
}
