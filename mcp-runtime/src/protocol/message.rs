//! JSON-RPC: messages borrow from the bytes that they came in, and replies are written straight to text.

use std::borrow::Cow;
use std::time::Duration;

use super::Revision;
use crate::json::{Cursor, Json, ObjectWriter, Raw};
use crate::tool::{ErrorKind, ToolError};

pub(super) enum Message<'a> {
    Request { id: Raw<'a>, method: Cow<'a, str>, params: Params<'a> },
    Notification { method: Cow<'a, str>, params: Params<'a> },
    Response { id: Option<Raw<'a>>, outcome: Result<Raw<'a>, Raw<'a>> },
}

/// The members of `params` and of its `_meta`, found in one pass.
#[derive(Default)]
pub(super) struct Params<'a> {
    members: Vec<(Cow<'a, str>, Raw<'a>)>,
    meta: Vec<(Cow<'a, str>, Raw<'a>)>,
}

#[derive(Clone, Debug)]
pub(crate) struct RpcError {
    pub code: i32,
    pub message: String,
    pub data: Option<Json>,
    /// The status that goes with it on HTTP.
    pub status: u16,
    /// The scopes that the caller would have needed.
    pub scopes: Option<String>,
}

pub(crate) struct Reply {
    pub text: String,
    pub status: u16,
    pub scopes: Option<String>,
    pub retry_after: Option<Duration>,
}

impl<'a> Message<'a> {
    /// The error comes with the message's id, if it has a usable one.
    pub fn parse(message: Raw<'a>) -> Result<Self, (Option<Raw<'a>>, RpcError)> {
        let [mut version, mut id, mut method, mut result, mut error] = [None; 5];
        let (mut cursor, mut params) = (Cursor::new(message), Ok(Params::default()));
        let is_object = cursor.enter(b'{');
        while is_object && let Some(name) = cursor.next_key() {
            if name == "params" {
                params = Params::read(&mut cursor);
                continue;
            }
            let value = cursor.value();
            match &*name {
                "jsonrpc" => version = Some(value),
                "id" => id = Some(value),
                "method" => method = Some(value),

                "result" => result = Some(value),
                "error" => error = Some(value),
                _ => {}
            }
        }
        let usable_id = id.filter(|id| is_id(*id));
        let invalid = |problem: &str| Err((usable_id, RpcError::invalid_request(problem)));
        if version.and_then(Raw::as_str).as_deref() != Some("2.0") {
            return invalid("a message is an object with \"jsonrpc\": \"2.0\"");
        }
        let Some(method) = method else {
            return match result.map(Ok).or(error.map(Err)) {
                Some(outcome) => Ok(Self::Response { id: usable_id, outcome }),
                None => invalid("`method` is missing"),
            };
        };
        let Some(method) = method.as_str() else { return invalid("`method` must be a string") };
        let params = match params {
            Ok(params) => params,
            Err(other) if other.is_null() || (other.is_array() && id.is_none()) => Params::default(),
            Err(other) if other.is_array() && usable_id.is_some() => {
                return Err((usable_id, RpcError::invalid_params("`params` must be an object")));
            }
            Err(_) => return invalid("`params` must be an object"),
        };
        match (id, usable_id) {
            (None, _) => Ok(Self::Notification { method, params }),
            (_, Some(id)) => Ok(Self::Request { id, method, params }),
            _ => invalid("`id` must be a string or an integer"),
        }
    }
}

pub(super) fn is_id(value: Raw<'_>) -> bool {
    value.is_string() || value.text().bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
}

impl<'a> Params<'a> {
    /// The error is the value, which is no object.
    fn read(cursor: &mut Cursor<'a>) -> Result<Self, Raw<'a>> {
        if !cursor.enter(b'{') {
            return Err(cursor.value());
        }
        let mut params = Self::default();
        while let Some(name) = cursor.next_key() {
            if name == "_meta" && cursor.enter(b'{') {
                params.meta = std::iter::from_fn(|| Some((cursor.next_key()?, cursor.value()))).collect();
            } else {
                params.members.push((name, cursor.value()));
            }
        }
        Ok(params)
    }

    pub fn get(&self, name: &str) -> Option<Raw<'a>> {
        find(&self.members, name)
    }

