//! Completes the arguments of prompts and resource templates.

use std::sync::Arc;

use indexmap::IndexSet;

use super::dispatch::Request;
use super::lookup::named;
use super::{Action, Core, RpcError};
use crate::json::{Json, Raw};
use crate::tool::Tool;
use crate::tool::schema::{Shape, Types};

const MAX_VALUES: usize = 100;

impl Core {
    pub(super) fn complete(self: &Arc<Self>, request: &Request<'_>) -> Result<Action, RpcError> {
        let text = |object: &str, member: &str| {
            let text = request.params.get(object).and_then(|object| object.get(member)).and_then(Raw::as_str);
            text.map(String::from)
                .ok_or_else(|| RpcError::invalid_params(format!("`{object}.{member}` must be given, as a string")))
        };
        let (registry, caller) = (self.shelf.current(), &request.peer.caller);
        let entry = match text("ref", "type")?.as_str() {
            "ref/prompt" => named(&registry.prompts, "prompt", &text("ref", "name")?, caller)?,
            "ref/resource" => named(&registry.resources, "resource", &text("ref", "uri")?.replace("{+", "{*"), caller)?,
            _ => return Err(RpcError::invalid_params("`ref.type` must be `ref/prompt` or `ref/resource`")),
        };
        let (name, typed, revision) = (text("argument", "name")?, text("argument", "value")?, request.era.revision);
        let caller = caller.clone();
        Ok(self.work(request, |core, id| async move {
            let _admitted = core.policy.admit(&caller, false).await?;
            // The user's own function may block.
            let values = tokio::task::spawn_blocking(move || candidates(&entry.tool, &name, &typed)).await;
            let values = values.map_err(|_| RpcError::new(-32603, 200, "The completion function panicked"))?;
            Ok(core.result_for(&id, revision, |result| {
                let mut completion = result.object("completion");
                completion.json("values", &values.iter().take(MAX_VALUES).collect::<Json>());
                completion.json("total", &values.len().into()).json("hasMore", &(values.len() > MAX_VALUES).into());
            }))
        }))
    }
}

fn candidates(tool: &Tool, name: &str, typed: &str) -> IndexSet<String> {
    let Some(argument) = tool.offered().find(|argument| argument.name == name) else { return IndexSet::new() };
    let mut listed = argument.completions.clone();
    values_of(&Shape::of(&argument.schema, &tool.definitions), &mut listed, 0);
    listed.retain(|value| value.to_lowercase().starts_with(&typed.to_lowercase()));
    argument.completer.map(|complete| complete(typed)).unwrap_or_default().into_iter().chain(listed).collect()
}

fn values_of(shape: &Shape<'_>, found: &mut Vec<String>, depth: usize) {
    match (shape.values(), shape.branches()) {
        (Some(values), _) => {
            found.extend(values.iter().filter(|value| !value.is_null()).map(|value| value.to_plain().into_owned()))
        }
        (_, Some(branches)) if depth < 3 => branches.iter().for_each(|branch| values_of(branch, found, depth + 1)),
        _ if shape.types().without(Types::NULL) == Types::BOOLEAN => found.extend(["true".into(), "false".into()]),
        _ => {}
    }
}
