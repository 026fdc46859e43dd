//! The result budget, and reading on.

use mcp_runtime::json::steps;
use mcp_runtime::{Client, Json, json, mcp_tool, tools};

use crate::properties::{any_json, check};
use crate::support::*;

#[mcp_tool(get = "/things")]
async fn things();

#[mcp_tool(get = "/things")]
async fn typed() -> Vec<String>;

async fn budgeted(reply: Reply, budget: usize) -> Client {
    let server = server().forward(Mock::playing(vec![reply]).await.upstream(), tools![things, typed]);
    server.limits(|limits| limits.result_budget = Some(budget)).start().unwrap().client()
}

/// The value of a result with all that was cut from it, as a model would read on. It stands at `pointer`.
async fn whole(client: &Client, result: mcp_runtime::CallResult, pointer: &str, skipped: usize, budget: usize) -> Json {
    assert!(!result.is_error() && result.text().len() <= budget, "{} bytes: {}", result.text().len(), result.text());
    let mut object = result.structured().as_object().unwrap().clone();
    let note = object.remove("_truncated");
    let mut value = object.remove("result").unwrap_or(object.into());
    let cuts: Vec<&Json> = note.iter().chain(note.iter().flat_map(|note| note["also"].items())).collect();
    for cut in cuts {
        let path = cut["path"].as_str().unwrap_or_default();
        let next = client
            .call("read_result", Json::object([("handle", cut["handle"].clone()), ("offset", cut["offset"].clone())]));
        let rest =
            Box::pin(whole(client, next.await.unwrap(), path, cut["offset"].deserialize().unwrap(), budget)).await;
        let mut place = &mut value;
        for (depth, step) in steps(&path[pointer.len()..]).enumerate() {
            place = match place {
                Json::Array(items) => &mut items[step.parse::<usize>().unwrap() - if depth == 0 { skipped } else { 0 }],
                Json::Object(members) => members.get_mut(&step).unwrap(),
                other => panic!("{path} leads into {other}"),
            };
        }
        match (place, rest) {
            (Json::Array(items), Json::Array(rest)) => items.extend(rest),
            (Json::String(text), Json::String(rest)) => *text += &rest,
            (Json::Object(members), rest) => {
                rest.members().for_each(|(name, member)| members.insert(name, member.clone()))
            }
            (start, rest) => panic!("{start} goes on as {rest}"),
        }
    }
    value
}

/// Makes some of its strings and lists long.
fn inflated(value: Json, times: usize) -> Json {
    match value {
        Json::String(text) => text.repeat(times * text.len() % 400).into(),
        Json::Array(items) => {
            items.iter().cycle().take(items.len() * (times % 4)).map(|item| inflated(item.clone(), times + 1)).collect()
        }
        Json::Object(members) => {
            Json::Object(members.iter().map(|(name, member)| (name, inflated(member.clone(), times + 1))).collect())
        }
        _ => value,
    }
}

#[test]
fn every_byte_of_any_reply_can_be_read_within_the_budget() {
    check(150, (any_json(), 1..100_usize), async |(value, times)| {
        let value = inflated(value, times);
        let client = budgeted(ok(&value.to_string()), 4000).await;
        assert_eq!(
            whole(&client, call(&client, "things", "{}").await, "", 0, 4000).await.to_string(),
            value.to_string()
        );
    });
}

#[tokio::test]
async fn cut_text_ends_with_its_note_and_binary_data_is_never_cut() {
    let text = "Zoë;北京\n".repeat(500);
    let client = budgeted(reply(200, &[("content-type", "text/csv")], &text), 1000).await;
    let (mut result, mut read) = (call(&client, "things", "{}").await, String::new());
    while let [piece, note] = result.json["content"].items() {
        let note = &json(&note["text"].to_plain())["_truncated"];
        read += &piece["text"].to_plain();
        result = client
            .call("read_result", json!({"handle": note["handle"].to_value(), "offset": note["offset"].to_value()}))
            .await
            .unwrap();
    }
    assert_eq!(read + &result.text(), text);

    let client = budgeted(reply(200, &[("content-type", "image/png")], [0; 3000]), 1000).await;
    assert_eq!(call(&client, "things", "{}").await.json["content"].items()[0]["data"].to_plain().len(), 4000);
}

#[tokio::test]
async fn the_rest_can_be_read_by_fields_until_its_handle_expires() {
    let items: Json = (0..200).map(|id| Json::from(json!({"id": id, "body": "x".repeat(50)}))).collect();
    let client = budgeted(ok(&Json::object([("items", items)]).to_string()), 3000).await;
    let handle = call(&client, "things", "{}").await.structured()["_truncated"]["handle"].to_value();
    for field in ["id", "items.id"] {
        let rest =
            client.call("read_result", json!({"handle": handle, "offset": 198, "fields": [field]})).await.unwrap();
        assert_gives(&rest, r#"{"result": [{"id": 198}, {"id": 199}]}"#);
    }
    tokio::time::pause();
    tokio::time::advance(std::time::Duration::from_secs(31 * 60)).await;
    assert_fails(&client.call("read_result", json!({"handle": handle})).await.unwrap(), &["expired", "again"]);
}

#[tokio::test]
async fn a_cut_result_meets_its_output_schema_and_code_gets_it_whole() {
    let body = Json::from_iter(vec!["some text"; 1000]).to_string();
    let client = budgeted(ok(&body), 1000).await;
    let result = call(&client, "typed", "{}").await;
    assert_eq!(result.structured()["_truncated"]["total"], 1000.into());
    assert!(jsonschema::is_valid(
        &definition(&client, "typed").await["outputSchema"].to_value(),
        &result.structured().to_value()
    ));
    assert_eq!(typed(&Mock::answering(&body).await.upstream()).await.unwrap().len(), 1000);
}
