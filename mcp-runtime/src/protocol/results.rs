//! An outcome as the result of `tools/call`, `resources/read` or `prompts/get`.

use super::lists::write_cache_hints;
use super::{Core, Revision, RpcError};
use crate::json::{Json, ObjectWriter, Raw, push_escaped};
use crate::policy::Call;
use crate::tool::{Content, ErrorKind, Kind, Message, Outcome, Output, Role, ToolError};

/// What is left of an outcome once the failures that are protocol errors have been taken out.
pub(super) struct Settled(Outcome);

/// `uri` is what was asked for, if it is a resource.
pub(super) fn settle(outcome: Outcome, kind: &Kind, uri: &str, revision: Revision) -> Result<Settled, RpcError> {
    let is_missing = match &outcome {
        Ok(output) => output.json.as_deref() == Some("null"),
        Err(error) => matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Upstream { status: Some(404 | 410) }),
    };
    match (outcome, kind) {
        (_, Kind::Resource { .. }) if is_missing => Err(resource_not_found(uri, revision)),
        (Err(error), _) => match error.kind() {
            // Earlier revisions have no code for a missing capability, and the model should know of it.
            ErrorKind::Protocol { code: -32021, .. } if !revision.is_stateless() => {
                settle(Err(ToolError::new(error)), kind, uri, revision)
            }
            ErrorKind::Protocol { .. } => Err(error.into()),
            _ if *kind == Kind::Tool => Ok(Settled(Err(error))),
            _ => Err(error.into()),
        },
        (output, _) => Ok(Settled(output)),
    }
}

pub(super) fn resource_not_found(uri: &str, revision: Revision) -> RpcError {
    let code = if revision.is_stateless() { -32602 } else { -32002 };
    RpcError::new(code, 200, "Resource not found").with(Json::object([("uri", uri.into())]))
}

impl Settled {
    pub fn retry_after(&self) -> Option<std::time::Duration> {
        if let ErrorKind::Busy { retry_after } = self.0.as_ref().err()?.kind() { Some(*retry_after) } else { None }
    }

    pub fn write(&self, result: &mut ObjectWriter<'_>, core: &Core, call: &Call, uri: &str, revision: Revision) {
        let tool = &call.entry.tool;
        match (&self.0, &tool.kind) {
            (Err(error), _) => {
                result.list("content", [error.message()], push_text).raw("isError", "true");
            }
            (Ok(output), Kind::Tool) => write_tool_output(result, output, revision),
            (Ok(output), Kind::Prompt) => {
                let json = output.json.as_ref().map(|json| Message::user(Raw::trusted(json).to_plain()));
                result.string("description", &tool.advertised_description());
                result.list("messages", json.iter().chain(&output.messages), |out, message| {
                    let role = if message.role == Role::User { "user" } else { "assistant" };
                    push_block(ObjectWriter::new(out).string("role", role).key("content"), &message.content, revision);
                });
            }
            (Ok(output), Kind::Resource { mime_type, .. }) => {
                let json = output.json.as_ref().map(|json| {
                    Raw::trusted(json)
                        .as_str()
                        .map_or_else(|| Content::resource(uri, json, "application/json"), Content::text)
                });
                result.list("contents", json.iter().chain(output.content()), |out, content| {
                    write_resource(&mut ObjectWriter::new(out), content, Some(uri), mime_type.as_deref());
                });
                let life = tool.cache.filter(|_| !call.context.state().has_asked);
                write_cache_hints(result, revision, life.unwrap_or_default(), false);
            }
        }
        core.stamp(result, revision, "complete", Some(&|meta| call.write_metadata(meta)));
    }
}

/// JSON is given twice, as `structuredContent` and as text: some hosts show the model only one of the two.
fn write_tool_output(result: &mut ObjectWriter<'_>, output: &Output, revision: Revision) {
    let structured = output.structured();
    let length: usize = structured.iter().flatten().map(|piece| piece.len()).sum();
    result.reserve(2 * length + length / 4 + 256);
    let out = result.key("content");
    out.push('[');
    if let Some(pieces) = &structured {
        out.push_str(r#"{"type":"text","text":""#);
        pieces.iter().for_each(|piece| push_escaped(out, piece));
        out.push_str("\"}");
    }
    let notes = output.notes_object().filter(|_| structured.is_none()).map(Content::Text);
    for block in output.content().chain(&notes) {
        if !out.ends_with('[') {
            out.push(',');
        }
        push_block(out, block, revision);
    }
    out.push(']');
    if let Some(pieces) = structured.filter(|_| revision >= Revision::V2025_06_18) {
        result.key("structuredContent").extend(pieces);
    }
}

fn push_text(out: &mut String, text: &str) {
    ObjectWriter::new(out).string("type", "text").string("text", text);
}

pub(crate) fn push_block(out: &mut String, content: &Content, revision: Revision) {
    let media = |out: &mut String, kind: &str, data: &[u8], mime_type: &str| {
        push_base64(ObjectWriter::new(out).string("type", kind).string("mimeType", mime_type).key("data"), data);
    };
    match content {
        Content::Text(text) => push_text(out, text),
        Content::Image { data, mime_type } => media(out, "image", data, mime_type),
        Content::Audio { data, mime_type } if revision >= Revision::V2025_03_26 => media(out, "audio", data, mime_type),
        Content::Link { uri, name } if revision >= Revision::V2025_06_18 => {
            ObjectWriter::new(out).string("type", "resource_link").string("uri", uri).string("name", name);
        }
        Content::Link { uri, name } => push_text(out, &format!("{name}: {uri}")),
        _ => write_resource(
            &mut ObjectWriter::new(out).string("type", "resource").object("resource"),
            content,
            None,
            None,
        ),
    }
}

/// What was `asked` for, and the media type that was `declared` for it, come before what the content says.
fn write_resource(resource: &mut ObjectWriter<'_>, content: &Content, asked: Option<&str>, declared: Option<&str>) {
    let (uri, mime_type, body) = match content {
        Content::Text(text) | Content::Link { uri: text, .. } => (None, "text/plain", Ok(text)),
        Content::TextResource { uri, mime_type, text } => (Some(uri), mime_type.as_str(), Ok(text)),
        Content::BlobResource { uri, mime_type, data } => (Some(uri), mime_type.as_str(), Err(data)),
        Content::Image { data, mime_type } | Content::Audio { data, mime_type } => {
            (None, mime_type.as_str(), Err(data))
        }
    };
    resource.string("uri", asked.or(uri.map(String::as_str)).unwrap_or("content:result"));
    resource.string("mimeType", declared.unwrap_or(mime_type));
    match body {
        Ok(text) => _ = resource.string("text", text),
        Err(data) => push_base64(resource.key("blob"), data),
    }
}

fn push_base64(out: &mut String, data: &[u8]) {
    out.push('"');
    base64_simd::STANDARD.encode_append(data, out);
    out.push('"');
}
