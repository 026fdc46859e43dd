//! The plain HTTP face, for frameworks that do not speak MCP, and the page. Calls pass the same policy.

use axum::body::Body;
use http::{HeaderValue, Request, Response};

use super::{JSON, NeedsScopes, Service, response, with_header};
use crate::catalog::{Catalog, page};
use crate::json::{Json, ObjectWriter, Raw, push_list, push_string};
use crate::protocol::{Revision, RpcError, named, push_block};
use crate::tool::{Caller, Content, ErrorKind, Output, ToolError};

pub(super) fn failure(error: &RpcError) -> Response<Body> {
    let mut failure = response(error.status, JSON, Json::object([("error", (&error.message).into())]).to_text());
    error.scopes.iter().for_each(|scopes| drop(failure.extensions_mut().insert(NeedsScopes(scopes.clone()))));
    failure
}

pub(super) fn page_of(status: u16, data: &str) -> Response<Body> {
    let page = response(status, HeaderValue::from_static("text/html; charset=utf-8"), page::html(data));
    // Another site must not frame it, and so get a person to press its buttons.
    with_header(with_header(page, "content-security-policy", "frame-ancestors 'none'"), "cache-control", "no-store")
}

impl Service {
    pub(super) fn health(&self) -> Response<Body> {
        let (limits, is_closing) = (&self.core.limits, *self.closing.borrow());
        let free = 1.0 - self.core.policy.server_gate.running() as f64 / limits.calls as f64;
        let params = Json::object([
            ("max_request_bytes", limits.message_bytes.into()),
            ("streaming", false.into()),
            ("throttling_factor", free.max(0.0).into()),
        ]);
        let health = Json::object([
            ("status", if is_closing { "draining" } else { "ok" }.into()),
            ("negotiation_params", params),
        ]);
        response(if is_closing { 503 } else { 200 }, JSON, health.to_text())
    }

    pub(super) fn page(&self, wants_json: bool, caller: Caller) -> Response<Body> {
        let data = Catalog::of(&self.core, caller).page_data(true);
        if wants_json {
            with_header(response(200, JSON, data), "cache-control", "no-store")
        } else {
            page_of(200, &data)
        }
    }

    pub(super) async fn call_plainly(
        &self,
        name: &str,
        request: Request<Body>,
        caller: Caller,
    ) -> Result<Response<Body>, RpcError> {
        let entry = named(&self.core.shelf.current().tools, "tool", name, &caller)
            .map_err(|error| RpcError { status: if error.scopes.is_some() { 403 } else { 404 }, ..error })?;
        if entry.tool.confirm {
            return Err(RpcError::new(
                0,
                403,
                format!("`{name}` needs a person's approval, which only an MCP client can ask for"),
            ));
        }
        let (head, body) = request.into_parts();
        let is_bare = axum::body::HttpBody::is_end_stream(&body) && !head.headers.contains_key(http::header::ORIGIN);
        let body = if is_bare { Default::default() } else { self.read_json(&head.headers, body).await? };
        let text = std::str::from_utf8(&body).map_err(RpcError::invalid_request)?.trim_start_matches('\u{feff}');
        let parsed = Raw::parse(if text.is_empty() { "{}" } else { text }, self.core.limits.message_depth);
        let Json::Object(arguments) = parsed.map_err(RpcError::invalid_request)?.to_json() else {
            return Err(RpcError::invalid_request("the body is the object of arguments"));
        };

        let mut call = self.core.policy.start(entry, arguments, caller, Default::default(), false);
        call.continue_trace(head.headers.get("traceparent").and_then(|value| value.to_str().ok()));
        // The exchange shows inner addresses and pinned values, which are not for every caller.
        let caller = call.context.caller();
        let may_see = caller.subject().is_none() || caller.scopes().iter().any(|scope| scope == "show-exchange");
        call.context.state().exchange = (may_see && head.headers.contains_key("x-show-exchange")).then(Vec::new);
        let (outcome, mut text) = (call.outcome().await, String::new());
        let mut reply = ObjectWriter::new(&mut text);
        match &outcome {
            Ok(output) => push_output(reply.key("output"), output),
            Err(error) => _ = reply.string("error", error.message()),
        }
        call.write_metadata(&mut reply.object("metadata"));
        drop(reply);
        call.answered_with(&text);
        let reply = response(outcome.as_ref().map_or_else(status_of, |_| 200), JSON, text);
        Ok(match outcome.as_ref().map_err(ToolError::kind) {
            Err(ErrorKind::Busy { retry_after }) => {
                with_header(reply, "retry-after", &retry_after.as_secs().to_string())
            }
            Err(ErrorKind::Unavailable) => with_header(reply, "retry-after", "2"),
            _ => reply,
        })
    }
}

/// JSON is the object that MCP gives as `structuredContent`, and a text is a string. Anything else is a list of blocks.
fn push_output(out: &mut String, output: &Output) {
    let notes = output.notes_object().filter(|_| output.json.is_none());
    match (output.structured(), Vec::from_iter(output.content()).as_slice()) {
        (Some(pieces), []) => out.extend(pieces),
        (None, [Content::Text(text)]) if notes.is_none() => push_string(out, text),
        (structured, _) => {
            let json = structured.map(|pieces| pieces.concat()).or(notes).map(Content::Text);
            push_list(out, output.content().chain(&json), |out, block| push_block(out, block, Revision::V2026_07_28));
        }
    }
}

fn status_of(error: &ToolError) -> u16 {
    match error.kind() {
        ErrorKind::Arguments | ErrorKind::Protocol { code: -32602, .. } => 400,
        ErrorKind::Denied | ErrorKind::Protocol { code: -32021, .. } => 403,
        ErrorKind::NotFound => 404,
        ErrorKind::Busy { .. } => 429,
        ErrorKind::Unavailable => 503,
        ErrorKind::Timeout => 504,
        // A 401 or 403 of the upstream is about this server's credential, not the caller's.
        ErrorKind::Upstream { status: Some(status @ (400 | 404 | 409 | 410 | 412 | 413 | 422 | 429)) } => *status,
        ErrorKind::Upstream { .. } => 502,
        ErrorKind::Failed | ErrorKind::Protocol { .. } => 500,
    }
}
