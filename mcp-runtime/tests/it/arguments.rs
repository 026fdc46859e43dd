//! The argument check.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use mcp_runtime::{Json, mcp_tool, tools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::*;

#[derive(Deserialize, Serialize, JsonSchema)]
struct Line {
    sku: String,
    count: u8,
    gift: Option<bool>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Payment {
    Card { number: String },
    Voucher(Line),
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Tree {
    children: Vec<Tree>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Order {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u128>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<Vec<Line>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    payment: Option<Payment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tree: Option<Tree>,
    #[serde(skip_serializing_if = "Option::is_none")]
    counts: Option<BTreeMap<String, u8>>,
}

#[mcp_tool(read_only)]
fn read(#[arg(flatten)] order: Order) -> Order {
    order
}

#[mcp_tool]
fn write(
    days: Option<u8>,
    host: Option<Ipv4Addr>,
    #[schemars(length(max = 3), regex(pattern = "^[a-z]*$"))] code: Option<String>,
) -> String {
    format!("{days:?} {host:?} {code:?}")
}

#[tokio::test]
async fn a_value_is_converted_only_when_nothing_is_lost() {
    let client = client(tools![read]);
    let converted = [
        (r#"{"id": "340282366920938463463374607431768211455"}"#, r#"{"id": 340282366920938463463374607431768211455}"#),
        (r#"{"id": 12.0}"#, r#"{"id": 12}"#),
        (r#"{"id": 1.5e3}"#, r#"{"id": 1500}"#),
        (r#"{"id": "12.00"}"#, r#"{"id": 12}"#),
        (r#"{"text": 1.10}"#, r#"{"text": "1.10"}"#),
        (r#"{"text": "[1]"}"#, r#"{"text": "[1]"}"#),
        (
            r#"{"lines": "[{\"sku\": 7, \"count\": \"2\", \"gift\": \"true\"}]"}"#,
            r#"{"lines": [{"sku": "7", "count": 2, "gift": true}]}"#,
        ),
        (r#"{"payment": {"kind": "card", "number": 42}}"#, r#"{"payment": {"kind": "card", "number": "42"}}"#),
        (r#"{"counts": {"a/b": "1"}}"#, r#"{"counts": {"a/b": 1}}"#),
        (r#"{"id": "", "text": null, "lines": null, "payment": ""}"#, "{}"),
        (r#"{"text": ""}"#, r#"{"text": ""}"#),
    ];
    for (given, expected) in converted {
        assert_gives(&call(&client, "read", given).await, expected);
    }
    for refused in ["1.5", r#""007""#, r#""1x""#, "true", "[1]", "1e999", "1e-9223372036854775808"] {
        assert_fails(&call(&client, "read", &format!(r#"{{"id": {refused}}}"#)).await, &["`id`", "integer"]);
    }
}

#[tokio::test]
async fn every_mistake_is_reported_with_its_place() {
    let client = client(tools![read, write]);
    let result =
        call(&client, "read", r#"{"txet": "a", "lines": [{"sku": "a", "count": 1}, {"count": 300, "gitf": true}]}"#)
            .await;
    assert_fails(
        &result,
        &[
            "`txet` is unknown. Did you mean `text`?",
            "`lines[1].sku` is required",
            "`lines[1].count`: 300",
            "255",
            "`lines[1].gitf` is unknown. Did you mean `gift`?",
        ],
    );
    assert_fails(
        &call(&client, "read", r#"{"payment": {"kind": "cash"}}"#).await,
        &[r#"`payment.kind`: "cash" is not one of "card", "voucher""#],
    );
    assert_fails(
        &call(&client, "read", r#"{"payment": {"kind": "voucher", "sku": "a"}}"#).await,
        &["`payment.count` is required"],
    );
    assert_fails(
        &call(&client, "write", r#"{"host": "x", "code": "ABCD"}"#).await,
        &["`host`: invalid IPv4", "longer than 3", "^[a-z]*$"],
    );
    assert_fails(&call(&client, "write", r#"{"host": "x"}"#).await, &["`host`: invalid IPv4"]);
}

#[tokio::test]
async fn a_blank_is_not_dropped_from_a_write() {
    let client = client(tools![write]);
    assert_fails(&call(&client, "write", r#"{"days": ""}"#).await, &["`days`"]);
    assert_eq!(call(&client, "write", r#"{"days": null}"#).await.text(), "None None None");
}

#[tokio::test]
async fn a_recursive_type_is_advertised_cut_and_accepted_whole() {
    let client = client(tools![read]);
    let schema = definition(&client, "read").await["inputSchema"].clone();
    assert!(!schema.to_string().contains("$ref"));
    assert_has(&schema["properties"]["tree"], &["A nested Tree"]);
    let tree = (0..30).fold(r#"{"children":[]}"#.to_owned(), |inner, _| format!(r#"{{"children":[{inner}]}}"#));
    assert_gives(&call(&client, "read", &format!(r#"{{"tree":{tree}}}"#)).await, &format!(r#"{{"tree":{tree}}}"#));
}

#[tokio::test]
async fn a_flood_of_mistakes_gives_a_short_answer() {
    let lines: Json =
        (0..5000).map(|_| Json::object([("sku", "x".repeat(500).into()), ("count", "y".repeat(500).into())])).collect();
    let result = client(tools![read]).call("read", Json::object([("lines", lines)])).await.unwrap();
    assert_fails(&result, &["`lines[0].count`", "and more"]);
    assert!(result.text().len() < 5000);
}

#[tokio::test]
async fn unions_inside_unions_are_checked_in_bounded_work() {
    use mcp_runtime::tool::{Argument, schema::Definitions};
    for is_tagged in [true, false] {
        let branch = |name: &str| {
            let tag = if is_tagged { format!(r#"{{"const": "{name}"}}"#) } else { "{}".into() };
            format!(
                r##"{{"type": "object", "properties": {{"args": {{"type": "array", "items": {{"$ref": "#/$defs/E"}}}}, "op": {tag}}}}}"##
            )
        };
        let union =
            format!(r#"{{"E": {{"oneOf": [{}, {{"type": "integer"}}]}}}}"#, ["a", "b", "c", "d"].map(branch).join(","));
        let mut tool = mcp_runtime::Tool::new("filter", "").handled_by(async |_, _| Ok("fine".into()));
        tool.definitions = Definitions::new(json(&union));
        tool.arguments.push(Argument::new("e", json(r##"{"$ref": "#/$defs/E"}"##)));
        let client = client(vec![tool]);
        let nested =
            |leaf: &str| format!(r#"{{"e": {}{leaf}{}}}"#, r#"{"op": "d", "args": ["#.repeat(40), "]}".repeat(40));
        assert_eq!(call(&client, "filter", &nested("1")).await.text(), "fine");
        assert_fails(
            &call(&client, "filter", &nested("true")).await,
            &[if is_tagged { "got true" } else { "alternatives" }],
        );
    }
}
