//! One call to a running server, through its questions and its task.

use std::sync::Arc;
use std::time::Duration;

use mcp_runtime::json::Object;
use mcp_runtime::{Content, Context, Json, Output, ToolError};
use rmcp::model::CallToolResponse;
use rmcp::service::ServiceError;
use serde::de::DeserializeOwned;

use super::connect::Remote;
use super::handler::answer;

const MAX_ROUNDS: usize = 20;

pub async fn call(remote: Arc<Remote>, name: String, context: Context, arguments: Object) -> Result<Output, ToolError> {
    let arguments = Json::from(arguments);
    if let Some(number) = rounded_number(&arguments) {
        return Err(format!(
            "Nothing was sent: this client would round {number}. Give it as a string, if the tool takes one."
        )
        .into());
    }
    let _ = remote.service.service().call.set(context.clone());
    let result =
        result_of(&remote, Object::from_iter([("name", name.into()), ("arguments", arguments)]), &context).await?;
    if result["structuredContent"].get("_truncated").is_some() {
        context.warn("the server has cut this result to its budget; `_truncated` says how to read on");
    }
    result["_meta"]["warnings"].items().iter().for_each(|warning| context.warn(warning.to_plain()));
    let mut blocks: Vec<&Json> = result["content"].items().iter().collect();
    if result["isError"].is_true() {
        return Err(blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n").into());
    }
    let mut output = Output::default();
    if let Some(structured) = result.get("structuredContent") {
        // The text that repeats it still has the server's digits, which the SDK has rounded.
        let as_json = |block: &Json| {
            block["text"].as_str()?.parse::<Json>().ok().filter(|json| json.to_value() == structured.to_value())
        };
        output = Output::json(&blocks.iter().find_map(|block| as_json(block)).unwrap_or_else(|| structured.clone()))?;
        blocks.retain(|block| {
            as_json(block).is_none()
                && block.get("text").is_none_or(|text| text.to_plain() != structured["result"].to_plain())
        });
    }
    Ok(blocks.into_iter().map(content).fold(output, Output::with))
}

fn typed<T: DeserializeOwned>(json: impl Into<Json>) -> Result<T, ToolError> {
    serde_json::from_value(json.into().to_value()).map_err(ToolError::new)
}

fn untyped(value: impl serde::Serialize) -> Result<Json, ToolError> {
    Json::from_serialize(&value).map_err(ToolError::new)
}

fn failed(error: ServiceError) -> ToolError {
    match error {
        ServiceError::TransportClosed => "The server has exited or hung up. The outcome is unknown.".into(),
        ServiceError::McpError(error) => ToolError::new(error.message),
        error => ToolError::new(error),
    }
}

async fn answers(asking: &Json, context: &Context) -> Result<Json, ToolError> {
    let mut answers = Object::new();
    for (key, request) in asking["inputRequests"].members() {
        answers.insert(key, answer(&request["params"], context).await?);
    }
    Ok(answers.into())
}

async fn result_of(remote: &Remote, mut params: Object, context: &Context) -> Result<Json, ToolError> {
    for _ in 0..MAX_ROUNDS {
        match remote.service.call_tool_once(typed(params.clone())?).await.map_err(failed)? {
            CallToolResponse::Complete(result) => return untyped(result),
            CallToolResponse::Task(task) => return await_task(remote, untyped(task)?, context).await,
            CallToolResponse::InputRequired(asking) => {
                let asking = untyped(asking)?;
                params.insert("inputResponses", answers(&asking, context).await?);
                params.insert("requestState", asking["requestState"].clone());
            }
            _ => break,
        }
    }
    Err("The server gives no result.".into())
}

async fn await_task(remote: &Remote, mut task: Json, context: &Context) -> Result<Json, ToolError> {
    context.become_task();
    let id = ("taskId", task["taskId"].clone());
    for look in 1.. {
        tokio::time::sleep(Duration::from_millis(
            task["pollIntervalMs"].deserialize().unwrap_or(1000).clamp(100, 10_000),
        ))
        .await;
        task = untyped(remote.service.get_task(typed(Json::object([id.clone()]))?).await.map_err(failed)?)?;
        match task["status"].as_str() {
            Some("working") => context.progress(look.into(), None, task["statusMessage"].as_str().unwrap_or("working")),
            Some("input_required") => {
                let update = Json::object([id.clone(), ("inputResponses", answers(&task, context).await?)]);
                remote.service.update_task(typed(update)?).await.map_err(failed)?;
            }
            _ => break,
        }
    }
    let reason = || {
        format!("The task has ended as {}. {}", task["status"], task["error"]["message"].as_str().unwrap_or_default())
    };
    task.get("result").cloned().ok_or_else(|| reason().into())
}

fn rounded_number(value: &Json) -> Option<&Json> {
    match value {
        Json::Number(number) if number.is_integer() => Some(value).filter(|_| Json::from(value.to_value()) != *value),
        Json::Number(number) => Some(value).filter(|_| {
            number
                .as_str()
                .trim_matches(['0', '.', '-'])
                .chars()
                .take_while(|c| !"eE".contains(*c))
                .filter(char::is_ascii_digit)
                .count()
                > 17
        }),
        _ => value.items().iter().chain(value.members().map(|(_, member)| member)).find_map(rounded_number),
    }
}

fn content(block: &Json) -> Content {
    let inner = block.get("resource").unwrap_or(block);
    let text = |key: &str| inner[key].as_str().unwrap_or_default().to_owned();
    let bytes = |key: &str| base64_simd::STANDARD.decode_to_vec(text(key)).unwrap_or_else(|_| text(key).into());
    match block["type"].as_str() {
        Some("image") => Content::image(bytes("data"), text("mimeType")),
        Some("audio") => Content::audio(bytes("data"), text("mimeType")),
        Some("resource_link") => Content::link(text("uri"), text("name")),
        _ if inner.get("blob").is_some() => Content::blob(text("uri"), bytes("blob"), text("mimeType")),
        _ => Content::text(text("text")),
    }
}
