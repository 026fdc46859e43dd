//! One tool as a function without a body.

use super::syntax::{Names, attribute, doc_comment, literal, snake};
use super::types::{Types, constraints};
use crate::json::Json;
use crate::tool::schema::{Shape, Types as Kinds};
use crate::tool::{Argument, Endpoint, Null, Place, TaskMode, Tool};

/// The error says what the macros have no words for.
pub(super) fn declaration(tool: &Tool, function: &str, types: &mut Types) -> Result<String, String> {
    let endpoint = tool.endpoint.as_ref().ok_or("it has no route")?;
    let method = endpoint.method.as_str().to_lowercase();
    if !"get post put patch delete head options query".split(' ').any(|known| known == method) {
        return Err(format!("the macros have no method {}", endpoint.method));
    }
    if !endpoint.route.matches(['{', '}']).collect::<String>().replace("{}", "").is_empty() {
        return Err("a brace in its route has no partner".into());
    }
    let mut settings = vec![format!("{method} = {:?}", endpoint.route)];
    settings.extend((tool.name != function).then(|| format!("name = {:?}", tool.name)));
    settings.extend(own_settings(tool, endpoint).members().filter_map(setting));

    let (mut names, mut parameters) = (Names::default(), String::new());
    for argument in tool.arguments.iter().filter(|argument| !argument.hidden || argument.pinned.is_some()) {
        parameters += &parameter(tool, endpoint, argument, &mut names, types)?;
    }
    let parameters = match parameters.contains(['#', '/']) || parameters.len() > 80 {
        true => format!("\n{parameters}"),
        false => parameters.split_whitespace().collect::<Vec<_>>().join(" ").trim_end_matches(',').into(),
    };
    let mut head = doc_comment(&tool.description, "");
    if tool.other_arguments.is_some() {
        head += "// The description also allows members of the body that it does not name.\n";
    }
    Ok(format!("{head}{}pub async fn {function}({parameters});\n", attribute("", "mcp_tool", &settings)))
}

fn own_settings(tool: &Tool, endpoint: &Endpoint) -> Json {
    let has_members = tool.arguments.iter().any(|argument| argument.binding.place == Some(Place::Member));
    let has_body = has_members || tool.arguments.iter().any(|argument| argument.binding.place == Some(Place::Body));
    let must_send_body = endpoint.body_required
        && (!has_body
            || has_members
                && !tool.arguments.iter().any(|each| each.required && each.binding.place == Some(Place::Member)));
    let time = |time: std::time::Duration| humantime::format_duration(time).to_string();
    Json::object([
        ("title", tool.title.as_ref().into()),
        ("version", tool.version.as_ref().into()),
        ("tags", tool.tags.iter().collect()),
        ("read_only", tool.hints.read_only.into()),
        ("destructive", tool.hints.destructive.into()),
        ("idempotent", tool.hints.idempotent.into()),
        ("open_world", tool.hints.open_world.into()),
        ("timeout", tool.timeout.map(time).into()),
        ("confirm", tool.confirm.then_some(true).into()),
        (
            "task",
            if tool.task == TaskMode::Required {
                "required".into()
            } else {
                (tool.task == TaskMode::Preferred).then_some(true).into()
            },
        ),
        ("scopes", tool.scopes.iter().collect()),
        ("concurrency", tool.concurrency.into()),
        ("rate", tool.rate.map(|rate| format!("{}/{}", rate.calls, time(rate.period))).into()),
        ("content_type", endpoint.content_type.as_ref().filter(|kind| *kind != "application/json").into()),
        ("body_required", must_send_body.then_some(true).into()),
        ("accept", endpoint.accept.as_ref().into()),
        ("fields", endpoint.fields.iter().collect()),
        ("response_headers", endpoint.response_headers.iter().collect()),
        ("idempotency_key", endpoint.idempotency_key.as_ref().into()),
        ("envelope", Json::from_serialize(&endpoint.envelope).unwrap_or_default()),
        ("paging", Json::from_serialize(&endpoint.paging).unwrap_or_default()),
        ("poll", Json::from_serialize(&endpoint.poll).unwrap_or_default()),
    ])
}

