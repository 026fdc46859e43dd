//! Questions to the client, and approval.

use mcp_runtime::{Context, Json, Service, ToolError, mcp_tool, tools};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::support::*;

const ASKS: &str = r#"{"elicitation": {}, "sampling": {}, "roots": {}}"#;
const YES: &str = r#"{"action": "accept", "content": {}}"#;

#[derive(Deserialize, JsonSchema)]
struct Size {
    #[schemars(range(max = 9))]
    size: u8,
}

#[mcp_tool]
async fn interview(context: &Context) -> Result<String, ToolError> {
    let size = context.ask::<Size>("size", "Which size?").await?.accepted()?.size;
    let (word, roots) = tokio::try_join!(context.sample("word", "A word", 5), context.roots("roots"))?;
    Ok(format!("{size} {word} {}", roots[0].uri))
}

#[mcp_tool(delete = "/orders/{id}")]
async fn remove(id: u64);

fn answer_to(method: &Json) -> &'static str {
    match method.as_str().unwrap() {
        "elicitation/create" => r#"{"action": "accept", "content": {"size": "7"}}"#,
        "roots/list" => r#"{"roots": [{"uri": "file:///a"}]}"#,
        _ => r#"{"role": "assistant", "model": "m", "content": {"type": "text", "text": "hi"}}"#,
    }
}

async fn again(wire: &mut Wire, tool: &str, arguments: &str, state: &Json, responses: &str) -> Json {
    let params = format!(
        r#"{{"name": "{tool}", "arguments": {arguments}, "requestState": {state}, "inputResponses": {responses}}}"#
    );
    wire.request("tools/call", &params).await
}

#[tokio::test]
async fn one_function_asks_in_both_eras() {
    let service = server().tools(tools![interview]).start().unwrap();
    let mut legacy = Wire::open(&service, LEGACY, ASKS).await;
    legacy.send_call("interview", "{}");
    for _ in 0..3 {
        let request = legacy.read().await;
        legacy.answer(&request, answer_to(&request["method"]));
    }
    assert_eq!(text(&legacy.read().await["result"]), "7 hi file:///a");

    let mut modern = Wire::open(&service, MODERN, ASKS).await;
    let mut result = modern.call("interview", "{}").await;
    let too_large = r#"{"size": {"action": "accept", "content": {"size": 10}}}"#;
    assert_has(text(&again(&mut modern, "interview", "{}", &Json::Null, too_large).await["result"]), &["maximum of 9"]);
    for questions in [1, 2] {
        let responses: Vec<_> = result["inputRequests"]
            .members()
            .map(|(key, request)| (key, json(answer_to(&request["method"]))))
            .collect();
        assert_eq!(responses.len(), questions);
        let responses = Json::object(responses).to_string();
        result = again(&mut modern, "interview", "{}", &result["requestState"], &responses).await["result"].clone();
    }
    assert_eq!(text(&result), "7 hi file:///a");
}

async fn confirming() -> (Mock, Service) {
    let mock = Mock::answering("{}").await;
    let upstream = mock.upstream().header("X-Key", "a-long-enough-key").unwrap().confirm_writes();
    (mock, server().forward(upstream, tools![remove]).start().unwrap())
}

#[tokio::test]
async fn an_approval_holds_once_for_its_arguments_and_only_with_its_state() {
    let (mock, service) = confirming().await;
    let mut wire = Wire::open(&service, MODERN, ASKS).await;
    let asked = wire.call("remove", r#"{"id": 7}"#).await;
    let (state, yes) = (&asked["requestState"], format!(r#"{{"_confirm": {YES}}}"#));
    assert_has(
        &asked["inputRequests"]["_confirm"]["params"]["message"],
        &[&format!("DELETE {}/orders/7", mock.url), "x-key: ***"],
    );

    let without_state = again(&mut wire, "remove", r#"{"id": 7}"#, &Json::Null, &yes).await;
    assert_eq!(without_state["result"]["resultType"], "input_required".into());
    assert_eq!(code(&again(&mut wire, "remove", r#"{"id": 8}"#, state, &yes).await), -32602);
    let altered = Json::from(state.to_plain().chars().rev().collect::<String>());
    assert_eq!(code(&again(&mut wire, "remove", r#"{"id": 7}"#, &altered, &yes).await), -32602);
    let declined = again(
        &mut wire,
        "remove",
        r#"{"id": 7}"#,
        &without_state["result"]["requestState"],
        r#"{"_confirm": {"action": "decline"}}"#,
    )
    .await;
    assert_has(text(&declined["result"]), &["declined"]);
    assert_eq!(mock.count(), 0);

    assert_eq!(text(&again(&mut wire, "remove", r#"{"id": 7}"#, state, &yes).await["result"]), "{}");
    assert_eq!(code(&again(&mut wire, "remove", r#"{"id": 7}"#, state, &yes).await), -32602);
    assert_eq!(mock.count(), 1);
}

#[tokio::test]
async fn a_client_that_cannot_ask_or_goes_away_has_not_approved() {
    let (mock, service) = confirming().await;
    let call = r#"{"name": "remove", "arguments": {"id": 7}}"#;
    assert_eq!(code(&Wire::open(&service, MODERN, "{}").await.request("tools/call", call).await), -32021);
    assert_has(text(&Wire::open(&service, LEGACY, "{}").await.call("remove", r#"{"id": 7}"#).await), &["approval"]);
    let mut leaving = Wire::open(&service, LEGACY, ASKS).await;
    assert_eq!(leaving.request("tools/call", call).await["method"], "elicitation/create".into());
    leaving.close();
    assert!(leaving.read().await["result"]["isError"].is_true());
    assert_eq!(mock.count(), 0);
}

#[derive(Deserialize, JsonSchema, Debug)]
enum Speed {
    /// By air
    Fast,
    /// By sea
    Slow,
}

#[derive(Deserialize, JsonSchema)]
struct Shipping {
    speed: Speed,
}

#[mcp_tool]
async fn ship(context: &Context) -> Result<String, ToolError> {
    Ok(format!("{:?}", context.ask::<Shipping>("how", "How?").await?.accepted()?.speed))
}

#[tokio::test]
async fn titled_options_are_written_as_each_revision_has_them() {
    let service = server().tools(tools![ship]).start().unwrap();
    for (revision, options) in [("2025-06-18", r#""enumNames":["By air","By sea"]"#), (LEGACY, r#""oneOf":[{"#)] {
        let mut wire = Wire::open(&service, revision, ASKS).await;
        wire.send_call("ship", "{}");
        let question = wire.read().await;
        assert_has(&question, &[options]);
        wire.answer(&question, r#"{"action": "accept", "content": {"speed": "Slow"}}"#);
        assert_eq!(text(&wire.read().await["result"]), "Slow");
    }
}
