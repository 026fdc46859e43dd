//! What a running server lists, as tools whose calls go to it.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_runtime::json::Object;
use mcp_runtime::tool::schema::Definitions;
use mcp_runtime::tool::{Argument, Hints, Kind, Returns, fit_name, is_argument_name, route_parts};
use mcp_runtime::{Content, Context, Error, Json, Output, Tool, ToolError};
use rmcp::model::CallToolRequestParams;
use rmcp::service::ServiceError;

use super::connect::Remote;

pub async fn of(remote: Remote, prefix: &str) -> Result<Vec<Tool>, Error> {
    let (remote, mut tools) = (Arc::new(remote), Vec::new());
    let about = Json::from_serialize(&remote.service.peer_info().as_deref()).map_err(Error::new)?;
    let has = |capability: &str| about["capabilities"].get(capability).is_some();
    let peer = remote.service.peer();
    for definition in listed(&remote, has("tools"), peer.list_all_tools()).await?.items() {
        let (remote, name) = (Arc::clone(&remote), definition["name"].to_plain().into_owned());
        tools.push(
            tool(definition, prefix)
                .handled_by(move |context, arguments| call(Arc::clone(&remote), name.clone(), context, arguments)),
        );
    }
    let others = [
        listed(&remote, has("resources"), peer.list_all_resources()).await?,
        // Many servers that have resources do not know the method.
        listed(&remote, has("resources"), peer.list_all_resource_templates()).await.unwrap_or_default(),
        listed(&remote, has("prompts"), peer.list_all_prompts()).await?,
    ];
    tools.extend(others.iter().flat_map(Json::items).map(|definition| other(definition, prefix)));
    Ok(tools)
}

async fn listed<T: serde::Serialize>(
    remote: &Remote,
    is_offered: bool,
    listing: impl Future<Output = Result<Vec<T>, ServiceError>>,
) -> Result<Json, Error> {
    if !is_offered {
        return Ok(Json::Null);
    }
    let list = tokio::time::timeout(remote.patience, listing)
        .await
        .map_err(|_| Error::new("its list did not come in time"))?;
    Json::from_serialize(&list.map_err(|error| Error::new(format!("it gives no list: {error}")))?).map_err(Error::new)
}

fn described(definition: &Json, prefix: &str) -> Tool {
    let text = |key: &str| definition[key].as_str().map(String::from);
    let name = format!("{prefix}{}", definition["name"].to_plain())
        .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let name = if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("x{name}") };
    let mut tool = Tool::new(fit_name(name), text("description").unwrap_or_default());
    tool.title = text("title");
    tool
}

fn tool(definition: &Json, prefix: &str) -> Tool {
    let (mut tool, schema) = (described(definition, prefix), &definition["inputSchema"]);
    let hint = |name: &str| definition["annotations"][name].deserialize().ok();
    tool.hints = Hints {
        read_only: hint("readOnlyHint"),
        destructive: hint("destructiveHint"),
        idempotent: hint("idempotentHint"),
        open_world: hint("openWorldHint"),
    };
    tool.tags = definition["_meta"]["tags"].deserialize().unwrap_or_default();
    tool.version = definition["_meta"]["version"].as_str().map(String::from);
    tool.definitions = Definitions::new(schema["$defs"].clone());
    let members = schema["properties"].members().filter(|(name, _)| is_argument_name(name));
    tool.arguments = members
        .map(|(name, member)| argument(name, member.clone(), schema["required"].items().contains(&name.into())))
        .collect();
    tool.input_schema = Some(schema.clone());
    tool.returns = definition.get("outputSchema").map(|schema| Returns {
        schema: schema.clone(),
        definitions: Definitions::new(schema["$defs"].clone()),
        is_advertised: true,
    });
    tool
}

fn argument(name: &str, schema: Json, is_required: bool) -> Argument {
    let mut argument = Argument::new(name, schema);
    argument.required = is_required;
    argument
}

/// A resource or a prompt, which is only listed.
fn other(definition: &Json, prefix: &str) -> Tool {
    let mut other = described(definition, prefix);
    if let Some(uri) = definition.get("uri").or(definition.get("uriTemplate")) {
        // Two servers may well have the same URI.
        let uri = format!("{prefix}{}", uri.to_plain());
        let placeholders: std::collections::BTreeSet<&str> = route_parts(&uri).filter_map(|part| part.name()).collect();
        other.arguments = placeholders.into_iter().map(|name| argument(name, true.into(), false)).collect();
        other.arguments.iter_mut().for_each(|argument| argument.hidden = true);
        other.kind = Kind::Resource { uri, mime_type: definition["mimeType"].as_str().map(String::from) };
    } else {
        other.kind = Kind::Prompt;
        for listed in
            definition["arguments"].items().iter().filter(|listed| is_argument_name(&listed["name"].to_plain()))
        {
            let mut argument = argument(&listed["name"].to_plain(), true.into(), listed["required"].is_true());
            argument.description = listed["description"].as_str().map(String::from);
            other.arguments.push(argument);
        }
    }
    other.handled_by(|_, _| async { Err("Only tools can be called.".into()) })
}

async fn call(remote: Arc<Remote>, name: String, context: Context, arguments: Object) -> Result<Output, ToolError> {
    let arguments = Json::from(arguments);
    if let Some(number) = rounded_number(&arguments) {
        return Err(format!(
            "Nothing was sent: this client would round {number}. Give it as a string, if the tool takes one."
        )
        .into());
    }
    let _ = remote.service.service().call.set(context.clone());
    let params =
        CallToolRequestParams::new(name).with_arguments(arguments.to_value().as_object().cloned().unwrap_or_default());
    let result = remote.service.call_tool(params).await.map_err(|error| match error {
        ServiceError::TransportClosed => "The server has exited or hung up. The outcome is unknown.".into(),
        ServiceError::McpError(error) => ToolError::new(error.message),
        error => ToolError::new(error),
    })?;
    let result = Json::from_serialize(&result).map_err(ToolError::new)?;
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
    let bytes = |key: &str| BASE64_STANDARD.decode(text(key)).unwrap_or_else(|_| text(key).into());
    match block["type"].as_str() {
        Some("image") => Content::image(bytes("data"), text("mimeType")),
        Some("audio") => Content::audio(bytes("data"), text("mimeType")),
        Some("resource_link") => Content::link(text("uri"), text("name")),
        _ if inner.get("blob").is_some() => Content::blob(text("uri"), bytes("blob"), text("mimeType")),
        _ => Content::text(text("text")),
    }
}
