//! Puts an operation's parameters and body side by side, as the arguments of its tool.

use std::collections::HashSet;

use mcp_runtime::tool::schema::{Shape, Types};
use mcp_runtime::tool::{Argument, Place, fit_name, is_argument_name};
use mcp_runtime::{Json, Tool};

use super::body::{Body, is_file};
use super::names;

pub(super) fn fill(tool: &mut Tool, parameters: Vec<Argument>, body: Option<Body<'_>>) {
    tool.arguments = parameters;
    let route = tool
        .endpoint
        .as_ref()
        .filter(|endpoint| endpoint.method == http::Method::DELETE)
        .map(|endpoint| endpoint.route.clone());
    for parameter in &mut tool.arguments {
        let shape = Shape::of(&parameter.schema, &tool.definitions);
        let only_value = shape.values().filter(|values| values.len() == 1).map(|values| values[0]);
        // What is to be deleted is for the caller to say. A default there is mostly an example.
        let is_doomed = route.as_ref().is_some_and(|route| {
            let end = route
                .split('?')
                .next()
                .unwrap_or_default()
                .trim_end_matches('/')
                .rsplit('/')
                .next()
                .unwrap_or_default();
            end.contains(&format!("{{{}}}", parameter.wire_name()))
                || ["id", "ids"].contains(&&*parameter.name.to_lowercase())
        });
        parameter.default = only_value
            .or(shape.get("default").filter(|_| !is_doomed))
            .filter(|value| parameter.required && !value.is_null() && value.as_str() != Some(""))
            .cloned();
        parameter.binding.is_file = parameter.binding.place == Some(Place::Member) && is_file(&shape);
        // A part of a path cannot be empty. Java generators also call an object what they cannot describe.
        if parameter.binding.place == Some(Place::Path)
            && parameter.binding.media_type.is_none()
            && shape.types() == Types::OBJECT
        {
            parameter.schema = match shape.get("properties").or(shape.get("additionalProperties")).is_some()
                || parameter.binding.style.is_some()
            {
                true => Json::object([("allOf", vec![parameter.schema.clone()].into()), ("minProperties", 1.into())]),
                false => Json::object([("type", "string".into())]),
            };
        }
    }
    if let Some(body) = body {
        add_body(tool, &body);
    }
    name_arguments(&mut tool.arguments);
    tool.place_arguments();
}

/// Old APIs name the operation in a parameter, as in `Action=DeleteQueue`. If any value writes, the tool does.
pub(super) fn take_hints_from_action(tool: &mut Tool, saved: &Json) {
    let names_action = |argument: &&Argument| {
        ["action", "op", "operation", "method", "cmd", "command"].contains(&argument.name.to_lowercase().as_str())
    };
    let actions = tool.arguments.iter().filter(names_action).flat_map(|argument| {
        let allowed = Shape::of(&argument.schema, &tool.definitions).values().unwrap_or_default();
        allowed.into_iter().chain(&argument.default).chain(saved.get(argument.wire_name())).filter_map(Json::as_str)
    });
    let hints = actions.filter(|_| tool.is_read_only()).map(|action| {
        let mut named = Tool::new(action, "");
        named.endpoint.clone_from(&tool.endpoint);
        named.effective_hints()
    });
    if let Some(gravest) = hints.filter(|hints| hints.read_only == Some(false)).max_by_key(|hints| hints.destructive) {
        tool.hints = gravest;
    }
}

fn add_body(tool: &mut Tool, body: &Body<'_>) {
    let (offer, Some(endpoint)) = (body.chosen(&tool.definitions), &mut tool.endpoint) else { return };
    let taken: HashSet<String> = tool.arguments.iter().map(|parameter| names::of_argument(&parameter.name)).collect();
    // Inside one argument, a member could not be a file, or be written in a way of its own.
    let can_stand_beside = |members: &Vec<Argument>| {
        members
            .iter()
            .map(|member| &member.binding)
            .any(|own| own.is_file || own.style.is_some() || own.explode.is_some() || own.media_type.is_some())
            || members.iter().all(|member| !taken.contains(&names::of_argument(&member.name)))
    };
    match offer.members(&tool.definitions).filter(can_stand_beside) {
        Some(mut members) => {
            for member in members.iter_mut().filter(|_| !body.is_required) {
                member.required_in_body = std::mem::take(&mut member.required);
            }
            tool.arguments.extend(members);
            tool.other_arguments = offer.other_members(&tool.definitions);
            (endpoint.content_type, endpoint.body_required) = (Some(offer.content_type(false)), body.is_required);
            if offer.media_type.contains("xml") {
                endpoint.body_schema = offer.schema.clone();
            }
        }
        None => {
            let whole = body.whole(offer, &tool.definitions);
            endpoint.content_type = Some(offer.content_type(whole.binding.is_file));
            tool.arguments.push(whole);
        }
    }
}

/// Of two with one name, the first in this order keeps it: path, the whole body, query, header, cookie.
fn name_arguments(arguments: &mut [Argument]) {
    let standing = |argument: &Argument| match argument.binding.place {
        Some(Place::Path) => (0, "path"),
        Some(Place::Body) => (1, "body"),
        Some(Place::Header) => (3, "header"),
        Some(Place::Cookie) => (4, "cookie"),
        Some(Place::Member) => (5, "body"),
        _ => (2, "query"),
    };
    let mut order: Vec<usize> = (0..arguments.len()).collect();
    order.sort_by_key(|index| (standing(&arguments[*index]).0, !is_argument_name(&arguments[*index].name)));
    let wanted: HashSet<String> = arguments.iter().map(|argument| names::of_argument(&argument.name)).collect();
    let mut taken = HashSet::new();
    for index in order {
        let argument = &mut arguments[index];
        let mut name = names::of_argument(&argument.name);
        if name.starts_with("arg_") && name != argument.name {
            argument.description = Some(
                format!("{} {}", argument.name, argument.description.as_deref().unwrap_or_default()).trim().into(),
            );
        }
        if taken.contains(&name) {
            let suffixed = fit_name(format!("{name}_{}", standing(argument).1));
            name = if taken.contains(&suffixed) || wanted.contains(&suffixed) {
                fit_name(format!("{suffixed}_{index}"))
            } else {
                suffixed
            };
        }
        taken.insert(name.clone());
        argument.name = name;
    }
}
