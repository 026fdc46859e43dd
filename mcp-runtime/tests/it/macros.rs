//! What the macros make of existing functions.

#![deny(warnings)]

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::Context as _;
use mcp_runtime::{Content, Context, Json, Output, ToolError, mcp_tool, mcp_tools, tools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::*;

#[derive(Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Speed {
    /// Within a week.
    #[default]
    Slow,
    /// Tomorrow.
    Fast,
}

#[derive(Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
struct Parcel {
    grams: u32,
    note: Option<String>,
}

/// Price a parcel.
///
/// In cents.
#[mcp_tool(name = "price", title = "Price", version = "2.1", tags = ["shop"], read_only, open_world = false)]
fn shipping_cost(
    /// Weight in grams.
    #[schemars(range(min = 1))]
    grams: u32,
    #[arg(default = false)] express: bool,
    speed: Option<Speed>,
) -> u32 {
    grams * if express || speed == Some(Speed::Fast) { 2 } else { 1 }
}

#[tokio::test]
async fn a_definition_comes_from_the_signature_and_the_comments() {
    let expected = r#"{
        "name": "price", "title": "Price", "description": "Price a parcel.\n\nIn cents.",
        "inputSchema": {"type": "object", "required": ["grams"], "properties": {
            "grams": {"type": "integer", "minimum": 1, "description": "Weight in grams."},
            "express": {"type": "boolean", "default": false},
            "speed": {"type": "string", "enum": ["slow", "fast"], "description": "slow: Within a week.; fast: Tomorrow."}}},
        "outputSchema": {"type": "object", "properties": {"result": {"type": "integer"}}},
        "annotations": {"readOnlyHint": true, "openWorldHint": false},
        "_meta": {"version": "2.1", "tags": ["shop"]}}"#;
    let client = client(tools![shipping_cost]);
    assert_eq!(definition(&client, "price").await, json(expected));
    assert_gives(&call(&client, "price", r#"{"grams": 7, "speed": "fast"}"#).await, r#"{"result": 14}"#);
    assert_fails(&call(&client, "price", r#"{"grams": 0}"#).await, &["grams", "minimum of 1"]);
    assert_eq!(shipping_cost(7, true, None), 14);
}

#[mcp_tool]
fn borrowed<'a>(
    text: &'a str,
    numbers: &[u8],
    parcel: &Parcel,
    path: &Path,
    maybe: Option<&str>,
    names: &[&str],
    cow: Cow<'a, str>,
) -> String {
    format!("{text} {numbers:?} {} {} {maybe:?} {names:?} {cow}", parcel.grams, path.display())
}

#[mcp_tool]
async fn first_word(text: &str, mut skip: Vec<&str>, sorted: &mut [u8]) -> String {
    sorted.sort_unstable();
    skip.push("");
    format!("{:?} {sorted:?}", text.split(' ').find(|word| !skip.contains(word)))
}

#[mcp_tool]
fn trimmed(text: &str) -> &str {
    text.trim()
}

#[tokio::test]
async fn borrowed_parameters_and_results_work() {
    let client = client(tools![borrowed, first_word, trimmed]);
    let arguments = r#"{"text": "a\n", "numbers": [1], "parcel": {"grams": 2}, "path": "x/y", "maybe": "m", "names": ["n"], "cow": "c"}"#;
    assert_eq!(call(&client, "borrowed", arguments).await.text(), "a\n [1] 2 x/y Some(\"m\") [\"n\"] c");
    assert_eq!(
        call(&client, "first_word", r#"{"text": "a b", "skip": ["a"], "sorted": [2, 1]}"#).await.text(),
        "Some(\"b\") [1, 2]"
    );
    assert_eq!(call(&client, "trimmed", r#"{"text": " a "}"#).await.text(), "a");
}

mod r#match {
    #[mcp_runtime::mcp_tool]
    pub fn r#match(
        r#type: String,
        #[cfg(not(test))] absent: Missing,
        #[cfg(test)] _unused: u8,
        #[arg(rename = "point")] (x, y): (u8, u8),
    ) -> String {
        format!("{type} {}", x + y)
    }

    #[cfg(not(test))]
    #[mcp_runtime::mcp_tool]
    pub fn gone(missing: Missing) {}
}

/// Named like a crate, with parameters named like what the macro uses itself.
#[mcp_tool]
fn serde(builder: u8, call: u8, value: u8, this: u8, serde: u8) -> u8 {
    builder + call + value + this + serde
}

#[tokio::test]
async fn raw_names_conditions_and_names_in_use_do_not_clash() {
    let client = client(tools![
        r#match::r#match,
        #[cfg(not(test))]
        r#match::gone,
        serde
    ]);
    assert_eq!(call(&client, "match", r#"{"type": "t", "unused": 0, "point": [1, 2]}"#).await.text(), "t 3");
    assert_gives(
        &call(&client, "serde", r#"{"builder": 1, "call": 1, "value": 1, "this": 1, "serde": 1}"#).await,
        r#"{"result": 5}"#,
    );
}

#[mcp_tool]
fn defaults(
    #[arg(default = "x")] text: &str,
    #[arg(default = Speed::Fast)] speed: Speed,
    #[arg(default)] usual: Speed,
    #[arg(default = 5)] limit: Option<u32>,
    #[arg(default = -1.5)] shift: f64,
    #[arg(default = ["a"])] tags: Vec<String>,
    #[arg(value = 9)] pinned: u8,
) -> String {
    format!("{text} {speed:?} {usual:?} {limit:?} {shift} {tags:?} {pinned}")
}

#[mcp_tool]
fn wrong_default(#[arg(default = "quick")] speed: Speed) -> String {
    format!("{speed:?}")
}

#[tokio::test]
async fn defaults_are_applied_and_checked() {
    let client = client(tools![defaults]);
    assert_eq!(call(&client, "defaults", r#"{"limit": null}"#).await.text(), r#"x Fast Slow Some(5) -1.5 ["a"] 9"#);
    assert_fails(&call(&client, "defaults", r#"{"pinned": 1}"#).await, &["`pinned` is unknown"]);
    assert_has(start_error(server().tools(tools![wrong_default])), &["wrong_default", "speed", "quick"]);
}

#[mcp_tool]
fn flattened(#[arg(flatten)] parcel: Parcel, copies: u32, clear: Option<Option<u8>>) -> String {
    format!("{} {clear:?}", parcel.grams * copies)
}

#[tokio::test]
async fn a_flattened_struct_gives_arguments_and_two_options_tell_null_from_absent() {
    let client = client(tools![flattened]);
    assert_eq!(definition(&client, "flattened").await["inputSchema"]["required"], json(r#"["grams", "copies"]"#));
    for (clear, expected) in
        [("", "6 None"), (r#","clear":null"#, "6 Some(None)"), (r#","clear":1"#, "6 Some(Some(1))")]
    {
        assert_eq!(call(&client, "flattened", &format!(r#"{{"grams":2,"copies":3{clear}}}"#)).await.text(), expected);
    }
}

#[derive(Serialize)]
struct WithoutSchema {
    a: u8,
}

#[mcp_tools]
mod returns {
    use super::*;

    #[mcp_tool]
    fn nothing() {}

    #[mcp_tool]
    fn object() -> Result<Parcel, String> {
        Ok(Parcel { grams: 1, note: None })
    }

    #[mcp_tool]
    fn optional() -> Option<Parcel> {
        Some(Parcel { grams: 1, note: None })
    }

    #[mcp_tool]
    fn map() -> BTreeMap<&'static str, u128> {
        [("big", u128::MAX)].into()
    }

    #[mcp_tool]
    fn schemaless() -> impl Serialize {
        WithoutSchema { a: 1 }
    }

    #[mcp_tool]
    fn any(value: Json) -> Json {
        value
    }

    #[mcp_tool]
    fn blocks() -> Vec<Content> {
        vec![
            "t".into(),
            Content::image([1], "image/png"),
            Content::audio([2], "audio/wav"),
            Content::resource("a://b", "c", "text/csv"),
            Content::link("a://c", "c"),
        ]
    }

    #[mcp_tool]
    fn mixed() -> Result<Output, ToolError> {
        Ok(Output::json(&[1])?.with(Content::blob("a://d", [3], "application/pdf")))
    }

    #[mcp_tool]
    async fn chained() -> anyhow::Result<u8> {
        "x".parse().context("reading the count")
    }

    #[mcp_tool]
    fn io() -> std::io::Result<()> {
        Err(std::io::Error::other("disk full"))
    }

    #[mcp_tool]
    fn boxed() -> Result<String, Box<dyn std::error::Error>> {
        Err("boxed".into())
    }

    #[mcp_tool]
    fn on_purpose() -> Result<(), ToolError> {
        Err(ToolError::protocol(-31000, "not now"))
    }
}

#[tokio::test]
async fn every_kind_of_result_arrives() {
    let client = client(returns::mcp_tools());
    let result = async |tool| call(&client, tool, "{}").await;
    assert_eq!(result("nothing").await.text(), "Done.");
    assert_eq!(result("object").await.value(), Ok(Parcel { grams: 1, note: None }));
    assert_gives(&result("optional").await, r#"{"result": {"grams": 1, "note": null}}"#);
    assert_eq!(result("map").await.text(), format!(r#"{{"big":{}}}"#, u128::MAX));
    assert_gives(&result("schemaless").await, r#"{"a": 1}"#);
    assert_eq!(call(&client, "any", r#"{"value": {"z": 1.10, "a": []}}"#).await.text(), r#"{"z":1.10,"a":[]}"#);
    let blocks = r#"[{"type": "text", "text": "t"}, {"type": "image", "mimeType": "image/png", "data": "AQ=="},
        {"type": "audio", "mimeType": "audio/wav", "data": "Ag=="},
        {"type": "resource", "resource": {"uri": "a://b", "mimeType": "text/csv", "text": "c"}},
        {"type": "resource_link", "uri": "a://c", "name": "c"}]"#;
    assert_eq!(result("blocks").await.json["content"], json(blocks));
    assert_has(result("mixed").await.json, &[r#""structuredContent":{"result":[1]}"#, r#""blob":"Aw==""#]);

    let schema = async |tool| definition(&client, tool).await["outputSchema"].clone();
    assert_has(
        schema("object").await,
        &[r#""note":{"anyOf":[{"type":"string"},{"type":"null"}]}"#, r#""required":["grams","note"]"#],
    );
    assert_has(schema("optional").await, &[r#"{"result":{"anyOf":[{"type":"object""#]);
    for tool in ["nothing", "schemaless", "any", "blocks", "boxed"] {
        assert_eq!(schema(tool).await, Json::Null, "{tool}");
    }
}

#[tokio::test]
async fn an_error_is_a_tool_error_unless_it_is_meant_for_the_host() {
    let client = client(returns::mcp_tools());
    assert_fails(&call(&client, "chained", "{}").await, &["reading the count: invalid digit"]);
    assert_fails(&call(&client, "io", "{}").await, &["disk full"]);
    assert_fails(&call(&client, "boxed", "{}").await, &["boxed"]);
    let error = client.call("on_purpose", json("{}")).await.unwrap_err();
    assert_eq!(error, ToolError::protocol(-31000, "not now"));
}

#[derive(Default)]
struct Counter<T> {
    count: AtomicU32,
    label: T,
}

#[mcp_tools]
impl<T: std::fmt::Display + Send + Sync + 'static> Counter<T> {
    #[mcp_tool]
    fn add(&self, amount: u32) -> u32 {
        self.count.fetch_add(amount, Ordering::Relaxed) + amount
    }

    #[mcp_tool(read_only)]
    async fn label(self: Arc<Self>) -> String {
        self.label.to_string()
    }

    #[mcp_tool]
    fn unit() -> &'static str {
        Self::not_a_tool()
    }

    fn not_a_tool() -> &'static str {
        "pieces"
    }
}

#[tokio::test]
async fn methods_share_their_value() {
    let counter = Arc::new(Counter { label: "bolts", ..Counter::default() });
    let client = client(Counter::<&str>::mcp_tools(Arc::clone(&counter)));
    assert_eq!(client.tools().await.unwrap().len(), 3);
    assert_eq!(counter.add(1), 1);
    assert_gives(&call(&client, "add", r#"{"amount": 2}"#).await, r#"{"result": 3}"#);
    assert_eq!(call(&client, "label", "{}").await.text(), "bolts");
    assert_eq!(call(&client, "unit", "{}").await.text(), "pieces");
}

type Injected = Context;

#[mcp_tool]
fn injected(#[arg(state)] limit: &u32, #[arg(state)] name: Arc<str>, context: &Injected, extra: u32) -> String {
    context.warn("careful");
    context.set_metadata("cost", 3);
    format!("{name} {} {:?}", limit + extra, context.caller().subject())
}

#[tokio::test]
async fn state_and_context_are_injected_and_stay_out_of_the_schema() {
    let with_name = server().tools(tools![injected]).state(Arc::<str>::from("n"));
    assert_has(start_error(with_name), &["injected", "`u32`", ".state("]);
    let client = server().tools(tools![injected]).state(Arc::<str>::from("n")).state(4_u32).start().unwrap().client();
    assert_eq!(definition(&client, "injected").await["inputSchema"]["properties"].members().count(), 1);
    let result = call(&client, "injected", r#"{"extra": 1}"#).await;
    assert_eq!(result.text(), "n 5 None");
    assert_has(&result.json["_meta"], &[r#""warnings":["careful"]"#, r#""cost":3"#, "execution_time_ms"]);
    assert_eq!(injected(&1, "m".into(), &Context::default(), 1), "m 2 None");
}

#[test]
fn two_tools_with_one_name_stop_start_up() {
    assert_has(start_error(server().tools(tools![trimmed]).tools(tools![trimmed])), &["two tools", "trimmed"]);
}