/// `None` for what need not be said.
fn setting((key, value): (&str, &Json)) -> Option<String> {
    let table = |settings: Vec<String>| format!("{key}({})", settings.join(", "));
    Some(match value {
        Json::Null => return None,
        Json::Array(items) if items.is_empty() => return None,
        Json::Bool(true) => key.into(),
        Json::Object(_) if key == "ok" => {
            table(value.members().map(|(pointer, value)| format!("{pointer:?} = {}", literal(value))).collect())
        }
        Json::Object(_) => table(value.members().filter_map(setting).collect()),
        _ => format!("{key} = {}", literal(value)),
    })
}

fn parameter(
    tool: &Tool,
    endpoint: &Endpoint,
    argument: &Argument,
    names: &mut Names,
    types: &mut Types,
) -> Result<String, String> {
    let (shape, binding) = (Shape::of(&argument.schema, &tool.definitions), &argument.binding);
    let (variable, wire_name) = (names.unique(snake(&argument.name, "arg"), "_"), argument.wire_name());
    let place = match binding.place.unwrap_or(Place::Query) {
        Place::Path => "path",
        Place::Query => "query",
        Place::Header => "header",
        Place::Cookie => "cookie",
        Place::Member | Place::Body => "body",
        _ => return Err(format!("`{}` is the whole query string", argument.name)),
    };
    let is_text = shape.likely_types().without(Kinds::NULL) == Kinds::STRING;
    let is_whole_text = binding.place == Some(Place::Body) && (is_text || binding.is_file);
    if place == "body" && !is_whole_text && endpoint.content_type.as_ref().is_some_and(|kind| kind.contains("xml")) {
        return Err("its XML body is shaped by its schema".into());
    }
    let is_usual =
        binding.place == Some(endpoint.default_place(&argument.name, binding.is_file)) && wire_name == argument.name;
    let placed = match binding.place {
        _ if is_usual => Json::Null,
        Some(Place::Path | Place::Member) => wire_name.into(),
        _ if binding.place == Some(Place::Body) || wire_name == argument.name => true.into(),
        _ => wire_name.into(),
    };
    let settings = Json::object([
        ("rename", (variable != argument.name).then_some(&argument.name).into()),
        (place, placed),
        ("file", binding.is_file.then_some(true).into()),
        ("style", Json::from_serialize(&binding.style).unwrap_or_default()),
        ("explode", binding.explode.into()),
        ("content_type", binding.media_type.as_ref().into()),
        ("mcp_header", argument.mcp_header.as_ref().into()),
    ]);
    let mut settings: Vec<String> = settings.members().filter_map(setting).collect();

    let ty = match (binding.is_file, shape.likely_types().without(Kinds::NULL)) {
        (true, Kinds::ARRAY) => "Vec<File>".into(),
        (true, _) => "File".into(),
        _ => types.of(&shape, &format!("{} {}", tool.name, argument.name)),
    };
    for (key, value) in [("default", &argument.default), ("value", &argument.pinned)] {
        settings.extend(value.as_ref().map(|value| match value {
            Json::Array(_) | Json::Object(_) | Json::Null => format!("{key} = mcp_runtime::json!({})", literal(value)),
            Json::String(_) => format!("{key} = {}", literal(value)),
            _ => format!("{key} = {value}"),
        }));
    }
    let mut schemars = if binding.is_file { Vec::new() } else { constraints(&shape) };
    let takes_null = place == "body" && !binding.is_file && shape.admits_null() && ty != "Json";
    let ty = match (argument.required || argument.default.is_some() || argument.pinned.is_some(), takes_null) {
        (true, false) => ty,
        (_, true) => format!("Option<Option<{ty}>>"),
        _ => {
            // In a PUT or PATCH, an `Option` would let null clear a field that cannot be cleared.
            schemars.extend((argument.null == Null::Clears).then(|| format!("with = {ty:?}")));
            format!("Option<{ty}>")
        }
    };
    let description = argument.description.as_deref().or(shape.text("description")).unwrap_or_default();
    let attributes = attribute("    ", "arg", &settings) + &attribute("    ", "schemars", &schemars);
    Ok(format!("{}{attributes}    {variable}: {ty},\n", doc_comment(description, "    ")))
}
