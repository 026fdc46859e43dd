//! What a running server lists, as tools whose calls go to it.

use std::sync::Arc;

use mcp_runtime::tool::schema::Definitions;
use mcp_runtime::tool::{Argument, Hints, Kind, Returns, fit_name, is_argument_name, route_parts, short_hash};
use mcp_runtime::{Error, Json, Tool};
use rmcp::service::ServiceError;

use super::call::call;
use super::connect::Remote;

pub async fn of(remote: Remote, prefix: &str) -> Result<Vec<Tool>, Error> {
    let (remote, mut tools) = (Arc::new(remote), Vec::new());
    let about = remote.about();
    let has = |capability: &str| about["capabilities"].get(capability).is_some();
    let peer = remote.service.peer();
    for definition in listed(&remote, has("tools"), peer.list_all_tools()).await?.items() {
        let (remote, name) = (Arc::clone(&remote), definition["name"].to_plain().into_owned());
        tools.push(
            tool(definition, prefix)
                .handled_by(move |context, arguments| call(Arc::clone(&remote), name.clone(), context, arguments)),
        );
    }
    // Cleaning may have made two names one.
    let names: Vec<String> = tools.iter().map(|tool| tool.name.clone()).collect();
    for tool in tools.iter_mut().filter(|tool| names.iter().filter(|name| **name == tool.name).count() > 1) {
        let own = tool.listed_as.as_ref().map(|listed| listed["name"].to_plain()).unwrap_or_default();
        tool.name = if tool.name.ends_with(&*own) {
            tool.name.clone()
        } else {
            fit_name(format!("{}_{}", tool.name, short_hash(&own)))
        };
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
    (tool.title, tool.listed_as) = (text("title"), Some(definition.clone()));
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
    tool.take_arguments_from(schema);
    tool.input_schema = Some(schema.clone());
    tool.returns = definition.get("outputSchema").map(|schema| Returns {
        schema: schema.clone(),
        definitions: Definitions::within(schema),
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
