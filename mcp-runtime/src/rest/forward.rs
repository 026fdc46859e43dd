//! Joins a tool to its upstream, and runs its calls.

use std::any::TypeId;
use std::sync::Arc;

use http::Method;

use super::exchange::Exchange;
use super::paging::Page;
use super::plan::Plan;
use super::redact::Redactor;
use super::reply::Payload;
use super::{Upstream, declaration};
use crate::Error;
use crate::json::{Fields, Json, Object, Raw};
use crate::tool::schema::{Shape, Types};
use crate::tool::{Argument, Context, File, Kind, Outcome, Output, Place, Tool};

const FIELDS: &str = "_fields";

/// Gives a tool that has an endpoint its handler.
pub(crate) fn attach(mut tool: Tool, upstream: &Upstream) -> Result<Tool, Error> {
    upstream.pass_settings_to(&mut tool);
    tool.is_forwarded =
        tool.endpoint.is_some() || tool.needs.iter().any(|(state, _)| *state == TypeId::of::<Upstream>());
    let Some(endpoint) = tool.endpoint.clone() else { return Ok(tool) };
    tool.place_arguments();
    tool.validate()?;
    declaration::check(&tool, &endpoint)?;
    // The model must not be able to replace what the configuration sends.
    tool.arguments.retain(|argument| {
        argument.pinned.is_some() || !upstream.config.credentials.iter().any(|credential| credential.fills(argument))
    });
    for argument in tool.arguments.iter_mut().filter(|argument| argument.binding.is_file) {
        let shape = Shape::of(&argument.schema, &tool.definitions);
        let file = Json::from(File::schema(upstream.config.upload_dir.is_some()).to_value());
        let is_list = shape.likely_types().without(Types::NULL) == Types::ARRAY;
        argument.description = argument.description.take().or(shape.text("description").map(String::from));
        // The schema says all that there is to check, and reading a large file as its Rust type would only copy it.
        argument.type_check = None;
        argument.schema = if is_list { Json::object([("type", "array".into()), ("items", file)]) } else { file };
    }
    if endpoint.method == Method::GET
        && endpoint.reply_type.is_none()
        && tool.kind == Kind::Tool
        && tool.argument(FIELDS).is_none()
    {
        let schema = serde_json::json!({
            "type": "array",
            "items": {"type": "string"},
            "description": "Keep only these dotted paths.",
        });
        let mut fields = Argument::new(FIELDS, schema.into());
        fields.binding.place = Some(Place::Runtime);
        tool.arguments.push(fields);
    }
    let joined = Arc::new((upstream.clone(), Plan::new(tool.clone(), upstream)?));
    let for_preview = Arc::clone(&joined);
    tool.preview = Some(Arc::new(move |arguments| {
        let (upstream, plan) = &*for_preview;
        Ok(Redactor(Vec::from_iter(plan.masks.clone()))
            .message(&upstream.masked(plan, plan.request(arguments)?).show(usize::MAX)))
    }));
    Ok(tool.handled_by(move |context, arguments| {
        let joined = Arc::clone(&joined);
        async move { forward(&joined.0, &joined.1, &context, &arguments, true).await }
    }))
}

/// `retypes`: whether a declared Rust type shapes the reply here. A client function reads that type itself.
pub(super) async fn forward(
    upstream: &Upstream,
    plan: &Plan,
    context: &Context,
    arguments: &Object,
    retypes: bool,
) -> Outcome {
    let (endpoint, request) = (&plan.endpoint, plan.request(arguments)?);
    let mut exchange = Exchange::new(upstream, plan, context);
    let asked = plan.placed(Place::Runtime).filter_map(|argument| arguments.get(&argument.name)).flat_map(Json::items);
    let asked = Fields::new(asked.filter_map(Json::as_str));
    exchange.expects_json |= asked.is_some();
    let mut answer = exchange.perform(&request).await?;
    if let Some(poll) = &endpoint.poll {
        answer = Box::pin(exchange.await_job(poll, answer, &request)).await?;
    }
    let is_empty = answer.body.is_empty();
    let (mut output, page) = match (exchange.payload(&mut answer)?, endpoint.reply_type) {
        (Payload::Json(reply), _) => {
            let (data, mut page) = exchange.read_page(Raw::trusted(&reply), &answer, arguments)?;
            let mut data = if data.text().len() == reply.len() { reply } else { data.text().to_owned() };
            if endpoint.paging.as_ref().is_some_and(|paging| paging.collect.is_some()) {
                data = Box::pin(exchange.collect(data, &mut page, &request, arguments)).await?;
            }
            (Output::of_json(data), page)
        }
        // A type such as `Option<T>` or `String` may still take it.
        (Payload::Other(other), Some(_)) => (
            Output::of_json(if is_empty { "null".into() } else { Json::from(&*other.text()).to_text() }),
            Page::default(),
        ),
        (Payload::Other(other), None) => {
            if !is_empty {
                exchange.check_not_json(&answer, &other)?;
            }
            return Ok(with_notes(other, &exchange, &answer, Page::in_headers(&answer), &request.url, arguments));
        }
    };
    if let Some((json, reply_type)) = output.json.as_ref().zip(endpoint.reply_type.filter(|_| retypes)) {
        output.json = Some(exchange.retyped(json, reply_type.retype)?);
    }
    // The caller chooses among the configured fields, since those may leave something out on purpose.
    for fields in [Fields::new(endpoint.fields.iter().map(String::as_str)), asked].into_iter().flatten() {
        let (kept, warning) = fields.apply(Raw::trusted(output.json.as_deref().unwrap_or("null")));
        output.json = Some(kept);
        if let Some(warning) = warning {
            output.notes = vec![("_warning", warning.into())];
        }
    }
    Ok(with_notes(output, &exchange, &answer, page, &request.url, arguments))
}

fn with_notes(
    mut output: Output,
    exchange: &Exchange<'_>,
    answer: &super::exchange::Answer,
    page: Page,
    sent: &url::Url,
    arguments: &Object,
) -> Output {
    output.notes.extend(exchange.page_note(page, sent, arguments).map(|note| ("_page", note)));
    output.notes.extend(exchange.named_headers(answer, output.json.as_deref()).map(|headers| ("_headers", headers)));
    output
}