    pub fn meta(&self, name: &str) -> Option<Raw<'a>> {
        find(&self.meta, name)
    }

    pub fn text(&self, name: &str) -> Result<Cow<'a, str>, RpcError> {
        self.get(name)
            .and_then(Raw::as_str)
            .ok_or_else(|| RpcError::invalid_params(format!("`{name}` must be given, as a string")))
    }

    pub fn object(&self, name: &str) -> Result<crate::json::Object, RpcError> {
        match self.get(name).map(Raw::to_json) {
            None => Ok(crate::json::Object::new()),
            Some(Json::Object(object)) => Ok(object),
            Some(_) => Err(RpcError::invalid_params(format!("`{name}` must be an object"))),
        }
    }
}

/// Null counts as absent. Of two with one name the last counts, as in a tree.
fn find<'a>(members: &[(Cow<'a, str>, Raw<'a>)], name: &str) -> Option<Raw<'a>> {
    members.iter().rev().find_map(|(known, value)| (known == name).then_some(*value)).filter(|value| !value.is_null())
}

impl RpcError {
    pub fn new(code: i32, status: u16, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None, status, scopes: None }
    }

    pub fn invalid_request(problem: impl std::fmt::Display) -> Self {
        Self::new(-32600, 400, format!("Invalid request: {problem}"))
    }

    pub fn invalid_params(problem: impl Into<String>) -> Self {
        Self::new(-32602, 200, problem)
    }

    pub fn too_large(limit: usize) -> Self {
        Self { status: 413, ..Self::invalid_request(format!("the message is larger than the limit of {limit} bytes")) }
    }

    pub fn with(self, data: Json) -> Self {
        Self { data: Some(data), ..self }
    }

    pub(super) fn write(&self, error: &mut ObjectWriter<'_>) {
        error.json("code", &self.code.into()).string("message", &self.message);
        if let Some(data) = &self.data {
            error.json("data", data);
        }
    }

    pub fn reply(self, id: Option<&str>, revision: Revision) -> Reply {
        let mut text = String::new();
        let mut message = ObjectWriter::new(&mut text);
        message.string("jsonrpc", "2.0");
        // JSON-RPC wants null for an id that could not be read. Later revisions of MCP want none.
        if let Some(id) = id.or((revision < Revision::V2025_11_25).then_some("null")) {
            message.raw("id", id);
        }
        self.write(&mut message.object("error"));
        drop(message);
        Reply { text, status: self.status, scopes: self.scopes, retry_after: None }
    }
}

impl From<ToolError> for RpcError {
    fn from(error: ToolError) -> Self {
        let (code, data) = match error.kind() {
            ErrorKind::Protocol { code, data } => (*code, data.clone()),
            ErrorKind::Arguments | ErrorKind::NotFound => (-32602, None),
            _ => (-32603, None),
        };
        Self { data, ..Self::new(code, if code == -32021 { 400 } else { 200 }, error.message()) }
    }
}

impl Reply {
    /// `write` gives the members of the result.
    pub(super) fn result(id: &str, write: impl FnOnce(&mut ObjectWriter<'_>)) -> Self {
        let mut text = String::with_capacity(384);
        text.extend([r#"{"jsonrpc":"2.0","id":"#, id, r#","result":"#]);
        write(&mut ObjectWriter::new(&mut text));
        text.push('}');
        Self { text, status: 200, scopes: None, retry_after: None }
    }
}

/// A notification or, with an id, a request to the client.
pub(super) fn outgoing(id: Option<&str>, method: &str, write_params: impl FnOnce(&mut ObjectWriter<'_>)) -> String {
    let mut text = String::new();
    let mut message = ObjectWriter::new(&mut text);
    write_params(
        &mut message.string("jsonrpc", "2.0").optional_string("id", id).string("method", method).object("params"),
    );
    drop(message);
    text
}
